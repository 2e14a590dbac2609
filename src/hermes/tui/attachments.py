"""`@file` and `!command`. Both go through the agent's own tools, so isolation, guards and limits are the same."""

import os
import re

import msgspec

from hermes.core import limits
from hermes.core.context import Context
from hermes.core.entries import Image, ToolCall, ToolResult, User
from hermes.core.events import Notice
from hermes.core.tool import Tool
from hermes.host.session import Session, guarded

_MENTION = re.compile(r'(?<![\w@`/.-])@(?:file:|folder:)?(?:"([^"\n]+)"|([^\s"`，。；！？、）]+))')
_LINES = 2000
_RESULTS_IN_A_MESSAGE = 3


async def run_shell(session: Session, command: str) -> ToolResult:
    from hermes.tools.terminal import terminal

    async with session.with_tools() as ctx:
        return await _call(ctx, terminal, command=command)


async def compose(session: Session, text: str, notes: list[str], *, attaches: bool = True) -> User:
    """The message with the files that it mentions, after `notes`. They travel beside its text, which stays as typed."""
    names = list(dict.fromkeys(each[1] or each[2].rstrip(".,;:!?)'") or each[2] for each in _MENTION.finditer(text)))
    parts, images = list(notes), list[Image]()
    if names and attaches:
        async with session.with_tools() as ctx:
            for name in names:
                if len(parts) >= limits.ATTACHMENTS or sum(map(len, parts)) > ctx.room() * _RESULTS_IN_A_MESSAGE:
                    ctx.emit(Notice(f"The message is full, so @{name} and what follows it are not attached."))
                    break
                if result := await _attach(ctx, name, may_be_code="\n" in text):
                    parts.append(f"Attached @{name}: {result.text}")
                    images += result.images
    return User(text, "\n".join(parts), tuple(images))


async def _attach(ctx: Context, name: str, *, may_be_code: bool) -> ToolResult | None:
    from hermes.backends.shell import Shell
    from hermes.tools.files import read_file, search_files

    path, first, count = name, 1, _LINES
    if span := re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", name):
        first, last = sorted(max(int(each), 1) for each in (span[2], span[3] or span[2]))
        path, count = span[1], last - first + 1
    shell = ctx.use(Shell)
    if not shell.is_remote:  # The user's home, where the agent may have one of its own.
        path = ctx.profile.account.expand(path)
    exists = not shell.is_remote and os.path.lexists(shell.resolve(path))
    is_meant = exists or bool(re.search(r"[./]", path) and not may_be_code)  # Unlike @someone and @app.route.
    if not (is_meant or shell.is_remote):
        return None
    if path.endswith("/") or (exists and os.path.isdir(shell.resolve(path))):
        result = await _call(ctx, search_files, pattern="*", target="files", path=path, limit=200)
    else:
        result = await _call(ctx, read_file, path=path, offset=first, limit=count)
    fields = msgspec.json.decode(result.text)
    if not result.failed:
        is_part = fields.get("truncated") and not span
        ctx.emit(Notice(f"Attached the start of {name}." if is_part else f"Attached {name}."))
        return result
    if is_meant:
        ctx.emit(Notice(f"@{name} is not attached: {fields.get('error')}"))
    return None


async def _call(ctx: Context, tool: Tool, **arguments: object) -> ToolResult:
    from hermes.agent.dispatch import execute
    from hermes.agent.results import render_result
    from hermes.core.redaction import Redactor

    call = ToolCall(f"user_{os.urandom(4).hex()}", tool.name, msgspec.json.encode(arguments).decode())
    output = await execute(ctx, {tool.name: guarded(tool)}, call)
    text = ctx.use(Redactor)(render_result(ctx, output.data))
    return ToolResult(call.id, tool.name, text, output.failed, images=output.images)
