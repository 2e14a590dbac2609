"""Results go to stdout and all else to stderr. No text can send codes to a terminal through here."""

import contextlib
import sys

from hermes.core.text import printable, well_formed
from hermes.profiles.account import current_account

_DIM, _RED = "2", "31"


def show_answer(text: str) -> None:
    """A file or a pipe gets the text exactly, as UTF-8, whatever the locale."""
    if sys.stdout.isatty():
        text = printable(text)
    sys.stdout.flush()
    sys.stdout.buffer.write(well_formed(text).encode() + b"\n")
    sys.stdout.buffer.flush()


def show_notice(text: str) -> None:
    _to_stderr(text, _DIM)


def show_error(text: str) -> None:
    _to_stderr(f"Error: {text}", _RED)


def _to_stderr(text: str, colour: str) -> None:
    text = printable(text)
    if sys.stderr.isatty() and _allows_colour():
        text = f"\x1b[{colour}m{text}\x1b[0m"
    with contextlib.suppress(OSError):  # The terminal may have been closed; the turn must still end well.
        print(text, file=sys.stderr, flush=True)


def _allows_colour() -> bool:
    environ = current_account().environ
    return not environ.get("NO_COLOR") and environ.get("TERM") != "dumb"
