"""Absolute paths, and the other names under which a file can be reached."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator

_MOST_LINKS = 40  # Where the kernel gives up too.


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def upwards(path: str) -> Iterator[str]:
    """A path, then each folder above it."""
    yield path
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        yield path


def location(path: str) -> str:
    """Where an entry really stands. Unlike `realpath`, this does not follow it if it is a link."""
    folder, name = os.path.split(path)
    return os.path.realpath(path) if name in ("", ".", "..") else os.path.join(os.path.realpath(folder), name)


def identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def entries(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds, by name. One that cannot be listed holds nothing."""
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def links_on_the_way(path: str) -> list[tuple[str, str]]:
    """Each symlink that opening `path` follows: where it stands, and what it says."""
    links: list[tuple[str, str]] = []
    reached, ahead = "/", path.split("/")
    while ahead and len(links) < _MOST_LINKS:
        step = os.path.normpath(os.path.join(reached, ahead.pop(0)))
        try:
            target = os.readlink(step)
        except OSError:
            reached = step
        else:
            links.append((step, target))
            reached, ahead = "/" if target.startswith("/") else reached, target.split("/") + ahead
    return links


def second_mounts(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a path and another place where its file system shows it, as WSL's /mnt/wslg/distro does."""
    mounts: dict[str, tuple[str, str]] = {}
    with contextlib.suppress(OSError), open("/proc/self/mountinfo", errors="surrogateescape") as table:
        for line in table:
            device, source, point = (_unescape(field) for field in line.split(" ")[2:5])
            mounts[point] = device, source
    for path in paths if mounts else ():
        home = next((folder for folder in upwards(path) if folder in mounts), None)
        if home is None:
            continue
        device, source = mounts[home]
        for point, (other, shown) in mounts.items():
            if other == device and point != home and is_within(inner := _moved(path, home, source), shown):
                alias = _moved(inner, shown, point)
                if alias != path and identity(alias) and identity(alias) == identity(path):
                    yield path, alias


def _moved(path: str, old: str, new: str) -> str:
    return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field) if "\\" in field else field
