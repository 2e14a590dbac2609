import argparse
import itertools
import json
import re
from datetime import UTC, datetime, timedelta

from hermes.cli.kit import Options, add_json_flag, chosen, print_json, print_table
from hermes.cli.parser import count
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.storage.audit import read_audit

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", default="", help="only records that have this text")
    parser.add_argument("--kind", choices=("call", "result", "approval", "denial", "question"))
    parser.add_argument("--tool", metavar="NAME")
    parser.add_argument("--session", metavar="ID")
    parser.add_argument("--since", type=_moment, metavar="WHEN", help="such as 30m, 12h, 7d or 2026-12-01")
    parser.add_argument("-n", "--limit", type=count, default=100, metavar="N", help="the newest N (default 100)")
    add_json_flag(parser)
    parser.set_defaults(run=_run)


def _moment(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+) ?([mhd])", text.lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"'{text}' is neither like 12h nor like 2026-12-01") from None


def _run(options: Options) -> None:
    account, name = chosen(options)
    recent = itertools.takewhile(
        lambda record: not options.since or datetime.fromisoformat(record["time"]) >= options.since,
        read_audit(account.profile_home(name)),
    )
    records = [*itertools.islice((each for each in recent if _matches(each, options)), options.limit)][::-1]
    if options.json:
        print_json(records)
        return
    rows = (
        (
            f"{datetime.fromisoformat(each['time']).astimezone():%m-%d %H:%M:%S}",
            each["session"],
            each["kind"],
            each.get("tool"),
            _gist(each),
        )
        for each in records
    )
    print_table(("Time", "Session", "Kind", "Tool", "What"), rows)


def _matches(record: Json, options: Options) -> bool:
    fits = all(getattr(options, field) in (None, record.get(field)) for field in ("kind", "tool", "session"))
    return fits and options.text.casefold() in json.dumps(record, ensure_ascii=False).casefold()


def _gist(record: Json) -> str:
    if record["kind"] == "call":
        return one_line(" ".join(map(str, record["arguments"].values())), 100)
    if record["kind"] == "result":
        return one_line(f"failed: {record['error']}" if record["failed"] else "ok", 100)
    return one_line(": ".join(str(record[field]) for field in ("answer", "reason", "action") if record.get(field)), 100)
