"""A channel that is a program on this machine, such as `ssh`."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self, cast

from hermes.core.backend import Sink


class Program(asyncio.SubprocessProtocol):
    def __init__(self, output: Sink, errors: Sink) -> None:
        self._sinks = {1: output, 2: errors}
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._transport: asyncio.SubprocessTransport
        self._input: asyncio.WriteTransport

    @classmethod
    async def start(cls, argv: Sequence[str], env: Mapping[str, str], cwd: Path, output: Sink, errors: Sink) -> Self:
        program = cls(output, errors)
        # In a session of its own it can neither prompt on the user's terminal nor be hit by Ctrl-C.
        program._transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: program, *argv, env=env, cwd=cwd, start_new_session=True
        )
        program._input = cast(asyncio.WriteTransport, program._transport.get_pipe_transport(0))
        return program

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    async def send(self, data: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(data)

    async def hang_up(self) -> None:
        self._input.close()

    async def receive(self) -> None:
        await self._drained.wait()

    async def close(self) -> None:
        self._input.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), 0.2)
        self._transport.close()
        await self._exited.wait()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._sinks[fd](data)

    def process_exited(self) -> None:
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()
