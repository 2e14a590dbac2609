"""Sub-agents: fresh sessions that live within one tool call of their parent's, and return only an answer."""

import asyncio
import importlib
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hermes.core import limits
from hermes.core.context import Context, Observers
from hermes.core.entries import ToolCall
from hermes.core.errors import HermesError, ToolError
from hermes.core.events import Ask, Emit, Event, Notice, Question, ToolStart, ask_nobody
from hermes.core.profile import Profile
from hermes.core.redaction import known_secrets, redact
from hermes.core.tool import Json
from hermes.core.toolsets import on_platform, with_toolsets
from hermes.host.session import TurnResult
from hermes.profiles.crossing import require_welcome
from hermes.profiles.load import load_with_keys
from hermes.providers.choice import working_on
from hermes.storage.files import make_folder
from hermes.storage.log import log

if TYPE_CHECKING:
    from hermes.host.host import Host

SOURCE = "subagent"
_HINT = "Another agent has given you this task, and gets only your last message: put the whole result in it."
# They would reach past the task: to the user, to other chats, or to later.
_NEVER = ("clarify", "messaging", "cronjob", "kanban")


class Errand(Struct, frozen=True):
    goal: str = ""
    context: str = ""
    toolsets: tuple[str, ...] = ()
    profile: str = ""
    agent: str = ""

    @property
    def text(self) -> str:
        return f"{self.goal}\n\n{self.context}".strip()


class _Child(Struct):
    errand: Errand
    label: str
    session: str | None = None


class Delegation:
    def __init__(self, host: "Host", ctx: Context, may_delegate: bool) -> None:
        self._host = host
        self._ctx = ctx
        self._config = ctx.profile.config.delegation
        self._depth_left = self._config.max_spawn_depth - 1 if may_delegate else 0
        self._slots = asyncio.Semaphore(self._config.max_concurrent_children)
        self._asking = asyncio.Lock()

    async def run(self, given: Sequence[Mapping[str, Any]]) -> Json:
        """All are checked before any starts. Cancelling this cancels them."""
        if len(given) > limits.SUBAGENTS:
            raise ToolError(f"That is over the limit of {limits.SUBAGENTS} tasks in one call.")
        errands, started = [self._checked(msgspec.convert(each, Errand)) for each in given], time.monotonic()
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._report_on(at, each)) for at, each in enumerate(errands)]
        return {"results": [each.result() for each in tasks], "total_duration_seconds": _since(started)}

    def _checked(self, errand: Errand) -> Errand:
        own = {tool.toolset for tool in self._ctx.tools.values()}
        if not errand.goal.strip():
            raise ToolError("Give a goal, or tasks that each have one.")
        if errand.agent and errand.profile:
            raise ToolError("Give a profile or an agent, not both.")
        if errand.agent and errand.agent not in self._config.agents:
            raise ToolError(
                f"delegation.agents has no '{errand.agent}'. It has: {', '.join(self._config.agents) or 'none'}."
            )
        name = errand.profile and require_welcome(self._ctx.profile, errand.profile)
        errand = replace(errand, profile="" if name == self._ctx.profile.name else name)
        if (errand.profile or errand.agent) and errand.toolsets:
            raise ToolError("Another profile or agent has its own tools. Leave toolsets out.")
        if foreign := [each for each in errand.toolsets if each not in own]:
            raise ToolError(f"You lack the toolsets {', '.join(foreign)}. Yours: {', '.join(sorted(own))}.")
        return errand

    async def _report_on(self, index: int, errand: Errand) -> Json:
        child = _Child(errand, errand.profile or errand.agent or f"sub-agent {index + 1}")
        work = self._as_agent if errand.agent else self._as_other_profile if errand.profile else self._as_itself
        async with self._slots:
            started, fields = time.monotonic(), {"status": "interrupted"}
            try:
                fields = await work(child)
            except (HermesError, OSError) as error:
                fields = {"status": "failed", "error": str(error)}
            finally:
                outcome = {"child_status": fields["status"], "child_summary": fields.get("summary")}
                await self._tell_plugins("subagent_stop", child, duration_ms=round(_since(started) * 1000), **outcome)
        self._ctx.emit(Notice(f"[{child.label}] {fields['status']}", is_routine=True))
        return {"task_index": index, **fields, "duration_seconds": _since(started)}

    async def _as_itself(self, child: _Child) -> Json:
        ctx, config, errand, label = self._ctx, self._ctx.profile.config, child.errand, child.label
        unwanted = {tool.toolset for tool in ctx.tools.values()} - set(errand.toolsets) if errand.toolsets else set()
        profile = with_toolsets(working_on(ctx.profile, "delegation"), config.toolsets)
        profile = self._narrowed(profile, "memory", *unwanted)
        if not config.terminal.is_remote:
            profile = profile.with_section("terminal", cwd=".")
        return _fields(await self._take_turn(profile, ctx.cwd, child, self._showing(label), self._asking_as(label)))

    async def _as_other_profile(self, child: _Child) -> Json:
        """Its calls' arguments, its questions and its errors are its own. The caller learns none of them."""

        def emit(event: Event) -> None:
            if isinstance(event, ToolStart):
                self._ctx.emit(ToolStart(ToolCall(event.call.id, event.call.name), child.label))

        failure = f"`hermes -p {child.errand.profile} doctor` and its log say why."
        try:
            profile = await asyncio.to_thread(load_with_keys, self._ctx.profile.account, child.errand.profile)
        except HermesError:
            raise ToolError(f"The profile cannot be used. {failure}") from None
        try:
            cwd = str(make_folder(profile.home / "workspace", profile.home))
            result = await self._take_turn(self._narrowed(on_platform(profile, "cli")), cwd, child, emit, ask_nobody)
        except (HermesError, OSError) as error:
            log(profile, "ERROR", f"A task from the profile '{self._ctx.profile.name}' failed: {error}")
            raise ToolError(f"The profile could not take the task. {failure}") from None
        answer = redact(result.answer, known_secrets(profile))
        return _fields(replace(result, answer=answer, detail=f"It ended as {result.outcome}. {failure}"))

    async def _as_agent(self, child: _Child) -> Json:
        module = await asyncio.to_thread(importlib.import_module, "hermes.host.acp_agent")  # The SDK takes a second.
        await self._tell_plugins("subagent_start", child)
        report: Json = await module.ask_agent(self._ctx, child.errand.agent, child.errand.text)
        return report

    async def _take_turn(self, profile: Profile, cwd: str, child: _Child, emit: Emit, ask: Ask) -> TurnResult:
        async with await self._host.open_session(profile, cwd, emit, ask, source=SOURCE) as session:
            session.briefing.hint = _HINT
            session.parent_budget = self._ctx.budget
            child.session = session.id
            await self._tell_plugins("subagent_start", child)
            return await session.run(child.errand.text)

    async def _tell_plugins(self, hook: str, child: _Child, **more: object) -> None:
        if hooks := self._ctx.services.get(Observers):
            about = {"parent_session_id": self._ctx.session, "child_session_id": child.session}
            role = "orchestrator" if self._depth_left else "leaf"
            await hooks.fire(hook, self._ctx, child_role=role, child_goal=child.errand.goal, **about, **more)

    def _narrowed(self, profile: Profile, *without: str) -> Profile:
        config = profile.config
        steps = min(self._config.max_iterations, config.delegation.max_iterations)
        disabled = (*config.agent.disabled_toolsets, *_NEVER, *without)
        profile = profile.with_section("agent", max_turns=steps, disabled_toolsets=disabled)
        return profile.with_section(
            "delegation", max_spawn_depth=min(self._depth_left, config.delegation.max_spawn_depth)
        )

    def _showing(self, label: str) -> Emit:
        def emit(event: Event) -> None:
            if isinstance(event, ToolStart):
                self._ctx.emit(replace(event, by=" > ".join(filter(None, (label, event.by)))))
            elif isinstance(event, Notice):
                self._ctx.emit(replace(event, text=f"[{label}] {event.text}"))

        return emit

    def _asking_as(self, label: str) -> Ask:
        async def ask(question: Question) -> str | None:
            async with self._asking:
                return await self._ctx.ask(replace(question, text=f"[{label}] {question.text}"))

        return ask


def _fields(result: TurnResult) -> Json:
    if result.outcome == "done" and result.answer:
        return {"status": "completed", "summary": result.answer}
    error = "It ran out of steps." if result.outcome == "out_of_steps" else result.detail or "It gave no answer."
    return {"status": "failed", "summary": result.answer or None, "error": error}


def _since(started: float) -> float:
    return round(time.monotonic() - started, 2)
