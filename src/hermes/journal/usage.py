"""The bill: one row for each model request. A trigger writes those of stored replies (see `schema.py`)."""

import sqlite3
import time
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import astuple

from hermes.core.entries import Assistant

NANOSECONDS = 10**9
# Every time zone's days begin on a quarter hour, so sums of quarters can be regrouped into any zone's days.
_QUARTER_HOUR = 900


class Tally(Struct, frozen=True):
    requests: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0
    cost: float = 0.0
    """Of the requests whose price is known."""
    unpriced: int = 0

    def describe_cost(self) -> str:
        if self.unpriced and self.unpriced == self.requests:
            return "unknown"
        return dollars(self.cost) + (" + unknown" if self.unpriced else "")


class Line(Struct, frozen=True):
    """The requests of one kind in one quarter of an hour."""

    time: int
    task: str
    provider: str
    model: str
    tally: Tally


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if amount < 1 and round(amount, 2) != round(amount, 4) else f"${amount:,.2f}"


def total(lines: Iterable[Line]) -> Tally:
    return summed(line.tally for line in lines)


def summed(parts: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*map(astuple, parts), strict=True)))


def add_to_bill(connection: sqlite3.Connection, session: str, reply: Assistant) -> None:
    tokens = reply.usage.input, reply.usage.cached, reply.usage.output
    connection.execute(
        "INSERT OR IGNORE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (reply.receipt, session, reply.task, reply.provider, reply.model, *tokens, reply.cost),
    )


def horizon() -> int:
    """What was paid while the clock was further ahead than this would use up every budget until then."""
    return int(time.time()) + 24 * 3600


def spent(connection: sqlite3.Connection, since: int, until: int | None = None) -> float:
    """The known cost between two moments, given in seconds since 1970."""
    span = since * NANOSECONDS, (until or horizon()) * NANOSECONDS
    return float(
        connection.execute("SELECT total(cost) FROM usage WHERE receipt >= ? AND receipt < ?", span).fetchone()[0]
    )


def read_bill(connection: sqlite3.Connection, since: int = 0, session: str | None = None) -> list[Line]:
    rows = connection.execute(
        """SELECT receipt / :nanoseconds / :quarter * :quarter, task, provider, model,
                  count(*), sum(input), sum(cached), sum(output), total(cost), count(*) - count(cost)
           FROM usage WHERE receipt >= :since * :nanoseconds AND (:session IS NULL OR session = :session)
           GROUP BY 1, 2, 3, 4""",
        {"nanoseconds": NANOSECONDS, "quarter": _QUARTER_HOUR, "since": since, "session": session},
    )
    return [Line(at, task, provider, model, Tally(*tally)) for at, task, provider, model, *tally in rows]
