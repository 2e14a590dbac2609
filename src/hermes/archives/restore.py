"""Bringing a backup back. What it replaces goes to the bin."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from hermes.archives.backup import FORMAT, MANIFEST, own_entries
from hermes.archives.unpack import check_database, unpack
from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT, Account
from hermes.profiles import bin as recycling
from hermes.profiles import layout
from hermes.profiles.account import NAME_PATTERN
from hermes.profiles.lifecycle import staging, valid_name
from hermes.profiles.swap import NEW, swap_in
from hermes.storage.locks import is_held
from hermes.storage.trees import remove_tree

_SIGNS_OF_A_HOME = ("config.yaml", ".env", "SOUL.md", "state.db", "sessions.db", "profiles")


class _Manifest(msgspec.Struct):
    format: int = FORMAT
    profile: str | None = None
    """None for a whole root."""


def restore_backup(
    account: Account, archive: Path, into: str | None, confirm: Callable[[list[str]], None]
) -> tuple[list[str], list[str]]:
    """Returns the profiles that were restored, and the entries that were passed over.

    `confirm` hears which existing ones they replace.
    """
    with staging(account) as staged:
        (staged / "unpacked").mkdir(mode=0o700)
        passed_over = unpack(archive, staged / "unpacked", keeps_links=True)
        top, manifest = _read_top(staged / "unpacked")
        new = staged / NEW
        names = _arrange(top, new, manifest.profile, into)
        for name in names:
            check_database(_home_in(new, name) / "sessions.db", f"sessions.db of the profile '{name}'")
        install = [f"profiles/{name}" for name in names if name != DEFAULT]
        install += [entry.name for entry in new.iterdir() if entry.name != "profiles"]
        replaced = [name for name in names if account.profile_home(name).exists() and own_entries(account, name)]
        if replaced:
            confirm(replaced)
        for name in replaced:
            if is_held(home := account.profile_home(name)) or layout.gateway_state(home) == "running":
                raise HermesError(f"The profile '{name}' is in use. End its chats and its gateway, then import again.")
        swap_in(account, staged, _to_retire(account, names, install), install)
    return names, passed_over


def _read_top(folder: Path) -> tuple[Path, _Manifest]:
    if (folder / MANIFEST).is_file():
        try:
            manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Manifest)
        except msgspec.DecodeError as error:
            raise HermesError(f"The backup's {MANIFEST} is damaged ({error}). Nothing was imported.") from error
        if manifest.format > FORMAT:
            raise HermesError("This backup was made by a newer Hermes. Upgrade, then import it.")
        (folder / MANIFEST).unlink()
        return folder, manifest
    # The original's backups, and a root that somebody zipped by hand, have no manifest.
    for top in (folder, folder / ".hermes"):
        if not top.is_symlink() and any((top / name).exists() for name in _SIGNS_OF_A_HOME):
            return top, _Manifest()
    raise HermesError("This is not a backup of Hermes. For a profile's export, use `hermes profile import`.")


def _arrange(top: Path, new: Path, origin: str | None, into: str | None) -> list[str]:
    """Lay out in `new` what will enter the root, and return the profiles among it."""
    unwanted: tuple[str, ...]
    if origin is None:
        if into not in (None, DEFAULT):
            raise HermesError("This backup holds a whole root, not one profile. Import it without -p.")
        top.rename(new)
        folders = list((new / "profiles").iterdir()) if _is_folder(new / "profiles") else []
        named = [each.name for each in folders if _is_folder(each) and re.fullmatch(NAME_PATTERN, each.name)]
        names, unwanted = [DEFAULT, *sorted(set(named) - {DEFAULT})], layout.NEVER_BACKED_UP
    else:
        name = into or origin
        names = [name if name == DEFAULT else valid_name(name)]
        _home_in(new, names[0]).parent.mkdir(parents=True, exist_ok=True)
        top.rename(_home_in(new, names[0]))
        unwanted = (*layout.NEVER_BACKED_UP, *layout.SHARED_DATA) if name == DEFAULT else ()
    for each in unwanted:
        remove_tree(new / each)
    for name in names:
        for entry in _home_in(new, name).iterdir():
            # A backup never has a link at the top, and one there could make another profile's keys this one's.
            if entry.name in layout.RUN_STATE or entry.is_symlink():
                remove_tree(entry)
    return names


def _to_retire(account: Account, names: list[str], install: list[str]) -> list[tuple[Path, Path]]:
    moves = [(account.profile_home(name), recycling.new_place(account, name)) for name in names if name != DEFAULT]
    if DEFAULT in names:
        place = recycling.new_place(account, DEFAULT)
        old = {entry.name for entry in own_entries(account, DEFAULT)}
        old |= {name for name in os.listdir(account.root) if layout.without_sidecar(name) in install}
        moves += [(account.root / name, place / name) for name in sorted(old)]
    return moves


def _home_in(root: Path, name: str) -> Path:
    return root if name == DEFAULT else root / "profiles" / name


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
