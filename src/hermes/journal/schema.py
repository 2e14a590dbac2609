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
    (
        # The bill outlives the sessions that ran it up, and holds none of their text.
        """CREATE TABLE usage (
            receipt INTEGER PRIMARY KEY,
            session TEXT NOT NULL,
            task TEXT NOT NULL,
            provider TEXT NOT NULL,
            model TEXT NOT NULL,
            input INTEGER NOT NULL,
            cached INTEGER NOT NULL,
            output INTEGER NOT NULL,
            cost REAL
        )""",
        # A reply and its cost are one commit: neither is lost without the other, and a step waits for one write.
        """CREATE TRIGGER replies_are_billed AFTER INSERT ON entries
            WHEN new.kind = 'assistant' AND json_extract(new.body, '$.receipt')
            BEGIN INSERT OR IGNORE INTO usage VALUES (
                json_extract(new.body, '$.receipt'),
                new.session,
                coalesce(json_extract(new.body, '$.task'), ''),
                coalesce(json_extract(new.body, '$.provider'), ''),
                coalesce(json_extract(new.body, '$.model'), ''),
                coalesce(json_extract(new.body, '$.usage.input'), 0),
                coalesce(json_extract(new.body, '$.usage.cached'), 0),
                coalesce(json_extract(new.body, '$.usage.output'), 0),
                json_extract(new.body, '$.cost')
            ); END""",
    ),
)
