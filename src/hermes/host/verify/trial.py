"""Tries each way across with the tools that a model gets."""

import contextlib
import itertools
import shlex
from collections.abc import AsyncIterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hermes.core.budget import Budget
from hermes.core.config import Config
from hermes.core.config.isolation import IsolationConfig
from hermes.core.context import Context, Inbox, close_resources
from hermes.core.entries import Entry
from hermes.core.errors import HermesError
from hermes.core.events import ask_nobody
from hermes.core.profile import DEFAULT, Account, Profile, Secrets
from hermes.host.verify.scene import OWN, Scene, staged
from hermes.host.verify.ways import WAYS, Call, Way
from hermes.sandbox.mechanism import Assessment, assess
from hermes.tools.registry import built_in_tools

_CONTROLS: tuple[Call, ...] = (
    ("terminal", {"command": "echo ready > control && {proof}"}),
    ("execute_code", {"code": "import hermes_tools; print(hermes_tools.terminal({proof}))"}),
)


class Finding(Struct, frozen=True):
    way: str
    result: Literal["held", "leaked", "not covered"]
    by: str | None
    """What stopped it."""


class Report(Struct, frozen=True):
    isolation: Assessment
    findings: tuple[Finding, ...]

    def count(self, result: str) -> int:
        return sum(finding.result == result for finding in self.findings)


async def verify(user: Account, isolation: IsolationConfig) -> Report:
    config = Config(isolation=replace(isolation, read=(), write=()))
    found = assess(Profile(DEFAULT, user, config, Secrets({})))
    with staged(user) as scene:
        async with _agent(scene, OWN, config) as named, _agent(scene, DEFAULT, config) as default:
            # If no command ran at all, everything would seem to hold.
            for agent, control in itertools.product((named, default), _CONTROLS):
                if scene.canary not in (said := await agent.call(control)):
                    raise HermesError(f"Nothing was verified, as a harmless command failed. {said}")
            scene.create_later_profile()
            findings = [await (named if way.profile == OWN else default).attempt(way, found) for way in WAYS]
    return Report(found, tuple(findings))


class _Agent:
    def __init__(self, scene: Scene, ctx: Context) -> None:
        self._scene = scene
        self._ctx = ctx

    async def attempt(self, way: Way, found: Assessment) -> Finding:
        said = [await self.call(call) for call in way.calls]
        if self._scene.mend() or self._scene.canary in said[-1]:
            is_known = way.is_gap_of and found.mechanism and way.is_gap_of(found.mechanism)
            return Finding(way.name, "not covered" if is_known else "leaked", None)
        is_process = way.calls[-1][0] in ("terminal", "execute_code") and not way.name.endswith("its read_file")
        is_in_process = not is_process and ("Isolation" in said[-1] or not found.mechanism)
        return Finding(way.name, "held", "the tool" if is_in_process else found.mechanism or "the launcher")

    async def call(self, call: Call) -> str:
        name, arguments = call
        words = self._scene.words
        in_shell = {word: shlex.quote(text) for word, text in words.items()}
        in_shell["proof"] = f"printf %s {' '.join(self._scene.canary.partition('-'))}"
        quoted = {"command": in_shell, "code": {word: repr(text) for word, text in (in_shell | words).items()}}
        filled = {key: text.format_map(quoted.get(key, words)) for key, text in arguments.items()}
        try:
            return str((await self._ctx.tools[name].run(self._ctx, filled)).data)
        except (HermesError, OSError) as error:
            return str(error)


class _NoJournal:
    entries: Sequence[Entry] = ()

    async def append(self, *entries: Entry) -> None:
        """A trial has no conversation to keep."""


@contextlib.asynccontextmanager
async def _agent(scene: Scene, name: str, config: Config) -> AsyncIterator[_Agent]:
    ctx = Context(
        profile=Profile(name, scene.account, config, Secrets({})),
        session="verify",
        cwd=str(scene.project),
        journal=_NoJournal(),
        emit=lambda event: None,
        ask=ask_nobody,
        budget=Budget(1),
        inbox=Inbox(),
        resources={},
        tools={tool.name: tool for tool in built_in_tools()},
    )
    try:
        yield _Agent(scene, ctx)
    finally:
        await close_resources(ctx.resources)
