"""The interactive chat."""

import asyncio
import re
import signal
from collections.abc import Awaitable, Callable

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory

from hermes import __version__
from hermes.core.errors import HermesError, did_you_mean
from hermes.core.profile import DEFAULT, Profile
from hermes.host.session import Session
from hermes.journal.sessions import SessionRecord
from hermes.storage.files import private
from hermes.tui.output import show_error, show_notice
from hermes.tui.progress import Progress
from hermes.tui.questions import CtrlCError

_COMMANDS = {"/new": "start a new session", "/help": "show this list", "/quit": "leave (also Ctrl-D)"}
_ALIASES = {"/reset": "/new", "/exit": "/quit"}


class Chat:
    def __init__(self, profile: Profile, open_session: Callable[..., Awaitable[Session]], progress: Progress) -> None:
        self._profile = profile
        self._open_session = open_session
        self._progress = progress
        self._turn: asyncio.Task[None] | None = None
        self._draft = ""

    async def run(self, resume: SessionRecord | None) -> int:
        while True:
            async with await self._open_session(resume=resume) as session:
                asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
                model = session.model.info.label
                show_notice(f"Hermes {__version__} · profile {self._profile.name} · {model} · /help for commands")
                if resume:
                    show_notice(f"Continuing: {resume.title}")
                command = await self._converse(session)
                if session.journal.is_stored:
                    show_notice(f"Resume with: {self._profile.command} -r {session.id}")
            if command == "/quit":
                return 0
            resume = None

    async def _converse(self, session: Session) -> str:
        """Take turns until the user gives a command that ends the session, and return that."""
        prompt = self._make_prompt()
        while True:
            try:
                text = await self._read(prompt, session)
            except EOFError:
                return "/quit"
            word = text.split()[0].lower() if text else ""
            command = _ALIASES.get(word, word)
            if command in ("/new", "/quit"):
                return command
            if command == "/help":
                show_notice("\n".join(f"{name:8}{summary}" for name, summary in _COMMANDS.items()))
            elif re.fullmatch(r"/[A-Za-z-]+", text or ""):
                show_error(f"There is no command {command}.{did_you_mean(command, _COMMANDS)} See /help.")
            elif text != "":
                await self._take_turn(session, text)

    def _make_prompt(self) -> PromptSession[str]:
        history = self._profile.home / ".hermes_history"
        open(history, "a", opener=private).close()
        message = "> " if self._profile.name == DEFAULT else f"{self._profile.name}> "
        return PromptSession(message, history=FileHistory(history), interrupt_exception=CtrlCError)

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

    async def _take_turn(self, session: Session, text: str | None) -> None:
        self._turn = asyncio.create_task(self._answer(session, text))
        try:
            await self._turn
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            print()
            show_notice("Stopped.")
        finally:
            self._turn = None

    async def _answer(self, session: Session, text: str | None) -> None:
        try:
            problem = (await session.run(text)).detail
        except HermesError as error:
            problem = str(error)
        finally:
            self._progress.end_line()
        if problem:
            show_error(problem)

    def _interrupt(self) -> None:
        if self._turn:
            self._turn.cancel()
