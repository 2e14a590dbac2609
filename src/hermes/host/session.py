import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from hermes.agent.loop import Fit, run_turn
from hermes.agent.view import NOTE, answer_of, view
from hermes.core.budget import Budget
from hermes.core.clock import local_now
from hermes.core.context import Context, Inbox
from hermes.core.entries import Assistant, Entry, Note, Outcome, Prefix, TurnEnd, Usage, User
from hermes.core.errors import HermesError
from hermes.core.events import Notice
from hermes.core.history import is_mid_turn
from hermes.core.model import Model, Request
from hermes.core.profile import Profile
from hermes.core.text import well_formed
from hermes.core.tool import Json, Output, Tool
from hermes.host.fitting import Fitter
from hermes.host.prompt import Setting, ephemeral_part, prompt_parts
from hermes.journal.journal import StoredJournal
from hermes.profiles.account import root_lock
from hermes.providers.models import Caller, Models
from hermes.skills.library import Library, session_library
from hermes.skills.prompt import nudge_if_due
from hermes.storage.log import Level, log
from hermes.tools.registry import Registry

_INDEX_EVERY = 500


class TurnResult(Struct, frozen=True):
    answer: str
    outcome: Outcome
    detail: str
    usage: Usage


class Session:
    """One conversation, open in this process."""

    def __init__(
        self, caller: Caller, journal: StoredJournal, cwd: str, registry: Registry, models: Models, model: Model
    ) -> None:
        self.caller = caller
        self.journal = journal
        self.registry = registry
        self.models = models
        self.model = model
        self.inbox = Inbox()
        self.platform = "cli"
        """The front end in which it is open now."""
        self.personality: str | None = None
        """One that the user has chosen since it was opened."""
        self._preloaded: dict[str, str] = {}
        self._cwd = cwd
        self._resources: dict[Any, Any] = {}
        self._has_run = False
        self._turn: Context | None = None

    @property
    def id(self) -> str:
        return self.journal.session.id

    @property
    def profile(self) -> Profile:
        return self.caller.profile

    async def reconfigure(self, profile: Profile) -> None:
        """Go on with other settings, such as another model. If they do not work, the old ones stay."""
        caller = replace(self.caller, profile=profile)
        self.model, self.caller = await self.models.open(caller), caller

    async def run(self, text: str | None) -> TurnResult:
        """Take one turn: on the user's text, or without any, on what is waiting in the inbox."""
        async with self.between_turns() as ctx:
            offered = self.offered_tools()
            opening = self._opening(text, offered)
            start = len(self.journal.entries) + len(opening)
            self._turn, self._has_run = ctx, True
            self._resources[session_library] = Library(self.profile, self._cwd, self.platform, offered)
            try:
                await ctx.record(*opening)
                await run_turn(
                    ctx, self.model, {name: guarded(tool) for name, tool in offered.items()}, self._before_step(offered)
                )
            finally:
                self._turn = None
                for finish in ctx.after_turn:
                    await finish()
            await self._index_now_and_then(start - len(opening))
        return self._result(self.journal.entries[start:])

    async def compress(self, focus: str) -> bool:
        async with self.between_turns() as ctx:
            request = view(ctx.journal.entries)
            return len(request.messages) > 2 and await self._fitter(self.offered_tools()).compress(ctx, request, focus)

    def offered_tools(self) -> dict[str, Tool]:
        return self.registry.offered(self.profile) if self.model.info.uses_tools else {}

    def skills(self) -> Library:
        """Those that the user can ask for by name, whichever tools are offered."""
        return Library(self.profile, self._cwd, self.platform)

    def preload(self, names: Sequence[str]) -> None:
        """Have these skills before the model in every turn, without its asking."""
        from hermes.skills.reading import Reader, heading

        library = self.skills()
        self._preloaded |= {heading(each): Reader(library).as_message(each) for each in map(library.find, names)}

    def prompt_setting(self, tools: Mapping[str, Tool]) -> Setting:
        stored = self._stored_prefix()
        usual = stored.personality if stored else self.profile.config.display.personality
        personality = usual if self.personality is None else self.personality
        return Setting(self.profile, self.model.info, tools, self._cwd, self.platform, personality)

    @contextlib.asynccontextmanager
    async def between_turns(self, *, whole: bool = False) -> AsyncIterator[Context]:
        """The session to oneself and up to date, with its last turn closed if a crash left it open."""
        async with self._exclusively():
            await self.journal.refresh(whole=whole)
            ctx = self._context()
            if is_mid_turn(self.journal.entries):
                ctx.emit(Notice("The last turn was interrupted. Nothing that it had started is run again."))
                await ctx.record(TurnEnd("interrupted"))
            yield ctx

    async def steer(self, text: str) -> bool:
        """Store a message for the running turn's next step. False means that no turn is there to take it."""
        if self._turn is None or isinstance(self.journal.entries[-1], TurnEnd):
            return False
        await self._turn.record(User(well_formed(text)))
        return True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._resources:  # The newest first, as it may rest on an older one.
            await self._resources.popitem()[1].close()

    async def _index_now_and_then(self, start: int) -> None:
        """So that a search never has much catching up to do, and few turns have any."""
        if any(stored % _INDEX_EVERY == 0 for stored in self.journal.ids[start:]):
            from hermes.journal.search.index import catch_up

            with contextlib.suppress(HermesError):  # The next search mends a damaged index.
                await self.caller.store.run(catch_up)

    def _result(self, turn: Sequence[Entry]) -> TurnResult:
        end = next(entry for entry in turn if isinstance(entry, TurnEnd))
        level: Level = "INFO" if end.outcome == "done" else "ERROR"
        log(self.profile, level, f"Session {self.id}, {self.model.info.label}: {end.detail or end.outcome}")
        usage = sum((entry.usage for entry in turn if isinstance(entry, Assistant)), Usage())
        return TurnResult(answer_of(turn), end.outcome, end.detail, usage)

    def _context(self) -> Context:
        return Context(
            profile=self.profile,
            session=self.id,
            cwd=self._cwd,
            journal=self.journal,
            emit=self.caller.emit,
            ask=self.caller.ask,
            budget=Budget(self.profile.config.agent.max_turns),
            inbox=self.inbox,
            resources=self._resources,
            context_length=self.model.info.context_length,
            ephemeral=ephemeral_part(self.profile),
        )

    def _opening(self, text: str | None, tools: Mapping[str, Tool]) -> list[Entry]:
        """The entries that begin a turn."""
        stored, wanted = self._stored_prefix(), self._prefix(tools, written=False)
        entries: list[Entry] = [] if stored and replace(stored, system="") == wanted else [self._prefix(tools)]
        entries += map(Note, (*self._skills_not_in_view(), *self.inbox.take()))
        if text is not None:
            entries.append(User(well_formed(text), well_formed(self._setting())))
        return entries

    def _skills_not_in_view(self) -> list[str]:
        """At first, and again after a compression or an undo has taken them away."""
        messages = view(self.journal.entries).messages if self._preloaded else ()
        return [
            well_formed(text)
            for heading, text in self._preloaded.items()
            if not any(isinstance(each, User) and each.text.startswith(NOTE + heading) for each in messages)
        ]

    def _before_step(self, tools: Mapping[str, Tool]) -> Fit:
        fit = self._fitter(tools)

        async def nudge_and_fit(ctx: Context, request: Request, refused: bool) -> bool:
            await nudge_if_due(ctx)
            return await fit(ctx, request, refused)

        return nudge_and_fit if "skill_manage" in tools else fit

    def _stored_prefix(self) -> Prefix | None:
        return next((entry for entry in reversed(self.journal.entries) if isinstance(entry, Prefix)), None)

    def _prefix(self, tools: Mapping[str, Tool], *, written: bool = True) -> Prefix:
        """Unless `written`, only what decides whether the stored one still serves."""
        setting = self.prompt_setting(tools)
        parts = prompt_parts(setting, lambda text: self.caller.emit(Notice(text))) if written else {}
        specs = tuple(tool.spec for tool in tools.values())
        return Prefix(
            well_formed("\n\n".join(parts.values())), specs, setting.model.label, setting.platform, setting.personality
        )

    def _fitter(self, tools: Mapping[str, Tool]) -> Fitter:
        return Fitter(
            self.journal, self.model, lambda: self.models.open(self.caller, "compression"), lambda: self._prefix(tools)
        )

    def _setting(self) -> str:
        if not self.model.info.uses_tools:
            return ""  # A model that small would answer the date instead of the question.
        setting = f"Sent {local_now(self.profile):%a %Y-%m-%d %H:%M %Z}"
        history = self.journal.entries
        used_tools = any(isinstance(entry, Assistant) and entry.calls for entry in history)
        if history and not self._has_run and (used_tools or self._cwd != self.journal.session.cwd):
            setting += f". Session reopened: the shell is new, in {self._cwd}"
        return setting

    @contextlib.asynccontextmanager
    async def _exclusively(self) -> AsyncIterator[None]:
        """One turn at a time in a session, across all processes."""
        if not self.profile.home.is_dir():
            raise HermesError(f"The profile '{self.profile.name}' was deleted or renamed. See `hermes profile list`.")
        lock = root_lock(self.profile.account, f"session-{self.profile.name}-{self.id}")
        if not lock.acquire(wait=False):
            self.caller.emit(Notice(f"Session {self.id} is in the middle of a turn elsewhere. Waiting for its end."))
            while not lock.acquire(wait=False):
                await asyncio.sleep(0.05)
        try:
            yield
        finally:
            lock.release()


def guarded(tool: Tool) -> Tool:
    async def run(ctx: Context, arguments: Json) -> Output:
        from hermes.guards.guard import run_guarded

        return await run_guarded(tool, ctx, arguments)

    return replace(tool, run=run)
