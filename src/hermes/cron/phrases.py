"""Schedules as people type them. What could mean two things is refused, never guessed."""

import re
import unicodedata
from datetime import date, datetime, time, timedelta

from hermes.core.errors import HermesError
from hermes.cron.chinese import in_english
from hermes.cron.schedule import (
    LONGEST_SECONDS,
    Calendar,
    Interval,
    Once,
    Schedule,
    Zone,
    moment_of,
    on_the_wall,
    shown,
)

EXAMPLES = (
    *("30m", "in 2h", "tomorrow 9:00", "2031-01-05 09:00", "every 2h", "every hour", "every monday at 9am"),
    *("weekdays at 08:30", "@daily", "0 9 * * MON-FRI", "每天早上8点"),
)
_USUAL_TIME = time(9)
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_DAYS = "mon tue wed thu fri sat sun".split()  # noqa: SIM905
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_DAY, _MONTH = "|".join(_DAYS), "|".join(_MONTHS)
_NTH = {"first": "#1", "second": "#2", "third": "#3", "fourth": "#4", "last": "L"}
_LONG_NAMES = (
    r"\b(mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|r|rs|rsday|urday)\b"
    r"|\b(jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)\b"
)
_UNIT = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ou)?r?s?|d(?:ays?)?|w(?:(?:ee)?ks?)?"
_SPAN = rf"([0-9]+(?:\.[0-9]+)?|an? |half an? |)\s*({_UNIT})(?![a-z])"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_TIME = r"(?:\b(at|and) )?(?<![\w:./-])([0-9]{1,2})(?:[:.]([0-9]{2}))? ?(am|pm|o'clock)?(?![\w:./-])"
_SYNONYMS = {
    r"\b(a|p)\.m\.?": r"\1m",
    r"\beach\b": "every",
    r"\b(daily|everyday)\b": "every day",
    r"\b(hour|week|month|year)ly\b": r"every \1",
    r"\b(noon|midday)\b": "12:00",
    r"\bmidnight\b": "00:00",
    r"\btonight\b": "today evening",
    r"\bevery (?=morning|afternoon|evening|night)": "every day ",
    r"\b(every )?(week|work|business )days?\b": "every mon-fri",
    r"\b(every )?weekends?\b": "every sat sun",
    r"\b(every )?(mon|tues|wednes|thurs|fri|satur|sun)days\b": r"every \2day",
    r" (to|through) ": "-",
    r"\ban hour and a half\b": "90m",
}


def parse_schedule(text: str, now: float, zone: Zone) -> Schedule:
    typed = " ".join(unicodedata.normalize("NFKC", text).lower().split()).strip("'\"“”.。")
    try:
        schedule = _parse(typed, now, zone) if 0 < len(typed) < 200 else None
        if schedule and schedule.next_after(now, zone) is None:
            raise ValueError(
                f"{shown(schedule.at, zone)} has passed" if isinstance(schedule, Once) else "no such day comes"
            )
    except (ValueError, OverflowError) as error:
        raise HermesError(f"'{text}' can never fire: {error}.") from None
    if schedule is None:
        raise HermesError(f"'{text[:200]}' is not a schedule that I understand. These are: {', '.join(EXAMPLES)}.")
    return schedule


def _parse(text: str, now: float, zone: Zone) -> Schedule | None:
    if re.match(r"[0-9*?][^\sa-z]* [0-9*?][^\sa-z]*( |$)", text) and "*" in text and len(text.split()) not in (5, 6):
        raise HermesError("A cron expression has five fields: minute, hour, day, month and day of the week.")
    if text in _MACROS or re.fullmatch(r"([0-9*?][0-9*?,/-]* ){2}([0-9*?l]\S* )\S+ \S+( \S+)?", text):
        return _expression(_MACROS.get(text, text))
    if found := re.fullmatch(
        r"(?:(?:once |at |on )*)([0-9]{4}-[0-9]{2}-[0-9]{2})[t ]([0-9]{2}:[0-9:.]+ ?(z|[+-][0-9:]+)?)", text
    ):
        given = datetime.fromisoformat(f"{found[1]}T{found[2].upper().replace(' ', '')}")
        return Once(given.timestamp() if given.tzinfo else moment_of(given, zone))
    text = text if text.isascii() else " ".join(in_english(text).split())
    for pattern, plain in _SYNONYMS.items():
        text = re.sub(pattern, plain, text)
    if found := re.fullmatch(rf"(every |in |after |once in )?((?>{_SPAN},? ?(?:and )?)+)(?: ?from now| ?later)?", text):
        return _after_a_span(found[2], now, repeats=found[1] == "every ")
    if found := re.fullmatch(r"every hour at :?([0-9]{2})(?: past)?", text):
        return Calendar((f"0 {int(found[1])} * * * *",))
    if re.search(r"\b(between|from)\b", text):
        raise HermesError("For a part of the day, write cron: `*/15 9-16 * * MON-FRI` is every 15 minutes from 9 to 5.")
    if re.search(r"(?<![0-9-])[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]|[0-9]/[0-9]", text):
        raise HermesError("In such a date, day and month could be either way round. Write it like 2031-01-05.")
    times, days = _take_times(_short_names(text))
    words = [
        word for word in re.split(r"[\s,]+", days) if word not in ("", "on", "the", "of", "and", "at", "once", "in")
    ]
    if "every" in words or len(re.findall(_DAY, days.replace("month", ""))) > 1:
        return _recurring(" ".join(word for word in words if word != "every"), times or [_USUAL_TIME])
    return _once(" ".join(words), times, now, zone)


def _expression(text: str) -> Calendar:
    """A sixth field is the second, and comes last, as in the original."""
    *fields, second = _short_names(text).replace("?", "*").upper().split() + ["0"] * (len(text.split()) == 5)
    if not second.isdecimal():
        raise HermesError("Six fields are read in two ways. Give five, or a sixth that is one second, such as 30.")
    for field, most, unit in zip(fields, (59, 23), "mh", strict=False):
        if (step := field.partition("/")[2]).isdecimal() and int(step) > most + 1:
            raise HermesError(f"A step of {step} does not fit into its field. Say `every {step}{unit}`.")
    fields[4] = re.sub(r"(?<=[A-Z1-6])-SUN", "-7", fields[4])
    return Calendar((" ".join([second, *fields]),))


def _after_a_span(text: str, now: float, *, repeats: bool) -> Schedule | None:
    spans = re.findall(_SPAN, text.replace("and ", ""))
    if not all(count for count, _ in spans) and (not repeats or len(spans) > 1):
        return None
    counts = (0.5 if "half" in count else float(count) if count[:1].isdigit() else 1 for count, _ in spans)
    seconds = round(sum(count * _SECONDS[unit[0]] for count, (_, unit) in zip(counts, spans, strict=True)))
    if not 0 < seconds <= LONGEST_SECONDS:
        raise ValueError("the time must be more than nothing, and less than a century")
    return Interval(seconds, int(now)) if repeats else Once(int(now) + seconds)


def _take_times(text: str) -> tuple[list[time], str]:
    """A bare number is a time only after `at`, or after a time and `and`."""
    part = re.search(r"\b(morning|afternoon|evening|night)s?\b", text)
    times: list[time] = []

    def take(found: re.Match[str]) -> str:
        lead, written, minute, half = found.groups()
        if not (minute or half or lead == "at" or (lead and times)):
            return found[0]
        hour, half = int(written), half if half in ("am", "pm") else ""
        if not half and part and part[1] in ("evening", "night") and hour % 12 < 5 and hour <= 12:
            if not text.startswith("every day"):
                raise HermesError(f"That night's {written} is on the next day. Name that day, and say {written}am.")
            half = "am"
        elif not half and part and 1 <= hour <= 12:
            half = "am" if part[1] == "morning" else "pm"
        if half and not 1 <= hour <= 12:
            raise ValueError(f"there is no {hour}{half}")
        if not (half or minute) and written[0] != "0" and hour <= 6:
            raise HermesError(f"'{written}' could be at night or in the afternoon. Say {hour}am or {hour}pm.")
        times.append(time(hour % 12 + 12 * (half == "pm") if half else hour, int(minute or 0)))
        return " "

    rest = re.sub(_TIME, take, text)
    if part and not times:
        raise HermesError(f"The {part[1]} is many hours. Add the time, such as `at 8`.")
    return times, rest.replace(part[0], " ") if part else rest


def _recurring(days: str, times: list[time]) -> Calendar | None:
    ordinals = re.sub(r"(?<=[0-9])(st|nd|rd|th)\b", "", days).replace("last day", "L").replace("first", "1")
    if days == "day":
        fields = "* * *"
    elif found := re.fullmatch(rf"(?:week )?((?:(?:{_DAY})(?:-(?:{_DAY}))? ?)+)", days):
        fields = "* * " + ",".join(str(each + 1) for each in _weekdays(found[1])).replace("1,2,3,4,5", "1-5")
    elif found := re.fullmatch(r"month((?: (?:[0-9]+|L))*)(?: day)?|((?:(?:[0-9]+|L) )+)(?:day )?month", ordinals):
        fields = f"{','.join((found[1] or found[2] or '1').split())} * *"
    elif (
        found := re.fullmatch(rf"(?:month )?({'|'.join(_NTH)}) ({_DAY})(?: month)?", days) if "month" in days else None
    ):
        fields = f"* * {_DAYS.index(found[2]) + 1}{_NTH[found[1]]}"
    elif (day := _day_and_month(ordinals.replace("year", "").strip())) and not day[2]:
        fields = f"{day[0]} {day[1]} *"
    elif re.fullmatch(r"([0-9]+|other) \w+", days):
        raise HermesError(
            "That does not say on which days. Name them, or give only a span, such as `every 2d` or `every 2w`."
        )
    else:
        return None
    hours = {
        at.minute: ",".join(str(each.hour) for each in sorted(set(times)) if each.minute == at.minute) for at in times
    }
    return Calendar(tuple(f"0 {minute} {hour} {fields}" for minute, hour in hours.items()))


def _once(day: str, times: list[time], now: float, zone: Zone) -> Once | None:
    today, at = on_the_wall(now, zone).date(), times[0] if times else _USUAL_TIME
    ahead = {"today": [0], "this": [0], "tomorrow": [1], "day after tomorrow": [2], "": [0, 1] * bool(times)}.get(day)
    if found := re.fullmatch(rf"(this |next |next week )?({_DAY})", day):
        days = _DAYS.index(found[2]) - today.weekday()
        ahead = (
            [days + 7]
            if found[1] == "next week "
            else [days % 7 or 7]
            if found[1] == "next "
            else [days % 7, days % 7 + 7]
        )
    elif found := re.fullmatch(r"([0-9]+) days?", day):
        ahead = [int(found[1])]
    dates = [today + timedelta(days) for days in ahead or ()]
    if re.fullmatch(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}", day):
        dates = [date(*map(int, day.split("-")))]
    elif named := _day_and_month(re.sub(r"(?<=[0-9])(st|nd|rd|th)\b", "", day)):
        number, month, year = named
        dates = [date(year or today.year + ((month, number) < (today.month, today.day)), month, number)]
    if dates and len(times) > 1:
        raise HermesError("A job that runs once has one time. Say `every`, or make one job for each.")
    moments = [moment_of(datetime.combine(each, at), zone) for each in dates]
    return Once(next((each for each in moments if each > now), moments[0])) if moments else None


def _day_and_month(text: str) -> tuple[int, int, int] | None:
    """And the year, or 0."""
    found = re.fullmatch(rf"(?:({_MONTH}) ([0-9]{{1,2}})|([0-9]{{1,2}}) ({_MONTH}))(?: ([0-9]{{4}}))?", text)
    return found and (int(found[2] or found[3]), _MONTHS.index(found[1] or found[4]) + 1, int(found[5] or 0))


def _weekdays(text: str) -> list[int]:
    spans = ([_DAYS.index(name) for name in re.findall(_DAY, each)] for each in text.split())
    return sorted({(span[0] + step) % 7 for span in spans for step in range((span[-1] - span[0]) % 7 + 1)})


def _short_names(text: str) -> str:
    return re.sub(_LONG_NAMES, lambda found: found[1] or found[2], text)
