BEGIN TRANSACTION;
CREATE TABLE contents (version TEXT PRIMARY KEY, size INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE files (
            turn INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
            path BLOB NOT NULL,
            before TEXT NOT NULL,
            mode INTEGER NOT NULL,
            after TEXT,
            PRIMARY KEY (turn, path)
        ) WITHOUT ROWID;
INSERT INTO "files" VALUES(1,X'2F686F6D652F757365722F70726F6A6563742F6E6F7465','',0,'11507a0e2f5e69d5dfa40a62a1bd7b6e');
CREATE TABLE seen (path BLOB PRIMARY KEY, signature TEXT NOT NULL, version TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session TEXT NOT NULL,
            request TEXT NOT NULL,
            is_open INTEGER NOT NULL
        );
INSERT INTO "turns" VALUES(1,'20261226_100131_9d9993','Note it.',0);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',1);
COMMIT;
PRAGMA user_version = 1;
