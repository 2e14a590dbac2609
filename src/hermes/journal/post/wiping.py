from sqlite3 import Connection

_TABLES = ("addresses", "people", "conversations", "bookmarks", "arrivals", "inbox", "outbox", "api_answers", "news")


def wipe_post(connection: Connection) -> None:
    """For a profile that changes hands: who may talk, where they are and what waits for them must not go along."""
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    for table in present.intersection(_TABLES):
        connection.execute(f"DELETE FROM {table}")
    if "jobs" in present:  # Nor may its jobs begin to run before someone has read them.
        paused = """json_set(body, '$.state', 'paused', '$.next_at', NULL, '$.why_paused', 'It was imported.')"""
        connection.execute(
            f"UPDATE jobs SET body = {paused} WHERE json_valid(body) AND json_extract(body, '$.next_at')"
        )
    if "hashing" in present:
        connection.execute("UPDATE hashing SET secret = randomblob(32)")
