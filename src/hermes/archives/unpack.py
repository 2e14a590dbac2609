"""Unpacking an archive that anyone may have made, into an empty folder and nowhere else."""

import contextlib
import errno
import functools
import os
import shutil
import sqlite3
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from msgspec import Struct

from hermes.core import limits
from hermes.core.errors import HermesError

_ARCHIVES_FAULTS = (errno.EINVAL, errno.ENAMETOOLONG, errno.EOVERFLOW)


class _Member(Struct, frozen=True):
    name: str
    mode: int
    size: int
    open: Callable[[], IO[bytes] | None]
    link: str = ""


def unpack(archive: Path, folder: Path, *, keeps_links: bool) -> list[str]:
    """Returns what was passed over: devices, and links where they are not wanted."""
    if not archive.is_file():
        raise HermesError(f"There is no file {archive}. Check the path.")
    links: dict[Path, str] = {}
    passed_over: list[str] = []
    room = min(limits.ARCHIVE_BYTES, shutil.disk_usage(folder).free)
    total = 0
    try:
        for count, member in enumerate(_members(archive), 1):
            total += member.size
            _check_limits(count, total, room)
            target = _place(folder, member.name)
            if stat.S_ISLNK(member.mode) and keeps_links:
                links[target] = member.link
            elif stat.S_ISDIR(member.mode):
                _make_folders(folder, target)
            elif stat.S_ISREG(member.mode) and (content := member.open()):
                _make_folders(folder, target.parent)
                with content, open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    shutil.copyfileobj(content, file, 1 << 20)
                target.chmod(0o600 | member.mode & 0o100)
            else:
                passed_over.append(member.name)
        # Links come last, and their folders first, so that nothing is ever written through one.
        for target in links:
            _make_folders(folder, target.parent)
        for target, link in links.items():
            target.symlink_to(link)
    except (FileExistsError, NotADirectoryError) as error:
        raise _refusal(
            f"it uses the name {os.path.relpath(error.filename2 or error.filename, folder)} twice"
        ) from error
    except Exception as error:  # Each way of packing has errors of its own, and damage finds others.
        if isinstance(error, HermesError) or getattr(error, "errno", None) not in (None, *_ARCHIVES_FAULTS):
            raise
        said = str(error).partition("\n")[0] or type(error).__name__
        raise _refusal(f"it is damaged, or not a zip or tar archive ({said})") from error
    return passed_over


def check_database(path: Path, shown_as: str) -> None:
    if path.is_file() and not path.is_symlink():
        try:
            with contextlib.closing(sqlite3.connect(path)) as connection:
                verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        except sqlite3.Error as error:
            verdict = str(error)
        if verdict != "ok":
            raise _refusal(f"its {shown_as} is damaged ({verdict})")


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        yield from _zip_members(file) if is_zip else _tar_members(file)


def _zip_members(file: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        _check_limits(len(archive.infolist()), 0, 0)
        for info in archive.infolist():
            mode = info.external_attr >> 16
            if not stat.S_IFMT(mode):
                mode |= stat.S_IFDIR if info.is_dir() else stat.S_IFREG
            link = os.fsdecode(archive.open(info).read(4096)) if stat.S_ISLNK(mode) else ""
            yield _Member(info.filename, mode, info.file_size, functools.partial(archive.open, info), link)


def _tar_members(file: IO[bytes]) -> Iterator[_Member]:
    with tarfile.open(fileobj=file) as archive:
        for info in archive:
            kinds = ((info.isreg(), stat.S_IFREG), (info.isdir(), stat.S_IFDIR), (info.issym(), stat.S_IFLNK))
            mode = stat.S_IMODE(info.mode) | next((kind for applies, kind in kinds if applies), stat.S_IFCHR)
            yield _Member(info.name, mode, info.size, functools.partial(archive.extractfile, info), info.linkname)
        # A compressed file's checksum is at its very end, past the last member.
        for _ in range(64):
            if not archive.fileobj.read(1 << 20):
                break


def _check_limits(count: int, total: int, room: int) -> None:
    if count > limits.ARCHIVE_ENTRIES:
        raise _refusal(f"it has more than the limit of {limits.ARCHIVE_ENTRIES:,} entries")
    if total > room:
        bound = "the limit" if room == limits.ARCHIVE_BYTES else "the free space"
        raise _refusal(f"it unpacks to more than {bound} of {limits.size_label(room)}")


def _place(folder: Path, name: str) -> Path:
    if name.startswith("/") or ".." in name.replace("\\", "/").split("/"):
        raise _refusal(f"its entry '{name}' points outside its own folder")
    if name.count("/") > limits.ARCHIVE_DEPTH:  # Python could not remove them again.
        raise _refusal(f"its folders go deeper than the limit of {limits.ARCHIVE_DEPTH}")
    return folder / name


def _make_folders(top: Path, folder: Path) -> None:
    if not folder.is_dir():
        for each in (*reversed(folder.relative_to(top).parents), folder.relative_to(top)):
            (top / each).mkdir(mode=0o700, exist_ok=True)


def _refusal(reason: str) -> HermesError:
    return HermesError(f"The archive was refused: {reason}. Nothing was imported; make or fetch it again.")
