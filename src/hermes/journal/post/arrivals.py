"""Platforms' own events, from their acknowledgement until they have been made into letters or found unwanted."""

from sqlite3 import Connection
from typing import Any

import msgspec


def put(connection: Connection, line: str, event: dict[str, Any]) -> None:
    connection.execute("INSERT INTO arrivals (line, body) VALUES (?, ?)", (line, msgspec.json.encode(event).decode()))


def oldest(connection: Connection, line: str) -> tuple[int, dict[str, Any]] | None:
    row = connection.execute("SELECT id, body FROM arrivals WHERE line = ? ORDER BY id LIMIT 1", (line,)).fetchone()
    return (row[0], msgspec.json.decode(row[1])) if row else None


def remove(connection: Connection, number: int) -> None:
    connection.execute("PRAGMA secure_delete = ON")  # It has real ids, and may be a stranger's.
    connection.execute("DELETE FROM arrivals WHERE id = ?", (number,))
