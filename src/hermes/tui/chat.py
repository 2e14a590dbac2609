"""The interactive chat."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory

from hermes import __version__
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.host.session import Session
from hermes.host.slash.table import Leave, Outcome, Redraft, Send, is_command, run_command
from hermes.host.titles import improve_title
from hermes.journal.sessions import SessionRecord
from hermes.profiles.summary import read_label
from hermes.storage.files import private
from hermes.tui.output import show_answer, show_error, show_notice
from hermes.tui.progress import Progress
from hermes.tui.questions import CtrlCError


class Chat:
    def __init__(self, profile: Profile, open_session: Callable[..., Awaitable[Session]], progress: Progress) -> None:
        self._profile = profile
        self._open_session = open_session
        self._progress = progress
        self._work: asyncio.Task[Outcome] | None = None
        self._draft = ""
        self._naming: set[asyncio.Task[None]] = set()

    async def run(self, resume: SessionRecord | None) -> int:
        while True:
            async with await self._open_session(resume=resume) as session:
                asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
                model = session.model.info.label
                show_notice(f"Hermes {__version__} · profile {self._profile_title()} · {model} · /help for commands")
                if resume:
                    show_notice(f"Continuing: {resume.title}")
                leave = await self._converse(session)
                if session.journal.is_stored:
                    show_notice(f"Resume with: {self._profile.command} -r {session.id}")
            if leave.for_good:
                for task in self._naming:
                    task.cancel()
                return 0
            resume = leave.to

    async def _converse(self, session: Session) -> Leave:
        """Take turns until the user leaves the session."""
        prompt = self._make_prompt()
        while True:
            try:
                text = await self._read(prompt, session)
            except EOFError:
                return Leave(for_good=True)
            if text == "":
                continue
            if text in ("exit", "quit"):
                return Leave(for_good=True)
            outcome = await self._interruptibly(self._respond(session, text))
            if isinstance(outcome, Leave):
                return outcome
            if isinstance(outcome, Redraft):
                show_notice(outcome.notice)
                self._draft = outcome.text
            elif outcome and isinstance(outcome, str):
                show_answer(outcome)

    def _profile_title(self) -> str:
        display_name = read_label(self._profile.account, self._profile.name).display_name
        return f"{self._profile.name} ({display_name})" if display_name else self._profile.name

    def _make_prompt(self) -> PromptSession[str]:
        history = self._profile.home / ".hermes_history"
        open(history, "a", opener=private).close()
        return PromptSession(f"{self._profile.name}> ", history=FileHistory(history), interrupt_exception=CtrlCError)

    async def _read(self, prompt: PromptSession[str], session: Session) -> str | None:
        """The user's next message, or None when a background job has news first."""
        draft, self._draft = self._draft, ""
        typed = asyncio.ensure_future(prompt.prompt_async(default=draft, handle_sigint=False))
        news = asyncio.ensure_future(session.inbox.filled.wait())
        try:
            await asyncio.wait([typed, news], return_when=asyncio.FIRST_COMPLETED)
            if typed.done():
                return typed.result().strip()
            self._draft = prompt.default_buffer.text
        except CtrlCError:
            if not prompt.default_buffer.text:
                show_notice("To leave, press Ctrl-D or type /quit.")
            return ""
        finally:
            news.cancel()
            if typed.cancel():
                await asyncio.wait([typed])
        show_notice("A background job has news.")
        return None

    async def _respond(self, session: Session, text: str | None) -> Outcome:
        if text and is_command(text):
            if not isinstance(outcome := await run_command(session, text), Send):
                return outcome
            text = outcome.text
        is_first = not session.journal.is_stored and not session.journal.session.title
        result = await session.run(text)
        if result.detail:
            raise HermesError(result.detail)
        if is_first and text and session.model.info.provider != "embedded":  # That one would hold up the next answer.
            self._naming.add(asyncio.create_task(improve_title(session.models, session.caller, text, result.answer)))
        return ""

    async def _interruptibly(self, work: Coroutine[None, None, Outcome]) -> Outcome:
        self._work = asyncio.create_task(work)
        try:
            return await self._work
        except HermesError as error:
            self._progress.end_line()
            show_error(str(error))
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            self._progress.end_line()
            show_notice(" Stopped.")
        finally:
            self._work = None
        return ""

    def _interrupt(self) -> None:
        if self._work:
            self._work.cancel()
