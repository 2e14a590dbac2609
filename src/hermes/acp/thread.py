"""One session in an editor."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import acp
from acp import schema
from msgspec.structs import replace

from hermes.acp.content import as_message
from hermes.acp.updates import Update, replay, said, updates_for
from hermes.backends.shell import Shell
from hermes.core import limits
from hermes.core.context import Context
from hermes.core.entries import ToolResult
from hermes.core.errors import HermesError
from hermes.core.events import Delta, Event, Notice, Question, Restart, ToolStart
from hermes.core.redaction import Redactor
from hermes.core.text import decode_text
from hermes.core.tool import Json, Output, Tool
from hermes.host.session import Session, TurnResult
from hermes.host.slash.table import Redraft, Send, all_commands, is_command, run_command

_EDITORS_OWN = ("new", "reset", "resume", "sessions", "branch", "fork", "quit", "exit", "image")
_KINDS: dict[str, Any] = {"No": "reject_once", "For this session": "allow_always", "Always": "allow_always"}


class Thread:
    session: Session

    def __init__(self, client: acp.Client) -> None:
        self._client = client
        self._updates: asyncio.Queue[Update] = asyncio.Queue()
        self._sending: asyncio.Task[None] | None = None
        self._turn: asyncio.Task[TurnResult | None] | None = None
        self._has_streamed = False
        self._translate: Callable[[str], str] = str
        # Each call runs in a task of its own, from its start to its result.
        self._calls: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
        self._diffs: WeakKeyDictionary[Any, list[schema.FileEditToolCallContent]] = WeakKeyDictionary()

    def begin(self, session: Session) -> None:
        self._translate = session.profile.translate
        self.session, tools = session, session.registry.tools
        tools |= {name: self._with_diffs(tools[name]) for name in ("write_file", "patch")}
        self._sending = asyncio.create_task(self._send_updates())
        offered = (each for each in all_commands(session) if each.names[0] not in _EDITORS_OWN)
        commands = [schema.AvailableCommand(name=each.names[0], description=each.summary) for each in offered]
        self._updates.put_nowait(schema.AvailableCommandsUpdate(available_commands=commands))

    async def replay(self) -> None:
        async with self.session.between_turns(whole=True) as ctx:
            for update in replay(ctx.journal.entries):
                self._updates.put_nowait(update)
        await self._updates.join()

    async def prompt(self, blocks: Sequence[object]) -> schema.PromptResponse:
        if self._turn and not self._turn.done():
            raise HermesError("This session is in the middle of a turn. Cancel that, or wait for its end.")
        self._turn = turn = asyncio.create_task(self._respond(blocks))
        await asyncio.wait([turn])
        await self._updates.join()
        result = None if turn.cancelled() else turn.result()
        if result and result.outcome in ("failed", "stuck"):
            raise HermesError(result.detail)
        is_spent = result and result.outcome == "out_of_steps"
        return schema.PromptResponse(
            stop_reason="cancelled" if turn.cancelled() else "max_turn_requests" if is_spent else "end_turn"
        )

    def cancel(self) -> None:
        if self._turn and not self._turn.cancelling():
            self._turn.cancel()

    async def close(self) -> None:
        self.cancel()
        if self._turn:
            await asyncio.wait([self._turn])
        if self._sending:
            self._sending.cancel()
        await self.session.__aexit__()

    def hear(self, event: Event) -> None:
        task = asyncio.current_task()
        if isinstance(event, ToolStart) and not event.by:
            self._calls[task] = event.call.id
        elif isinstance(event, Restart) and self._has_streamed:  # The protocol cannot take words back.
            self._updates.put_nowait(said("\n\n(That was cut off. Again:)\n\n"))
        elif isinstance(event, Notice):
            event = replace(event, text=self._translate(event.text))
        self._has_streamed = isinstance(event, Delta) and not event.reasoning
        for update in updates_for(event, self._diffs.get(task, ()) if isinstance(event, ToolResult) else ()):
            self._updates.put_nowait(update)

    async def ask(self, question: Question) -> str | None:
        if not question.choices:  # An editor can be asked only to choose.
            return None
        await self._updates.join()
        shown = question.worded(self._translate)
        labels = dict(zip(question.choices, shown.choices, strict=True))
        call = schema.ToolCallUpdate(
            tool_call_id=self._calls.get(asyncio.current_task(), os.urandom(8).hex()), title=shown.text
        )
        options = [
            schema.PermissionOption(option_id=each, name=labels[each], kind=_KINDS.get(each, "allow_once"))
            for each in sorted(question.choices, key=lambda choice: choice == "No")
        ]
        with contextlib.suppress(acp.RequestError, ConnectionError):
            answer = await self._client.request_permission(session_id=self.session.id, tool_call=call, options=options)
            return answer.outcome.option_id if isinstance(answer.outcome, schema.AllowedOutcome) else None
        return None

    async def _respond(self, blocks: Sequence[object]) -> TurnResult | None:
        message = await as_message(blocks)  # Within the turn, so that it can be cancelled while a picture is scaled.
        if is_command(message.text):
            if message.text.split()[0][1:].lower() in _EDITORS_OWN:
                raise HermesError("In an editor, its own threads and attachments do that.")
            outcome = await run_command(self.session, message.text)
            if not isinstance(outcome, Send):
                words = outcome.notice if isinstance(outcome, Redraft) else outcome
                self._updates.put_nowait(said(self._translate(words if isinstance(words, str) and words else "Done.")))
                return None
            message = outcome.in_place_of(message)
        return await self.session.run(message)

    async def _send_updates(self) -> None:
        while True:
            update = await self._updates.get()
            try:
                # The editor has gone, or the text is no Unicode.
                with contextlib.suppress(ConnectionError, ValueError):
                    await self._client.session_update(session_id=self.session.id, update=update)
            finally:
                self._updates.task_done()

    def _with_diffs(self, tool: Tool) -> Tool:
        async def run(ctx: Context, arguments: Json) -> Output:
            paths = dict.fromkeys(tool.access(ctx, arguments).writes if tool.access else ())
            before = {path: await _text_of(ctx, path) for path in paths}
            output = await tool.run(ctx, arguments)
            after = {path: await _text_of(ctx, path) for path in paths}
            self._diffs[asyncio.current_task()] = [
                schema.FileEditToolCallContent(path=path, old_text=before[path], new_text=after[path] or "")
                for path in paths
                if before[path] != after[path]
            ]
            return output

        return replace(tool, run=run)


async def _text_of(ctx: Context, path: str) -> str | None:
    """None if it is absent, closed to the agent, or too large to show."""
    try:
        return ctx.use(Redactor)(decode_text(await ctx.use(Shell).read(path, limits.MB)))
    except (HermesError, OSError):
        return None
