"""Messages received. Each stays here until its answer is in the outbox."""

import time
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hermes.core.entries import Assistant, TurnEnd
from hermes.journal.post import outbox
from hermes.journal.post.addresses import Place, find_place, keep_place
from hermes.journal.post.news import take_news
from hermes.journal.post.outbox import Parcel, Unsent
from hermes.storage.database import transaction

Role = Literal["owner", "guest", "event"]

_REMEMBERED_SECONDS = 30 * 24 * 3600  # Longer than any platform goes on repeating a message.
_ALWAYS_REMEMBERED = 1000  # Whatever their age, which a clock that is set forward makes up.


class Letter(Struct, frozen=True, omit_defaults=True):
    """Stored format: add to it, never change it."""

    ticket: str
    conversation: str
    platform: str
    place: str
    """Where the answer goes."""
    role: Role
    text: str
    setting: str = ""
    """Who wrote it and where, for the model."""
    reply_to: str = ""
    quoted: str = ""
    files: tuple[str, ...] = ()
    """In the profile's `cache/attachments/TICKET/`."""
    skills: tuple[str, ...] = ()
    news: tuple[str, ...] = ()
    spoken: tuple[str, ...] = ()
    """Those of its files that are to be transcribed."""


class Unanswered(Struct, frozen=True):
    letter: Letter
    place: Place
    is_taken: bool = False
    """It is in a session, where a turn has begun on it."""
    tries: int = 0
    draft: str = ""


def has(connection: Connection, ticket: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM inbox WHERE ticket = ?", (ticket,)).fetchone())


def put(connection: Connection, letter: Letter, place: Place) -> Letter | None:
    """Returns it with the chat's news, or None if it came before."""
    sql = "INSERT INTO inbox (ticket, conversation, created_at, body) VALUES (?, ?, ?, ?)"
    with transaction(connection):
        if has(connection, letter.ticket):
            return None
        keep_place(connection, place)
        if letter.role != "event" and not letter.text.startswith("/"):
            letter = replace(letter, news=take_news(connection, place.id, letter.conversation))
        connection.execute(sql, (letter.ticket, letter.conversation, time.time(), msgspec.json.encode(letter).decode()))
    return letter


def unanswered(connection: Connection) -> list[Unanswered]:
    rows = connection.execute("SELECT body, entry NOT NULL, tries, draft FROM inbox WHERE body IS NOT NULL ORDER BY id")
    letters = [(msgspec.json.decode(body, type=Letter), rest) for body, *rest in rows.fetchall()]
    return [Unanswered(each, place, *rest) for each, rest in letters if (place := find_place(connection, each.place))]


def count_try(connection: Connection, ticket: str) -> None:
    connection.execute("UPDATE inbox SET tries = tries + 1 WHERE ticket = ?", (ticket,))


def forget_tries(connection: Connection, ticket: str) -> None:
    connection.execute("UPDATE inbox SET tries = 0 WHERE ticket = ?", (ticket,))


def count_resumption(connection: Connection, conversation: str) -> int:
    """How often its turn has now been resumed since a message last joined it."""
    in_turn = "body IS NOT NULL AND conversation = ? AND entry NOT NULL"
    connection.execute(f"UPDATE inbox SET tries = tries + 1 WHERE {in_turn}", (conversation,))
    return int(connection.execute(f"SELECT min(tries) FROM inbox WHERE {in_turn}", (conversation,)).fetchone()[0])


def keep_draft(connection: Connection, ticket: str, message_id: str) -> None:
    connection.execute("UPDATE inbox SET draft = ? WHERE ticket = ?", (message_id, ticket))


def read_turn(connection: Connection, ticket: str) -> tuple[list[Assistant], TurnEnd | None]:
    """The replies so far in the turn that a message began, and its end if it has one."""
    rows = connection.execute(
        """SELECT entries.body FROM inbox JOIN entries ON entries.session = inbox.session AND entries.id > entry
           WHERE ticket = ? AND kind IN ('assistant', 'turn_end') ORDER BY entries.id""",
        (ticket,),
    )
    replies: list[Assistant] = []
    for (body,) in rows:
        entry = msgspec.json.decode(body, type=Assistant | TurnEnd)
        if isinstance(entry, TurnEnd):
            return replies, entry
        replies.append(entry)
    return replies, None


def answer(
    connection: Connection, letter: Letter, parcels: Sequence[Parcel], ends: Literal["nothing", "letter", "turn"]
) -> list[Unsent]:
    """Put those in the outbox that are not there yet. The first of them takes the place of the letter's draft."""
    with transaction(connection):
        (draft,) = connection.execute("SELECT draft FROM inbox WHERE ticket = ?", (letter.ticket,)).fetchone()
        new: list[Unsent] = []
        for parcel in parcels:
            if put := outbox.put(connection, parcel if new or parcel.file else replace(parcel, draft=draft)):
                new.append(put)
        if draft and new:
            keep_draft(connection, letter.ticket, "")
        if ends != "nothing":
            connection.execute("UPDATE inbox SET body = NULL WHERE ticket = ?", (letter.ticket,))
        if ends == "turn":  # And so all that joined it on the way.
            sql = "UPDATE inbox SET body = NULL WHERE body IS NOT NULL AND conversation = ? AND entry NOT NULL"
            connection.execute(sql, (letter.conversation,))
    return new


def forget_old(connection: Connection) -> list[str]:
    """Returns the keys of the refused parcels that went, whose files can go too."""
    old = (time.time() - _REMEMBERED_SECONDS,)
    with transaction(connection):
        for table, done in (("inbox", "body IS NULL"), ("outbox", "body IS NULL AND error = ''")):
            earlier = f"id <= (SELECT max(id) FROM {table}) - {_ALWAYS_REMEMBERED}"
            connection.execute(f"DELETE FROM {table} WHERE created_at < ? AND {done} AND {earlier}", old)
        connection.execute("DELETE FROM news WHERE created_at < ?", old)
        # A refused parcel's row stays, or a job's failed delivery would pass for sent.
        sql = "UPDATE outbox SET body = NULL WHERE created_at < ? AND body NOT NULL AND error != '' RETURNING key"
        refused = connection.execute(sql, old).fetchall()
    return [key for (key,) in refused]
