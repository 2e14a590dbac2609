"""Our end of the line to a keeper; `keeper_main` describes the other.

A keeper lives among its commands, which can stop it or take it over. So no wait for it is endless, nothing that it
says is believed beyond its own processes, and one that misbehaves is killed.
"""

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
_REPLY_SECONDS = 30.0
_CLOSE_SECONDS = 2 * GRACE_SECONDS + 6


class Keeper:
    def __init__(self, confined_by: Sequence[str] = ()) -> None:
        self._loop = asyncio.get_running_loop()
        self._line, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*confined_by, sys.executable, "-I", "-S", "-X", "utf8", keeper_main.__file__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                cwd="/",
                env={},
                start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
            )
        self._line.setblocking(False)
        self._sending = asyncio.Lock()
        self._replies: deque[tuple[_Code, _Code | None]] = deque()
        self._exits: dict[int, _Code] = {}
        self._last_words = _LOST
        self._has_replied = False
        self._listener = asyncio.create_task(self._listen())

    @property
    def is_alive(self) -> bool:
        return not self._listener.done()

    async def is_idle(self) -> bool:
        try:
            return not await self._request(("count",))
        except HermesError:
            return True

    async def start(self, launch: Launch, descriptors: Sequence[int]) -> tuple[int, _Code]:
        """Start a process on these three descriptors. Returns its pid and its exit code to come."""
        request = "start", launch.argv, launch.cwd, dict(launch.env), launch.pty
        exited: _Code = self._loop.create_future()
        pid = await self._request(request, descriptors, exited)
        if pid <= 0:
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
        self._signal(signal.SIGCONT)
        if not (await asyncio.wait([self._listener], timeout=_CLOSE_SECONDS))[0]:
            await self._abandon()

    async def _request(
        self, request: tuple[Any, ...], descriptors: Sequence[int] = (), exited: _Code | None = None
    ) -> int:
        payload = marshal.dumps(request)
        reply: _Code = self._loop.create_future()
        self._signal(signal.SIGCONT)  # A command may have stopped it.
        try:
            async with asyncio.timeout(_REPLY_SECONDS):
                async with self._sending:
                    socket.send_fds(self._line, [LENGTH.pack(len(payload))], descriptors)
                    self._replies.append((reply, exited))
                    await self._loop.sock_sendall(self._line, payload)
                return await reply
        except OSError:  # Running out of time is one too.
            reply.cancel()
            await self._abandon()
            raise HermesError(self._last_words) from None

    async def _abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
        await asyncio.wait([self._listener])

    def _signal(self, number: int) -> None:
        if self._process.returncode is None:  # Until it is waited for, the id cannot go to a stranger.
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, number)

    async def _listen(self) -> None:
        received = b""
        with self._line, contextlib.suppress(OSError, IndexError):  # The latter: a reply to no request.
            while data := await self._loop.sock_recv(self._line, 4096):
                received += data
                whole = len(received) - len(received) % REPORT.size
                for pid, value in REPORT.iter_unpack(received[:whole]):
                    self._deliver(pid, value)
                received = received[whole:]
                await asyncio.sleep(0)  # A flood must not starve the other tasks.
        self._bury()
        for reply, _ in self._replies:
            if not reply.done():
                reply.set_exception(HermesError(self._last_words))
        for exited in self._exits.values():
            exited.set_result(_KILLED)

    def _bury(self) -> None:
        self._signal(signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        assert self._process.stderr
        with self._process.stderr as errors, contextlib.suppress(OSError):
            os.set_blocking(errors.fileno(), False)
            if not self._has_replied and (complaint := os.read(errors.fileno(), 1000).decode(errors="replace").strip()):
                self._last_words = f"Commands cannot start: {complaint}. Check the isolation section of config.yaml."

    def _deliver(self, pid: int, value: int) -> None:
        if pid != REPLY:
            if exited := self._exits.pop(pid, None):
                exited.set_result(value)
            return
        reply, exited = self._replies.popleft()
        self._has_replied = True
        if exited and value > 0:  # Noted here, as the exit may be next in the very same read.
            self._exits[value] = exited
        if not reply.done():
            reply.set_result(value)
