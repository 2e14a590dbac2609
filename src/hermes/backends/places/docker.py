"""A container, through docker or podman: one for each profile and its settings."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from hermes.backends.places._mounts import WORKSPACE, mounts
from hermes.backends.remote.place import Channel, Place
from hermes.backends.remote.program import Program
from hermes.core.backend import Sink
from hermes.core.errors import HermesError

_ENGINE_VARIABLES = ("DOCKER_", "CONTAINER", "XDG_", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "TMPDIR")
# What root needs to install packages, and to work in mounted folders that are the user's.
_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID")
_PROCESSES = 1024
# The container's main process ends it unless a session renews this file, so it stops even after kill -9.
_IN_USE = '"${TMPDIR:-/tmp}/.hermes-in-use"'


class Docker(Place):
    def check(self) -> None:
        if self.config.docker_volumes:
            mounts(self.profile, self.cwd)

    async def connect(self) -> None:
        config, account = self.config, self.profile.account
        self._env = {"PATH": account.environ.get("PATH", os.defpath), "HOME": str(account.home)}
        self._env |= {name: value for name, value in account.environ.items() if name.startswith(_ENGINE_VARIABLES)}
        self._env |= {
            name: value for name in ("DOCKER_HOST", "DOCKER_CONTEXT") if (value := self.profile.setting(name))
        }
        self._engine = self._find_engine()
        self.advice = f"Check that `{Path(self._engine).name} info` works, and terminal.docker_image."
        period = max(config.lifetime_seconds, 1)
        self.presence = f"while :; do : >{_IN_USE}; sleep {min(period / 4, 10):g}; done"
        watchdog = f"while :; do if sleep {period:.0f}; then rm {_IN_USE} || exit 0; fi; done"
        self._creation = [*self._options(), "--entrypoint=bash", "--", config.docker_image, "-c", watchdog]
        self.name_sandbox(self._creation, config.container_persistent)

    async def start(self) -> None:
        listing = await self._ask("ps", "--all", f"--filter=name={self.sandbox}", "--format={{.Names}}")
        if self.sandbox not in listing.split():
            self.notify(f"Creating a container from {self.config.docker_image}. Fetching an image can take minutes.")
            await self._ask("create", f"--name={self.sandbox}", *self._creation)
        await self._ask("start", self.sandbox)

    async def open(self, argv: Sequence[str], output: Sink, errors: Sink) -> Channel:
        return await self._launch(("exec", "--interactive", self.sandbox, *argv), output, errors)

    async def stop(self) -> None:
        await self._ask(*(("stop", "-t", "2") if self.config.container_persistent else ("rm", "--force")), self.sandbox)

    def _find_engine(self) -> str:
        chosen = self.profile.setting("HERMES_DOCKER_BINARY")
        names = (chosen,) if chosen else ("docker", "podman")
        for name in names:
            if found := shutil.which(name, path=self._env["PATH"]):
                return found
        raise HermesError(f"The docker back end found no {' or '.join(names)}. Install it, or put it on PATH.")

    def _options(self) -> list[str]:
        config = self.config
        options = ["--init", "--cap-drop=ALL", "--security-opt=no-new-privileges", f"--pids-limit={_PROCESSES}"]
        if config.docker_run_as_host_user:
            options += [f"--user={os.getuid()}:{os.getgid()}", "--env=HOME=/tmp"]
            if Path(self._engine).name == "podman" and os.getuid() != 0:  # Some versions refuse this to root.
                options.append("--userns=keep-id")
        else:
            options += [f"--cap-add={name}" for name in _CAPABILITIES]
        options += [f"--cpus={config.container_cpu:g}"] * bool(config.container_cpu)
        options += [f"--memory={config.container_memory}m"] * bool(config.container_memory)
        options += ["--network=none"] * self.is_offline
        options += ["--rm"] * (not config.container_persistent)
        options += [f"--volume={mount}" for mount in mounts(self.profile, self.cwd)]
        return [*options, f"--workdir={WORKSPACE}", f"--label=hermes.profile={self.profile.name}"]

    async def _launch(self, arguments: Sequence[str], output: Sink, errors: Sink) -> Program:
        return await Program.start((self._engine, *arguments), self._env, Path("/"), output, errors)

    async def _ask(self, *arguments: str) -> str:
        output, errors = bytearray(), bytearray()
        program = await self._launch(arguments, output.extend, errors.extend)
        try:
            await program.hang_up()
            await program.receive()
        finally:
            await program.close()
        if program.exit_code:
            raise self.failure(errors[-500:].decode(errors="replace") or f"`{arguments[0]}` failed")
        return output.decode(errors="replace")


PLACE = Docker
