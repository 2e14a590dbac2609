"""Giving a session what its profile's plugins have registered."""

from collections.abc import Callable, Iterator
from typing import Any

from hermes.core.context import Observers
from hermes.core.errors import did_you_mean
from hermes.core.events import Notice
from hermes.core.language import Verbatim
from hermes.core.text import well_formed
from hermes.core.tool import Json
from hermes.host.hooks import ON_REQUESTS, ON_SUBAGENTS, ON_TOOLS, ON_TURNS, Hooks
from hermes.host.session import Session
from hermes.plugins.offering import PluginTools, dispatch, plugin_skills
from hermes.plugins.running import PluginPool, RunningPlugins
from hermes.tools.registry import Registry

Warn = Callable[[str], None]


class Plugged:
    """One session's share of the running plugins."""

    def __init__(self, session: Session, pool: PluginPool, running: RunningPlugins) -> None:
        self.running = running
        self._session = session
        self._pool = pool
        self._warned: set[str] = set()
        self.tools = add_tools(running, session.registry, self._warn)
        self.skills = list(plugin_skills(running, self._warn))
        self.hooks = Hooks(running, self._about, self._warn)
        session.services[Observers] = self.hooks
        for plugin, offer in running.offers.items():
            for name, details in offer.commands.items():
                self._add_command(plugin, name, details)
        running.sessions.append(session.inbox.put)

    async def close(self) -> None:
        try:
            await self.hooks.fire("on_session_finalize", None)
        finally:
            self.running.sessions.remove(self._session.inbox.put)
            self._pool.release(self.running)

    def _about(self) -> Json:
        session = self._session
        return {
            "session_id": session.id,
            "task_id": session.id,
            "model": session.model.info.name,
            "platform": session.briefing.platform,
        }

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._session.caller.emit(Notice(text))

    def _add_command(self, plugin: str, name: str, details: dict[str, str]) -> None:
        from hermes.host.slash.table import SlashCommand, all_commands

        async def run(session: Session, text: str) -> str:
            seconds = session.profile.config.plugins.tool_timeout
            said = await self.running.call(plugin, f"command /{name}", {"text": text}, seconds, self._answer_command)
            return "" if said is None else Verbatim(well_formed(str(said)))

        if any(name in each.names for each in all_commands(self._session)):
            self._warn(f"There is a command /{name} already, and it stays. Rename the one in the plugin '{plugin}'.")
        else:
            self._session.commands.append(SlashCommand((name,), details["usage"], details["description"], run))

    async def _answer_command(self, what: str, details: Json) -> Any:
        if what == "inject":
            self._session.inbox.put(well_formed(details["text"]))
            return True
        async with self._session.with_tools() as ctx:
            return await dispatch(ctx, details["name"], details["arguments"])


def add_tools(running: RunningPlugins, registry: Registry, warn: Warn) -> PluginTools:
    for problem in problems(running):
        warn(problem)
    tools = PluginTools(running, warn)
    for tool, overrides in tools.tools():
        registry.add(tool, overrides=overrides)
    return tools


def problems(running: RunningPlugins) -> Iterator[str]:
    for plugin, reason in running.failures.items():
        yield f"The plugin '{plugin}' is not loaded. {reason}"
    known = (*ON_TOOLS, *ON_REQUESTS, *ON_TURNS, *ON_SUBAGENTS)
    for plugin, offer in running.offers.items():
        for hook in sorted(offer.hooks.keys() - known):
            yield f"The plugin '{plugin}' has a hook {hook}, which is never called.{did_you_mean(hook, known, 0.85)}"
