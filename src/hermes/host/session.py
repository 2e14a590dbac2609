import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct
from msgspec.structs import replace

from hermes.agent.loop import Fit, run_turn
from hermes.agent.view import answer_of, view
from hermes.core.budget import Budget
from hermes.core.context import Context, Inbox, close_resources
from hermes.core.entries import Assistant, Entry, Outcome, TurnEnd, Usage, User
from hermes.core.errors import HermesError
from hermes.core.events import Notice
from hermes.core.history import is_answered, is_mid_turn, last_turn
from hermes.core.model import Model, Request
from hermes.core.profile import Profile
from hermes.core.text import well_formed
from hermes.core.tool import Json, Output, Tool
from hermes.core.toolsets import on_platform
from hermes.host.briefing import Briefing
from hermes.host.fitting import Fitter
from hermes.host.prompt import Setting, ephemeral_part
from hermes.host.toolbox import offered_tools
from hermes.journal.journal import StoredJournal
from hermes.profiles.account import root_lock
from hermes.providers.models import Caller, Models
from hermes.skills.library import Library, session_library
from hermes.skills.prompt import nudge_if_due
from hermes.storage.log import Level, log
from hermes.tools.registry import Registry

if TYPE_CHECKING:
    from hermes.host.plugged import Plugged
    from hermes.host.slash.table import SlashCommand

_INDEX_EVERY = 500


class TurnResult(Struct, frozen=True):
    answer: str
    outcome: Outcome
    detail: str
    usage: Usage
    may_pass: bool = False


class Session:
    """One conversation, open in this process."""

    def __init__(
        self,
        caller: Caller,
        journal: StoredJournal,
        briefing: Briefing,
        registry: Registry,
        models: Models,
        model: Model,
    ) -> None:
        self.caller = caller
        self.journal = journal
        self.briefing = briefing
        self.registry = registry
        self.models = models
        self.model = model
        self.inbox = Inbox()
        self.services: dict[object, Any] = {}
        """What tools find with `Context.find`."""
        self.commands: list[SlashCommand] = []
        """Slash commands besides the built-in ones."""
        self.parent_budget: Budget | None = None
        self.plugged: Plugged | None = None
        """What the profile's plugins add, if it has any."""
        self._resources: dict[Any, Any] = {}
        self._turn: Context | None = None
        self._turns_task: asyncio.Task[Any] | None = None

    @property
    def id(self) -> str:
        return self.journal.session.id

    @property
    def profile(self) -> Profile:
        return self.caller.profile

    @property
    def has_background_work(self) -> bool:
        """Closing the session would end it."""
        return any(getattr(each, "running", None) for each in self._resources.values())

    @property
    def is_in_turn(self) -> bool:
        return self._turn is not None

    async def run(self, message: str | User | None) -> TurnResult:
        """Take one turn: on the user's message, or without any, on what is waiting in the inbox."""
        async with self.between_turns() as ctx:
            return await self._take_turn(ctx, User(message) if isinstance(message, str) else message)

    async def resume(self) -> TurnResult | None:
        """Go on with the turn that the end of a process cut off, if there is one."""
        async with self._to_oneself() as ctx:
            entries = self.journal.entries
            if not is_mid_turn(entries):
                return None
            if not is_answered(entries):
                return await self._take_turn(ctx, None)
            await ctx.record(TurnEnd("done"))
            if self.plugged:
                await self.plugged.hooks.end_turn(ctx)
            return self._result(last_turn(entries))

    async def steer(self, message: str | User) -> bool:
        """Store a message for the running turn's next step. False means that no turn is there to take it."""
        is_stopping = self._turns_task and self._turns_task.cancelling()
        if self._turn is None or is_stopping or isinstance(self.journal.entries[-1], TurnEnd):
            return False
        message = User(message) if isinstance(message, str) else message
        await self._turn.record(replace(message, text=well_formed(message.text)))
        return True

    async def compress(self, focus: str) -> bool:
        async with self.between_turns() as ctx:
            request = view(ctx.journal.entries)
            fitter = self._fitter(await self._setting(ctx))
            return len(request.messages) > 2 and await fitter.compress(ctx, request, focus)

    async def reconfigure(self, profile: Profile) -> None:
        """Go on with other settings, such as another model. If they do not work, the old ones stay."""
        from hermes.core.redaction import Redactor

        caller = replace(self.caller, profile=on_platform(profile, self.briefing.platform))
        self.model, self.caller = await self.models.open(caller), caller
        if redactor := self._resources.get(Redactor):
            redactor.follow(caller.profile)

    def skills(self) -> Library:
        """Those that the user can ask for by name, whichever tools are offered."""
        return self._library(None)

    async def offered_tools(self) -> Mapping[str, Tool]:
        return (await self._setting(self._context())).tools

    @contextlib.asynccontextmanager
    async def with_tools(self) -> AsyncIterator[Context]:
        """For calling tools that the model did not ask for: within the running turn, or between turns."""
        if self._turn:
            yield self._turn
            return
        async with self.between_turns() as ctx:
            ctx = self._equipped(ctx, await self._setting(ctx))
            try:
                yield ctx
            finally:
                for finish in ctx.after_turn:
                    await finish()

    @contextlib.asynccontextmanager
    async def between_turns(self, *, whole: bool = False) -> AsyncIterator[Context]:
        """The session to oneself across all processes, up to date, and with its last turn closed."""
        async with self._to_oneself(whole=whole) as ctx:
            if is_mid_turn(self.journal.entries):
                ctx.emit(
                    Notice("The last turn was interrupted. Nothing that it had started is run again.", is_routine=True)
                )
                await ctx.record(TurnEnd("interrupted"))
            yield ctx

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        plugged, self.plugged = self.plugged, None
        try:
            await close_resources(self._resources)
        finally:
            if plugged:
                await plugged.close()

    @contextlib.asynccontextmanager
    async def _to_oneself(self, *, whole: bool = False) -> AsyncIterator[Context]:
        if not self.profile.home.is_dir():
            raise HermesError(f"The profile '{self.profile.name}' was deleted or renamed. See `hermes profile list`.")
        busy = Notice(f"Session {self.id} is in the middle of a turn elsewhere. Waiting for its end.")
        lock = root_lock(self.profile.account, f"session-{self.profile.name}-{self.id}")
        async with lock.held(on_wait=lambda: self.caller.emit(busy)):
            await self.journal.refresh(whole=whole)
            yield self._context()

    async def _take_turn(self, ctx: Context, message: User | None) -> TurnResult:
        setting, start = await self._setting(ctx), len(self.journal.entries)
        opening = self.briefing.opening(setting, message, self.inbox.take())
        self._turn = ctx = self._equipped(ctx, setting)
        self._turns_task = asyncio.current_task()
        model, fit = self.model, self._before_step(setting)
        if self.plugged:
            model, fit = self.plugged.hooks.around_model(ctx, model), self.plugged.hooks.around_turn(ctx, fit)
        try:
            await ctx.record(*opening)
            await run_turn(ctx, model, ctx.tools, fit)
        finally:
            self._turn = self._turns_task = None
            for finish in ctx.after_turn:
                await finish()
        await self._index_now_and_then(start)
        return self._result(self.journal.entries[start:])

    def _equipped(self, ctx: Context, setting: Setting) -> Context:
        self._resources[session_library] = self._library(setting.tools)
        tools = {name: guarded(tool) for name, tool in setting.tools.items()}
        if self.plugged:
            tools = {name: self.plugged.hooks.around_tool(tool) for name, tool in tools.items()}
        return replace(ctx, tools=tools)

    def _library(self, tools: Mapping[str, Tool] | None) -> Library:
        extra = self.plugged.skills if self.plugged else ()
        return Library(self.profile, self.briefing.cwd, self.briefing.platform, tools, extra)

    async def _setting(self, ctx: Context) -> Setting:
        if self.plugged:
            await self.plugged.tools.check(self.profile)
        tools = await offered_tools(ctx, self.registry) if self.model.info.uses_tools else {}
        return self.briefing.setting(self.profile, self.model.info, tools)

    def _context(self) -> Context:
        return Context(
            profile=self.profile,
            session=self.id,
            cwd=self.briefing.cwd,
            journal=self.journal,
            emit=self.caller.emit,
            ask=self.caller.ask,
            budget=Budget(self.profile.config.agent.max_turns, self.parent_budget),
            inbox=self.inbox,
            resources=self._resources,
            context_length=self.model.info.context_length,
            ephemeral="\n\n".join(filter(None, (ephemeral_part(self.profile), self.briefing.instructions))),
            services=self.services | {Models: self.models, Caller: self.caller},
        )

    def _before_step(self, setting: Setting) -> Fit:
        fit = self._fitter(setting)

        async def nudge_and_fit(ctx: Context, request: Request, refused: bool) -> bool:
            await nudge_if_due(ctx)
            return await fit(ctx, request, refused)

        return nudge_and_fit if "skill_manage" in setting.tools else fit

    def _fitter(self, setting: Setting) -> Fitter:
        async def open_summariser() -> Model:
            return await self.models.open(self.caller, "compression")

        return Fitter(self.journal, self.model, open_summariser, lambda: self.briefing.new_prefix(setting))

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
        return TurnResult(answer_of(turn), end.outcome, end.detail, usage, end.may_pass)


def guarded(tool: Tool) -> Tool:
    async def run(ctx: Context, arguments: Json) -> Output:
        from hermes.guards.guard import run_guarded

        return await run_guarded(tool, ctx, arguments)

    return replace(tool, run=run)
