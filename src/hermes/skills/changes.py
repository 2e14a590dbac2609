"""The history of a profile's own skills. Before any change, the skill's whole folder is copied into it."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.profiles.account import root_lock
from hermes.skills.library import MAIN_FILE, Library, Skill, folded
from hermes.storage.files import make_folder, replace_file
from hermes.storage.locks import FileLock
from hermes.storage.trees import remove_tree

LOCK_FILE = ".locked"


class Change(msgspec.Struct, frozen=True):
    number: int
    time: float
    by: str
    """The session whose agent made it, or `user`."""
    action: str
    skills: dict[str, str]
    """For each name, its folder below `skills/`."""
    undoes: int = 0


def one_writer(profile: Profile) -> FileLock:
    """Held from looking a skill up to the end of its change."""
    return root_lock(profile.account, f"skills-{profile.name}")


@contextlib.contextmanager
def recorded(profile: Profile, by: str, action: str, folders: Mapping[str, Path], undoes: int = 0) -> Iterator[int]:
    """Record the change that the block makes to these skills. If it fails, they are put back."""
    places = {name: str(folder.relative_to(profile.home / "skills")) for name, folder in folders.items()}
    change = Change(max(_numbers(profile), default=0) + 1, time.time(), by, action, places, undoes)
    record = make_folder(_record(profile, change.number), profile.home)
    try:
        for place in places.values():
            _copy(profile.home / "skills" / place, record / "before" / place)
        replace_file(record / "change.json", msgspec.json.encode(change))
        try:
            yield change.number
        except BaseException:
            _restore(profile, change)
            (record / "change.json").unlink()
            raise
    except OSError as error:
        raise HermesError(f"Cannot change {error.filename or 'the skill'}: {error.strerror or error}.") from error
    finally:
        if not (record / "change.json").exists():
            remove_tree(record)


@contextlib.contextmanager
def replacing(profile: Profile, folder: Path) -> Iterator[Path]:
    """A path at which to build what then takes the place of `folder`, so that nobody reads half a skill."""
    staging = profile.home / "skills" / ".staging"
    remove_tree(staging)
    make_folder(staging, profile.home)
    try:
        yield staging / "new"
        if os.path.lexists(folder):
            folder.rename(staging / "old")
        if os.path.lexists(staging / "new"):
            make_folder(folder.parent, profile.home)
            (staging / "new").rename(folder)
    finally:
        remove_tree(staging)


def history(profile: Profile) -> list[Change]:
    changes = []
    for number in _numbers(profile):
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):  # Stopped before it changed anything.
            changes.append(msgspec.json.decode((_record(profile, number) / "change.json").read_bytes(), type=Change))
    return changes


def undo_change(profile: Profile, which: str = "") -> tuple[Change, int]:
    """Put skills back as they were before a change: that number, that skill's latest, or the latest of all.

    Returns that change, and the number under which the undoing is itself recorded.
    """
    with one_writer(profile):
        past = history(profile)
        candidates = [each for each in past if str(each.number) == which] or _standing(past, which)
        if not candidates:
            raise HermesError(f"There is no such change to undo. `{profile.command} skills history` lists them.")
        change = candidates[-1]
        folders = {name: profile.home / "skills" / place for name, place in change.skills.items()}
        for folder in folders.values():
            require_unlinked(profile, folder.parent)
        locks = {folder: is_locked(folder) for folder in folders.values() if folder.exists()}
        with recorded(profile, "user", "undo", folders, change.number) as number:
            _restore(profile, change)
            for folder, locked in locks.items():
                if folder.is_dir() and not folder.is_symlink():
                    _mark(folder, locked)
    return change, number


def remove_skill(library: Library, skill: Skill, by: str, action: str) -> None:
    """Of a linked skill, only the link goes."""
    require_unlinked(library.profile, skill.folder.parent)
    with recorded(library.profile, by, action, {skill.name: skill.folder}), replacing(library.profile, skill.folder):
        pass


def set_locked(library: Library, name: str, locked: bool) -> Skill:
    with one_writer(library.profile):
        skill = own_skill(library, name)
        require_unlinked(library.profile, skill.folder)
        _mark(skill.folder, locked)
    return skill


def is_locked(folder: Path) -> bool:
    return (folder / LOCK_FILE).exists()


def own_skill(library: Library, name: str) -> Skill:
    return require_own(library.find(name))


def require_own(skill: Skill) -> Skill:
    if skill.source != "own":
        raise HermesError(
            f"The skill '{skill.name}' is {skill.source}, and so read-only. A skill of this profile with the same "
            "name would take its place, and skills.disabled hides it."
        )
    return skill


def require_unlocked(profile: Profile, skill: Skill) -> None:
    if is_locked(skill.folder):
        raise HermesError(f"'{skill.name}' is locked. The user can run `{profile.command} skills unlock {skill.name}`.")


def require_unlinked(profile: Profile, path: Path) -> None:
    """What a link leads to may be shared, and has no history here."""
    root = profile.home / "skills"
    if Path(os.path.realpath(path)) != Path(os.path.realpath(root)) / path.relative_to(root):
        raise HermesError(f"{profile.account.show(path)} is behind a link, and so read-only. Change the original.")


def free_folder(library: Library, name: str, category: str, present: list[Skill]) -> Path:
    """Where a new skill goes."""
    profile = library.profile
    folder = profile.home / "skills" / category / name
    require_unlinked(profile, folder.parent)
    for skill in present:
        if skill.source == "own" and (folded(skill.name) == folded(name) or folder.is_relative_to(skill.folder)):
            raise HermesError(f"The skill '{skill.name}' is already there. Change it, or choose another name.")
    if os.path.lexists(folder) or (category and (folder.parent / MAIN_FILE).exists()):
        raise HermesError(f"{profile.account.show(folder)} is taken. Choose another name or category.")
    return folder


def _mark(folder: Path, locked: bool) -> None:
    if locked:
        (folder / LOCK_FILE).touch()
    else:
        (folder / LOCK_FILE).unlink(missing_ok=True)


def _standing(past: list[Change], name: str) -> list[Change]:
    """Each change as far as it has not been undone, and with a name, as far as it concerns that skill."""
    undone: set[tuple[int, str]] = set()
    standing = []
    for change in reversed(past):
        left = {each: place for each, place in change.skills.items() if (change.number, each) not in undone}
        undone |= {(change.undoes, each) for each in left}
        wanted = {each: place for each, place in left.items() if folded(name) in ("", folded(each))}
        if wanted and not change.undoes:
            standing.append(msgspec.structs.replace(change, skills=wanted))
    return standing[::-1]


def _restore(profile: Profile, change: Change) -> None:
    for place in change.skills.values():
        with replacing(profile, profile.home / "skills" / place) as draft:
            _copy(_record(profile, change.number) / "before" / place, draft)


def _copy(source: Path, target: Path) -> None:
    """Links stay as they are written, so that they work again once they are back in their place."""
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.exists():
        shutil.copytree(source, target, symlinks=True)


def _record(profile: Profile, number: int) -> Path:
    return profile.home / "history" / "skills" / str(number)


def _numbers(profile: Profile) -> list[int]:
    return sorted(int(each.name) for each in profile.home.glob("history/skills/*") if each.name.isdecimal())
