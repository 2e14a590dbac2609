import argparse
import asyncio
import contextlib
import re
import sqlite3
import sys
import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from hermes.cli.kit import (
    Options,
    Verbs,
    as_minute,
    confirm,
    print_fields,
    print_json,
    print_table,
    settings_of,
    show_notices,
)
from hermes.cli.parser import count
from hermes.core import limits
from hermes.core.errors import UsageError
from hermes.core.limits import size_label
from hermes.core.profile import Profile
from hermes.core.text import one_line, well_formed
from hermes.journal import catalog
from hermes.journal.opening import own_store
from hermes.journal.search.search import Wanted, search_sessions
from hermes.journal.sessions import SessionRecord, find_session
from hermes.journal.store import Store
from hermes.journal.transcript import as_json, as_markdown
from hermes.profiles.account import make_root
from hermes.tui.output import say, show_answer, show_notice

T = TypeVar("T")
_AN_EXPORT = rb'\{"id":"|# .*\n\nSession '


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=list_)
    parser.set_defaults(source=None, limit=20)
    verb = _with_source(verbs.add(list_, "ls", "browse", json=True))
    verb.add_argument("-n", "--limit", type=count, default=20, metavar="N", help="how many (default 20)")
    _with_session(verbs.add(show, json=True))
    verb = verbs.add(search, json=True)
    verb.add_argument("words", metavar="TEXT", nargs="+", type=well_formed)
    verb.add_argument("-n", "--limit", type=count, default=20, metavar="N", help="how many (default 20)")
    _with_session(verbs.add(rename)).add_argument("title", metavar="TITLE", nargs="+", type=well_formed)
    verb = _with_source(verbs.add(export))
    verb.add_argument("file", metavar="FILE", nargs="?", default="-", help="by default, stdout")
    verb.add_argument("--session-id", metavar="ID", type=well_formed, help="by default, every session")
    verb.add_argument("--format", choices=("jsonl", "markdown", "md"), help="by default, as FILE's ending says")
    _with_session(verbs.add(delete, "rm", yes=True))
    verb = _with_source(verbs.add(prune, yes=True))
    verb.add_argument("--older-than", type=_days, default=90, metavar="DAYS", help="since its last use (default 90)")
    verbs.add(stats, json=True)


def _with_session(verb: argparse.ArgumentParser) -> argparse.ArgumentParser:
    verb.add_argument("session", metavar="ID", type=well_formed, help="its id, the start of that, or its title")
    return verb


def _with_source(verb: argparse.ArgumentParser) -> argparse.ArgumentParser:
    verb.add_argument("--source", help="only those that began there, such as cli")
    return verb


def _days(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)?d?", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of days")
    return float(text.removesuffix("d"))


def list_(options: Options) -> None:
    """the latest sessions"""
    listed = _query(options, lambda db: catalog.list_sessions(db, source=options.source, limit=options.limit))
    if options.json:
        times = ("created_at", "updated_at")
        print_json(
            [msgspec.structs.asdict(each) | {name: _iso(getattr(each, name)) for name in times} for each in listed]
        )
    else:
        profile = settings_of(options).profile
        rows = (
            (each.id, as_minute(each.updated_at, profile), each.source, each.messages, each.title) for each in listed
        )
        print_table(("Id", "Last used", "Source", "Messages", "Title"), rows)


def show(options: Options) -> None:
    """one session, whole: what was compressed or undone too"""
    write = (lambda db, record: print_json(as_json(db, record))) if options.json else _print_markdown
    _query(options, lambda db: write(db, find_session(db, options.session)))


def search(options: Options) -> None:
    """find messages by their words"""
    wanted = Wanted(" ".join(options.words), options.limit)
    hits = _with_store(options, lambda profile, store: search_sessions(profile, store, wanted, show_notices))
    if options.json:
        print_json([msgspec.structs.asdict(hit) | {"time": _iso(hit.time)} for hit in hits])
    elif hits:
        shown = (f"{hit.session_id}  {hit.title}\n  {hit.role}: {one_line(hit.snippet, 510)}" for hit in hits)
        show_answer("\n\n".join(shown))
    else:
        show_notice("Nothing has all of those words.")


def rename(options: Options) -> None:
    """give a session a title"""
    if not (title := one_line(" ".join(options.title), limits.TITLE_CHARACTERS)):
        raise UsageError("The title is empty.")
    _query(options, lambda db: catalog.rename_session(db, find_session(db, options.session).id, title))
    say(f"Title: {title}")


def export(options: Options) -> None:
    """write sessions as JSONL, one a line, or as Markdown"""
    from hermes.archives.snapshot import new_archive

    is_markdown = options.format != "jsonl" and bool(
        options.format or options.file.lower().endswith((".md", ".markdown"))
    )

    def write(db: sqlite3.Connection) -> int:
        listed = () if options.session_id else reversed(catalog.list_sessions(db, source=options.source))
        records = [
            find_session(db, name)
            for name in ([options.session_id] if options.session_id else [each.id for each in listed])
        ]
        target = (
            contextlib.nullcontext(sys.stdout.buffer)
            if options.file == "-"
            else new_archive(Path(options.file).absolute(), _AN_EXPORT)
        )
        with target as file:
            for record in records:
                lines = (
                    map(str.encode, as_markdown(db, record))
                    if is_markdown
                    else [msgspec.json.encode(as_json(db, record))]
                )
                file.writelines(line + b"\n" for line in lines)
        return len(records)

    show_notice(f"Exported {_query(options, write)} session(s).")


def delete(options: Options) -> None:
    """delete a session for good"""
    record = _query(options, lambda db: find_session(db, options.session, surely=True))
    confirm(options, f"Delete the session {record.id} ({record.title}) for good?")
    _erase(options, [record.id])


def prune(options: Options) -> None:
    """delete the sessions that have not been used for a long time"""
    since = time.time() - options.older_than * 24 * 3600
    old = _query(options, lambda db: catalog.list_sessions(db, source=options.source, idle_since=since))
    if misdated := _query(options, lambda db: catalog.used_since(db, since)).intersection(each.id for each in old):
        show_notice(f"Keeping {len(misdated)} session(s) that only seem old, as the clock was behind then.")
    if old := [each for each in old if each.id not in misdated]:
        moment = as_minute(since, settings_of(options).profile)
        confirm(options, f"Delete {len(old)} session(s), last used before {moment}, for good?")
    _erase(options, [each.id for each in old])


def stats(options: Options) -> None:
    """how many sessions and messages there are, and the room that they take"""
    figures = _query(options, catalog.statistics)
    size = sum(path.stat().st_size for path in settings_of(options).profile.home.glob("sessions.db*"))
    if options.json:
        print_json(figures | {"bytes": size})
    else:
        shown = figures | {"sources": str(figures["sources"]).strip("{}").replace("'", ""), "size": size_label(size)}
        print_fields({name.replace("_", " ").capitalize(): value for name, value in shown.items()})


def _erase(options: Options, sessions: list[str]) -> None:
    from hermes.host.erasing import erase_sessions

    _with_store(options, lambda profile, store: erase_sessions(profile, store, sessions))
    say(f"Deleted {sessions[0] if len(sessions) == 1 else f'{len(sessions)} sessions'}.")
    if sessions and (audit := (profile := settings_of(options).profile).home / "audit").exists():
        show_notice(f"The audit log keeps its record of their tool calls, in {profile.account.show(audit)}.")


def _with_store(options: Options, work: Callable[[Profile, Store], Awaitable[T]]) -> T:
    async def run() -> T:
        async with own_store(profile.home, show_notice) as store:
            return await work(profile, store)

    profile = settings_of(options).profile
    make_root(profile.account)
    return asyncio.run(run())


def _query(options: Options, work: Callable[[sqlite3.Connection], T]) -> T:
    return _with_store(options, lambda profile, store: store.run(work))


def _print_markdown(db: sqlite3.Connection, record: SessionRecord) -> None:
    for block in as_markdown(db, record):
        show_answer(block)


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")
