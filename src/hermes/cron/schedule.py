"""When a job is due. Times are seconds since 1970, and a zone of None is the machine's."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated

from cronsim import CronSim, CronSimError
from msgspec import Meta, Struct

Zone = tzinfo | None
LONGEST_SECONDS = 100 * 365 * 86_400
Moment = Annotated[float, Meta(ge=-LONGEST_SECONDS, le=250e9)]
"""Well within the years that `datetime` knows."""
_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}


class Once(Struct, frozen=True, tag="once", tag_field="kind"):
    at: Moment

    def next_after(self, moment: float, zone: Zone) -> float | None:
        return self.at if self.at > moment else None

    def describe(self, zone: Zone) -> str:
        return f"once, {shown(self.at, zone)}"


class Interval(Struct, frozen=True, tag="interval", tag_field="kind"):
    """In real time, whatever the clocks on the wall do."""

    seconds: Annotated[int, Meta(gt=0, le=LONGEST_SECONDS)]
    start: Moment

    def next_after(self, moment: float, zone: Zone) -> float | None:
        return self.start + (max(moment - self.start, 0) // self.seconds + 1) * self.seconds

    def describe(self, zone: Zone) -> str:
        unit, size = next((unit, size) for unit, size in _UNITS.items() if self.seconds % size == 0)
        return (
            f"recurring, every {unit}" if size == self.seconds else f"recurring, every {self.seconds // size} {unit}s"
        )


class Calendar(Struct, frozen=True, tag="cron", tag_field="kind"):
    """By the clock on the wall. A time that it skips is due just after the jump, and one that it repeats once."""

    expressions: tuple[str, ...]
    """Each has six fields, from the second to the day of the week."""

    def __post_init__(self) -> None:
        if {len(each.split()) for each in self.expressions} != {6}:
            raise ValueError("its expression must have six fields")
        try:
            for each in self.expressions:
                CronSim(each, datetime(2000, 1, 1))
        except CronSimError as error:
            raise ValueError(f"its {str(error).removeprefix('Bad ')} is out of range, or misspelt") from None

    @property
    def has_fixed_hours(self) -> bool:
        return not any(map(_is_hourly, self.expressions))

    def next_after(self, moment: float, zone: Zone) -> float | None:
        times = (at for each in self.expressions for at in _candidates(each, moment, zone))
        return min((at for at in times if at > moment), default=None)

    def describe(self, zone: Zone) -> str:
        told = (CronSim(each.removeprefix("0 "), datetime(2000, 1, 1)).explain() for each in self.expressions)
        return "recurring, " + " and ".join(each[0].lower() + each[1:] for each in told).replace("31th", "31st")


Schedule = Once | Interval | Calendar


def upcoming(schedule: Schedule, first: float | None, zone: Zone) -> Iterator[float]:
    while first is not None:
        yield first
        first = schedule.next_after(first, zone)


def latest_due(schedule: Schedule, first: float, now: float, zone: Zone) -> float:
    """The last time from `first` on that has come, found without walking through a year of minutes."""
    start, reach = first, 1.0
    while now - reach > first:
        if (at := schedule.next_after(now - reach, zone)) is not None and at <= now:
            start = at
            break
        reach *= 4
    while (following := schedule.next_after(start, zone)) is not None and following <= now:
        start = following
    return start


def on_the_wall(moment: float, zone: Zone) -> datetime:
    return datetime.fromtimestamp(moment, zone).replace(tzinfo=None, fold=0)


def moment_of(wall: datetime, zone: Zone) -> float:
    return wall.replace(tzinfo=zone).timestamp()


def local(moment: float, zone: Zone) -> datetime:
    return datetime.fromtimestamp(moment, UTC).astimezone(zone)


def shown(moment: float, zone: Zone) -> str:
    at = local(moment, zone)
    return f"{at:%a %Y-%m-%d %H:%M}{f':{at:%S}' if at.second else ''} {at:%Z}"


def _is_hourly(expression: str) -> bool:
    return expression.split()[2] == "*"


def _candidates(expression: str, moment: float, zone: Zone) -> Iterator[float]:
    """What runs in every hour also does in the one that the clocks repeat, and not twice for one that they skip."""
    wall, is_hourly = on_the_wall(moment, zone), _is_hourly(expression)
    # Near a jump of the clocks, a time that is earlier on the wall may be still to come.
    by_other_offsets = (on_the_wall(moment + shift, zone) - timedelta(seconds=shift) for shift in (-10_800, 10_800))
    for each in CronSim(expression, min(wall, *by_other_offsets)):
        first, second = moment_of(each, zone), moment_of(each.replace(fold=1), zone)
        is_skipped = second < first
        if not (is_hourly and is_skipped):
            yield from (first, second) if is_hourly else (first,)
        if first > moment and not is_skipped:
            return
