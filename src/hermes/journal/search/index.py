"""The full-text index. It holds words and no text, and is filled in batches, never on a step's path."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from hermes.core.entries import ToolResult
from hermes.journal import messages
from hermes.journal.messages import KINDS, SELECT, Said
from hermes.storage.database import transaction

FORMAT = 1
"""Raise it when the indexed text changes: removing a row takes the very text that was put in."""
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
    "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
)
"""Scripts that do not put a space after each word. Each character is indexed, and a word is found as a phrase."""
_BATCH = 2000
_TOKENIZER = "porter unicode61 remove_diacritics 2"
_TABLES = ("search", "search_data", "search_idx", "search_docsize", "search_config", "search_state", "search_vectors")


def spaced(text: str) -> str:
    return text if text.isascii() else re.sub(f"[{UNSPACED}]", r" \g<0> ", text)


def is_searchable(said: Said) -> bool:
    """Search results are not, or every search would find the earlier ones."""
    return bool(said.text) and not (isinstance(said.entry, ToolResult) and said.entry.name == "session_search")


def catch_up(connection: sqlite3.Connection) -> int:
    """Index one batch of new entries, and return about how many are left."""
    if indexed_to(connection) == _last_id(connection):
        return 0
    with transaction(connection):
        if (start := indexed_to(connection)) < 0:
            _create(connection)
        rows = connection.execute(
            f"{SELECT} WHERE id > ? AND kind IN {KINDS} ORDER BY id LIMIT ?", (start, _BATCH)
        ).fetchall()
        connection.executemany("INSERT INTO search (rowid, text) VALUES (?, ?)", _indexed(messages.from_rows(rows)))
        end = rows[-1][0] if len(rows) == _BATCH else _last_id(connection)
        connection.execute("UPDATE search_state SET indexed_to = max(indexed_to, ?)", (end,))
        return _last_id(connection) - int(end)


def indexed_to(connection: sqlite3.Connection) -> int:
    """The id up to which entries are indexed, or -1 if there is no index that can be used."""
    try:
        row = connection.execute("SELECT indexed_to FROM search_state WHERE format = ?", (FORMAT,)).fetchone()
    except sqlite3.OperationalError:
        return -1
    return int(row[0]) if row else -1


def forget(connection: sqlite3.Connection, sessions: Sequence[str]) -> None:
    """Call before their entries are deleted, in the same transaction."""
    if (last := indexed_to(connection)) < 0:
        drop(connection)
        return
    try:
        for session in sessions:
            indexed = _indexed(said for said in messages.of_session(connection, session) if said.id <= last)
            connection.executemany("INSERT INTO search (search, rowid, text) VALUES ('delete', ?, ?)", list(indexed))
            connection.execute(
                "DELETE FROM search_vectors WHERE entry IN (SELECT id FROM entries WHERE session = ?)", (session,)
            )
        connection.execute("INSERT INTO search (search) VALUES ('optimize')")  # Until then the words are only marked.
    except sqlite3.DatabaseError:
        drop(connection)


def drop(connection: sqlite3.Connection) -> None:
    try:
        connection.execute("DROP TABLE IF EXISTS search")
    except sqlite3.DatabaseError:  # Too damaged even to be opened.
        version = connection.execute("PRAGMA schema_version").fetchone()[0]
        connection.execute("PRAGMA writable_schema = ON")
        connection.execute("DELETE FROM sqlite_master WHERE name = 'search'")
        connection.execute(f"PRAGMA schema_version = {version + 1}")
        connection.execute("PRAGMA writable_schema = RESET")
    for table in _TABLES:
        connection.execute(f"DROP TABLE IF EXISTS {table}")


def _create(connection: sqlite3.Connection) -> None:
    drop(connection)
    connection.execute(f"CREATE VIRTUAL TABLE search USING fts5(text, content='', tokenize='{_TOKENIZER}')")
    connection.execute("CREATE TABLE search_state (format INTEGER NOT NULL, indexed_to INTEGER NOT NULL)")
    connection.execute("INSERT INTO search_state VALUES (?, 0)", (FORMAT,))
    connection.execute(
        "CREATE TABLE search_vectors (model TEXT, entry INTEGER, vectors BLOB, PRIMARY KEY (model, entry))"
    )


def _last_id(connection: sqlite3.Connection) -> int:
    row = connection.execute("SELECT seq FROM sqlite_sequence WHERE name = 'entries'").fetchone()
    return int(row[0]) if row else 0


def _indexed(said: Iterable[Said]) -> Iterator[tuple[int, str]]:
    return ((each.id, spaced(each.text)) for each in said if is_searchable(each))
