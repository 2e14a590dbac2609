"""`checkpoints/files.db`: file contents by their hash, and for each turn what its files were and became."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator

from msgspec import Struct

from hermes.core.config.safety import CheckpointsConfig
from hermes.core.limits import MB
from hermes.storage.database import Migration

ABSENT = ""
UNKEPT = "?"
"""Begins the version of a file that was too large to keep, or that there was no time for."""

MIGRATIONS: tuple[Migration, ...] = (
    (
        "CREATE TABLE contents (version TEXT PRIMARY KEY, size INTEGER NOT NULL, data BLOB NOT NULL)",
        # What a file held when it last had this size, time and inode, so that it need not be read again.
        "CREATE TABLE seen (path BLOB PRIMARY KEY, signature TEXT NOT NULL, version TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session TEXT NOT NULL,
            request TEXT NOT NULL,
            is_open INTEGER NOT NULL
        )""",
        # A folder is among them if it was listed in full, so that whatever else is in it later is new.
        """CREATE TABLE files (
            turn INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
            path BLOB NOT NULL,
            before TEXT NOT NULL,
            mode INTEGER NOT NULL,
            after TEXT,
            PRIMARY KEY (turn, path)
        ) WITHOUT ROWID""",
    ),
)


class State(Struct, frozen=True):
    version: str
    mode: int = 0


class Change(Struct, frozen=True):
    path: str
    before: State
    after: str


def _key(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def _path(key: bytes) -> str:
    return key.decode(errors="surrogateescape")


class Shelf:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def put(self, version: str, data: bytes) -> None:
        if not self.connection.execute("SELECT 1 FROM contents WHERE version = ?", (version,)).fetchone():
            packed = zlib.compress(data, 1)
            self.connection.execute("INSERT INTO contents VALUES (?, ?, ?)", (version, len(packed), packed))

    def get(self, version: str) -> bytes | None:
        row = self.connection.execute("SELECT data FROM contents WHERE version = ?", (version,)).fetchone()
        return zlib.decompress(row[0]) if row else None

    def known_version(self, path: str, signature: str) -> str | None:
        sql = "SELECT version FROM seen WHERE path = ? AND signature = ?"
        row = self.connection.execute(sql, (_key(path), signature)).fetchone()
        return row[0] if row else None

    def note_version(self, path: str, signature: str, version: str) -> None:
        self.connection.execute("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", (_key(path), signature, version))

    def open_turn(self, session: str, request: str) -> int:
        return self.connection.execute("INSERT INTO turns VALUES (NULL, ?, ?, 1)", (session, request)).lastrowid or 0

    def request_of(self, turn: int) -> str:
        return str(self.connection.execute("SELECT request FROM turns WHERE id = ?", (turn,)).fetchone()[0])

    def add_states(self, turn: int, states: Iterable[tuple[str, State]]) -> None:
        """The first state noted for a path stands: it is the one from before the turn."""
        rows = [(turn, _key(path), state.version, state.mode) for path, state in states]
        self.connection.executemany("INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, NULL)", rows)

    def states(self, turn: int) -> dict[str, State]:
        rows = self.connection.execute("SELECT path, before, mode FROM files WHERE turn = ?", (turn,))
        return {_path(path): State(version, mode) for path, version, mode in rows}

    def close_turn(self, turn: int, changes: list[Change]) -> None:
        """Keep only what changed."""
        self.connection.execute("DELETE FROM files WHERE turn = ?", (turn,))
        rows = [(turn, _key(each.path), each.before.version, each.before.mode, each.after) for each in changes]
        self.connection.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?)", rows)
        self.connection.execute("UPDATE turns SET is_open = 0 WHERE id = ?", (turn,))
        if not changes:
            self.drop_turn(turn)

    def latest_turn(self, session: str) -> tuple[int, bool] | None:
        sql = "SELECT id, is_open FROM turns WHERE session = ? ORDER BY id DESC LIMIT 1"
        row = self.connection.execute(sql, (session,)).fetchone()
        return (row[0], bool(row[1])) if row else None

    def changes(self, turn: int) -> Iterator[Change]:
        rows = self.connection.execute("SELECT path, before, mode, after FROM files WHERE turn = ?", (turn,))
        return (Change(_path(path), State(version, mode), after) for path, version, mode, after in rows.fetchall())

    def drop_turn(self, turn: int) -> None:
        self.connection.execute("DELETE FROM turns WHERE id = ?", (turn,))

    def size(self) -> int:
        return int(self.connection.execute("SELECT coalesce(sum(size), 0) FROM contents").fetchone()[0])

    def prune(self, settings: CheckpointsConfig) -> None:
        """To leave room for the next turn, the copies kept only for speed go first, and then the oldest turns."""
        turns = [turn for (turn,) in self.connection.execute("SELECT id FROM turns ORDER BY id")]
        while len(turns) > settings.max_snapshots:
            self.drop_turn(turns.pop(0))
        room = settings.max_total_size_mb * MB * 0.8
        if self._size_after_sweep() > room:
            self.connection.execute("DELETE FROM seen")
            while self._size_after_sweep() > room and len(turns) > 1:
                self.drop_turn(turns.pop(0))

    def _size_after_sweep(self) -> int:
        wanted = "SELECT before FROM files UNION SELECT version FROM seen"
        self.connection.execute(f"DELETE FROM contents WHERE version NOT IN ({wanted})")
        return self.size()
