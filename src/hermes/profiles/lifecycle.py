"""Making, renaming, deleting and restoring profiles. Each of these takes effect in one rename."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from hermes.core.errors import HermesError, did_you_mean
from hermes.core.profile import DEFAULT, Account
from hermes.profiles import bin as recycling
from hermes.profiles.account import NAME_PATTERN, make_root, profile_lock, root_lock, sticky_profile
from hermes.profiles.layout import LABEL, MEMORIES
from hermes.profiles.settings import with_value
from hermes.profiles.wrappers import wrappers_of, write_wrapper
from hermes.profiles.yaml_tree import YamlError, parse_yaml
from hermes.storage.files import make_folder, read_text, replace_file
from hermes.storage.text_files import rewrite_text
from hermes.storage.trees import copy_tree, remove_tree

_RESERVED = ("hermes", "default", "test", "tmp", "root", "sudo")
_FOLDERS = ("memories", "skills", "home", "workspace")
_REMEMBERED_ALIASES = ".aliases"


def valid_name(name: str, what: str = "profile") -> str:
    name = name.strip().lower()
    if not re.fullmatch(NAME_PATTERN, name):
        hint = "" if name.isascii() or what != "profile" else " For a name in another script, add --display-name."
        raise HermesError(
            f"'{name}' cannot name a {what}. Use up to 64 of a-z, 0-9, - and _, starting with a letter or digit.{hint}"
        )
    if name in _RESERVED:
        raise HermesError(f"The name '{name}' is reserved. Choose another.")
    return name


@contextlib.contextmanager
def staging(account: Account) -> Iterator[Path]:
    """A folder that no agent and no list can see, on the same file system as the profiles."""
    with root_lock(account, "staging"):
        folder = make_folder(account.root / "profiles", make_root(account)) / ".staging"
        remove_tree(folder)  # Left by a process that was killed.
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            remove_tree(folder)


@contextlib.contextmanager
def new_profile(account: Account, name: str) -> Iterator[Path]:
    """A folder to fill, which becomes the profile only if all goes well."""
    with staging(account) as folder:
        require_free(account, name)
        yield folder
        for each in _FOLDERS:
            (folder / each).mkdir(mode=0o700, exist_ok=True)
        (folder / ".env").touch()
        (folder / ".env").chmod(0o600)
        folder.rename(account.profile_home(name))


def require_free(account: Account, name: str) -> None:
    if os.path.lexists(account.profile_home(name)):
        raise HermesError(f"The profile '{name}' exists already. Choose another name, or delete that one first.")


def copy_entries(account: Account, source: str, names: Sequence[str], folder: Path) -> list[str]:
    """Returns the names that the source had something under."""
    home = account.profile_home(source)
    with profile_lock(account, source):
        present = [name for name in names if (home / name).is_file() or any((home / name).glob("*"))]
        for name in present:
            copy_tree(home / name, folder / name, keeps_links=name not in MEMORIES)  # Two agents would write to one.
    return [name + "/" * (home / name).is_dir() for name in present]


def write_label(folder: Path, **fields: str | None) -> None:
    """None leaves a field as it is, and "" removes it."""
    text = read_text(folder / LABEL)
    try:
        parse_yaml(text)
        for field, value in fields.items():
            if value is not None:
                text = with_value(text, [field], value.strip() or None)
    except YamlError as error:
        raise HermesError(f"{folder / LABEL}, {error}") from None
    rewrite_text(folder / LABEL, text)


def make_sticky(account: Account, name: str) -> None:
    if name == DEFAULT:
        (account.root / "active_profile").unlink(missing_ok=True)
    else:
        replace_file(account.root / "active_profile", f"{name}\n".encode())


def rename_profile(account: Account, old: str, new: str) -> list[str]:
    """Returns the aliases that went with it. The one named after it is removed, for the caller to add anew."""
    require_named(old, "renamed")
    with root_lock(account, "staging"), profile_lock(account, old):
        require_free(account, new)
        account.profile_home(old).rename(account.profile_home(new))
        if sticky_profile(account) == old:
            make_sticky(account, new)
        wrappers = wrappers_of(account, old)
        for wrapper in wrappers:
            if wrapper.path.name == old:
                wrapper.path.unlink()
            else:
                write_wrapper(account, wrapper.path, new)
    return [wrapper.path.name for wrapper in wrappers]


def delete_profile(account: Account, name: str, *, purge: bool) -> list[str]:
    """Returns the aliases that were removed with it."""
    require_named(name, "deleted")
    with profile_lock(account, name):
        wrappers = wrappers_of(account, name)
        aliases = [wrapper.path.name for wrapper in wrappers]
        place = recycling.new_place(account, name)
        shutil.move(account.profile_home(name), place)
        if sticky_profile(account) == name:
            make_sticky(account, DEFAULT)
        for wrapper in wrappers:
            wrapper.path.unlink()
    if purge:
        remove_tree(place)
    elif aliases:
        replace_file(place / _REMEMBERED_ALIASES, "\n".join(aliases).encode())
    return aliases


def restore_profile(account: Account, name: str, new_name: str) -> list[str]:
    """Bring back the latest profile deleted under `name`. Returns the aliases that it had."""
    with root_lock(account, "staging"):
        binned = recycling.binned_profiles(account)
        found = next((each for each in binned if name in (each.name, each.path.name.lower())), None)
        if found is None:
            hint = did_you_mean(name, (each.name for each in binned))
            raise HermesError(f"The bin holds no profile '{name}'.{hint} `hermes profile restore` lists what it holds.")
        if os.path.lexists(account.profile_home(new_name)):
            raise HermesError(f"A profile '{new_name}' exists. Restore this one under another name, with --name.")
        make_folder(account.root / "profiles", account.root)
        home = Path(shutil.move(found.path, account.profile_home(new_name)))
    aliases = read_text(home / _REMEMBERED_ALIASES).split()
    for note in (_REMEMBERED_ALIASES, recycling.EXPIRED):
        (home / note).unlink(missing_ok=True)
    return [new_name if alias == found.name else alias for alias in aliases if re.fullmatch(NAME_PATTERN, alias)]


def require_named(name: str, verb: str) -> None:
    if name == DEFAULT:
        raise HermesError(f"The default profile is the root itself, and cannot be {verb}.")
