"""Deleted profiles wait in `<root>/bin/` for 30 days."""

import calendar
import os
import re
import time
from pathlib import Path

from msgspec import Struct

from hermes.core.profile import Account
from hermes.storage.files import make_folder, read_text, replace_file
from hermes.storage.trees import remove_tree

KEPT_DAYS = 30
EXPIRED = ".expired"
_DAY = 24 * 3600
_STAMP = "%Y%m%dT%H%M%SZ"


class Binned(Struct, frozen=True):
    name: str
    deleted_at: int
    path: Path


def new_place(account: Account, name: str) -> Path:
    folder = make_folder(account.root / "bin", account.root)
    return folder / f"{name}.{time.strftime(_STAMP, time.gmtime())}.{time.time_ns() % 10**9:09}"


def binned_profiles(account: Account) -> list[Binned]:
    """Newest first. The original keeps programs in the same folder; they are none of our business."""
    folder = account.root / "bin"
    names = os.listdir(folder) if folder.is_dir() else []
    matches = [match for name in names if (match := re.fullmatch(r"([\w-]+)\.(\d{8}T\d{6}Z)\.(\d{9})", name))]
    matches.sort(key=lambda match: (match[2], match[3]), reverse=True)
    return [Binned(match[1], calendar.timegm(time.strptime(match[2], _STAMP)), folder / match[0]) for match in matches]


def empty_expired(account: Account) -> None:
    """One goes a day after it is first found to be old, so that a clock that is wrong for a while destroys nothing."""
    now = time.time()
    for each in binned_profiles(account):
        mark = each.path / EXPIRED
        since = float(read_text(mark) or now)
        if now - each.deleted_at <= KEPT_DAYS * _DAY:
            mark.unlink(missing_ok=True)
        elif now - since > _DAY:
            remove_tree(each.path)
        elif since >= now:
            replace_file(mark, str(now).encode())
