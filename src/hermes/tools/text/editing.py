"""Carrying out `patch`. Every change is worked out before the first file is touched.

A large file takes seconds, so that is done in a thread.
"""

import asyncio

from hermes.backends.shell import Shell
from hermes.core.errors import HermesError, ToolError
from hermes.core.tool import Json
from hermes.tools.text import v4a
from hermes.tools.text.document import Document, load_document, unified_diff
from hermes.tools.text.rewriting import replace_text


async def replace_in_file(shell: Shell, path: str, old: str, new: str, *, everywhere: bool) -> Json:
    if not old:
        raise ToolError("old_string is empty. To create a file, use write_file.")
    if old == new:
        raise ToolError("old_string and new_string are the same.")
    target = shell.resolve(path)
    document = await load_document(shell.backend, target)
    text, count = await asyncio.to_thread(replace_text, document.text, old, new, everywhere=everywhere)
    if text == document.text:
        raise ToolError("The file already reads that way, so nothing changed.")
    await shell.backend.write(target, document.encode(text))
    diff = await asyncio.to_thread(unified_diff, path, document.text, text)
    return {"success": True, "replacements": count, "diff": diff}


async def apply_patch(shell: Shell, patch: str) -> Json:
    changes = v4a.parse_patch(patch)
    planned: dict[str, Document | None] = {}
    steps: list[tuple[v4a.Change, bytes | None]] = []
    diffs = []
    for change in changes:
        try:
            before, after = await _plan(shell, change, planned)
        except (HermesError, OSError) as error:
            raise ToolError(f"No file was changed. {change.path}: {getattr(error, 'strerror', error)}") from error
        steps.append((change, after.encode(after.text) if after and (change.hunks or not change.move_to) else None))
        diff = await asyncio.to_thread(unified_diff, change.path, before, after.text) if after else None
        diffs.append(f"(deleted {change.path})" if diff is None else diff)
        if change.move_to:
            diffs.append(f"(moved {change.path} to {change.move_to})")
    for done, (change, data) in enumerate(steps):
        try:
            await _carry_out(shell, change, data)
        except (HermesError, OSError) as error:
            earlier = ", ".join(each.path for each in changes[:done]) or "none"
            raise ToolError(f"Stopped at {change.path}: {error}. Files already changed: {earlier}.") from error
    return {"success": True, "files_modified": [each.path for each in changes], "diff": "\n".join(filter(None, diffs))}


async def _plan(shell: Shell, change: v4a.Change, planned: dict[str, Document | None]) -> tuple[str, Document | None]:
    """A file's text before the change and the file after it, given the changes planned so far."""
    path = shell.resolve(change.path)
    if change.action == "add":
        await _require_absent(shell, path, planned)
        planned[path] = Document(v4a.added_text(change))
        return "", planned[path]
    if not await _exists(shell, path, planned):
        raise ToolError("there is no such file.")
    if change.action == "delete":
        planned[path] = None
        return "", None
    before = planned.get(path) or await load_document(shell.backend, path)
    text = await asyncio.to_thread(v4a.apply_hunks, before.text, change.hunks)
    after = planned[path] = Document(text, before.encoding, before.mark)
    before.encode(after.text)  # Refuses what the file's encoding cannot hold.
    if change.move_to and (target := shell.resolve(change.move_to)) != path:
        await _require_absent(shell, target, planned)
        planned[path], planned[target] = None, after
    return before.text, after


async def _carry_out(shell: Shell, change: v4a.Change, data: bytes | None) -> None:
    path = shell.resolve(change.path)
    if change.action == "delete":
        await shell.backend.remove(path)
    if data is not None:
        await shell.backend.write(path, data)
    if change.move_to:
        await shell.backend.move(path, shell.resolve(change.move_to))


async def _require_absent(shell: Shell, path: str, planned: dict[str, Document | None]) -> None:
    if await _exists(shell, path, planned):
        raise ToolError(f"{path} already exists. Update it, or delete it first.")


async def _exists(shell: Shell, path: str, planned: dict[str, Document | None]) -> bool:
    if path in planned:
        return planned[path] is not None
    chunks = shell.backend.read(path)
    try:
        await anext(chunks, None)
    except FileNotFoundError:
        return False
    finally:
        await chunks.aclose()
    return True
