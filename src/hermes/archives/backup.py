"""A zip of one profile or of the whole root, keys included."""

import json
import os
import shutil
import stat
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct, field

from hermes.archives.snapshot import new_archive, snapshot
from hermes.core.profile import DEFAULT, Account
from hermes.core.text import well_formed
from hermes.profiles import layout
from hermes.profiles.account import profile_names
from hermes.profiles.lifecycle import staging
from hermes.storage.trees import walk

MANIFEST = "hermes-backup.json"
FORMAT = 1
_EARLIEST, _LATEST = 3.2e8, 4.3e9  # A zip knows the years from 1980 to 2107.
_AGENTS_OWN = ("home", "workspace", "tasks", "checkpoints", "cache")
_KEY_FILES = (".env", "auth.json", "mcp_oauth", "logins", "browser", "home", "webhook_subscriptions.json")


class BackupReport(Struct):
    files: int = 0
    with_keys: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """A zip cannot hold a name that is not UTF-8."""


def back_up(account: Account, name: str | None, output: Path, progress: Callable[[int], None]) -> BackupReport:
    """`name` is a profile, or None for all of them."""
    top = account.profile_home(name or DEFAULT)
    report = BackupReport()
    with (
        staging(account) as scratch,
        new_archive(output, rb"(?s)PK.{28}hermes-backup") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "profile": name}))
        for entry in _entries(account, name):
            if entry.name in _KEY_FILES and (entry.stat().st_size if entry.is_file() else any(entry.glob("*"))):
                report.with_keys.append(str(entry.relative_to(top)))
            for path, status in walk(entry, follow=True):
                is_ours = entry.name not in _AGENTS_OWN
                is_sidecar = is_ours and layout.without_sidecar(path.name) != path.name
                if is_sidecar or path == output or path.name.startswith(f".{output.name}."):
                    continue
                source, member = path, str(path.relative_to(top))
                if well_formed(member) != member:
                    report.left_out.append(well_formed(member))
                    continue
                if is_ours and path.suffix == ".db" and stat.S_ISREG(status.st_mode) and _is_sqlite(path):
                    snapshot(path, source := scratch / "copy.db")
                _add(archive, source, member, status.st_mode, status.st_mtime)
                (scratch / "copy.db").unlink(missing_ok=True)
                report.files += stat.S_ISREG(status.st_mode)
                progress(report.files)
    return report


def own_entries(account: Account, name: str) -> list[Path]:
    """The top of a profile's folder, less what is there only because `default` lives in the root."""
    home = account.profile_home(name)
    others = (*layout.SHARED_DATA, *layout.NEVER_BACKED_UP) if name == DEFAULT else ()
    return [path for path in sorted(home.iterdir()) if layout.without_sidecar(path.name) not in others]


def _entries(account: Account, name: str | None) -> Iterator[Path]:
    for each in [name] if name else profile_names(account):
        yield from (path for path in own_entries(account, each) if path.name not in layout.RUN_STATE)
    if name is None:
        yield from (account.root / each for each in layout.SHARED_DATA if each != "profiles")


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _add(archive: zipfile.ZipFile, source: Path, name: str, mode: int, modified: float) -> None:
    moment = time.localtime(min(max(modified, _EARLIEST), _LATEST))
    info = zipfile.ZipInfo(name + "/" * stat.S_ISDIR(mode), moment[:6])
    info.external_attr = mode << 16
    info.compress_type = zipfile.ZIP_DEFLATED
    if stat.S_ISDIR(mode):
        archive.writestr(info, b"")
    elif stat.S_ISLNK(mode):
        archive.writestr(info, os.fsencode(source.readlink()))
    elif stat.S_ISREG(mode):
        try:
            content = source.open("rb")
        except FileNotFoundError:  # Gone since it was listed.
            return
        with content, archive.open(info, "w", force_zip64=True) as member:
            shutil.copyfileobj(content, member, 1 << 20)
