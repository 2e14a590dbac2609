"""Input from a pipe or a file, without hanging on one that nobody will ever write to."""

import contextlib
import os
import select
import stat
import sys

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.text import decode_text
from hermes.tui.output import show_notice

_PATIENCE_SECONDS = 2


def read_piped_input(*, expected: bool) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if not select.select([sys.stdin], [], [], _PATIENCE_SECONDS)[0]:
        if not expected and not _is_fed_by_a_pipeline():
            show_notice("Nothing came on stdin, so it is not read. Use `-q -` to wait for it, or </dev/null.")
            return ""
        show_notice("Waiting for piped input.")
    data = sys.stdin.buffer.read(limits.PIPED_INPUT_BYTES + 1)
    if len(data) > limits.PIPED_INPUT_BYTES:
        limit = limits.size_label(limits.PIPED_INPUT_BYTES)
        raise HermesError(f"The piped input is over the limit of {limit}. Save it, and ask about the file instead.")
    text = decode_text(data)
    if "\0" in text:
        raise HermesError("The piped input is not text. Save it, and ask about the file instead.")
    return text.rstrip("\n")


def _is_fed_by_a_pipeline() -> bool:
    """A slow command before a `|` is worth waiting for; a pipe that our launcher merely left open is not."""
    ours = os.fstat(sys.stdin.fileno())
    if not stat.S_ISFIFO(ours.st_mode):
        return False
    pid = os.getppid()
    with contextlib.suppress(OSError):  # Without /proc there is no telling, and waiting loses nothing.
        while pid > 0:
            if _writes_to(pid, f"pipe:[{ours.st_ino}]"):
                return False
            with open(f"/proc/{pid}/stat", "rb") as status:
                pid = int(status.read().rpartition(b") ")[2].split()[1])
    return True


def _writes_to(pid: int, pipe: str) -> bool:
    for entry in os.scandir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(entry.path) == pipe and os.lstat(entry.path).st_mode & stat.S_IWUSR:
                return True
    return False
