"""The processes of one agent under one policy. Its keeper is confined once, and every command inherits that."""

import asyncio
import contextlib
import os
import stat
from collections.abc import Mapping

from msgspec.structs import replace

from hermes.core.backend import Launch, Process, Sink
from hermes.core.events import Emit, Notice
from hermes.core.profile import Profile
from hermes.sandbox.denials import DeniedError, explain_failure
from hermes.sandbox.keeper import Keeper
from hermes.sandbox.levels import READABLE, TEMPORARY, WRITABLE
from hermes.sandbox.mechanism import MECHANISMS, assess
from hermes.sandbox.policy import Policy, Reach
from hermes.sandbox.process import KeptProcess
from hermes.sandbox.searching import around_closed_parts, searched_path
from hermes.storage.files import make_folder

_CACHES = {"XDG_CACHE_HOME": ".cache", "npm_config_cache": ".npm"}


class Confinement:
    def __init__(self, profile: Profile, policy: Policy, emit: Emit) -> None:
        self.mechanism: str | None = None
        self._profile = profile
        self._policy = policy
        self._emit = emit
        self._keepers: list[Keeper] = []
        self._processes: list[KeptProcess] = []
        self._renewing = asyncio.Lock()
        self._divided: set[str] = set()
        self._ground: list[object] = []

    async def start(self, launch: Launch, output: Sink, errors: Sink) -> Process:
        keeper = await self._keeper()
        if self.mechanism in (None, "landlock") and (path := searched_path(launch)):
            launch = around_closed_parts(launch, path, self._policy)
        process = await KeptProcess.start(keeper, replace(launch, env=self._variables(launch.env)), output, errors)
        self._processes = [each for each in self._processes if not each.is_spent] + [process]
        return process

    def explain(self, output: str, cwd: str) -> str | None:
        return self.mechanism and explain_failure(self._profile, self._policy, self.mechanism, output, cwd)

    async def close(self) -> None:
        await asyncio.gather(*(keeper.close() for keeper in self._keepers))
        for process in self._processes:
            process.close()

    async def _keeper(self) -> Keeper:
        """The kernel's rules hold on to files, not to names. So when one of those is replaced, a new keeper starts."""
        async with self._renewing:
            if not self._keepers:
                await self._choose_mechanism()
            elif self._keepers[-1].is_alive and self._survey() == self._ground:
                return self._keepers[-1]
            for old in list(self._keepers):
                if await old.is_idle():
                    await old.close()
                    self._keepers.remove(old)
            self._keepers.append(Keeper(self._prepare()))
            return self._keepers[-1]

    async def _choose_mechanism(self) -> None:
        if self._policy.level == "off":
            return
        found = await asyncio.to_thread(assess, self._profile)
        self.mechanism = found.mechanism
        if found.problem and found.level == "strict":
            raise DeniedError(f"Isolation: {found.problem} {found.advice}")
        if found.problem:
            self._emit(Notice(f"{found.problem} The file tools still keep out of them. {found.advice}"))

    def _prepare(self) -> list[str]:
        if self.mechanism is None:
            return []
        for name in (*WRITABLE, *READABLE):
            with contextlib.suppress(OSError):  # The profile is deleted, or has a file or a broken link there.
                make_folder(self._profile.home / name, self._profile.home)
        self._divided = self._policy.divided(Reach.WRITE) if self.mechanism == "landlock" else set()
        self._ground = self._survey()
        return MECHANISMS[self.mechanism].prefix(self._policy)

    def _survey(self) -> list[object]:
        """What the kernel's rules were made from. Under Landlock, that includes the entries of divided folders."""
        marks: list[object] = []
        for path in (*self._policy.rules, *self._policy.sockets, *self._divided) if self.mechanism else ():
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                # /tmp changes all the time.
                is_watched = path in self._divided and not status.st_mode & stat.S_ISVTX
                is_closed_file = stat.S_ISREG(status.st_mode) and self._policy.rule_for(path).reach < Reach.WRITE
                marks.append((path, status.st_ino, status.st_mtime_ns if is_watched or is_closed_file else 0))
        return marks

    def _variables(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """Under Landlock, programs are sent elsewhere for what they would create in a divided folder."""
        if self.mechanism is None:
            return env
        temporary = str(self._profile.home / TEMPORARY)
        # A confined tmux server must not take the place of the user's own.
        added: dict[str, str] = {"HERMES_CONFINED": self._policy.level, "TMUX_TMPDIR": temporary}
        if self._divided and os.path.realpath(env.get("TMPDIR") or "/tmp") in self._divided:
            added["TMPDIR"] = temporary
        if self._divided and (home := os.path.realpath(env.get("HOME", "/"))) in self._divided:
            missing = (
                pair for pair in _CACHES.items() if pair[0] not in env and not os.path.exists(f"{home}/{pair[1]}")
            )
            added |= {variable: str(self._profile.home / "home" / name) for variable, name in missing}
        return {**env, **added}
