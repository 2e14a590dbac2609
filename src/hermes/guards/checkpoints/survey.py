"""Looking at files on this machine, within a limit of time and space."""

import hashlib
import os
import stat
import time
from collections import deque
from collections.abc import Iterator

from hermes.core.config.safety import CheckpointsConfig
from hermes.core.errors import ToolError
from hermes.core.limits import MB
from hermes.guards.checkpoints.store import ABSENT, UNKEPT, Change, Shelf, State
from hermes.sandbox.files import GuardedFiles
from hermes.sandbox.policy import Policy, Reach

LISTED = "/"
"""The version of a folder whose entries were all noted."""
_REBUILDABLE = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", ".tox", ".cache"})
_MARKS_OF_A_CACHE = {"pyvenv.cfg", "CACHEDIR.TAG"}
_MOST_FILES = 50_000
# A file changed this recently may change again without its time showing it.
_SETTLED_NANOSECONDS = 2 * 10**9


def version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Survey:
    def __init__(self, shelf: Shelf, files: GuardedFiles, policy: Policy, settings: CheckpointsConfig) -> None:
        self.is_complete = True
        self._shelf = shelf
        self._files = files
        self._policy = policy
        self._largest = settings.max_file_size_mb * MB
        self._room = settings.max_total_size_mb * MB - shelf.size()
        self._deadline = time.monotonic() + settings.max_seconds

    def tree(self, top: str, *, deep: bool, closed: str) -> Iterator[tuple[str, State]]:
        """Nearer files first, so that they are the ones kept when time runs out. `closed` is never entered."""
        waiting, count = deque([top]), 0
        while waiting:
            if not self._has_time() or count > _MOST_FILES:
                self.is_complete = False
                return
            folder = waiting.popleft()
            entries = self._entries(folder)
            if entries is None or _MARKS_OF_A_CACHE.intersection(entry.name for entry in entries):
                continue
            yield folder, State(LISTED)
            for entry in entries:
                count += 1
                if not entry.is_dir(follow_symlinks=False):
                    yield entry.path, self.state(entry.path)
                    continue
                yield entry.path + "/", State(UNKEPT)  # It was there, whether or not it gets listed.
                if deep and entry.name not in _REBUILDABLE and entry.path != closed:
                    waiting.append(entry.path)

    def state(self, path: str, *, urgent: bool = False) -> State:
        """A file's present version, with its content put on the shelf if there is time and room."""
        try:
            status = os.lstat(path)
            signature = _signature(status)
            if known := self._shelf.known_version(path, signature):
                return State(known, status.st_mode)
            if stat.S_ISLNK(status.st_mode):
                data = os.fsencode(os.readlink(path))
            elif stat.S_ISREG(status.st_mode) and self._can_keep(status.st_size, urgent):
                with self._files.open(path) as file:
                    data = file.read(self._largest)
            else:
                return State(UNKEPT + signature, status.st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return State(ABSENT)
        except (OSError, ToolError):
            return State(UNKEPT)
        self._shelf.put(version := version_of(data), data)
        self._room -= len(data)
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS:
            self._shelf.note_version(path, signature, version)
        return State(version, status.st_mode)

    def changes(self, before: dict[str, State]) -> Iterator[Change]:
        for path, old in before.items():
            if old.version == LISTED:
                for new in self._new_files(path, before):
                    yield Change(new, State(ABSENT), self.state(new).version)
            elif not path.endswith("/") and (now := self._now(path, old)) != old:
                yield Change(path, old, now.version)

    def _now(self, path: str, old: State) -> State:
        if not old.version.startswith(UNKEPT):
            return self.state(path, urgent=True)
        try:  # There is no content to compare, only its size and times.
            return old if old.version in (UNKEPT, UNKEPT + _signature(os.lstat(path))) else State(UNKEPT)
        except OSError:
            return State(ABSENT)

    def _new_files(self, folder: str, before: dict[str, State]) -> Iterator[str]:
        entries = self._entries(folder) or []
        if folder not in before and _MARKS_OF_A_CACHE.intersection(entry.name for entry in entries):
            return
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                if entry.path not in before:
                    yield entry.path
            elif f"{entry.path}/" not in before and entry.name not in _REBUILDABLE and self._has_time():
                yield from self._new_files(entry.path, before)

    def _entries(self, folder: str) -> list[os.DirEntry[str]] | None:
        try:
            return list(os.scandir(folder)) if self._policy.rule_for(folder).reach == Reach.WRITE else None
        except OSError:
            return None

    def _can_keep(self, size: int, urgent: bool) -> bool:
        if size > self._largest:
            return False
        fits = urgent or (size <= self._room and self._has_time())
        self.is_complete &= fits
        return fits

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline


def _signature(status: os.stat_result) -> str:
    return f"{status.st_size}.{status.st_mtime_ns}.{status.st_ctime_ns}.{status.st_ino}"
