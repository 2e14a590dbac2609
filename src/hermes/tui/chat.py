"""The interactive chat: what is done with each thing that the user enters."""

import asyncio
import contextlib
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from hermes.core.entries import Image
from hermes.core.errors import HermesError
from hermes.core.events import Ask, Emit, Event, Question
from hermes.core.history import last_turn, standing
from hermes.core.profile import Profile
from hermes.core.tasks import Tasks
from hermes.host.session import Session
from hermes.host.slash.table import Leave, Outcome, Redraft, Send, all_commands, is_command, run_command
from hermes.host.titles import awaits_title, improve_title
from hermes.journal.sessions import SessionRecord
from hermes.tui.attachments import compose, run_shell
from hermes.tui.commands import KEYS, TerminalCommands
from hermes.tui.editor import Editor
from hermes.tui.paint import Painter, foreign
from hermes.tui.screen import Screen
from hermes.tui.status import Status
from hermes.tui.tool_lines import fields_of
from hermes.tui.transcript import Transcript

T = TypeVar("T")
OpenSession = Callable[[Emit, Ask, SessionRecord | None], Awaitable[Session]]
# These change nothing that a running turn relies on, so they need not wait for its end.
_AT_ONCE = ("/help", "/status", "/usage", "/verbose", "/skin", "/profile", "/copy")


class Chat:
    def __init__(self, profile: Profile) -> None:
        environ = profile.account.environ
        is_plain = environ.get("TERM", "").lower() in ("dumb", "unknown") or not sys.stdout.isatty()
        self._profile = profile
        self._transcript = Transcript(Painter(environ, is_plain=is_plain), profile.config.display)
        self._screen = (Screen if is_plain else Editor)(self._transcript, profile, self._enter, self._stop)
        self._commands = TerminalCommands(self._transcript, self._screen)
        self._entered = asyncio.Event()
        self._work: asyncio.Task[Any] | None = None
        self._asides = Tasks(lambda error: self._transcript.error(str(error) or repr(error)))
        self._steering = asyncio.Lock()
        self._shell_notes: list[str] = []
        """What `!` commands printed. The model hears it with the next message."""

    def show(self, event: Event) -> None:
        if self._screen.status:
            self._screen.status.hear(event)
        self._transcript.show(event)

    async def ask(self, question: Question) -> str | None:
        self._ring()
        return await self._screen.ask(question)

    async def run(self, open_session: OpenSession, resume: SessionRecord | None) -> int:
        try:
            self._commands.wear(self._profile, self._transcript.display.skin)
        except HermesError as error:
            self._transcript.notice(str(error))
        async with self._screen.running():
            try:
                leave = Leave(resume)
                while not leave.for_good:
                    async with await self._stoppably(open_session(self.show, self.ask, leave.to)) as session:
                        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
                        self._greet(session, leave.to)
                        leave = await self._converse(session)
                        if session.journal.is_stored:
                            self._transcript.notice(f"Resume with: {self._profile.command} -r {session.id}")
                if goodbye := self._transcript.painter.skin.branding.get("goodbye"):
                    self._transcript.add([foreign(goodbye, "accent")])
            finally:
                self._transcript.end_work()
                await self._asides.cancel()
        return 0

    def _greet(self, session: Session, resumed: SessionRecord | None) -> None:
        taken = {name for command in all_commands(session) for name in command.names}
        session.commands += (command for command in self._commands.table() if command.names[0] not in taken)
        self._screen.status, self._shell_notes = Status(session), []
        self._transcript.add(self._screen.status.banner(self._transcript.painter))
        if resumed:
            self._transcript.notice(f"Continuing: {resumed.title}")
            if self._transcript.display.resume_display == "full":
                entries = standing(session.journal.entries)
                self._transcript.replay(last_turn(entries) or entries)

    async def _converse(self, session: Session) -> Leave:
        """Take turns until the user leaves the session."""
        while True:
            text = await self._next_input(session)
            try:
                outcome = await self._stoppably(self._respond(session, text))
            except (HermesError, OSError) as error:
                session.inbox.filled.clear()  # Or news that cannot be taken would be tried for ever.
                self._transcript.error(str(error))
            except asyncio.CancelledError:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                self._transcript.notice("Stopped.")
            else:
                if isinstance(outcome, Leave):
                    return outcome
                self._present(outcome)

    async def _next_input(self, session: Session) -> str | None:
        """The user's next message, or None when a background job has news first."""
        if self._screen.status:
            with contextlib.suppress(HermesError):  # The next turn says what is wrong with the store.
                await self._screen.status.refresh()
        if not self._screen.queued:
            self._entered.clear()
            self._screen.ready()
            waits = [asyncio.create_task(each.wait()) for each in (self._entered, session.inbox.filled)]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()
        if not self._screen.queued:
            self._transcript.notice("A background job has news.")
            return None
        self._screen.echo(text := self._screen.queued.popleft())
        return text

    async def _respond(self, session: Session, text: str | None) -> Outcome:
        if text in ("exit", "quit"):
            return Leave(for_good=True)
        if text and text.startswith("!"):
            return await self._run_shell(session, text[1:].strip())
        is_users_own, images = True, tuple[Image, ...]()
        if text and is_command(text):
            word, outcome = text.split()[0].lower(), await run_command(session, text)
            if not isinstance(outcome, Send):
                return f"{outcome}\n{KEYS}" if word == "/help" else outcome
            # What a skill or an MCP server wrote must not attach files.
            text, images, is_users_own = outcome.text, outcome.images, word in ("/queue", "/q", "/steer", "/retry")
        is_unnamed = awaits_title(session)
        message = await compose(session, text, self._shell_notes, attaches=is_users_own) if text else None
        if message:
            message, self._shell_notes = replace(message, images=images or message.images), []
        result = await session.run(message)
        self._ring()
        if result.detail:
            raise HermesError(result.detail)
        if is_unnamed and text:
            self._asides.start(improve_title(session, text, result.answer))
        return ""

    async def _run_shell(self, session: Session, command: str) -> str:
        if not command:
            return "Write a command after the !, as in !git status."
        self.show(result := await run_shell(session, command))
        self._shell_notes.append(f"The user ran `{command}`: {result.text}")
        fields = fields_of(result)
        if output := fields.get("output"):
            self._transcript.add(foreign(output).split())
        if result.failed:
            raise HermesError(fields.get("error") or f"The command ended with exit code {fields.get('exit_code')}.")
        return ""

    def _present(self, outcome: Outcome) -> None:
        if isinstance(outcome, Redraft):
            self._transcript.notice(outcome.notice)
            self._screen.offer(outcome.text)
        elif outcome and isinstance(outcome, str):
            self._transcript.answer(outcome)

    async def _stoppably(self, work: Awaitable[T]) -> T:
        self._work = task = asyncio.ensure_future(work)
        self._transcript.busy_since = time.monotonic()
        try:
            return await task
        finally:
            self._work = None
            self._transcript.end_work()

    def _enter(self, text: str) -> None:
        status, word = self._screen.status, text.partition(" ")[0].lower()
        is_message = not (is_command(text) or text.startswith("!") or text in ("exit", "quit"))
        mode = self._transcript.display.busy_input_mode
        if not text:
            if not self._work:
                self._screen.ready()
        elif not (self._work and status):
            self._queue(text)
        elif word == "/stop":
            self._stop()
        elif word in _AT_ONCE:
            self._asides.start(self._answer_at_once(status.session, text))
        elif word == "/steer" and (rest := text[len(word) :].strip()):
            self._asides.start(self._steer(status.session, rest))
        elif is_message and mode == "steer" and not self._screen.queued:
            self._asides.start(self._steer(status.session, text))
        else:
            if is_message and mode == "interrupt":
                self._stop()
            self._queue(text)

    def _queue(self, text: str) -> None:
        self._screen.queued.append(text)
        self._entered.set()

    async def _steer(self, session: Session, text: str) -> None:
        async with self._steering:
            try:
                is_taken = session.is_in_turn and await session.steer(await compose(session, text, []))
            except HermesError as error:
                self._transcript.error(str(error))
                is_taken = False
            (self._transcript.steered if is_taken else self._queue)(text)

    async def _answer_at_once(self, session: Session, text: str) -> None:
        self._screen.echo(text)
        try:
            self._present(await self._respond(session, text))
        except HermesError as error:
            self._transcript.error(str(error))

    def _stop(self) -> bool:
        """What waited behind the work goes back to the input line."""
        if not self._work:
            return False
        if not self._work.cancelling():  # A second Esc must not cut short the ending of its commands.
            self._transcript.is_stopping = self._work.cancel()
        if self._screen.queued:
            self._screen.offer(*self._screen.queued)
            self._screen.queued.clear()
        return True

    def _interrupt(self) -> None:
        if not self._stop():
            self._transcript.notice("To leave, press Ctrl-D or type /quit.")
            self._screen.ready()

    def _ring(self) -> None:
        if self._transcript.display.bell_on_complete:
            self._screen.send_code("\a")
