"""Results go to stdout and all else to stderr. No text can send codes to a terminal through here."""

import contextlib
import sys
from contextvars import ContextVar

from hermes.core.errors import HermesError
from hermes.core.language import translated
from hermes.core.text import printable, well_formed
from hermes.profiles.account import choose_profile, current_account

_DIM, _RED = "2", "31"
profile_flag: ContextVar[str | None] = ContextVar("profile_flag", default=None)
"""The command's `-p`. A command speaks the language of its profile."""
known_language: ContextVar[str | None] = ContextVar("known_language", default=None)
"""Set by a chat, which has its profile at hand and draws too often to read the settings each time."""


def language() -> str:
    if (known := known_language.get()) is not None:
        return known
    from hermes.profiles.summary import language_of

    account = None
    with contextlib.suppress(HermesError, OSError):  # What is wrong there may be the very error to show.
        account = current_account()
        return language_of(account, choose_profile(account, profile_flag.get()).name)
    return account.language("") if account else ""


def translate(text: str) -> str:
    return translated(text, language())


def say(text: str) -> None:
    """A result in Hermes's own words."""
    show_answer(translate(text))


def show_answer(text: str) -> None:
    """Data, or what the model said. A file or a pipe gets the text exactly, as UTF-8, whatever the locale."""
    if sys.stdout.isatty():
        text = printable(text)
    sys.stdout.flush()
    sys.stdout.buffer.write(well_formed(text).encode() + b"\n")
    sys.stdout.buffer.flush()


def show_notice(text: str) -> None:
    show_aside(translate(text))


def show_aside(text: str) -> None:
    """Like a notice, but data."""
    _to_stderr(text, _DIM)


def show_error(text: str) -> None:
    _to_stderr(translate(f"Error: {text}"), _RED)


def _to_stderr(text: str, colour: str) -> None:
    text = printable(text)
    if sys.stderr.isatty() and _allows_colour():
        text = f"\x1b[{colour}m{text}\x1b[0m"
    with contextlib.suppress(OSError):  # The terminal may have been closed; the turn must still end well.
        print(text, file=sys.stderr, flush=True)


def _allows_colour() -> bool:
    environ = current_account().environ
    return not environ.get("NO_COLOR") and environ.get("TERM") != "dumb"
