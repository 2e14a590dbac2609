"""The format of `board.db`, which all profiles share. Append a migration, never edit one."""

from hermes.storage.database import Migration

MIGRATIONS: tuple[Migration, ...] = (
    (
        "CREATE TABLE boards (slug TEXT PRIMARY KEY, name TEXT NOT NULL, is_current INTEGER NOT NULL)",
        "INSERT INTO boards VALUES ('default', 'Default', 1)",
        """CREATE TABLE tasks (
            id TEXT PRIMARY KEY,
            board TEXT NOT NULL REFERENCES boards (slug),
            title TEXT NOT NULL,
            body TEXT NOT NULL,
            assignee TEXT,
            status TEXT NOT NULL,
            priority INTEGER NOT NULL,
            tenant TEXT,
            created_by TEXT NOT NULL,
            origin TEXT NOT NULL,
            workspace TEXT NOT NULL,
            skills TEXT NOT NULL,
            idempotency_key TEXT,
            max_runtime INTEGER,
            created_at REAL NOT NULL,
            result TEXT,
            completed_at REAL,
            reason TEXT,
            claim TEXT,
            lease_from REAL NOT NULL,
            lease_seconds REAL NOT NULL,
            not_before REAL NOT NULL,
            tries TEXT NOT NULL
        )""",
        "CREATE INDEX tasks_by_status ON tasks (status)",
        """CREATE TABLE links (
            parent TEXT NOT NULL REFERENCES tasks (id),
            child TEXT NOT NULL REFERENCES tasks (id),
            PRIMARY KEY (child, parent)
        )""",
        "CREATE INDEX links_by_parent ON links (parent)",
        # A task's history, with its comments. News is what its maker is still to hear.
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            task TEXT NOT NULL REFERENCES tasks (id),
            at REAL NOT NULL,
            kind TEXT NOT NULL,
            author TEXT NOT NULL,
            text TEXT NOT NULL,
            is_news INTEGER NOT NULL
        )""",
        "CREATE INDEX events_by_task ON events (task, id)",
        "CREATE INDEX untold ON events (id) WHERE is_news",
    ),
)
