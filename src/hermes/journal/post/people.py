"""Strangers who have asked to talk, and those whom the owner has let in."""

import secrets
import time
from sqlite3 import Connection
from typing import Literal

from msgspec import Struct

from hermes.core import limits
from hermes.journal.post.addresses import Place, keep_place
from hermes.storage.database import transaction

Standing = Literal["pending", "owner", "guest"]

CODE_SECONDS = 3600
_REMINDER_SECONDS = 600
_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # None that looks like another.


class Person(Struct, frozen=True):
    id: str
    role: Standing
    code: str
    chat: str
    """The place of the private chat with them."""
    changed_at: float
    platform: str
    user: str
    name: str


def standing_of(connection: Connection, person: str) -> Standing | None:
    row = connection.execute("SELECT role FROM people WHERE id = ?", (person,)).fetchone()
    return row[0] if row else None


def all_people(connection: Connection) -> list[Person]:
    """Without those whose code has run out, or was given before the clock was set far back."""
    rows = connection.execute(
        """SELECT people.*, line, addresses.chat, name FROM people JOIN addresses USING (id)
           WHERE role != 'pending' OR abs(changed_at - ?) < ? ORDER BY changed_at""",
        (time.time(), CODE_SECONDS),
    )
    return [Person(*row) for row in rows]


def ask_to_pair(connection: Connection, person: Place, chat: Place) -> str | None:
    """A code to tell them, unless they were told a moment ago or too many are waiting."""
    now = time.time()
    pending = {each.id: each for each in all_people(connection) if each.role == "pending"}
    earlier = pending.get(person.id)
    if 0 <= now - earlier.changed_at < _REMINDER_SECONDS if earlier else len(pending) >= limits.PENDING_PAIRINGS:
        return None
    code = earlier.code if earlier else "".join(secrets.choice(_LETTERS) for _ in range(8))
    with transaction(connection):
        sql = "DELETE FROM people WHERE role = 'pending' AND abs(changed_at - ?) >= ?"
        connection.execute(sql, (now, CODE_SECONDS))
        keep_place(connection, person)
        keep_place(connection, chat)
        connection.execute("REPLACE INTO people VALUES (?, 'pending', ?, ?, ?)", (person.id, code, chat.id, now))
        _forget_strangers(connection)
    return code


def admit(connection: Connection, person: Person, role: Standing) -> None:
    with transaction(connection):
        sql = "UPDATE people SET role = ?, code = '', changed_at = ? WHERE id = ?"
        connection.execute(sql, (role, time.time(), person.id))
        connection.execute("UPDATE addresses SET is_known = 1 WHERE id = ?", (person.chat,))


def dismiss(connection: Connection, person: Person) -> None:
    with transaction(connection):
        connection.execute("DELETE FROM people WHERE id = ?", (person.id,))
        connection.execute("UPDATE addresses SET is_known = 0 WHERE id = ?", (person.chat,))
        _forget_strangers(connection)


def _forget_strangers(connection: Connection) -> None:
    connection.execute(
        """DELETE FROM addresses WHERE NOT is_known
           AND id NOT IN (SELECT json_extract(body, '$.place') FROM inbox WHERE body IS NOT NULL)
           AND id NOT IN (SELECT json_extract(body, '$.place') FROM outbox WHERE body IS NOT NULL AND error = '')
           AND id NOT IN (SELECT id FROM people) AND id NOT IN (SELECT chat FROM people)"""
    )
