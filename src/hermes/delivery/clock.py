"""The time as a platform tells it. This machine's clock may be years off, and may be set at any moment."""

import time
from collections.abc import Mapping

_TOLERANCE_SECONDS = 5
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # Unlike `time.monotonic`, it counts a laptop's sleep.


class PlatformClock:
    def __init__(self) -> None:
        self._date, self._heard_at = "", 0.0

    def hear(self, headers: Mapping[str, str]) -> None:
        if "Date" in headers and "Age" not in headers:  # What comes from a cache has the date of its first copy.
            self._date, self._heard_at = headers["Date"], time.clock_gettime(_STEADY)

    def now(self) -> float:
        """The machine's own is finer, so it counts while the two agree."""
        from email.utils import parsedate_to_datetime

        try:
            theirs = parsedate_to_datetime(self._date).timestamp() + time.clock_gettime(_STEADY) - self._heard_at
        except (ValueError, OverflowError):
            return time.time()
        return time.time() if abs(time.time() - theirs) < _TOLERANCE_SECONDS else theirs
