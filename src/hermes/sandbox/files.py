"""Files opened in our own process on an agent's behalf, within its policy.

A path is resolved and judged, and then opened one folder at a time without following any link. So whatever a
command swaps in between, what is opened is what was judged.
"""

import contextlib
import errno
import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO

from hermes.core.errors import ToolError
from hermes.core.profile import Profile
from hermes.sandbox.denials import DeniedError, denial
from hermes.sandbox.paths import entries, identity, location, upwards
from hermes.sandbox.policy import Policy, Reach, Rule

_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
# Non-blocking, in case the file has just been swapped for a pipe.
_FILE = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
# Here /proc/self would be Hermes itself, with every key that it has loaded.
_PROCESSES = re.compile(r"/proc/(\d+|kcore|kmsg)(/|$)")


class GuardedFiles:
    """Every method blocks. A refusal is a `DeniedError`, and any other failure an OSError that names the path."""

    def __init__(self, profile: Profile, policy: Policy) -> None:
        self._profile = profile
        self._policy = policy

    def check(self, path: str, reach: Reach) -> str:
        """The real path, if the agent may reach it."""
        return self._judge(path, os.path.realpath(path), reach)

    def open(self, path: str) -> BinaryIO:
        with self._beside(path, self.check(path, Reach.READ)) as (folder, name):
            _require_regular(path, os.stat(name, dir_fd=folder, follow_symlinks=False))
            return open(self._open_file(path, folder, name, os.O_RDONLY), "rb")

    def write(self, path: str, data: bytes) -> None:
        real = self.check(path, Reach.WRITE)
        with self._beside(path, real, create=True) as (folder, name):
            try:
                old = os.stat(name, dir_fd=folder, follow_symlinks=False)
            except FileNotFoundError:
                _replace(folder, name, data, None)
                return
            _require_regular(path, old)
            if not os.access(name, os.W_OK, dir_fd=folder):
                raise PermissionError(errno.EACCES, "The file is read-only")
            # Replacing would part it from its hard links or from its grant, or is impossible.
            if old.st_nlink == 1 and real not in self._policy.rules and os.access(".", os.W_OK, dir_fd=folder):
                try:
                    _replace(folder, name, data, old)
                    return
                except OSError as error:
                    if error.errno != errno.EBUSY:  # A single file mounted into a container.
                        raise
            with open(self._open_file(path, folder, name, os.O_WRONLY), "wb") as file:
                file.truncate()
                file.write(data)

    def move(self, path: str, target: str) -> None:
        source, destination = self._judge_entry(path), self._judge_entry(target)
        with self._beside(path, source) as (folder, name):
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if stat.S_ISDIR(status.st_mode):
                raise ToolError(f"{path} is a folder. To move it, use the terminal.")
            with self._beside(target, destination, create=True) as (new_folder, new_name):
                try:
                    os.rename(name, new_name, src_dir_fd=folder, dst_dir_fd=new_folder)
                except OSError as error:
                    if error.errno != errno.EXDEV:
                        raise
                    with self.open(path) as file:
                        _replace(new_folder, new_name, file.read(), os.fstat(file.fileno()))
                    os.unlink(name, dir_fd=folder)

    def remove(self, path: str) -> None:
        with self._beside(path, self._judge_entry(path)) as (folder, name):
            os.unlink(name, dir_fd=folder)

    def _judge_entry(self, path: str) -> str:
        """For what acts on a link itself, and not on where it leads."""
        real = self._judge(path, location(path), Reach.WRITE)
        if self._policy.has_rules_below(real):
            raise ToolError(f"{path} is a folder.")
        return real

    def _judge(self, path: str, real: str, reach: Reach) -> str:
        if self._policy.level != "off":
            rule = Rule(Reach.NONE, "system") if _PROCESSES.match(real) else self._rule_for(real)
            if rule.reach < reach:
                raise DeniedError(denial(self._profile, path, rule))
        return real

    def _rule_for(self, real: str) -> Rule:
        """Also by identity, as a file system may know a folder in another letter case or under a second mount."""
        rules = self._policy.rules
        known = {found: rule for path, rule in rules.items() if (found := identity(path))}
        for place in upwards(real):
            if rule := rules.get(place) or known.get(identity(place) or (0, 0)):
                return rule
        return rules["/"]

    def _open_file(self, path: str, folder: int, name: str, flags: int) -> int:
        descriptor = os.open(name, flags | _FILE, dir_fd=folder)
        try:
            status = os.fstat(descriptor)
            _require_regular(path, status)
            for twin in self._twins_in_profiles(status):
                self.check(twin, Reach.WRITE if flags == os.O_WRONLY else Reach.READ)
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor

    def _twins_in_profiles(self, status: os.stat_result) -> Iterator[str]:
        """Hard links to a profile's settings or memories. No confined command can make one, but a user can."""
        for profile in self._policy.profiles if status.st_nlink > 1 else ():
            for entry in (*entries(profile), *entries(f"{profile}/memories")):
                if entry.inode() == status.st_ino and identity(entry.path) == (status.st_dev, status.st_ino):
                    yield entry.path

    @contextlib.contextmanager
    def _beside(self, path: str, real: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        """The open folder that holds `real`, and its name there."""
        *steps, name = real.split("/")[1:]
        folder, reached = os.open("/", _FOLDER), ""
        try:
            for step in steps:
                reached += f"/{step}"
                if create:
                    self._make_folder(folder, step, reached)
                above, folder = folder, os.open(step, _FOLDER, dir_fd=folder)
                os.close(above)
            yield folder, name or "."
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from error
        finally:
            os.close(folder)

    def _make_folder(self, parent: int, name: str, path: str) -> None:
        """Never a closed one, so a deleted profile is not brought back."""
        if self._policy.rule_for(path).reach == Reach.WRITE and not os.path.lexists(path):
            with contextlib.suppress(FileExistsError):
                os.mkdir(name, 0o700 if path in self._policy.rules else 0o777, dir_fd=parent)


def _replace(folder: int, name: str, data: bytes, old: os.stat_result | None) -> None:
    """Write all of `data` or nothing, keeping the mode and owner of what was there."""
    draft = f".{name[:50]}.{os.urandom(4).hex()}.tmp"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666, dir_fd=folder)
    try:
        with open(descriptor, "wb") as file:
            if old:
                with contextlib.suppress(PermissionError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft, dir_fd=folder)
        raise


def _require_regular(path: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{path} is a folder. To list it, use search_files with target=files.")
    if stat.S_ISLNK(status.st_mode):
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{path} is a device, pipe or socket, not a file.")
