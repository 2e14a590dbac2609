"""A profile's enabled plugins, loaded: one worker, shared by all of that profile's sessions."""

import asyncio
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from hermes.core.profile import Profile
from hermes.core.text import well_formed
from hermes.core.tool import Json
from hermes.plugins.catalog import Plugin, enabled_plugins, why_not_ready
from hermes.plugins.worker import Answer, PluginError, Worker, worker_environment
from hermes.storage.log import log

_LINGER_SECONDS = 60


class ToolOffer(Struct, frozen=True):
    toolset: str
    description: str
    parameters: Json
    requires_env: list[str]
    has_check: bool
    override: bool


class Offer(Struct, frozen=True):
    """What one plugin has registered."""

    tools: dict[str, ToolOffer]
    hooks: dict[str, list[str]]
    commands: dict[str, dict[str, str]]
    cli_commands: dict[str, str]
    skills: dict[str, str]
    platforms: int


class RunningPlugins:
    def __init__(self, profile: Profile, *, shared: bool) -> None:
        self.profile = profile
        self.plugins = enabled_plugins(profile)
        self.offers: dict[str, Offer] = {}
        self.failures = {each.name: why for each in self.plugins if (why := why_not_ready(profile, each))}
        """Why each of the others is not loaded."""
        self.sessions: list[Callable[[str], None]] = []
        """For each open session, the way to give it a message."""
        self.shared = shared
        self.is_outdated = False
        """The profile's latest session has other settings or keys."""
        self._workers: list[Worker] = []
        self._starting = asyncio.Lock()

    async def start(self) -> None:
        """Have a sound worker, unless no plugin is left to load. One that hung or died gets a successor."""
        async with self._starting:
            while not (self._workers and self._workers[-1].is_sound):
                if not (wanted := [each for each in self.plugins if each.name not in self.failures]):
                    return
                worker = await self._new_worker(wanted)
                try:
                    for plugin in wanted:
                        if worker.is_sound:
                            await self._load(worker, plugin)
                except asyncio.CancelledError:
                    await worker.close()
                    raise

    async def call(self, plugin: str, function: str, given: Json, seconds: float, answer: Answer | None = None) -> Any:
        await self.start()
        try:
            if plugin in self.failures:
                raise PluginError(self.failures[plugin])
            request = {"plugin": plugin, "function": function, "with": given}
            return await self._workers[-1].call(request, seconds, answer)
        except PluginError as error:
            text = f"The {function} of the plugin '{plugin}' failed: {str(error).rstrip('.')}."
            log(self.profile, "ERROR", f"{text}\n{error.trace}")
            raise type(error)(text) from None

    async def close(self) -> None:
        for worker in list(self._workers):
            await worker.close()

    async def _new_worker(self, wanted: list[Plugin]) -> Worker:
        profile = self.profile
        environment = await asyncio.to_thread(worker_environment, profile, wanted)
        worker = Worker(environment, str(profile.home) if self.shared else None, self._answer_stray)
        await worker.connect()
        self._workers = [*(each for each in self._workers if not each.ended.done()), worker]
        return worker

    async def _load(self, worker: Worker, plugin: Plugin) -> None:
        request = {"load": msgspec.to_builtins(plugin), "profile": self.profile.name}
        try:
            offer = await worker.call(request, self.profile.config.plugins.load_timeout)
            self.offers[plugin.name] = msgspec.convert(offer, Offer)
        except (PluginError, msgspec.ValidationError) as error:
            where = f"`{self.profile.command} logs errors` has the details."
            self.failures[plugin.name] = f"Loading failed: {str(error).rstrip('.')}. {where}"
            log(
                self.profile,
                "ERROR",
                f"The plugin '{plugin.name}' did not load: {error}\n{getattr(error, 'trace', '')}",
            )

    async def _answer_stray(self, what: str, details: Json) -> bool | None:
        """A plugin's own thread belongs to no session, so it is heard only where there is no doubt."""
        if what != "inject" or self.shared or len(self.sessions) != 1:
            return None
        self.sessions[0](well_formed(details["text"]))
        return True


class PluginPool:
    """The running plugins of every profile in a process. Changed settings or keys get a new worker."""

    def __init__(self, *, shared: bool) -> None:
        self._shared = shared
        self._running: dict[bytes, RunningPlugins] = {}
        self._retiring: dict[RunningPlugins, asyncio.Task[None]] = {}

    async def open(self, profile: Profile) -> RunningPlugins:
        config = profile.config
        key = msgspec.json.encode(
            [str(profile.home), config.plugins, config.timezone, config.secrets, profile.secrets.own]
        )
        if key not in self._running:
            self._running[key] = RunningPlugins(profile, shared=self._shared)
        running = self._running[key]
        if timer := self._retiring.pop(running, None):
            timer.cancel()
        running.is_outdated = False
        for other in list(self._running.values()):
            if other.profile.home == profile.home and other is not running:
                other.is_outdated = True
                self.release(other)
        await running.start()
        return running

    def release(self, running: RunningPlugins) -> None:
        """With a thousand profiles, an idle one keeps no process. And a plugin that failed gets another try."""
        if running.sessions or running in self._retiring:
            return
        if self._shared or running.failures or running.is_outdated:
            if running.failures:
                self._forget(running)
            self._retiring[running] = asyncio.create_task(self._retire(running))

    async def close(self) -> None:
        for timer in self._retiring.values():
            timer.cancel()
        await asyncio.gather(*(each.close() for each in {*self._running.values(), *self._retiring}))

    async def _retire(self, running: RunningPlugins) -> None:
        await asyncio.sleep(0 if running.failures else _LINGER_SECONDS)
        if not running.sessions:  # One may have been opening as the last one closed.
            self._forget(running)
            await running.close()
        self._retiring.pop(running, None)

    def _forget(self, running: RunningPlugins) -> None:
        self._running = {key: each for key, each in self._running.items() if each is not running}
