import re
from collections.abc import Callable

from hermes.core import limits
from hermes.core.errors import HermesError

_REFERENCE = r"\$\{(\w+)(?::-((?:(?!\$\{)[^}])*))?\}"


class Expander:
    """Fills in `${NAME}` and `${NAME:-fallback}`. One that is not set stays, to be reported where it is used."""

    def __init__(self, look_up: Callable[[str], str | None], file: str) -> None:
        self._look_up = look_up
        self._file = file
        self._room = limits.FILLED_IN_CHARACTERS  # Values that repeat each other can double with every line.

    def __call__(self, text: str) -> str:
        return re.sub(_REFERENCE, self._value, text) if "${" in text else text

    def _value(self, match: re.Match[str]) -> str:
        value = self._look_up(match[1]) or (match[0] if match[2] is None else match[2])
        self._room -= len(value)
        if self._room < 0:
            raise HermesError(
                f"The variables that {self._file} refers to add up to more than the limit of "
                f"{limits.FILLED_IN_CHARACTERS:,} characters. Look for values that repeat each other."
            )
        return value
