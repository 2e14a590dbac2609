"""`MEMORY.md` and `USER.md`, in the original's format: entries joined by a line that holds only §."""

import re
from pathlib import Path
from typing import Literal

from hermes.core import limits
from hermes.core.profile import Profile
from hermes.storage.files import read_text

Target = Literal["memory", "user"]
TARGETS: tuple[Target, ...] = ("memory", "user")
SEPARATOR = "\n§\n"


def split_entries(text: str) -> list[str]:
    # An editor that took the file for Latin-1 and saved it again leaves Â before the sign.
    return [entry.strip() for entry in re.split(r"(?m)^[^\S\n]*Â?§[^\S\n]*$", text) if entry.strip()]


def notes_path(profile: Profile, target: Target, *, archive: bool = False) -> Path:
    name = f"{target.upper()}{'-ARCHIVE' * archive}.md"
    folder = profile.home / "memories"
    return next((path for path in sorted(folder.glob("*")) if path.name.lower() == name.lower()), folder / name)


def read_entries(profile: Profile, target: Target, *, archive: bool = False) -> list[str]:
    return split_entries(read_text(notes_path(profile, target, archive=archive), limits.MEMORY_FILE_BYTES))


def is_enabled(profile: Profile, target: Target) -> bool:
    settings = profile.config.memory
    return settings.memory_enabled if target == "memory" else settings.user_profile_enabled


def limit_of(profile: Profile, target: Target) -> int:
    settings = profile.config.memory
    return settings.memory_char_limit if target == "memory" else settings.user_char_limit


def search_notes(profile: Profile, query: str, limit: int) -> list[str]:
    """Entries that have the query's words, the archived ones too; those with most first."""
    words = [word.strip('"*').casefold() for word in query.split() if word not in ("OR", "AND")]
    enabled = [target for target in TARGETS if is_enabled(profile, target)]
    entries = [
        each for target in enabled for old in (False, True) for each in read_entries(profile, target, archive=old)
    ]
    scores = {entry: sum(word in entry.casefold() for word in words if word) for entry in entries}
    best = max(scores.values(), default=0)
    return [entry for entry in scores if scores[entry] == best and best * 2 >= len(words) and best][:limit]
