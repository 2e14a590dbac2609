BEGIN TRANSACTION;
CREATE TABLE boards (slug TEXT PRIMARY KEY, name TEXT NOT NULL, is_current INTEGER NOT NULL);
INSERT INTO "boards" VALUES('default','Default',1);
CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            task TEXT NOT NULL REFERENCES tasks (id),
            at REAL NOT NULL,
            kind TEXT NOT NULL,
            author TEXT NOT NULL,
            text TEXT NOT NULL,
            is_news INTEGER NOT NULL
        );
INSERT INTO "events" VALUES(1,'t_315b102e',1.7982792962828292847e+09,'created','user','',0);
INSERT INTO "events" VALUES(2,'t_b4aa1a61',1.7982792965417408943e+09,'created','user','',0);
INSERT INTO "events" VALUES(3,'t_315b102e',1.79827929683547186852e+09,'comment','user','Mind the step.',0);
INSERT INTO "events" VALUES(4,'t_315b102e',1.79827929702820444105e+09,'done','user','',1);
CREATE TABLE links (
            parent TEXT NOT NULL REFERENCES tasks (id),
            child TEXT NOT NULL REFERENCES tasks (id),
            PRIMARY KEY (child, parent)
        );
INSERT INTO "links" VALUES('t_315b102e','t_b4aa1a61');
CREATE TABLE tasks (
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
        );
INSERT INTO "tasks" VALUES('t_315b102e','default','First','',NULL,'done',0,NULL,'default','','scratch','',NULL,NULL,1.79827929628261065477e+09,'Done well.',1798279297.02804,NULL,NULL,0.0,0.0,0.0,'');
INSERT INTO "tasks" VALUES('t_b4aa1a61','default','Second','',NULL,'ready',0,NULL,'default','','scratch','',NULL,NULL,1.79827929654151868815e+09,NULL,NULL,NULL,NULL,0.0,0.0,0.0,'');
CREATE INDEX tasks_by_status ON tasks (status);
CREATE INDEX links_by_parent ON links (parent);
CREATE INDEX events_by_task ON events (task, id);
CREATE INDEX untold ON events (id) WHERE is_news;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',4);
COMMIT;
PRAGMA user_version = 1;
