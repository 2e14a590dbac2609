"""Another machine, through OpenSSH. A session's first `ssh` holds the connection that its others share."""

import os
import pwd
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from hermes.backends.places._ssh_identity import USUAL_KEYS, copy_identity
from hermes.backends.remote.place import Channel, Place
from hermes.backends.remote.program import Program
from hermes.core.backend import Sink
from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT
from hermes.storage.locks import FileLock

# The socket's path is relative to the client's folder, since a whole one may be only about 100 bytes long.
_OPTIONS = """
    BatchMode=yes StrictHostKeyChecking=yes ConnectTimeout=15 ServerAliveInterval=15 LogLevel=ERROR
    ControlMaster=auto ControlPath=socket ControlPersist=no RemoteCommand=none ClearAllForwardings=yes
"""
_PERSONAL = ("HOME", "USER", "LOGNAME", "SSH_AUTH_SOCK", "KRB5CCNAME")


class Ssh(Place):
    _folder: Path | None = None

    def check(self) -> None:
        if not self.config.ssh_host:
            raise HermesError(f"The ssh back end needs terminal.ssh_host in {self.profile.show('config.yaml')}.")
        if self.is_offline:
            raise HermesError("The ssh back end cannot keep commands off the network. Unset isolation.network.")
        if self.profile.name == DEFAULT and self._named_key and not self._named_key.is_file():
            raise HermesError(f"terminal.ssh_key names {self._named_key}, which is not a file.")

    async def connect(self) -> None:
        config, environ = self.config, self.profile.account.environ
        self._env = {"PATH": environ.get("PATH", os.defpath)}
        if not (program := shutil.which("ssh", path=self._env["PATH"])):
            raise HermesError("The ssh back end needs the program ssh. Install OpenSSH's client.")
        self._folder = self._new_folder()
        self._argv = [program, "-T", *(f"-o{option}" for option in _OPTIONS.split())]
        if self.profile.name == DEFAULT:
            keys = self.profile.account.home / ".ssh"
            self._env |= {name: environ[name] for name in _PERSONAL if name in environ}
            self._argv += self._users_identity(keys)
        else:
            lasting = replace(self.profile, scratch=None)
            keys = lasting.home / "home" / ".ssh"
            self._argv += ["-F", copy_identity(lasting, self._folder)]
        target = ["-l", config.ssh_user] if config.ssh_user else []
        target += ["-p", str(config.ssh_port)] if config.ssh_port else []
        self._argv += [*target, "--", config.ssh_host]
        trust = shlex.join(["ssh", f"-oUserKnownHostsFile={keys / 'known_hosts'}", *target, config.ssh_host, "true"])
        self.advice = (
            f"Check terminal.ssh_host and the keys in {self.profile.account.show(keys)}. "
            f"To trust a new host, the user runs: {trust}"
        )

    async def open(self, argv: Sequence[str], output: Sink, errors: Sink) -> Channel:
        assert self._folder
        return await Program.start([*self._argv, shlex.join(argv)], self._env, self._folder, output, errors)

    async def disconnect(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._lock.release()
            self._folder = None

    def _new_folder(self) -> Path:
        for old in self.records.glob("ssh-*.lock"):
            if (lock := FileLock(old)).acquire(wait=False):  # Its Hermes was killed.
                shutil.rmtree(old.with_suffix(""), ignore_errors=True)
                lock.release()
        folder = self.records / f"ssh-{os.urandom(6).hex()}"
        self._lock = FileLock(folder.with_suffix(".lock"))
        self._lock.acquire()
        folder.mkdir(mode=0o700)
        return folder

    @property
    def _named_key(self) -> Path | None:
        return self.profile.account.home / key.removeprefix("~/") if (key := self.config.ssh_key) else None

    def _users_identity(self, keys: Path) -> list[str]:
        home, key = self.profile.account.home, self._named_key
        files = [key] if key else []
        options = ["-oIdentitiesOnly=yes"] if key else []
        if home != Path(pwd.getpwuid(os.getuid()).pw_dir):  # ssh itself pays no heed to HOME.
            options += ["-F", str(keys / "config") if (keys / "config").exists() else "none"]
            options += [f"-oUserKnownHostsFile={_literal(keys / 'known_hosts')}"]
            files = files or [keys / name for name in USUAL_KEYS]
        return options + [f"-oIdentityFile={_literal(file)}" for file in files]


def _literal(path: Path) -> str:
    return '"' + str(path).replace("%", "%%") + '"'


PLACE = Ssh
