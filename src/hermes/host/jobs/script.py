"""A job's script, confined as the agent's commands are."""

import asyncio
import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator

from hermes.core import limits
from hermes.core.backend import Launch
from hermes.core.errors import HermesError
from hermes.core.events import Emit
from hermes.core.profile import Profile
from hermes.core.redaction import known_secrets, redact
from hermes.core.text import decode_text, printable, without_escapes
from hermes.cron.editing import script_name
from hermes.sandbox.confinement import Confinement
from hermes.sandbox.environment import child_environment, within_policy
from hermes.sandbox.files import GuardedFiles
from hermes.sandbox.levels import build_policy

_LARGEST_TEXT = 8 * limits.MB


async def run_script(profile: Profile, script: str, cwd: str, emit: Emit) -> str:
    """What it printed."""
    path = str(profile.home / "scripts" / script_name(profile, script))
    policy = await asyncio.to_thread(build_policy, profile, cwd)
    env = within_policy(policy, profile, child_environment(profile))
    output, errors, confinement = bytearray(), bytearray(), Confinement(profile, policy, emit)
    seconds = profile.config.cron.script_timeout_seconds

    def keep_start(data: bytes) -> None:
        output.extend(data if len(output) <= limits.SCRIPT_OUTPUT_BYTES else b"")

    def keep_end(data: bytes) -> None:
        errors[:] = (errors + data)[-2000:]

    try:
        with _command(GuardedFiles(profile, policy), path) as argv:
            async with asyncio.timeout(seconds):
                code = await (await confinement.start(Launch(argv, cwd, env), keep_start, keep_end)).wait()
        if code:
            said = _readable(profile, errors or output[-2000:]).replace(argv[-1], path)
            raise HermesError(
                f"{script} ended with exit code {code}. {said} {confinement.explain(said, cwd) or ''}".strip()
            )
    except TimeoutError:
        raise HermesError(f"{script} was stopped after {seconds:g} seconds: cron.script_timeout_seconds.") from None
    finally:
        await confinement.close()
    if len(output) > limits.SCRIPT_OUTPUT_BYTES:
        raise HermesError(f"{script} printed more than the limit of {limits.size_label(limits.SCRIPT_OUTPUT_BYTES)}.")
    return _readable(profile, output)


@contextlib.contextmanager
def _command(files: GuardedFiles, path: str) -> Iterator[tuple[str, ...]]:
    """A script whose encoding or line endings its interpreter would stumble over runs as a clean copy.

    That lies beside it, where it finds its neighbours as the script itself would.
    """
    with files.open(path) as file:
        data = file.read(_LARGEST_TEXT)
    text = decode_text(data)
    interpreter = _interpreter(path, text)
    is_readable = data == text.encode() or (interpreter == (sys.executable,) and _is_python_source(data))
    if is_readable or "\0" in text or len(data) == _LARGEST_TEXT:
        yield *interpreter, path
        return
    folder, name = os.path.split(path)
    files.write(copy := f"{folder}/.{os.urandom(4).hex()}.{name}", text.encode())
    try:
        yield *(interpreter or text.partition("\n")[0][2:].strip().split(maxsplit=1)), copy
    finally:
        with contextlib.suppress(OSError):
            files.remove(copy)


def _interpreter(path: str, text: str) -> tuple[str, ...]:
    """Nothing for a program, or for a script that names its own."""
    if path.lower().endswith((".sh", ".bash")):
        return "bash", "--norc"
    is_program = os.access(path, os.X_OK) and (text.startswith("#!") or "\0" in text)
    return () if is_program and not path.lower().endswith(".py") else (sys.executable,)


def _is_python_source(data: bytes) -> bool:
    """Python minds a `coding:` line, which knows better than our guess."""
    try:
        return "\0" not in importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError):
        return False


def _readable(profile: Profile, data: bytearray) -> str:
    return redact(printable(without_escapes(decode_text(bytes(data)))), known_secrets(profile)).strip()
