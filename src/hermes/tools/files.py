import codecs
import contextlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from hermes.core.context import Context
from hermes.core.errors import ToolError
from hermes.core.tool import Access, Json, Output
from hermes.tools._availability import unless_static
from hermes.tools.define import tool

if TYPE_CHECKING:
    from hermes.backends.shell import Shell


def shell_of(ctx: Context) -> "Shell":
    from hermes.backends.shell import Shell

    return ctx.use(Shell)


def reads_path(ctx: Context, arguments: Json) -> Access:
    return _access(ctx, reads=[arguments.get("path", ".")])


def writes_path(ctx: Context, arguments: Json) -> Access:
    if not _is_v4a(arguments.get("mode"), arguments.get("patch"), arguments.get("old_string")):
        return _access(ctx, writes=[arguments["path"]] if "path" in arguments else [])
    from hermes.tools.text.v4a import parse_patch

    changes = parse_patch(arguments.get("patch", ""))
    return _access(ctx, writes=[path for change in changes for path in (change.path, change.move_to) if path])


def _is_v4a(mode: str | None, patch: str | None, old_string: str | None) -> bool:
    """Some models fill in every parameter, those that they do not mean with nothing."""
    return mode == "patch" or bool(patch and not old_string)


def _access(ctx: Context, reads: Sequence[str] = (), writes: Sequence[str] = ()) -> Access:
    shell = shell_of(ctx)
    if shell.is_remote:  # Its links cannot be seen from here, so nothing may run beside a write.
        return Access(("/",), tuple(map(shell.resolve, writes)))
    return Access(*(tuple(os.path.realpath(shell.resolve(path)) for path in each) for each in (reads, writes)))


@tool(toolset="file", access=reads_path)
async def read_file(ctx: Context, path: str, offset: int = 1, limit: int = 500, column: int = 1) -> Json | Output:
    """Read a text file as `number|line`: limit lines (500) from line offset (1). Also shows you an image."""
    from hermes.tools.text.document import text_encoding
    from hermes.tools.text.paging import Pager
    from hermes.web.images import is_image

    if limit < 1 or offset < 0:
        raise ToolError("offset and limit count from 1.")
    shell = shell_of(ctx)
    backend, target = await shell.locate(path)
    is_remote = shell.is_remote and backend is shell.backend
    pager = Pager(first=max(offset, 1), limit=limit, room=ctx.room(), column=max(column, 1), is_remote=is_remote)
    async with contextlib.aclosing(backend.read(target)) as chunks:
        start = await anext(chunks, b"")
        if is_image(start):
            from hermes.tools.fetched.looking import read_image

            image = await read_image(path, start, chunks)
            return Output({"content": f"[The image {path}]", "is_image": True}, images=(image,))
        encoding, mark = text_encoding(path, start)
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        wants_more = pager.feed(decoder.decode(start[len(mark) :]))
        while wants_more and (chunk := await anext(chunks, None)) is not None:
            wants_more = pager.feed(decoder.decode(chunk))
    if wants_more:
        pager.feed(decoder.decode(b"", final=True))
    page = pager.finish(at_end=wants_more)
    if "\ufffd" in page["content"]:
        page["warning"] = f"\ufffd marks bytes that are not {encoding}. patch keeps them; write_file would lose them."
    return page


@tool(toolset="file", access=writes_path, check=unless_static)
async def write_file(ctx: Context, path: str, content: str) -> Json:
    """Create or replace a whole file, and its folders. To change a part, use patch."""
    shell = shell_of(ctx)
    await shell.ready()
    data = content.encode()
    await shell.backend.write(shell.resolve(path), data)
    return {"bytes_written": len(data), "path": shell.resolve(path)}


@tool(toolset="file", access=writes_path, check=unless_static)
async def patch(
    ctx: Context,
    mode: Literal["replace", "patch"] | None = None,
    path: str | None = None,
    old_string: str | None = None,
    new_string: str | None = None,
    replace_all: bool = False,
    patch: Annotated[
        str | None, "V4A: `*** Update File: PATH` (or Add, Delete), `@@ anchor`, then lines starting space, - or +"
    ] = None,
) -> Json:
    """Edit files. Mode replace (default) swaps a unique old_string in path. Mode patch applies a multi-file patch."""
    from hermes.tools.text.editing import apply_patch, replace_in_file

    await shell_of(ctx).ready()
    if _is_v4a(mode, patch, old_string):
        return await apply_patch(shell_of(ctx), patch or "")
    if path is None or old_string is None or new_string is None:
        raise ToolError("Mode replace needs path, old_string and new_string.")
    return await replace_in_file(shell_of(ctx), path, old_string, new_string, everywhere=replace_all)


@tool(toolset="file", access=reads_path)
async def search_files(
    ctx: Context,
    pattern: str,
    target: Literal["content", "files"] = "content",
    path: str = ".",
    file_glob: str | None = None,
    output_mode: Literal["content", "files_only", "count"] = "content",
    context: int = 0,
    limit: int = 50,
    offset: int = 0,
) -> Json:
    """Search file contents by regex, or with target=files list files by glob. Skips what git ignores."""
    from hermes.tools.search.results import Query
    from hermes.tools.search.search import search

    mode = "files" if target == "files" else output_mode
    query = Query(pattern, path, mode, file_glob or "", min(max(context, 0), 50))
    return await search(shell_of(ctx), query, offset=max(offset, 0), limit=max(limit, 1), room=ctx.room())
