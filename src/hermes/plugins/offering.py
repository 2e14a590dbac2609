"""What plugins have registered, as our own tools and skills."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hermes.agent.arguments import fit_arguments
from hermes.core import limits
from hermes.core.context import Context
from hermes.core.entries import ToolSpec, User
from hermes.core.errors import HermesError, ToolError
from hermes.core.events import Notice
from hermes.core.history import last_turn, this_turn
from hermes.core.profile import Profile
from hermes.core.text import well_formed
from hermes.core.tool import Json, Output, Tool, failure
from hermes.core.toolsets import is_enabled
from hermes.mcp.schemas import mended_parameters
from hermes.plugins.running import RunningPlugins, ToolOffer
from hermes.plugins.worker import Answer, HungError, PluginError
from hermes.skills.library import Skill
from hermes.storage.files import read_text


class PluginTools:
    """The plugins' tools, with what their `check_fn`s last said."""

    def __init__(self, running: RunningPlugins, warn: Callable[[str], None]) -> None:
        self._running = running
        self._warn = warn
        self._verdicts: dict[tuple[str, str], str | None] = {}
        self._hung: set[tuple[str, str]] = set()
        self._offers = {
            (plugin, name): each for plugin, offer in running.offers.items() for name, each in offer.tools.items()
        }

    def tools(self) -> Iterator[tuple[Tool, bool]]:
        """Each with whether it is meant to replace another of its name."""
        return ((self._tool(*key, offer), offer.override) for key, offer in self._offers.items())

    async def check(self, profile: Profile) -> None:
        for key, offer in self._offers.items():
            if is_enabled(profile.config, offer.toolset):
                await self._check(*key, offer)

    async def _check(self, plugin: str, name: str, offer: ToolOffer) -> str | None:
        profile, key = self._running.profile, (plugin, name)
        if missing := [each for each in offer.requires_env if each not in profile.secrets]:
            self._verdicts[key] = f"it needs {', '.join(missing)}. Run: {profile.command} config set {missing[0]}"
        elif offer.has_check and key not in self._hung:
            try:
                passed = await self._running.call(
                    plugin, f"check_fn of {name}", {}, profile.config.plugins.hook_callback_timeout
                )
                self._verdicts[key] = None if passed else f"its check_fn in the plugin '{plugin}' says no."
            except PluginError as error:
                self._verdicts[key] = str(error)
                self._hung.update([key] * isinstance(error, HungError))
                self._warn(str(error))
        return self._verdicts.get(key)

    def _tool(self, plugin: str, name: str, offer: ToolOffer) -> Tool:
        async def run(ctx: Context, arguments: Json) -> Output:
            if reason := await self._check(plugin, name, offer):
                raise ToolError(f"{name} is not available: {reason}")
            given = {
                "args": arguments,
                "task_id": ctx.session,
                "session_id": ctx.session,
                "user_task": user_message(ctx),
            }
            seconds = ctx.profile.config.plugins.tool_timeout
            try:
                return as_output(await self._running.call(plugin, f"tool {name}", given, seconds, answering(ctx)))
            except PluginError as error:
                ctx.emit(Notice(str(error)))
                raise

        spec = ToolSpec(name, well_formed(offer.description), mended_parameters(offer.parameters))
        return Tool(spec, offer.toolset, run, check=lambda _: self._verdicts.get((plugin, name)))


def plugin_skills(running: RunningPlugins, warn: Callable[[str], None]) -> Iterator[Skill]:
    """They come with code that the user has enabled, so they are trusted and read-only, as bundled ones are."""
    for plugin, offer in running.offers.items():
        for name, path in offer.skills.items():
            from hermes.skills.front_matter import described

            try:
                skill = described(
                    Skill(name, "", path, "bundled", plugin), read_text(Path(path), limits.SKILL_FILE_BYTES)
                )
                yield replace(skill, name=f"{plugin}:{name}")
            except HermesError as error:
                warn(f"The skill '{plugin}:{name}' cannot be used: {error}")


def answering(ctx: Context, *, runs_tools: bool = True) -> Answer:
    """What `inject_message` and `dispatch_tool` do during a call that this session made."""

    async def answer(what: str, details: Json) -> Any:
        if what == "inject":
            ctx.inbox.put(well_formed(details["text"]))
            return True
        if not runs_tools:
            return as_text(failure("A hook on tools cannot call tools: it would be called again for them."))
        return await dispatch(ctx, details["name"], details["arguments"])

    return answer


async def dispatch(ctx: Context, name: str, arguments: Json) -> str:
    from hermes.core.redaction import Redactor
    from hermes.storage.audit import audit

    try:
        audit(ctx, "call", tool=name, id="plugin", arguments=arguments)
        if name not in ctx.tools or not isinstance(arguments, dict):
            raise ToolError(f"This session has no tool '{name}' that takes such arguments.")
        output = await ctx.tools[name].run(ctx, fit_arguments(arguments, ctx.tools[name].spec.parameters))
    except (HermesError, OSError) as error:
        output = failure(str(error))
    return ctx.use(Redactor)(as_text(output))


def user_message(ctx: Context) -> str:
    """The one that began this turn, or the turn that has just ended."""
    turn = this_turn(ctx.journal.entries) or last_turn(ctx.journal.entries)
    return next((each.text for each in turn if isinstance(each, User)), "")


def as_text(output: Output) -> str:
    return output.data if isinstance(output.data, str) else json.dumps(output.data, ensure_ascii=False, default=str)


def as_output(result: Any) -> Output:
    """A handler should return JSON text, with `error` if it failed. Anything else is passed on too."""
    try:
        data = json.loads(result) if isinstance(result, str) else result
    except (ValueError, RecursionError):
        data = None
    if isinstance(data, dict):
        return Output(data, failed=bool(data.get("error")))
    return Output(result if isinstance(result, str) and result else {"result": result})
