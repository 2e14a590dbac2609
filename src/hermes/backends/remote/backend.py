"""A back end at any place that can run bash: connected on first use, and let go when idle."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncGenerator, Mapping

from hermes.backends.remote import files
from hermes.backends.remote import process as remote_process
from hermes.backends.remote.lease import Lease
from hermes.backends.remote.place import Place
from hermes.backends.remote.process import RemoteProcess
from hermes.core import limits
from hermes.core.backend import Launch, Sink
from hermes.core.errors import HermesError, ToolError
from hermes.core.profile import Profile

_BLOCK_BYTES = 1 * limits.MB
_PTY_COMMAND_BYTES = 24 * limits.KB  # It becomes one argument of `script`, up to four times as long.
_CONNECT_SECONDS = 900  # An image may have to be fetched.
_DISCONNECT_SECONDS = 180
_UNATTENDED = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0"}
_GREETING = r"""
case $1 in "~" | "~/"*) set -- "$HOME${1#?}" ;; esac
CDPATH= cd -- "$1" || exit
printf '%s\0' "$PWD"
for _name in $(compgen -e); do printf '%s=%s\0' "$_name" "${!_name}"; done
printf '\0'
"""


class RemoteBackend:
    def __init__(self, place: Place) -> None:
        self.cwd = ""
        """Like `env`, it is known once `connect` has returned."""
        self.env: Mapping[str, str] = {}
        self.python = "python3"
        self._place = place
        self._lease = Lease(place)
        self._presence: RemoteProcess | None = None
        self._processes: list[RemoteProcess] = []
        self._last_used = 0.0
        self._changing = asyncio.Lock()
        self._caretaker: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        async with self._changing:
            if self._presence is None or self._presence.is_spent:
                await self._disconnect()
                try:
                    with self._place.reporting():
                        async with asyncio.timeout(_CONNECT_SECONDS):
                            self._place.check()
                            await self._place.connect()
                            await self._lease.take()
                            await self._greet()
                except BaseException:
                    await self._disconnect()
                    raise
                if self._caretaker is None or self._caretaker.done():
                    self._caretaker = asyncio.create_task(self._take_care())
            self._last_used = time.monotonic()

    async def start(self, launch: Launch, output: Sink, errors: Sink) -> RemoteProcess:
        if launch.pty and len(os.fsencode("".join(launch.argv))) > _PTY_COMMAND_BYTES:
            limit = limits.size_label(_PTY_COMMAND_BYTES)
            raise ToolError(f"The command is over the limit of {limit} for a pty. Put it in a script with write_file.")
        await self.connect()
        process = RemoteProcess(self._place, launch, output, errors)
        self._processes = [each for each in self._processes if not each.is_spent] + [process]
        await process.start()
        return process

    async def read(self, path: str) -> AsyncGenerator[bytes, None]:
        # A command for each block: the services buffer a program's output, whether we keep up or not.
        position, is_last = 1, False
        while not is_last:
            block = await self._run(files.READ, path, str(position), str(_BLOCK_BYTES))
            position, is_last = position + len(block), len(block) < _BLOCK_BYTES
            yield block

    async def write(self, path: str, data: bytes) -> None:
        await self._run(files.WRITE, path, str(len(data)), data=data)

    async def move(self, path: str, target: str) -> None:
        await self._run(files.MOVE, path, target)

    async def remove(self, path: str) -> None:
        await self._run(files.REMOVE, path)

    def explain(self, output: str) -> str | None:
        return None

    async def close(self) -> None:
        async with self._changing:
            if self._caretaker:
                self._caretaker.cancel()
            await self._disconnect()

    async def _run(self, script: str, path: str, *arguments: str, data: bytes | None = None) -> bytes:
        await self.connect()
        output, errors = bytearray(), bytearray()
        argv = ("bash", "--norc", "-c", script, "bash", path, *arguments)
        launch = Launch(argv, "/", {**self.env, "LC_ALL": "C"}, takes_input=data is not None)
        process = await self.start(launch, output.extend, errors.extend)
        seconds = max(self._place.config.timeout, remote_process.PATIENCE_SECONDS)
        try:
            async with asyncio.timeout(seconds):
                if data is not None:
                    with contextlib.suppress(ToolError):  # The script says why it did not take it all.
                        await process.write(data, seconds)
                    await process.close_input()
                code = await process.wait()
        except (asyncio.CancelledError, TimeoutError) as error:
            await process.stop()
            if isinstance(error, TimeoutError):
                raise self._place.failure(f"no answer about {path} within {seconds:g} s") from None
            raise
        if code:
            raise files.error_of(code, errors.decode(errors="replace"), path)
        return bytes(output)

    async def _greet(self) -> None:
        """Learn the place's folder and variables from a process that then stays, to hold the place open."""
        place, answer, complete = self._place, bytearray(), asyncio.Event()

        def hear(data: bytes) -> None:
            answer.extend(data)
            if answer.endswith(b"\0\0"):
                complete.set()

        folder = place.folder if place.cwd in (".", "auto", "cwd") or place.config.mounts_cwd else place.cwd
        argv = ("bash", "--norc", "-c", _GREETING + place.presence, "bash", folder)
        launch = Launch(argv, ".", _given_variables(place.profile), takes_input=True)
        presence = self._presence = RemoteProcess(place, launch, hear, lambda _: None)
        await presence.start(exact=False)
        answered, exited = asyncio.ensure_future(complete.wait()), asyncio.ensure_future(presence.wait())
        try:
            await asyncio.wait([answered, exited], return_when=asyncio.FIRST_COMPLETED)
        finally:
            answered.cancel()
            exited.cancel()
        if not complete.is_set():
            exited.result()
            raise HermesError(
                f"The {place.config.backend} back end has no folder {folder}. "
                f"Create it there, or change terminal.cwd in {place.profile.show('config.yaml')}."
            )
        self.cwd, *variables = os.fsdecode(bytes(answer[:-2])).split("\0")
        pairs = (each.partition("=") for each in variables)
        self.env = {name: value for name, _, value in pairs if name not in ("_", "SHLVL", "PWD", "OLDPWD")}

    async def _take_care(self) -> None:
        lifetime = self._place.config.lifetime_seconds
        while self._presence:
            await asyncio.sleep(min(remote_process.PATIENCE_SECONDS / 6, lifetime / 3))
            async with self._changing:
                running = [each for each in self._processes if not each.is_spent]
                if running:
                    self._last_used = time.monotonic()
                if self._presence is None or time.monotonic() - self._last_used > lifetime:
                    await self._disconnect()
                    return
                for process in (self._presence, *running):
                    process.reassure()
            with contextlib.suppress(HermesError), self._place.reporting():  # The next command reports it.
                async with asyncio.timeout(remote_process.PATIENCE_SECONDS / 6):
                    await self._place.keep_alive()

    async def _disconnect(self) -> None:
        presence, self._presence = self._presence, None
        await asyncio.gather(*(each.stop() for each in self._processes if not each.is_spent))
        if presence:
            await presence.stop()
        for step in (self._lease.give_back, self._place.disconnect):
            try:
                with self._place.reporting():
                    await asyncio.wait_for(step(), _DISCONNECT_SECONDS)
            except HermesError as error:
                self._place.notify(f"The sandbox may still be running; it stops by itself when idle. {error}")


def _given_variables(profile: Profile) -> dict[str, str]:
    """All that a remote place learns of this machine's variables."""
    config = profile.config.terminal
    names = config.env_passthrough + config.docker_forward_env * (config.backend == "docker")
    values = {name: profile.secrets.get(name) or profile.account.environ.get(name, "") for name in names}
    given = {name: value for name, value in values.items() if value}
    return _UNATTENDED | {"PYTHONUNBUFFERED": "1"} | given | {"HERMES_PROFILE": profile.name}
