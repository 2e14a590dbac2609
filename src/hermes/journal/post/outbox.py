"""Messages to send. Each stays here until its platform has taken all of it."""

import time
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from hermes.journal.post.addresses import Place, find_place
from hermes.journal.post.news import keep_news

BY_KEY = "?"
"""Begins a draft that is known only by the key under which it was sent, as the platform's answer never came."""


class Parcel(Struct, frozen=True, omit_defaults=True):
    """Stored format: add to it, never change it."""

    key: str
    """A second parcel with the same key is dropped."""
    place: str
    text: str = ""
    is_markdown: bool = False
    reply_to: str = ""
    buttons: tuple[tuple[str, str], ...] = ()
    file: str = ""
    """The name under which a file is sent. Its bytes wait in the profile's `outbox/`, under the key."""
    draft: str = ""
    """The message in which the text was streamed, to be replaced by it."""
    joins_chat: bool = False
    """It is no turn's answer, so the chat's sessions hear of it with their next message."""
    own_lines: tuple[int, ...] = ()
    """The lines in Hermes's own words, to be translated as they go out. The sessions hear the English."""


class Unsent(Struct, frozen=True):
    parcel: Parcel
    place: Place
    parts_sent: int = 0


def put(connection: Connection, parcel: Parcel) -> Unsent | None:
    """None if it was put in before. Its place must have been kept."""
    sql = "INSERT OR IGNORE INTO outbox (key, created_at, body) VALUES (?, ?, ?)"
    is_new = connection.execute(sql, (parcel.key, time.time(), msgspec.json.encode(parcel).decode())).rowcount
    if is_new and parcel.joins_chat:
        keep_news(connection, parcel.place, parcel.text)
    place = find_place(connection, parcel.place)
    return Unsent(parcel, place) if is_new and place else None


def unsent(connection: Connection) -> list[Unsent]:
    rows = connection.execute("SELECT body, parts_sent FROM outbox WHERE body IS NOT NULL AND error = '' ORDER BY id")
    parcels = [(msgspec.json.decode(body, type=Parcel), sent) for body, sent in rows.fetchall()]
    return [Unsent(parcel, place, sent) for parcel, sent in parcels if (place := find_place(connection, parcel.place))]


def mark_parts(connection: Connection, key: str, count: int) -> None:
    connection.execute("UPDATE outbox SET parts_sent = ? WHERE key = ?", (count, key))


def drop_draft(connection: Connection, key: str) -> None:
    connection.execute("UPDATE outbox SET body = json_remove(body, '$.draft') WHERE key = ?", (key,))


def mark_sent(connection: Connection, key: str) -> None:
    connection.execute("UPDATE outbox SET body = NULL WHERE key = ?", (key,))


def mark_refused(connection: Connection, key: str, error: str) -> None:
    connection.execute("UPDATE outbox SET error = ? WHERE key = ?", (error, key))


def fate(connection: Connection, key: str) -> str | None:
    """None while it waits, "" once it is sent, and otherwise why it was refused."""
    row = connection.execute("SELECT body IS NULL, error FROM outbox WHERE key = ?", (key,)).fetchone()
    is_sent, error = row or (True, "")
    return error or ("" if is_sent else None)


def refusals(connection: Connection) -> list[str]:
    return [error for (error,) in connection.execute("SELECT error FROM outbox WHERE body NOT NULL AND error != ''")]
