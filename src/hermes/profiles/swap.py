"""Replacing several entries of the root as one step, which a crash cannot leave half done.

The new entries wait in `profiles/.incoming`, with a list of the renames that put them in place. Once that
folder exists, the swap has happened: whichever command comes next carries out what is left of the list.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from hermes.core.profile import Account
from hermes.storage.files import replace_file
from hermes.storage.locks import FileLock

NEW = "new"


class _Plan(msgspec.Struct):
    """Paths are relative to the root."""

    retire: list[tuple[str, str]]
    install: list[str]


def swap_in(account: Account, staged: Path, retire: Sequence[tuple[Path, Path]], install: Sequence[str]) -> None:
    """Move each old entry to the place paired with it, then each of `install` from `staged/new` to the root."""
    moves = [(str(old.relative_to(account.root)), str(place.relative_to(account.root))) for old, place in retire]
    replace_file(staged / "plan.json", msgspec.json.encode(_Plan(moves, list(install))))
    os.sync()
    staged.rename(_incoming(account))
    finish_swap(account)


def finish_swap(account: Account) -> None:
    incoming, root = _incoming(account), account.root
    if not os.path.exists(incoming):
        return
    import shutil

    with FileLock(root / "locks" / "swap"):
        if (incoming / "plan.json").exists():
            plan = msgspec.json.decode((incoming / "plan.json").read_bytes(), type=_Plan)
            for old, place in plan.retire:
                if os.path.lexists(root / old):
                    (root / place).parent.mkdir(mode=0o700, exist_ok=True)
                    shutil.move(root / old, root / place)
            replace_file(incoming / "plan.json", msgspec.json.encode(_Plan([], plan.install)))
            for name in plan.install:
                if os.path.lexists(incoming / NEW / name):
                    shutil.move(incoming / NEW / name, root / name)
        shutil.rmtree(incoming, ignore_errors=True)


def _incoming(account: Account) -> Path:
    return account.root / "profiles" / ".incoming"
