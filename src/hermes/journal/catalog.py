"""A profile's sessions as a whole: listing, renaming, copying and deleting."""

import sqlite3
import time
from collections.abc import Sequence

from msgspec import Struct

from hermes.journal.messages import KINDS
from hermes.journal.search import index
from hermes.journal.sessions import SessionRecord
from hermes.storage.database import transaction


class Listed(Struct, frozen=True):
    id: str
    title: str
    source: str
    messages: int
    created_at: float
    updated_at: float


def list_sessions(
    connection: sqlite3.Connection, *, source: str | None = None, limit: int = -1, idle_since: float | None = None
) -> list[Listed]:
    """The most recently used first."""
    rows = connection.execute(
        f"""WITH chosen AS (
                SELECT sessions.*, last.created_at AS updated_at, last.id AS last_id FROM sessions
                JOIN entries AS last ON last.id = (SELECT max(id) FROM entries WHERE session = sessions.id)
                WHERE coalesce(source = :source, 1) AND coalesce(last.created_at < :idle, 1)
                ORDER BY last.id DESC LIMIT :limit)
            SELECT id, title, source, (SELECT count(*) FROM entries WHERE session = chosen.id AND kind IN {KINDS}),
                created_at, updated_at FROM chosen ORDER BY last_id DESC""",
        {"source": source, "idle": idle_since, "limit": limit},
    )
    return [Listed(*row) for row in rows]


def used_since(connection: sqlite3.Connection, since: float) -> set[str]:
    """Sessions that were used after that time, whatever the clock said then, as the order of entries shows."""
    sql = """SELECT DISTINCT session FROM entries
             WHERE id > (SELECT min(id) FROM entries WHERE created_at BETWEEN ? AND ?)
             AND session NOT IN (SELECT json_extract(mark, '$[2]') FROM migrated WHERE kind = 'session')"""
    return {session for (session,) in connection.execute(sql, (since, time.time()))}


def rename_session(
    connection: sqlite3.Connection, session: str, title: str, *, unless_changed_from: str | None = None
) -> None:
    sql = "UPDATE sessions SET title = ? WHERE id = ? AND coalesce(title = ?, 1)"
    connection.execute(sql, (title, session, unless_changed_from))


def copy_session(
    connection: sqlite3.Connection, source: str, copy: SessionRecord, last_entry: int | None = None
) -> None:
    """A copy of its own, so that deleting either leaves the other whole."""
    with transaction(connection):
        values = copy.id, copy.source, copy.title, copy.cwd, time.time()
        connection.execute("INSERT INTO sessions (id, source, title, cwd, created_at) VALUES (?, ?, ?, ?, ?)", values)
        connection.execute(
            """INSERT INTO entries (session, kind, created_at, body)
               SELECT ?, kind, ?, body FROM entries WHERE session = ? AND id <= coalesce(?, id) ORDER BY id""",
            (copy.id, time.time(), source, last_entry),
        )


def tickets_only_in(connection: sqlite3.Connection, sessions: Sequence[str], among: set[str]) -> set[str]:
    """Of their messages from chat apps, less those that a branch has too. Files are kept under these names."""
    sql = "SELECT json_extract(body, '$.ticket') FROM entries WHERE kind = 'user' AND session {} IN ({})"
    places = ", ".join("?" * len(sessions))
    own = among.intersection(each for (each,) in connection.execute(sql.format("", places), sessions))
    return own.difference(each for (each,) in connection.execute(sql.format("NOT", places), sessions)) if own else own


def delete_sessions(connection: sqlite3.Connection, sessions: Sequence[str]) -> None:
    """For good: from the index too, and from the file's free space."""
    connection.execute("PRAGMA secure_delete = ON")
    with transaction(connection):
        index.forget(connection, sessions)
        connection.executemany("DELETE FROM sessions WHERE id = ?", [(each,) for each in sessions])
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def statistics(connection: sqlite3.Connection) -> dict[str, object]:
    kinds = dict(connection.execute("SELECT kind, count(*) FROM entries GROUP BY kind").fetchall())
    sources = dict(connection.execute("SELECT source, count(*) FROM sessions GROUP BY source").fetchall())
    return {
        "sessions": sum(sources.values()),
        "messages": sum(kinds.get(kind, 0) for kind in ("user", "assistant", "tool_result")),
        "tool_calls": kinds.get("tool_result", 0),
        "compressions": kinds.get("compaction", 0),
        "sources": sources,
    }
