"""Changing memories: lock, read again, change one entry. Every change is recorded, and can be undone."""

import contextlib
import time

import msgspec

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import one_line, printable, well_formed
from hermes.memory.notes import SEPARATOR, Target, limit_of, notes_path, read_entries, split_entries
from hermes.profiles.account import root_lock
from hermes.storage.files import make_folder, private, read_bytes
from hermes.storage.locks import FileLock
from hermes.storage.text_files import rewrite_text


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    number: int
    time: float
    by: str
    """The session whose agent made it, or `user`."""
    target: Target
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    archived: tuple[str, ...] = ()
    removed_from_archive: tuple[str, ...] = ()
    undoes: int = 0


def change_memory(profile: Profile, target: Target, by: str, *, old_text: str = "", content: str = "") -> Change | None:
    """Add `content`, remove the entry that has `old_text`, or put the one in place of the other.

    None means that the memory already read that way.
    """
    with _locked(profile):
        past = history(profile)
        entries = _parted(read_entries(profile, target), past)
        archive = read_entries(profile, target, archive=True)
        place, removed, from_archive = len(entries), [], []
        if old_text and (found := _find(entries, old_text)) is not None:
            place = found
            removed.append(_take(entries, place, old_text, past))
        elif old_text and (found := _find(archive, old_text)) is not None:
            from_archive.append(archive.pop(found))
        elif old_text:
            present = "; ".join(one_line(each, 60) for each in entries) or "none"
            raise HermesError(f"No entry has the text '{one_line(old_text, 80)}'. Entries: {present}")
        added = [each for each in dict.fromkeys(split_entries(_plain(content))) if each not in entries]
        entries[place:place] = added
        if added == removed and not from_archive:
            return None
        archived = _make_room(entries, added, limit_of(profile, target))
        lists = tuple(added), tuple(removed), tuple(archived), tuple(from_archive)
        change = Change(_next_number(past), time.time(), by, target, *lists)
        _commit(profile, change, entries, archive + archived)
    return change


def undo_change(profile: Profile, number: int | None = None) -> Change:
    """Take back one change, by default the latest that stands, and leave all that has happened since."""
    with _locked(profile):
        past = history(profile)
        undone = {each.undoes for each in past}
        standing = [each for each in past if not each.undoes and each.number not in undone]
        change = next((each for each in reversed(standing) if number in (None, each.number)), None)
        if change is None:
            raise HermesError("There is no such change left to undo. `hermes memory history` lists them.")
        entries = _parted(read_entries(profile, change.target), past)
        archive = read_entries(profile, change.target, archive=True)
        back = [each for each in change.archived if each in archive and each not in change.added]
        kept = [each for each in [*back, *entries] if each not in change.added]
        place = next((at + len(back) for at, each in enumerate(entries) if each in change.added), len(kept))
        kept[place:place] = [each for each in change.removed if each not in kept]
        archive = [each for each in archive if each not in (*back, *change.added)] + list(change.removed_from_archive)
        inverse = Change(
            _next_number(past), time.time(), "user", change.target, change.removed, change.added, undoes=change.number
        )
        _commit(profile, inverse, kept, archive)
    return change


def current_entries(profile: Profile, target: Target) -> list[str]:
    """As a change will find them."""
    return _parted(read_entries(profile, target), history(profile))


def history(profile: Profile) -> list[Change]:
    changes = []
    for line in (read_bytes(profile.home / "history" / "memory.jsonl", 1024 * limits.MB) or b"").splitlines():
        with contextlib.suppress(msgspec.DecodeError):  # Cut short by a full disk, and so never carried out.
            changes.append(msgspec.json.decode(line, type=Change))
    return changes


def _locked(profile: Profile) -> FileLock:
    return root_lock(profile.account, f"memory-{profile.name}")


def _plain(content: str) -> str:
    """As it will be read back."""
    return printable(well_formed(content).replace("\r\n", "\n").replace("\r", "\n")).replace("\ufeff", "")


def _next_number(past: list[Change]) -> int:
    return max((each.number for each in past), default=0) + 1


def _commit(profile: Profile, change: Change, entries: list[str], archive: list[str]) -> None:
    """In this order, a crash at any point leaves every entry somewhere."""
    path = make_folder(profile.home / "history", profile.home) / "memory.jsonl"
    with open(path, "ab", buffering=0, opener=private) as file:
        file.write(b"\n" + msgspec.json.encode(change))
    make_folder(profile.home / "memories", profile.home)
    rewrite_text(notes_path(profile, change.target, archive=True), SEPARATOR.join(dict.fromkeys(archive)))
    rewrite_text(notes_path(profile, change.target), SEPARATOR.join(entries))


def _parted(entries: list[str], past: list[Change]) -> list[str]:
    """Text that somebody appended without a § is an entry of its own, not part of the agent's last one."""
    written = {each for change in past for each in change.added}
    parted = []
    for entry in entries:
        start = max((each for each in written if entry.startswith(each)), key=len, default=entry)
        rest = entry[len(start) :]
        parted += [start, rest.strip()] if "\n" in rest or rest[:1].isupper() else [entry]
    return parted


def _find(entries: list[str], text: str) -> int | None:
    wanted = " ".join(text.split()).casefold()
    plain = [" ".join(each.split()).casefold() for each in entries]
    found = [at for at, each in enumerate(plain) if each == wanted] or [
        at for at, each in enumerate(plain) if wanted in each
    ]
    if len({entries[at] for at in found}) > 1:
        candidates = "; ".join(one_line(entries[at], 60) for at in found)
        raise HermesError(f"{len(found)} entries have that text ({candidates}). Quote more of the one you mean.")
    return found[0] if found else None


def _take(entries: list[str], at: int, text: str, past: list[Change]) -> str:
    """Remove an entry. Of one that we did not write, only the paragraph meant: the others may be separate notes."""
    entry = entries.pop(at)
    paragraphs = [each.strip() for each in entry.split("\n\n") if each.strip()]
    meant = [each for each in paragraphs if text.strip() in each]
    if len(meant) != 1 or any(entry in change.added for change in past):
        return entry
    entries[at:at] = [each for each in paragraphs if each is not meant[0]]
    return meant[0]


def _make_room(entries: list[str], added: list[str], limit: int) -> list[str]:
    """Take out the oldest entries until the rest fit. One that could never fit goes straight to the archive."""
    archived = [each for each in added if len(each) > limit]
    entries[:] = [each for each in entries if each not in archived]
    while added and len(SEPARATOR.join(entries)) > limit:
        archived.append(oldest := next((each for each in entries if each not in added), entries[0]))
        entries.remove(oldest)
    return archived
