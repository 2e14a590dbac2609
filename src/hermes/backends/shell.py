"""A session's shell: a working folder and exported variables, carried from each command to the next.

Every command gets a fresh bash, so `exit`, `set -e`, a syntax error or a timeout can break nothing later.
"""

import contextlib
import os
import posixpath
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hermes.backends.local import LocalBackend
from hermes.core import limits
from hermes.core.backend import Backend, Launch, Process, Sink
from hermes.core.context import Context
from hermes.core.errors import ToolError

if TYPE_CHECKING:
    from hermes.backends.remote.backend import RemoteBackend

# The command's errors join its output, which frees the error pipe to carry the state back. The state is
# reported after the command and again from a trap, as the command may exit early or set its own trap.
# It is all one line, so that the line numbers in bash's errors are the command's own.
_WRAPPER = "; ".join(
    (
        "exec 97>&2 2>&1",
        r"__report() { local __code=$? __name IFS=$'\n'",
        "set +aeux",
        '[ -z "$__reported" ] || return $__code; __reported=1',
        r"""builtin printf '\0\0%s\0' "$PWD" """,
        r"""for __name in $(builtin compgen -e); do builtin printf '%s=%s\0' "$__name" "${!__name}"; done""",
        r"builtin printf '.\0'",
        "return $__code; }",
        "trap '{ __report >&97; } 2>/dev/null' EXIT",
        """printf -v __command %s "$@"; set --""",
        'eval "$__command"',
        "{ __report >&97; } 2>/dev/null",
    )
)
_ARGUMENT_CHARACTERS = 30_000  # Linux takes at most 128 KB in one argument.
_VARIABLE_BYTES = 128_000
_STATE_BYTES = 1 * limits.MB
_BASH_OWN = ("_", "SHLVL", "IFS", "__code", "__name", "__command", "__reported", "SHELLOPTS", "BASHOPTS")


class Command:
    """A running command, and the state that it leaves."""

    def __init__(self) -> None:
        self.process: Process
        self._report = bytearray()

    def note(self, data: bytes) -> None:
        if len(self._report) < _STATE_BYTES:
            self._report += data

    def final_state(self) -> tuple[str, dict[str, str]] | None:
        if not self._report.endswith(b"\0.\0"):
            return None  # It was killed, or replaced itself with `exec`.
        cwd, *variables = bytes(self._report[:-3]).rpartition(b"\0\0")[2].split(b"\0")
        pairs = (os.fsdecode(each).partition("=") for each in variables if len(each) < _VARIABLE_BYTES)
        return os.fsdecode(cwd), {name: value for name, _, value in pairs if name and name not in _BASH_OWN}


class Shell:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._local: Backend | None = None
        self._remote: RemoteBackend | None = None
        self.backend = self._open_backend()
        self.cwd = self.backend.cwd
        self.env: Mapping[str, str] = self.backend.env

    @property
    def is_remote(self) -> bool:
        return self._remote is not None

    async def ready(self) -> None:
        """A remote back end's folder and variables are unknown, and `resolve` is wrong, before this."""
        if self._remote and not self.cwd:
            await self._remote.connect()
            self.cwd, self.env = self._remote.cwd, self._remote.env

    async def locate(self, path: str) -> tuple[Backend, str]:
        """Where to read or search a path that the model gave. Saved results are on this machine, with any back end."""
        cache = f"{self._ctx.profile.home}/cache/"
        if self._remote and "\0" not in path and f"{posixpath.normpath(path)}/".startswith(cache):
            return self._this_machine(), posixpath.normpath(path)
        await self.ready()
        return self._remote or self._this_machine(), self.resolve(path)

    async def read(self, path: str, limit: int) -> bytes:
        """A whole file, as the agent may read it."""
        backend, found = await self.locate(path)
        data = bytearray()
        async with contextlib.aclosing(backend.read(found)) as chunks:
            async for chunk in chunks:
                data += chunk
                if len(data) > limit:
                    raise ToolError(f"It is over the limit of {limits.size_label(limit)}.")
        return bytes(data)

    def resolve(self, path: str) -> str:
        """A path that the model gave, as a command would understand it now."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        if path == "~" or path.startswith("~/"):
            path = self.env.get("HOME", "") + path[1:]
        path = posixpath.join(self.cwd or "/", path)
        # `link/..` is not where `link` stands, so only the file system can shorten such a path.
        return path if "/.." in path else posixpath.normpath(path)

    async def start(
        self, command: str, output: Sink, *, workdir: str | None, takes_input: bool, pty: bool, unconfined: bool = False
    ) -> Command:
        if "\0" in command:
            raise ToolError("A command cannot hold a NUL character.")
        if len(command.encode()) > limits.COMMAND_BYTES:
            limit = limits.size_label(limits.COMMAND_BYTES)
            raise ToolError(f"The command is over the limit of {limit}. Put it in a script with write_file.")
        await self.ready()
        pieces = [command[at : at + _ARGUMENT_CHARACTERS] for at in range(0, len(command), _ARGUMENT_CHARACTERS)]
        cwd = self.resolve(workdir) if workdir else self.cwd
        env = {**self.env, "PWD": cwd, **({"TERM": "xterm"} if pty else {})}
        launch = Launch(("bash", "--norc", "-c", _WRAPPER, "bash", *pieces), cwd, env, takes_input, pty, unconfined)
        started = Command()
        try:
            started.process = await self.backend.start(launch, output, started.note)
        except FileNotFoundError as error:
            if workdir or error.filename != cwd:
                raise
            self.cwd = self.backend.cwd if cwd != self.backend.cwd else posixpath.dirname(cwd)
            raise ToolError(f"Not run: the working folder {cwd} is gone. It is now {self.cwd}.") from error
        return started

    def adopt(self, command: Command, *, folder: bool) -> None:
        """Carry on from where a finished command left off."""
        if state := command.final_state():
            cwd, env = state
            self.env = env | {name: self.env[name] for name in ("TERM",) if name in self.env}
            if folder and cwd.startswith("/"):
                self.cwd = cwd

    async def close(self) -> None:
        for backend in (self._remote, self._local):
            if backend:
                await backend.close()

    def _open_backend(self) -> Backend:
        name = self._ctx.profile.config.terminal.backend
        if name == "local":
            return self._this_machine()
        if name == "static":
            from hermes.backends.static import StaticBackend

            return StaticBackend(self._this_machine())
        from hermes.backends.remote.backend import RemoteBackend
        from hermes.backends.remote.place import place_of

        self._remote = RemoteBackend(place_of(self._ctx.profile, self._ctx.cwd, self._ctx.emit))
        return self._remote

    def _this_machine(self) -> Backend:
        if self._local is None:
            # A remote folder's name must not open the folder of the same name here.
            ctx = replace(self._ctx, cwd=str(self._ctx.profile.home / "workspace")) if self._remote else self._ctx
            self._local = LocalBackend(ctx)
        return self._local
