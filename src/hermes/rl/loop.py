"""The agent's loop as a rollout engine. This class is public."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, Self

from msgspec.structs import replace

from hermes.agent import prompt as words
from hermes.core.entries import User
from hermes.core.errors import HermesError
from hermes.core.events import ask_nobody
from hermes.core.model import Model
from hermes.core.profile import Profile
from hermes.core.redaction import known_secrets, redact
from hermes.core.text import well_formed
from hermes.host.busy_http import BusyHttp
from hermes.host.host import Host
from hermes.host.transcripts import read_transcript
from hermes.net.http import Http
from hermes.profiles.ambient import ambient_profile
from hermes.providers.choice import with_model
from hermes.providers.endpoint import resolve_endpoint
from hermes.providers.models import Caller, Models
from hermes.providers.provider import wants_embedded
from hermes.rl.environment import Environment, Function, Task
from hermes.rl.episode import Episode
from hermes.rl.models import Puppet
from hermes.rl.results import AgentResult, Ending, Rollout
from hermes.rl.scratch import scratch_profile, scratch_space
from hermes.rl.workspace import SandboxError
from hermes.sandbox.mechanism import assess
from hermes.tools.registry import Registry, built_in_tools

BILLED_AS = "rollout"
_THREADS = 128


class HermesAgentLoop:
    """Any number of rollouts may run at once. Within `async with`, they share connections and threads."""

    def __init__(
        self,
        profile: str | Profile | None = None,
        *,
        model: str | None = None,
        provider: str | None = None,
        max_turns: int | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
        token_ids: bool = False,
    ) -> None:
        owner = with_model(profile if isinstance(profile, Profile) else ambient_profile(profile), provider, model)
        settings = owner.config.model
        body = (_asking_for_tokens(owner) if token_ids else {}) | settings.extra_body | dict(extra_body or {})
        body |= {} if temperature is None else {"temperature": temperature}
        settings = replace(settings, extra_body=body, max_tokens=max_tokens or settings.max_tokens)
        # A fallback's replies would pass for the model's.
        self._owner = owner.with_config(model=settings, fallback_providers=(), fallback_model=())
        self._max_turns = max_turns
        self._registry = Registry(built_in_tools(), lambda text: None)
        self._users = 0

    async def run(
        self, messages: Sequence[dict[str, Any]], tools: Iterable[Function] = (), *, toolsets: Sequence[str] = ()
    ) -> AgentResult:
        """Go on from OpenAI's chat messages until the model answers, or something else ends it."""
        given = read_transcript(messages)
        if not given.messages:
            raise HermesError("There is no message for the model to answer.")
        try:
            async with self, self._episode(toolsets, network=True) as (episode, caller):
                model, turns = await self._host.models.open(caller), self._max_turns or Environment.max_turns
                return await episode.play(model, given.system, given.messages, tools, turns, None)
        except SandboxError as error:
            return self._spoilt(None, "sandbox_failed", error)

    async def rollout(
        self, environment: Environment, task: Task, *, player: Literal["model", "reference", "idle"] = "model"
    ) -> Rollout:
        """Set the task up, have it played, and score it."""
        result, stage = None, environment
        try:
            async with (
                self,
                self._episode(stage.toolsets, stage.network, stage.hidden, task.image) as (episode, caller),
            ):
                await stage.set_up(task, workspace := episode.workspace)
                moves = stage.reference(task, workspace) if player == "reference" else ()
                model: Model = await self._host.models.open(caller) if player == "model" else Puppet(moves)
                opening, turns = [User(well_formed(stage.prompt(task, workspace)))], self._max_turns or stage.max_turns
                system = self._system_prompt(stage, model)
                result = await episode.play(model, system, opening, stage.tools(task, workspace), turns, task.seconds)
                if result.failed:
                    return Rollout(task_id=task.id, reward=None, result=result)
                if not stage.keeps_processes:
                    await episode.end_processes()
                if not math.isfinite(reward := float(await stage.reward(task, workspace, result))):
                    raise HermesError(f"The reward is {reward}, which is not a number to train on.")
                return Rollout(task_id=task.id, reward=reward, result=result)
        except Exception as error:  # noqa: BLE001 (an environment is anybody's code, and its bug costs one rollout)
            ended: Ending = "sandbox_failed" if isinstance(error, SandboxError) else "environment_failed"
            return Rollout(task_id=task.id, reward=None, result=self._spoilt(result, ended, error))

    async def __aenter__(self) -> Self:
        if not self._users:
            self._opened = opened = contextlib.AsyncExitStack()
            self._space = opened.enter_context(scratch_space(self._owner))
            self._threads = ThreadPoolExecutor(_THREADS)
            opened.callback(self._threads.shutdown, wait=False, cancel_futures=True)
            self._host = Host(http=BusyHttp())
            opened.push_async_exit(self._host)
        self._users += 1
        return self

    async def __aexit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users:
            await self._opened.aclose()

    @contextlib.asynccontextmanager
    async def _episode(
        self, toolsets: Sequence[str], network: bool, hidden: Sequence[Path] = (), image: str = ""
    ) -> AsyncIterator[tuple[Episode, Caller]]:
        owner, host = self._owner, self._host
        async with scratch_profile(
            owner, self._space, toolsets, network=network, hidden=hidden, image=image
        ) as profile:
            runs_here = {"terminal", "code_execution"} & set(toolsets) and profile.config.terminal.backend == "local"
            if runs_here and (found := await asyncio.to_thread(assess, profile)).problem:
                raise SandboxError(f"{found.problem} {found.advice}")
            caller = Caller(owner, profile.home.name, host.store(owner, _ignore), _ignore, ask_nobody, BILLED_AS)
            services = {Http: host.http, Models: host.models, Caller: caller, Executor: self._threads}
            episode = Episode(profile, self._registry, services)
            try:
                await episode.open()
                yield episode, caller
            finally:
                await episode.close()

    def _system_prompt(self, environment: Environment, model: Model) -> str:
        """The chat's own words. A working folder, new in each rollout, would defeat the server's cache."""
        place = words.platform_hint("cli", self._owner.config.terminal.backend, ".") * bool(environment.toolsets)
        parts = words.IDENTITY, words.tool_guidance(model.info.name) * model.info.uses_tools, place
        return "\n\n".join(filter(None, (*parts, environment.instructions)))

    def _spoilt(self, result: AgentResult | None, ended: Ending, error: Exception) -> AgentResult:
        reason = str(error) if isinstance(error, HermesError) else f"{type(error).__name__}: {error}"
        reason = well_formed(redact(reason, known_secrets(self._owner), by_shape=True))
        return replace(result or AgentResult(ended=ended, cost=0), ended=ended, error=reason)


def _asking_for_tokens(profile: Profile) -> dict[str, Any]:
    if wants_embedded(profile, profile.config.model):
        return {}
    if (endpoint := resolve_endpoint(profile, profile.config.model)).wire != "chat_completions":
        return {}
    # While they stream, servers hold back the tokens of a call. A hosted one refuses fields that it does not know.
    return {"logprobs": True, "stream": False} | ({} if endpoint.vendor.needs_key else {"return_token_ids": True})


def _ignore(event: object) -> None:
    pass
