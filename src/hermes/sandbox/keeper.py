"""Our end of the line to a keeper; `keeper_main` describes the other."""

import asyncio
import contextlib
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any

from hermes.core.backend import Launch
from hermes.core.errors import HermesError
from hermes.sandbox import keeper_main
from hermes.sandbox.keeper_main import BAD_FOLDER, GRACE_SECONDS, LENGTH, REPLY, REPORT

_Code = asyncio.Future[int]
_KILLED = 128 + signal.SIGKILL
_LOST = "The process that starts commands was killed. Try again: a new one takes its place."


class Keeper:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._line, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", keeper_main.__file__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd="/",
                env={},
                start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
            )
        self._line.setblocking(False)
        self._sending = asyncio.Lock()
        self._replies: deque[tuple[_Code, _Code | None]] = deque()
        self._exits: dict[int, _Code] = {}
        self._listener = asyncio.create_task(self._listen())

    @property
    def is_alive(self) -> bool:
        return not self._listener.done()

    async def start(self, launch: Launch, descriptors: Sequence[int]) -> tuple[int, _Code]:
        """Start a process on these three descriptors. Returns its pid and its exit code to come."""
        request = "start", launch.argv, launch.cwd, dict(launch.env), launch.pty
        exited: _Code = self._loop.create_future()
        pid = await self._request(request, descriptors, exited)
        if pid < 0:
            code, culprit = (-pid - BAD_FOLDER, launch.cwd) if -pid >= BAD_FOLDER else (-pid, launch.argv[0])
            raise OSError(code, os.strerror(code), culprit)
        return pid, exited

    async def stop(self, pid: int) -> None:
        """End a process and everything in its session."""
        with contextlib.suppress(HermesError):
            for number in (signal.SIGTERM, signal.SIGKILL):
                deadline = self._loop.time() + GRACE_SECONDS
                alive = await self._request(("signal", pid, int(number)))
                while alive and self._loop.time() < deadline:
                    await asyncio.sleep(0.01)
                    alive = await self._request(("signal", pid, int(number) if number == signal.SIGKILL else 0))
                if not alive:
                    return

    async def close(self) -> None:
        """Returns when every process has ended."""
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        self._process.send_signal(signal.SIGCONT)  # A command may have stopped it.
        await self._listener

    async def _request(
        self, request: tuple[Any, ...], descriptors: Sequence[int] = (), exited: _Code | None = None
    ) -> int:
        payload = marshal.dumps(request)
        reply: _Code = self._loop.create_future()
        async with self._sending:
            try:
                socket.send_fds(self._line, [LENGTH.pack(len(payload))], descriptors)
                self._replies.append((reply, exited))
                await self._loop.sock_sendall(self._line, payload)
            except OSError:
                raise HermesError(_LOST) from None
        return await reply

    async def _listen(self) -> None:
        received = b""
        with self._line, contextlib.suppress(ConnectionError):
            while data := await self._loop.sock_recv(self._line, 4096):
                received += data
                whole = len(received) - len(received) % REPORT.size
                for pid, value in REPORT.iter_unpack(received[:whole]):
                    self._deliver(pid, value)
                received = received[whole:]
        self._process.kill()
        self._process.wait()
        for reply, _ in self._replies:
            if not reply.done():
                reply.set_exception(HermesError(_LOST))
        for exited in self._exits.values():
            exited.set_result(_KILLED)

    def _deliver(self, pid: int, value: int) -> None:
        if pid != REPLY:
            if exited := self._exits.pop(pid, None):
                exited.set_result(value)
            return
        reply, exited = self._replies.popleft()
        if exited and value > 0:  # Noted here, as the exit may be next in the very same read.
            self._exits[value] = exited
        if not reply.done():
            reply.set_result(value)
