"""A program that the settings name and that speaks in lines, such as an MCP server. It is confined like any command."""

import asyncio
import contextlib
import os
import shlex
import shutil
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Protocol

from hermes.core import limits
from hermes.core.backend import Launch, Process
from hermes.core.errors import HermesError
from hermes.core.events import Emit
from hermes.core.profile import Profile
from hermes.core.text import printable
from hermes.sandbox.confinement import Confinement
from hermes.sandbox.environment import child_environment, passed_variables, within_policy
from hermes.sandbox.levels import build_policy
from hermes.sandbox.policy import Reach

_LAST_WORDS_BYTES = 1500
GOODBYE_SECONDS = 0.5
# How this machine reaches the network and its package mirrors, without which npx and uvx cannot fetch a server.
_NETWORK = """
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
""".split()  # noqa: SIM905
_MIRRORS = ("NPM_CONFIG_REGISTRY", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")


class Entry(Protocol):
    @property
    def command(self) -> str: ...
    @property
    def args(self) -> Sequence[str]: ...
    @property
    def env(self) -> Mapping[str, str]: ...
    @property
    def cwd(self) -> str: ...


class Program:
    def __init__(
        self, profile: Profile, entry: Entry, cwd: str, emit: Emit, read: Sequence[str] = (), write: Sequence[str] = ()
    ) -> None:
        self._profile = profile
        self._entry = entry
        self._policy = build_policy(profile, cwd, read=read, write=write)
        here = cwd if self._policy.allows(cwd, Reach.READ) else profile.home / "workspace"
        self.cwd = os.path.normpath(os.path.join(here, profile.account.expand(entry.cwd)))
        self._confinement = Confinement(profile, self._policy, emit)
        self.goodbye_seconds = GOODBYE_SECONDS
        """How long it has to end by itself once its input is closed."""
        self._last_words = b""
        self._ending = ""
        self._process: Process
        self._on_end: Callable[[], None]

    @contextlib.asynccontextmanager
    async def running(self, take: Callable[[str], None], on_end: Callable[[], None]) -> AsyncIterator[None]:
        """`take` gets each line. It raises ValueError for one that is no message: programs print banners and logs."""
        line = bytearray()
        self._last_words, self._ending, self._on_end = b"", "", on_end

        def read(data: bytes) -> None:
            *whole, rest = data.split(b"\n") if not self._ending else [b""]
            for piece in whole:
                line.extend(piece)
                try:
                    take(line.decode("utf-8-sig", "replace"))
                except ValueError:
                    self._hear(bytes(line) + b"\n")
                line.clear()
            line.extend(rest)
            if len(line) > limits.MCP_MESSAGE_BYTES:
                line.clear()
                self._end(f"it sent a message over the limit of {limits.size_label(limits.MCP_MESSAGE_BYTES)}")

        async def watch() -> None:
            self._end(f"it ended with exit code {await process.wait()}")

        self._process = process = await self._confinement.start(self.launch(), read, self._hear)
        watching = asyncio.create_task(watch())
        try:
            yield
        finally:
            try:
                await process.close_input()
                await asyncio.wait([watching], timeout=self.goodbye_seconds)
            finally:
                watching.cancel()
                await process.stop()

    async def send(self, line: bytes) -> None:
        try:
            await self._process.write(line + b"\n")
        except (OSError, HermesError):
            await asyncio.sleep(GOODBYE_SECONDS)  # Its exit code says more.
            self._end("it stopped reading")

    def explain(self) -> str:
        said = printable(self._last_words.decode(errors="replace")).strip()
        hint = self._confinement.explain(said, self.cwd)
        return " ".join(filter(None, (self._ending and f"{self._ending}.", said and f"It said: {said}", hint)))

    async def close(self) -> None:
        await self._confinement.close()

    def _end(self, how: str) -> None:
        self._ending = self._ending or how
        self._on_end()

    def _hear(self, data: bytes) -> None:
        self._last_words = (self._last_words + data[-_LAST_WORDS_BYTES:])[-_LAST_WORDS_BYTES:]

    def launch(self) -> Launch:
        settings, profile, cwd = self._entry, self._profile, self.cwd
        if settings.cwd and not os.path.isdir(cwd):
            raise HermesError(f"its cwd, {cwd}, is not a folder")
        env = self._environment()
        words = [settings.command]
        if " " in settings.command and not os.path.exists(os.path.join(cwd, profile.account.expand(settings.command))):
            words = shlex.split(settings.command)
        program, *arguments = map(profile.account.expand, (*words, *settings.args))
        # Hermes's own environment is not on a command's PATH, but a server may have been installed into it.
        path = os.pathsep.join((env["PATH"], profile.account.environ.get("PATH", "")))
        found = shutil.which(os.path.join(cwd, program) if "/" in program else program, path=path)
        if found is None:
            raise HermesError(f"there is no program '{program}'. Install it, or give its whole path as the command")
        if not self._policy.allows(found, Reach.READ):
            raise HermesError(f"isolation closes {found}. Add its folder to isolation.read")
        return Launch((found, *arguments), cwd, env, takes_input=True)

    def _environment(self) -> dict[str, str]:
        profile = self._profile
        usual = child_environment(profile)
        for_the_terminal = {*passed_variables(profile), "HERMES_PASSED_ON"} - {"PATH", "HOME"}
        env = {name: value for name, value in usual.items() if name not in for_the_terminal}
        for name in _NETWORK:
            if value := profile.account.expand(profile.setting(name)):
                env |= dict.fromkeys((name, name.lower()) if name.endswith("PROXY") else (name,), value)
        env |= {name: url for name in _MIRRORS if (url := profile.setting(name)) and "@" not in url}
        return within_policy(self._policy, profile, env) | dict(self._entry.env)
