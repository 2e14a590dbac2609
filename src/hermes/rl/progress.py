"""How far a run has come: a bar in a terminal, and elsewhere a line now and then."""

import shutil
import sys
import time
from datetime import timedelta

from hermes.core.layout import wrapped
from hermes.rl.results import AgentResult
from hermes.tui.output import show_notice, translate

_WIDTH = 24
_MOST_REASONS = 5


class Progress:
    def __init__(self, total: int | None = None) -> None:
        self.total = total
        self._done = self._skipped = self._failed = 0
        self._reasons: set[str] = set()
        self._is_live = sys.stderr.isatty()
        self._started = self._shown_at = time.monotonic()

    def skip(self) -> None:
        self._skipped += 1

    def advance(self, result: AgentResult) -> None:
        self._done += 1
        self._failed += result.failed
        if result.failed and result.error not in self._reasons and len(self._reasons) < _MOST_REASONS:
            self._reasons.add(result.error)
            self.say(f"A rollout has failed: {result.error}")
        if time.monotonic() - self._shown_at >= (0.1 if self._is_live else 10):
            self._draw()

    def say(self, text: str) -> None:
        self._erase()
        show_notice(text)

    def close(self) -> None:
        if self._done:
            self.say(self._text())

    def _draw(self) -> None:
        self._shown_at = time.monotonic()
        if not self._is_live:
            return show_notice(self._text())
        self._erase()
        line = wrapped(translate(self._text()), max(shutil.get_terminal_size().columns - 1, 2))[0]
        print(line, end="", file=sys.stderr, flush=True)
        return None

    def _erase(self) -> None:
        if self._is_live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _text(self) -> str:
        count, seconds = self._done + self._skipped, time.monotonic() - self._started
        failed = f", {self._failed:,} failed" * bool(self._failed)
        if not self.total:
            return f"{count:,} done{failed}, in {timedelta(seconds=round(seconds))}"
        left = timedelta(seconds=round(max(self.total - count, 0) * seconds / self._done))
        bar = ("█" * (_WIDTH * count // self.total)).ljust(_WIDTH, "░")
        return f"{bar} {count:,}/{self.total:,}{failed}, in {timedelta(seconds=round(seconds))}" + f", {left} to go" * (
            count < self.total
        )
