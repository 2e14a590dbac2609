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
    (
        # Ids of people and chats are hashed with this key. Only `addresses` has them as they are.
        "CREATE TABLE hashing (secret BLOB NOT NULL)",
        "INSERT INTO hashing VALUES (randomblob(32))",
        """CREATE TABLE addresses (
            id TEXT PRIMARY KEY,
            line TEXT NOT NULL,
            chat TEXT NOT NULL,
            thread TEXT NOT NULL,
            name TEXT NOT NULL,
            is_known INTEGER NOT NULL
        )""",
        """CREATE TABLE people (
            id TEXT PRIMARY KEY,
            role TEXT NOT NULL,
            code TEXT NOT NULL,
            chat TEXT NOT NULL,
            changed_at REAL NOT NULL
        )""",
        """CREATE TABLE conversations (
            id TEXT PRIMARY KEY,
            session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            model TEXT NOT NULL
        )""",
        "CREATE INDEX conversations_by_session ON conversations (session)",
        "CREATE TABLE bookmarks (line TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (line, name))",
        # A message that has been answered or sent loses its body. Its row stays a while, to recognise a repeat.
        """CREATE TABLE inbox (
            id INTEGER PRIMARY KEY,
            ticket TEXT NOT NULL UNIQUE,
            conversation TEXT NOT NULL,
            created_at REAL NOT NULL,
            body TEXT,
            session TEXT,
            entry INTEGER,
            tries INTEGER NOT NULL DEFAULT 0,
            draft TEXT NOT NULL DEFAULT ''
        )""",
        "CREATE INDEX unanswered ON inbox (id) WHERE body IS NOT NULL",
        """CREATE TABLE outbox (
            id INTEGER PRIMARY KEY,
            key TEXT NOT NULL UNIQUE,
            created_at REAL NOT NULL,
            body TEXT,
            parts_sent INTEGER NOT NULL DEFAULT 0,
            error TEXT NOT NULL DEFAULT ''
        )""",
        "CREATE INDEX unsent ON outbox (id) WHERE body IS NOT NULL",
        # What the HTTP API has answered, for those who ask again or go on from there.
        """CREATE TABLE api_answers (
            id TEXT PRIMARY KEY,
            session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            request_key TEXT UNIQUE,
            body TEXT NOT NULL
        )""",
        "CREATE INDEX api_answers_by_session ON api_answers (session)",
        # A message enters its session and leaves the queue in one commit, so no kill can lose or repeat it.
        """CREATE TRIGGER messages_are_taken AFTER INSERT ON entries
            WHEN new.kind = 'user' AND json_extract(new.body, '$.ticket') IS NOT NULL
            BEGIN
                INSERT INTO conversations SELECT conversation, new.session, '' FROM inbox
                    WHERE ticket = json_extract(new.body, '$.ticket') AND entry IS NULL
                    ON CONFLICT (id) DO UPDATE SET session = excluded.session;
                UPDATE inbox SET session = new.session, entry = new.id
                    WHERE ticket = json_extract(new.body, '$.ticket') AND entry IS NULL;
            END""",
    ),
    (
        "CREATE TABLE jobs (id TEXT PRIMARY KEY, body TEXT NOT NULL)",
        # A run by hand has no due time. The same one comes again if a clock that was far ahead is put right.
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
            due REAL,
            started REAL NOT NULL,
            ended REAL,
            status TEXT NOT NULL,
            detail TEXT NOT NULL,
            output TEXT NOT NULL,
            delivery TEXT NOT NULL,
            parcels TEXT NOT NULL
        )""",
        "CREATE INDEX runs_by_job ON runs (job, id)",
        "CREATE INDEX runs_under_way ON runs (id) WHERE status = 'running'",
        """CREATE TABLE news (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            place TEXT NOT NULL,
            created_at REAL NOT NULL,
            text TEXT NOT NULL
        )""",
        "CREATE INDEX news_by_place ON news (place, id)",
    ),
    (
        # What has come over from the original, so that nothing comes twice, or comes back once it is deleted.
        "CREATE TABLE migrated (kind TEXT, name TEXT, mark TEXT NOT NULL, PRIMARY KEY (kind, name))",
    ),
    ("CREATE TABLE arrivals (id INTEGER PRIMARY KEY, line TEXT NOT NULL, body TEXT NOT NULL)",),
)
