"""Where chats are. This is the one table that keeps platforms' own ids; all others have their hashes."""

import hmac
from sqlite3 import Connection

from msgspec import Struct

COLUMNS = "addresses.id, line, addresses.chat, thread, name, is_known"


class Hasher:
    def __init__(self, secret: bytes) -> None:
        self._keyed = hmac.new(secret, digestmod="sha256")

    def id(self, *parts: str) -> str:
        return self.ticket(*parts)[:12]

    def ticket(self, *parts: str) -> str:
        """Longer, as a message whose ticket equals an earlier one's is taken for a repeat."""
        digest = self._keyed.copy()  # `hmac.digest` would let go of the interpreter's lock, and wait to get it back.
        digest.update(ascii(parts).encode())
        return digest.hexdigest()[:32]

    def place(self, line: str, chat: str, thread: str = "", name: str = "", *, is_known: bool = True) -> "Place":
        return Place(self.id(line, chat, thread), line, chat, thread, name, is_known)


class Place(Struct, frozen=True):
    id: str
    line: str
    """A platform's name, or `PLATFORM@PROFILE` for another profile's bot."""
    chat: str
    thread: str
    name: str
    is_known: bool
    """Someone who may talk has written there, or the settings name it."""

    @property
    def platform(self) -> str:
        return self.line.partition("@")[0]


class Origin(Struct, frozen=True):
    """The chat in which a session is open, for its tools to find."""

    place: str


def read_hasher(connection: Connection) -> Hasher:
    return Hasher(connection.execute("SELECT secret FROM hashing").fetchone()[0])


def keep_place(connection: Connection, place: Place) -> None:
    connection.execute(
        """INSERT INTO addresses VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
           SET name = coalesce(nullif(excluded.name, ''), name), is_known = max(is_known, excluded.is_known)""",
        (place.id, place.line, place.chat, place.thread, place.name, place.is_known),
    )


def find_place(connection: Connection, place: str) -> Place | None:
    row = connection.execute(f"SELECT {COLUMNS} FROM addresses WHERE id = ?", (place,)).fetchone()
    return Place(*row) if row else None


def known_places(connection: Connection) -> list[Place]:
    return [Place(*row) for row in connection.execute(f"SELECT {COLUMNS} FROM addresses WHERE is_known ORDER BY rowid")]


def read_bookmark(connection: Connection, line: str, name: str) -> str:
    row = connection.execute("SELECT value FROM bookmarks WHERE line = ? AND name = ?", (line, name)).fetchone()
    return str(row[0]) if row else ""


def write_bookmark(connection: Connection, line: str, name: str, value: str) -> None:
    connection.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)", (line, name, value))
