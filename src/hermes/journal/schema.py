"""The format of `sessions.db`. Its version is the number of migrations: append one, never edit one."""

from hermes.storage.database import Migration

MIGRATIONS: tuple[Migration, ...] = (
    (
        """CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            source TEXT NOT NULL,
            title TEXT NOT NULL,
            cwd TEXT NOT NULL,
            created_at REAL NOT NULL
        )""",
        # Ids order entries where clocks cannot, so they are never used twice.
        """CREATE TABLE entries (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            kind TEXT NOT NULL,
            created_at REAL NOT NULL,
            body TEXT NOT NULL
        )""",
        "CREATE INDEX entries_by_session ON entries (session, id)",
        """CREATE TRIGGER entries_never_change BEFORE UPDATE ON entries
            BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END""",
    ),
)
