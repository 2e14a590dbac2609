"""Runs ripgrep, or `fallback.py` where there is none, and reads one page of what either prints."""

import asyncio
from pathlib import Path

from hermes.backends.shell import Shell
from hermes.core import limits
from hermes.core.backend import Launch
from hermes.core.errors import ToolError
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.tools.search.results import LINE_WIDTH, Page, Query

_NOT_FOUND = 127


async def search(shell: Shell, query: Query, *, offset: int, limit: int, room: int) -> Json:
    if "\0" in query.pattern + query.file_glob:
        raise ToolError("A pattern cannot hold a NUL character.")
    root = shell.resolve(query.path)
    page = Page(query, shell.cwd, offset, limit, room)
    try:
        errors = await _run(shell, _ripgrep(query, root), page)
    except FileNotFoundError as error:
        if error.filename != "rg":
            raise
        errors = None
    # Python also knows look-around and back-references, which ripgrep refuses.
    if errors is None or "regex parse error" in errors:
        errors = await _run(shell, _fallback(shell, query, root), page)
    if errors and not page.count:
        raise ToolError(one_line(errors, 600))
    return page.result() | ({"warning": one_line(errors, 300)} if errors else {})


def _ripgrep(query: Query, root: str) -> tuple[str, ...]:
    argv = ["rg", "--no-config", "--no-mmap", "--hidden", "--sort=path", "--color=never", "--glob=!.git"]
    # Globs are applied to the results, as ripgrep's own would bring ignored files back. A file type would not.
    if query.file_glob and not set(query.file_glob) & set("/!:,"):
        argv += [f"--type-add=chosen:{query.file_glob}", "--type=chosen"]
    if query.mode == "files":
        return (*argv, "--files", "--", root)
    argv += ["--null", "--with-filename", "--no-heading", "--crlf"]
    if query.mode == "content":
        argv += ["--line-number", f"--context={query.context}", f"--max-columns={LINE_WIDTH}", "--max-columns-preview"]
    else:
        argv.append("--count")
    return (*argv, "--regexp", query.pattern, "--", root)


def _fallback(shell: Shell, query: Query, root: str) -> tuple[str, ...]:
    script = Path(__file__).with_name("fallback.py").read_text()
    return shell.backend.python, "-I", "-S", "-c", script, query.mode, root, query.pattern, str(query.context)


async def _run(shell: Shell, argv: tuple[str, ...], page: Page) -> str | None:
    """Returns what the program complained of, or None if it is not installed."""
    errors = bytearray()
    launch = Launch(argv, "/", shell.env)
    process = await shell.backend.start(launch, page.feed, lambda data: errors.extend(data[: 4096 - len(errors)]))
    exited, full = asyncio.ensure_future(process.wait()), asyncio.ensure_future(page.is_done.wait())
    try:
        await asyncio.wait([exited, full], timeout=limits.SEARCH_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if exited.done():
            code = exited.result()
            return None if code == _NOT_FOUND else errors.decode(errors="replace") or "It was killed." * (code > 2)
        page.is_done.set()
        return "" if full.done() else f"Stopped at the limit of {limits.SEARCH_SECONDS} s. Narrow the path or pattern."
    finally:
        full.cancel()
        if exited.cancel():
            await process.stop()
