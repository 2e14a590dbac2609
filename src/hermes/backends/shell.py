"""A session's shell: a working folder and exported variables, carried from each command to the next.

Every command gets a fresh bash, so `exit`, `set -e`, a syntax error or a timeout can break nothing later.
"""

import os
import posixpath
from collections.abc import Mapping

from hermes.backends.local import LocalBackend
from hermes.core import limits
from hermes.core.backend import Backend, Launch, Process, Sink
from hermes.core.context import Context
from hermes.core.errors import ToolError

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
        self.backend: Backend = LocalBackend(ctx)
        self.cwd = self.backend.cwd
        self.env: Mapping[str, str] = self.backend.env

    def resolve(self, path: str) -> str:
        """A path that the model gave, as a command would understand it now."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        if path == "~" or path.startswith("~/"):
            path = self.env.get("HOME", "") + path[1:]
        path = posixpath.join(self.cwd, path)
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
        await self.backend.close()
