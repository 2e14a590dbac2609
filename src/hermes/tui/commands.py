"""The slash commands that only the terminal has. They join the table of each session that it opens."""

import base64

from msgspec.structs import replace

from hermes.core.entries import Assistant
from hermes.core.errors import HermesError
from hermes.core.history import standing
from hermes.core.profile import Profile
from hermes.core.text import printable, well_formed
from hermes.host.session import Session
from hermes.host.slash.table import Leave, Outcome, Send, SlashCommand, slash
from hermes.journal.sessions import find_session
from hermes.providers.endpoint import EFFORTS
from hermes.storage.files import make_folder, replace_file
from hermes.tui.screen import Screen
from hermes.tui.skins import load_skin, skin_names
from hermes.tui.transcript import Transcript

KEYS = """
Enter sends, and steers a running turn. Alt-Enter or \\ Enter starts a new line.
Esc or Ctrl-C stops. Ctrl-R searches the history. Ctrl-G opens your editor.
@PATH attaches a file. !COMMAND runs a command. Tab completes."""


class TerminalCommands:
    def __init__(self, transcript: Transcript, screen: Screen) -> None:
        self._transcript = transcript
        self._screen = screen

    def table(self) -> list[SlashCommand]:
        return [
            slash("clear")(self._clear),
            slash("copy")(self._copy),
            slash("history")(self._history),
            slash("queue", "q", usage="TEXT")(self._queue),
            slash("reasoning", usage="[LEVEL, show or hide]")(self._reasoning),
            slash("save")(self._save),
            slash("skin", usage="[NAME]")(self._skin),
            slash("status")(self._status),
            slash("steer", usage="TEXT")(self._steer),
            slash("stop")(self._stop),
            slash("verbose")(self._verbose),
        ]

    def wear(self, profile: Profile, name: str) -> None:
        skin, problems = load_skin(profile, name)
        self._transcript.painter.wear(skin)
        for problem in problems:
            self._transcript.notice(problem)

    async def _clear(self, session: Session, argument: str) -> Outcome:
        """Clear the screen, and start a new session."""
        self._screen.send_code("\x1b[H\x1b[2J")
        return Leave()

    async def _copy(self, session: Session, argument: str) -> Outcome:
        """Copy the last answer to the clipboard."""
        answers = [each.text for each in standing(session.journal.entries) if isinstance(each, Assistant) and each.text]
        if not answers:
            raise HermesError("There is no answer to copy yet.")
        data = base64.b64encode(printable(well_formed(answers[-1])).encode()).decode()
        if not self._screen.send_code(f"\x1b]52;c;{data}\x07"):
            raise HermesError("This terminal has no clipboard. /save writes the session to a file.")
        return "Sent to the clipboard, if this terminal allows that."

    async def _history(self, session: Session, argument: str) -> Outcome:
        """Show this session's conversation again."""
        async with session.between_turns(whole=True) as ctx:
            self._transcript.replay(standing(ctx.journal.entries))
        return "" if session.journal.entries else "Nothing has been said yet."

    async def _queue(self, session: Session, argument: str) -> Outcome:
        """Ask this after the running turn."""
        return Send(argument) if argument else "Write it as /queue TEXT."

    async def _steer(self, session: Session, argument: str) -> Outcome:
        """Tell the running turn this at its next step."""
        return Send(argument) if argument else "Write it as /steer TEXT."

    async def _stop(self, session: Session, argument: str) -> Outcome:
        """Stop the running turn, or else the background jobs."""
        from hermes.backends.jobs import Jobs

        if not session.has_background_work:
            return "Nothing is running."
        async with session.between_turns() as ctx:
            running = [job for job in ctx.use(Jobs).all.values() if job.exit_code is None]
            for job in running:
                job.is_awaited = True
                await job.process.stop()
        return f"Background jobs stopped: {len(running)}."

    async def _reasoning(self, session: Session, argument: str) -> Outcome:
        """Set how hard the model thinks in this session, or whether its thoughts are shown."""
        word = argument.lower()
        if word in ("show", "on", "hide", "off"):
            self._transcript.display = replace(self._transcript.display, show_reasoning=word in ("show", "on"))
        elif word in EFFORTS:
            await session.reconfigure(session.profile.with_section("agent", reasoning_effort=word))
        elif word:
            raise HermesError(f"Write /reasoning with one of: {', '.join(EFFORTS)}, show, hide.")
        shown = "shown" if self._transcript.display.show_reasoning else "hidden"
        return f"Reasoning: {session.profile.config.agent.reasoning_effort or 'as the provider decides'}, {shown}."

    async def _save(self, session: Session, argument: str) -> Outcome:
        """Save this session as Markdown."""
        from hermes.journal.transcript import as_markdown

        profile = session.profile
        if argument:
            raise HermesError(f"/save takes no name. To choose one, see `{profile.command} sessions export --help`.")
        if not session.journal.is_stored:
            raise HermesError("There is nothing to save yet.")
        text = await session.caller.store.run(lambda db: "\n".join(as_markdown(db, find_session(db, session.id))))
        path = make_folder(profile.home / "sessions" / "saved", profile.home) / f"{session.id}.md"
        replace_file(path, well_formed(text).encode())
        return f"Saved as {profile.account.show(path)}"

    async def _skin(self, session: Session, argument: str) -> Outcome:
        """List the skins, or change to one."""
        if not argument:
            return f"Skin: {self._transcript.painter.skin.name}\nSkins: {', '.join(skin_names(session.profile))}"
        self.wear(session.profile, argument)
        name = self._transcript.painter.skin.name
        return f"Skin: {name}. To keep it, run `{session.profile.command} config set display.skin {name}`."

    async def _status(self, session: Session, argument: str) -> Outcome:
        """Show the session, its model, the context used and the cost."""
        status = self._screen.status
        assert status
        return (
            f"Profile: {session.profile.name}\nSession: {session.id}\nModel: {session.model.info.label}\n"
            f"Folder: {status.folder}\nContext: {status.context}\nCost: {status.bill.describe_cost()}"
        )

    async def _verbose(self, session: Session, argument: str) -> Outcome:
        """Show the tools' output too, then no tool calls, then one line for each again."""
        display = self._transcript.display
        self._transcript.display = replace(
            display, tool_progress={"verbose": "off", "off": "all"}.get(display.tool_progress, "verbose")
        )
        return f"Tool progress: {self._transcript.display.tool_progress}"
