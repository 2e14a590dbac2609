"""From `state.db`: sessions with their ids, titles, times and cost."""

from collections.abc import Callable
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from hermes.agent.view import view
from hermes.core.entries import Assistant, Compaction, Entry, Usage, User
from hermes.core.tool import Json
from hermes.journal.journal import provisional_title
from hermes.journal.search.index import catch_up
from hermes.journal.usage import add_to_bill
from hermes.migration.marks import mark_of, set_mark
from hermes.migration.messages import as_entries
from hermes.migration.reading import rows, time_in
from hermes.migration.report import Report
from hermes.storage.database import transaction

_SAID = ("user", "assistant", "tool")
_OLDEST_FIRST = "ORDER BY (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id), started_at"


class Mark(Struct, frozen=True, array_like=True):
    last_row: int
    inactive_rows: int
    session: str
    """Ours, whose id is the original's unless it was continued in both."""
    last_entry: int


def bring_sessions(theirs: Connection, ours: Connection, report: Report, progress: Callable[[str], None]) -> None:
    theirs.execute("CREATE INDEX IF NOT EXISTS for_migrating ON messages (session_id)")  # In our copy.
    for session in list(rows(theirs, "sessions", _OLDEST_FIRST)):
        with report.trying(f"The session {session.get('id')}"), transaction(ours):
            messages = list(rows(theirs, "messages", "WHERE session_id = ? ORDER BY id", session["id"]))
            if any(each["role"] in _SAID for each in messages):
                _bring(session, messages, ours, report)
            else:
                report.count("empty sessions left out")
        progress(f"{report.name}: {report.new.get('messages', 0):,} messages")
    while catch_up(ours):
        progress(f"{report.name}: making them searchable")


def _bring(session: Json, messages: list[Json], ours: Connection, report: Report) -> None:
    name = str(session["id"]).replace("/", "_")  # Here it names a lock and a folder.
    state = (messages[-1]["id"], sum(not each.get("active", 1) for each in messages))
    earlier = msgspec.json.decode(stored, type=Mark) if (stored := mark_of(ours, "session", name)) else None
    if earlier and (earlier.last_row, earlier.inactive_rows) == state:
        report.count("sessions", is_new=False)
        return
    target, known = (earlier.session, earlier.last_row) if earlier else (name, 0)
    last_entry = ours.execute("SELECT max(id) FROM entries WHERE session = ?", (target,)).fetchone()[0]
    entries = list(as_entries(messages, str(session.get("model", ""))))
    # To undo or compress, 0.13 stores all that is left as new rows.
    is_new = not (earlier and last_entry == earlier.last_entry and any(each["id"] == known for each in messages))
    if is_new and last_entry:
        target = f"{name}-{state[0]}-{state[1]}"
        why = "was rewritten there" if earlier and last_entry == earlier.last_entry else "has gone on in both"
        report.different.append(f"The session {name} {why}. The original's version is now {target}.")
    if is_new:
        known, opening = 0, next((entry.text for _, entry in entries if isinstance(entry, User)), "")
        about = session.get("source", "cli"), session.get("title") or provisional_title(opening), session.get("cwd", "")
        ours.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", (target, *about, time_in(session, "started_at")))
    last_entry = _store(ours, target, entries, known, hides=is_new or not earlier or earlier.inactive_rows != state[1])
    if not earlier:
        _bill(ours, session)
    set_mark(ours, "session", name, msgspec.json.encode(Mark(*state, target, last_entry)).decode())
    report.count("sessions")
    report.count("messages", sum(each["id"] > known and each["role"] in _SAID for each in messages))


def _store(ours: Connection, session: str, entries: list[tuple[Json, Entry]], known: int, *, hides: bool) -> int:
    """Every row after `known` is stored. After the last inactive one, a compaction says what the model is shown."""
    inactive = [at for at, (row, _) in enumerate(entries) if hides and not row.get("active", 1)]
    last_known = max((at for at, (row, _) in enumerate(entries) if row["id"] <= known), default=0)
    ids: dict[int, int] = {}

    def insert(row: Json, entry: Entry) -> None:
        values = session, entry.__struct_config__.tag, time_in(row, "timestamp"), msgspec.json.encode(entry).decode()
        ids[id(entry)] = ours.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", values).lastrowid or 0

    for at, (row, entry) in enumerate(entries):
        if row["id"] > known:
            insert(row, entry)
        if inactive and at == max(inactive[-1], last_known):
            shown = view([each for source, each in entries[: at + 1] if source.get("active", 1)]).messages
            insert(row, Compaction(shown, tuple(ids.get(id(each), 0) for each in shown)))
    return int(ours.execute("SELECT max(id) FROM entries WHERE session = ?", (session,)).fetchone()[0])


def _bill(ours: Connection, session: Json) -> None:
    """The original keeps only a session's totals, so they count as one request at its start."""
    fresh, written, cached, output = (
        int(session.get(f"{each}_tokens", 0)) for each in ("input", "cache_write", "cache_read", "output")
    )
    if fresh or cached or output:
        is_priced = session.get("cost_status") != "unknown"
        reply = Assistant(
            model=str(session.get("model", "")),
            usage=Usage(fresh + written, cached, output),
            provider=str(session.get("billing_provider", "")),
            receipt=int(time_in(session, "started_at") * 1e9),
            cost=session.get("actual_cost_usd", session.get("estimated_cost_usd")) if is_priced else None,
            task="original",
        )
        add_to_bill(ours, session["id"], reply)
