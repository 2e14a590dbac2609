"""Runs ripgrep, or else `fallback.py`, or else grep and find, and reads one page of what they print."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from hermes.backends.shell import Shell
from hermes.core import limits
from hermes.core.backend import Backend, Launch
from hermes.core.errors import ToolError
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.tools.search.results import LINE_WIDTH, Page, Query

_NOT_FOUND = 127
_PLAIN = "Neither ripgrep nor python3 is installed there, so ignored files were searched too, in no fixed order."


async def search(shell: Shell, query: Query, *, offset: int, limit: int, room: int) -> Json:
    if "\0" in query.pattern + query.file_glob:
        raise ToolError("A pattern cannot hold a NUL character.")
    backend, root = await shell.locate(query.path)
    is_elsewhere = shell.is_remote and backend is not shell.backend
    env = backend.env if is_elsewhere else shell.env
    page = Page(query, "" if is_elsewhere else shell.cwd.rstrip("/") + "/", offset, limit, room)
    errors = await _run(backend, _ripgrep(query, root), env, page)
    # Python also knows look-around and back-references, which ripgrep refuses.
    if errors is None or "regex parse error" in errors:
        errors = await _run(backend, _fallback(backend, query, root), env, page)
    if is_plain := errors is None and backend is shell.backend and shell.is_remote:
        errors = await _run(backend, _grep_or_find(query, root), env, page)
    if errors is None:
        raise ToolError("Searching needs ripgrep, python3, or grep and find. Install one of them there.")
    if errors and not page.count:
        raise ToolError(one_line(errors, 600))
    warning = errors or _PLAIN * is_plain
    return page.result() | ({"warning": one_line(warning, 300)} if warning else {})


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


def _fallback(backend: Backend, query: Query, root: str) -> tuple[str, ...]:
    script = Path(__file__).with_name("fallback.py").read_text()
    return backend.python, "-I", "-S", "-c", script, query.mode, root, query.pattern, str(query.context)


def _grep_or_find(query: Query, root: str) -> tuple[str, ...]:
    if query.mode == "files":
        return "find", "-H", root, "-name", ".git", "-prune", "-o", "-type", "f", "-print"
    shape = ("-n", f"-C{query.context}") if query.mode == "content" else ("-c",)
    return "grep", "-rHIP", "--null", "--exclude-dir=.git", *shape, "-e", query.pattern, "--", root


async def _run(backend: Backend, argv: tuple[str, ...], env: Mapping[str, str], page: Page) -> str | None:
    """Returns what the program complained of, or None if it is not installed."""
    errors = bytearray()
    launch = Launch(argv, "/", env)
    try:
        process = await backend.start(launch, page.feed, lambda data: errors.extend(data[: 4096 - len(errors)]))
    except FileNotFoundError as error:
        if error.filename != argv[0]:
            raise
        return None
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
