import time
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from hermes.core.model import ModelError
from hermes.providers.trouble import kind_of

T = TypeVar("T")

_SECONDS = {"passing": 60, "stalled": 60, "rate_limit": 60, "quota": 900, "key": 900, "absent": 900}
_LONGEST = 3600


class Cooldowns:
    """The models and keys of one profile that have failed lately. Its sessions learn from one another."""

    def __init__(self) -> None:
        self._until: dict[Hashable, float] = {}

    def start(self, what: Hashable, error: ModelError) -> None:
        if seconds := _SECONDS.get(kind_of(error)):
            self._until[what] = time.monotonic() + min(error.retry_after or seconds, _LONGEST)

    def end(self, what: Hashable) -> None:
        self._until.pop(what, None)

    def is_cooling(self, what: Hashable) -> bool:
        return self._until.get(what, 0) > time.monotonic()

    def order(self, choices: Sequence[T], name: Callable[[T], Hashable]) -> list[T]:
        """What is cooling goes last but is never left out: it may be all that there is."""
        return sorted(choices, key=lambda choice: self.is_cooling(name(choice)))
