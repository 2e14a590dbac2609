import sqlite3
import time
from collections.abc import Sequence

import msgspec

from hermes.core.entries import Entry, User
from hermes.core.errors import HermesError
from hermes.core.text import one_line
from hermes.journal.sessions import SessionRecord
from hermes.journal.store import Store
from hermes.storage.database import transaction

_TITLE_WIDTH = 60


class StoredJournal:
    """One session's entries, in memory and on disk. Its user holds the session's lock while appending."""

    def __init__(self, store: Store, session: SessionRecord) -> None:
        self.session = session
        self.entries: list[Entry] = []
        self._store = store
        self._last_id = 0
        self._write_failed = False

    @property
    def is_stored(self) -> bool:
        return self._last_id > 0

    async def refresh(self) -> None:
        """Catch up with what is on disk: another process may have taken a turn."""
        if self._write_failed:
            self.entries, self._last_id, self._write_failed = [], 0, False
        entries, self._last_id = await self._store.run(self._read)
        self.entries += entries

    async def append(self, *entries: Entry) -> None:
        bodies = [msgspec.json.encode(entry).decode() for entry in entries]
        self.entries += entries
        await self._store.run(lambda connection: self._write(connection, entries, bodies))

    def _read(self, connection: sqlite3.Connection) -> tuple[list[Entry], int]:
        rows = connection.execute(
            "SELECT id, body FROM entries WHERE session = ? AND id > ? ORDER BY id", (self.session.id, self._last_id)
        ).fetchall()
        if not rows:
            return [], self._last_id
        decoder = msgspec.json.Decoder(Entry)
        try:
            return [decoder.decode(body) for _, body in rows], rows[-1][0]
        except msgspec.DecodeError as error:
            raise HermesError(
                f"Session {self.session.id} in {self._store.path} has an entry that cannot be read ({error}). "
                "Upgrade Hermes if a newer one wrote it, or start a new session."
            ) from error

    def _write(self, connection: sqlite3.Connection, entries: Sequence[Entry], bodies: list[str]) -> None:
        now, session = time.time(), self.session
        try:
            with transaction(connection):
                if not self.is_stored:
                    opening = next((entry.text for entry in entries if isinstance(entry, User)), "")
                    title = session.title or one_line(opening.strip().partition("\n")[0], _TITLE_WIDTH)
                    connection.execute(
                        "INSERT INTO sessions (id, source, title, cwd, created_at) VALUES (?, ?, ?, ?, ?)",
                        (session.id, session.source, title, session.cwd, now),
                    )
                for entry, body in zip(entries, bodies, strict=True):
                    cursor = connection.execute(
                        "INSERT INTO entries (session, kind, created_at, body) VALUES (?, ?, ?, ?)",
                        (session.id, entry.__struct_config__.tag, now, body),
                    )
            self._last_id = cursor.lastrowid or 0
        except BaseException:
            self._write_failed = True
            raise
