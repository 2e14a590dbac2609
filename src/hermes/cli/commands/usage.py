import argparse
import contextlib
import sqlite3
from datetime import datetime, timedelta
from pathlib import Path

from hermes.cli.kit import Options, add_json_flag, print_json, print_table, settings_of
from hermes.cli.parser import count
from hermes.core.clock import time_zone
from hermes.core.errors import HermesError
from hermes.journal.schema import MIGRATIONS
from hermes.journal.usage import Line, Tally, read_bill, total
from hermes.profiles.account import profile_names
from hermes.providers.meter import period_starts
from hermes.providers.spending import grouped, model_of, standing
from hermes.storage import database
from hermes.tui.output import show_answer, show_error, show_notice

_GROUPINGS = ("day", "model", "task", "profile")
_MOST_DAYS = 36_500


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--days", type=count, default=30, metavar="N", help="how many days, today included (default 30)"
    )
    parser.add_argument("--by", choices=_GROUPINGS, help="one table, instead of those by day and by model")
    parser.add_argument("--all", action="store_true", help="all profiles together, as with --by profile")
    add_json_flag(parser)
    parser.set_defaults(run=_run)


def _run(options: Options) -> int:
    profile = settings_of(options).profile
    zone, (today, month) = time_zone(profile.config.timezone), period_starts(profile)
    first_day = datetime.fromtimestamp(today, zone) - timedelta(min(options.days, _MOST_DAYS) - 1)
    is_of_all = options.all or options.by == "profile"
    bill: list[tuple[dict[str, str], Line]] = []
    unreadable = False
    for name in profile_names(profile.account) if is_of_all else [profile.name]:
        try:
            for line in _read(profile.account.profile_home(name), int(first_day.timestamp())):
                day = datetime.fromtimestamp(line.time, zone).date().isoformat()
                bill.append(({"day": day, "model": model_of(line), "task": line.task or "main", "profile": name}, line))
        except HermesError as error:
            show_error(f"The profile '{name}' is left out. {error}")
            unreadable = True
    tables = {by: grouped((names[by], line) for names, line in bill) for by in _GROUPINGS}
    overall = total(line for _, line in bill)
    if options.json:
        rows = {by: [{by: name, **_as_json(tally)} for name, tally in table.items()] for by, table in tables.items()}
        whole = {"since": first_day.date(), "total": _as_json(overall)} | {f"by_{by}": rows[by] for by in rows}
        print_json(rows[options.by] if options.by else whole)
    elif not bill:
        show_answer(f"No model has been asked since {first_day.date()}.")
    else:
        for by in [options.by] if options.by else ["day", "model", *["profile"] * is_of_all]:
            _print(by, tables[by], overall)
    if not (options.json or is_of_all or unreadable):
        show_answer("\n".join(standing(profile, _read(profile.home, month))))
    return 1 if unreadable else 0


def _read(home: Path, since: int) -> list[Line]:
    path = home / "sessions.db"
    if not path.exists():
        return []
    try:
        with contextlib.closing(database.connect(path, MIGRATIONS, show_notice)) as connection:
            return read_bill(connection, since)
    except (sqlite3.Error, OSError) as error:
        raise database.explain(path, error) from error


def _print(by: str, table: dict[str, Tally], overall: Tally) -> None:
    rows = (
        (
            name,
            *(f"{number:,}" for number in (each.requests, each.input, each.cached, each.output)),
            each.describe_cost(),
        )
        for name, each in (*table.items(), ("Total", overall))
    )
    print_table((by.capitalize(), "Requests", "Fresh", "Cached", "Output", "Cost"), rows)
    show_answer("")


def _as_json(tally: Tally) -> dict[str, object]:
    return {
        "requests": tally.requests,
        "input_tokens": tally.input,
        "cached_tokens": tally.cached,
        "output_tokens": tally.output,
        "cost_usd": None if 0 < tally.unpriced == tally.requests else round(tally.cost, 8),
        "unpriced_requests": tally.unpriced,
    }
