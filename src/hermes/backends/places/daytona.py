"""A Daytona sandbox, which keeps its disk while it is stopped."""

import asyncio
import base64
import contextlib
import hashlib
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hermes.backends.remote.place import Channel, Place
from hermes.core.backend import Sink
from hermes.core.errors import HermesError
from hermes.storage.files import replace_file

if TYPE_CHECKING:
    from daytona import AsyncDaytona
    from daytona.v2 import AsyncProcessHandle, AsyncSandbox
    from daytona.v2.types import LifecycleAction

_LONGEST_LIFE = 24 * 3600
_START_SECONDS = 300


class Daytona(Place):
    advice = "Check DAYTONA_API_KEY and terminal.daytona_image."
    folder = "~"
    keys = ("DAYTONA_API_KEY",)
    _client: "AsyncDaytona | None" = None
    _running: "AsyncSandbox"

    async def connect(self) -> None:
        key = self.profile.secrets["DAYTONA_API_KEY"]
        await self.load_sdk()
        from daytona import AsyncDaytona, DaytonaConfig
        from daytona.v2 import SandboxEventsConfig

        config = self.config
        sizes = config.container_cpu, config.container_memory, config.container_disk
        self.name_sandbox(config.daytona_image, sizes, config.container_persistent)
        events = SandboxEventsConfig(enabled=False)  # One more connection for each profile, to save a few polls.
        self._client = AsyncDaytona(DaytonaConfig(api_key=key, otel_enabled=False, shared_hub=False, events=events))

    async def start(self) -> None:
        sandbox = self._running = await self._find() or await self._create()
        if sandbox.state in ("stopping", "pausing"):
            await sandbox.wait(until=["stopped", "paused"], timeout=_START_SECONDS)
        if sandbox.state == "stopped":
            await sandbox.start(timeout=_START_SECONDS)
        elif sandbox.state == "paused":
            await sandbox.resume(timeout=_START_SECONDS)
        elif sandbox.state != "started":
            await sandbox.wait(timeout=_START_SECONDS)

    async def open(self, argv: Sequence[str], output: Sink, errors: Sink) -> Channel:
        return _Exec(await self._running.process.start(argv=list(argv), stdin="open"), output, errors)

    async def keep_alive(self) -> None:
        await self._running.reset_idle_timer()

    async def stop(self) -> None:
        await self._running.refresh_data()
        if not self.config.container_persistent:
            await self._running.delete()
        elif self._running.state == "started":
            await self._running.stop()

    async def disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    async def _find(self) -> "AsyncSandbox | None":
        """By the id that we noted, as a search by name lags behind."""
        from daytona import DaytonaNotFoundError

        assert self._client
        with contextlib.suppress(FileNotFoundError, DaytonaNotFoundError):
            sandbox = await self._client.v2.get((self.records / f"{self.sandbox}.id").read_text())
            return None if sandbox.state in ("destroying", "destroyed") else sandbox
        return None

    async def _create(self) -> "AsyncSandbox":
        from daytona.v2 import Resources

        assert self._client
        config = self.config
        self.notify(f"Creating a Daytona sandbox from {config.daytona_image}. Fetching an image can take minutes.")
        name = f"hermes-{hashlib.sha256(config.daytona_image.encode()).hexdigest()[:16]}"
        image = await self._client.v2.images.pull(config.daytona_image, name=name)
        offline: dict[str, Any] = {"network_policy": {"block_all": True}} if self.is_offline else {}
        action: LifecycleAction = "stop" if config.container_persistent else "delete"
        sandbox = await self._client.v2.create(
            image.id,
            name=self.sandbox,
            persistent=config.container_persistent,
            resources=Resources(
                cpu=config.container_cpu or None,
                memory_mib=config.container_memory or None,
                disk_mib=config.container_disk,
            ),
            **offline,
            lifecycle_policy={
                "timeout_seconds": _LONGEST_LIFE,
                "on_timeout": action,
                "idle_expiry_seconds": math.ceil(config.lifetime_seconds) + 60,  # In case we are killed.
                "on_idle_timeout": action,
            },
        )
        replace_file(self.records / f"{self.sandbox}.id", sandbox.id.encode())
        return sandbox


class _Exec:
    def __init__(self, process: "AsyncProcessHandle", output: Sink, errors: Sink) -> None:
        self._process = process
        self._sinks = {"stdout": output, "stderr": errors}

    async def send(self, data: bytes) -> None:
        await self._process.write_stdin(data)

    async def hang_up(self) -> None:
        await self._process.close_stdin()

    async def receive(self) -> None:
        from daytona import DaytonaConnectionError

        cursor = None
        while True:
            resumed_at = cursor
            try:
                async for event in self._process.stream_logs(cursor=cursor, encoding="base64"):
                    cursor = event.cursor
                    if event.type == "warning":
                        raise HermesError("Daytona dropped output that came too fast. Send it to a file instead.")
                    if event.type == "log" and (sink := self._sinks.get(event.frame.channel)):
                        sink(base64.b64decode(event.frame.data))
                return
            except DaytonaConnectionError:
                if cursor == resumed_at:
                    await self._process.get()  # A quiet stream may be cut; this raises if the sandbox is gone.
                    await asyncio.sleep(1)

    async def close(self) -> None:
        """The stream closes with `receive`."""


PLACE = Daytona
