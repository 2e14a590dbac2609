"""A Modal sandbox. Modal cannot stop one and keep it, so its files are carried over in a snapshot."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from hermes.backends.remote.place import Channel, Place
from hermes.core.backend import Sink
from hermes.core.errors import HermesError
from hermes.storage.files import read_bytes, replace_file

if TYPE_CHECKING:
    import modal
    from modal.container_process import ContainerProcess

_APP = "hermes"
_ANSWER_SECONDS = 30  # The SDK would go on retrying for minutes.
_LONGEST_LIFE = 24 * 3600


class _Record(msgspec.Struct):
    sandbox: str = ""
    snapshot: str = ""


class Modal(Place):
    advice = "Check MODAL_TOKEN_ID, MODAL_TOKEN_SECRET and terminal.modal_image."
    folder = "~"
    keys = ("MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET")
    _client: "modal.Client | None" = None
    _running: "modal.Sandbox | None" = None

    async def connect(self) -> None:
        tokens = [self.profile.secrets[name] for name in self.keys]
        await self.load_sdk()
        import modal

        config, environment = self.config, self.profile.secrets.get("MODAL_ENVIRONMENT")
        self.name_sandbox(
            config.modal_image, config.container_cpu, config.container_memory, config.container_persistent, environment
        )
        async with asyncio.timeout(_ANSWER_SECONDS):
            self._client = await modal.Client.from_credentials.aio(*tokens)
            self._app = await modal.App.lookup.aio(
                _APP, client=self._client, environment_name=environment, create_if_missing=True
            )

    async def start(self) -> None:
        import modal

        record, config = self._load(), self.config
        if record.sandbox:
            with contextlib.suppress(modal.exception.NotFoundError):
                self._running = modal.Sandbox.from_id(record.sandbox, client=self._client)
                if await self._running.poll.aio() is None:
                    return
            if config.container_persistent:
                self.notify("The Modal sandbox ended without a snapshot. Its files are back at the last one.")
        self.notify("Starting a Modal sandbox.")
        if record.snapshot:
            image = modal.Image.from_id(record.snapshot, client=self._client)
        else:
            image = modal.Image.from_registry(config.modal_image)
        self._running = await modal.Sandbox.create.aio(
            *("sleep", "infinity"),
            app=self._app,
            client=self._client,
            image=image,
            cpu=config.container_cpu or None,
            memory=config.container_memory or None,
            block_network=self.is_offline,
            timeout=_LONGEST_LIFE,
            idle_timeout=min(math.ceil(config.lifetime_seconds) + 60, _LONGEST_LIFE),  # In case we are killed.
        )
        self._save(_Record(self._running.object_id, record.snapshot))

    async def open(self, argv: Sequence[str], output: Sink, errors: Sink) -> Channel:
        assert self._running
        return _Exec(await self._running.exec.aio(*argv, text=False), output, errors)

    async def stop(self) -> None:
        record = self._load()
        if self._running is None or self._running.object_id != record.sandbox:
            return
        if await self._running.poll.aio() is not None:
            return
        if self.config.container_persistent:
            record.snapshot = (await self._running.snapshot_filesystem.aio(150, ttl=None)).object_id
            self._save(record)
        await self._running.terminate.aio()
        self._save(_Record(snapshot=record.snapshot))

    async def disconnect(self) -> None:
        client, running, self._client, self._running = self._client, self._running, None, None
        if running:
            await running.detach.aio()  # type: ignore[no-untyped-call]
        if client:
            await client.close.aio()

    @property
    def _record(self) -> Path:
        return self.records / f"{self.sandbox}.json"

    def _load(self) -> _Record:
        try:
            return msgspec.json.decode(read_bytes(self._record) or b"{}", type=_Record)
        except msgspec.DecodeError as error:
            raise HermesError(f"{self._record} is damaged: {error}. Mend it, or delete it to start afresh.") from None

    def _save(self, record: _Record) -> None:
        replace_file(self._record, msgspec.json.encode(record))


class _Exec:
    def __init__(self, process: "ContainerProcess[bytes]", output: Sink, errors: Sink) -> None:
        self._process = process
        self._output = output
        self._errors = errors

    async def send(self, data: bytes) -> None:
        self._process.stdin.write(data)
        await self._process.stdin.drain.aio()

    async def hang_up(self) -> None:
        self._process.stdin.write_eof()
        await self._process.stdin.drain.aio()

    async def receive(self) -> None:
        async def deliver(stream: AsyncIterable[bytes], sink: Sink) -> None:
            async for data in stream:
                sink(data)

        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(deliver(self._process.stdout, self._output))
                group.create_task(deliver(self._process.stderr, self._errors))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def close(self) -> None:
        """The streams close with `receive`."""


PLACE = Modal
