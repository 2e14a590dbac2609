"""Reading the original's files without leaving a trace in them, or beside them."""

import contextlib
import json
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.tool import Json
from hermes.storage.files import read_text

_TRIES = 5


@contextlib.contextmanager
def opened_copy(path: Path, scratch: Path) -> Iterator[sqlite3.Connection]:
    """Even a reader writes to a WAL database's side files, and without those it would miss the latest rows."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        real = path.resolve()
        for _ in range(_TRIES):
            before = _stamps(real)
            for ending, stamp in before.items():
                with contextlib.suppress(FileNotFoundError):
                    Path(f"{folder}/copy{ending}").unlink(missing_ok=True)
                    if stamp:
                        shutil.copyfile(f"{real}{ending}", f"{folder}/copy{ending}")
            if _stamps(real) == before:
                break
        else:
            raise HermesError("It keeps changing. End the original's chats and its gateway, and run this again.")
        with contextlib.closing(sqlite3.connect(f"{folder}/copy")) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield connection


def rows(connection: sqlite3.Connection, table: str, rest: str = "", *values: object) -> Iterator[Json]:
    """Tables and columns differ from version to version, so each row has what there is, less the NULLs."""
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone():
        cursor = connection.execute(f"SELECT * FROM {table} {rest}", values)
        names = [each[0] for each in cursor.description]
        for row in cursor:
            values_there = (each.decode(errors="replace") if isinstance(each, bytes) else each for each in row)
            yield {name: each for name, each in zip(names, values_there, strict=True) if each is not None}


def time_in(row: Json, column: str) -> float:
    """Now, if the row has none that can be."""
    moment = row.get(column)
    return float(moment) if isinstance(moment, int | float) and 0 < moment < 9e9 else time.time()


def read_json(path: Path) -> Any:
    """None if there is no such file, or nothing in it."""
    try:
        return json.loads(read_text(path, limits.MEMORY_FILE_BYTES).strip() or "null", strict=False)
    except ValueError as error:
        raise HermesError(f"It is not valid JSON ({error}). Mend it, and run this again.") from None


def _stamps(path: Path) -> dict[str, tuple[int, int] | None]:
    stamps: dict[str, tuple[int, int] | None] = dict.fromkeys(("", "-wal", "-journal"))
    for ending in stamps:
        with contextlib.suppress(FileNotFoundError):
            status = Path(f"{path}{ending}").stat()
            stamps[ending] = status.st_mtime_ns, status.st_size
    return stamps
