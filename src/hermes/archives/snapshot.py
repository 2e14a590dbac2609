"""Consistent copies of databases that another process may be writing."""

import contextlib
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from hermes.core.errors import HermesError
from hermes.storage.database import explain


def snapshot(source: Path, target: Path) -> None:
    """One file with all that is committed, including what is still in the write-ahead log."""
    try:
        with (
            contextlib.closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True, timeout=30)) as old,
            contextlib.closing(sqlite3.connect(target)) as new,
        ):
            old.backup(new)
            new.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise explain(source, error) from error


@contextlib.contextmanager
def new_archive(path: Path, earlier: bytes) -> Iterator[BinaryIO]:
    """A private file that appears only once it is whole. It replaces only one that begins as `earlier` says."""
    if os.path.lexists(path) and not (path.is_file() and re.match(earlier + rb"|\Z", _start_of(path))):
        raise HermesError(f"{path} exists, and is something else. Choose another name, or remove it first.")
    if not path.parent.is_dir():
        raise HermesError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)
