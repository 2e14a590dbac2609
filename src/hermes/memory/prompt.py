from collections.abc import Callable

from hermes.core import limits
from hermes.core.profile import Profile
from hermes.memory.notes import SEPARATOR, TARGETS, Target, is_enabled, limit_of, notes_path, split_entries
from hermes.storage.files import read_text

_HEADINGS = {"memory": "# Your notes", "user": "# About the user"}
_HAND_EDITED_LEEWAY = 4


def memories_for_prompt(profile: Profile, notify: Callable[[str], None]) -> str:
    blocks = {target: _block(profile, target, notify) for target in TARGETS if is_enabled(profile, target)}
    return "\n\n".join(f"{_HEADINGS[target]}\n{text}" for target, text in blocks.items() if text)


def _block(profile: Profile, target: Target, notify: Callable[[str], None]) -> str:
    path = notes_path(profile, target)
    entries = split_entries(text := read_text(path, limits.MEMORY_FILE_BYTES))
    if not entries:
        return ""
    from hermes.profiles.trust import untrusted_lines, why_left_out

    # One bad entry is no reason to forget all the others.
    for finding in untrusted_lines(profile, path, text):
        notify(why_left_out(profile, path, finding, f"an entry of {profile.account.show(path)}"))
        entries = [entry for entry in entries if finding.line.strip() not in entry]
    block, most = SEPARATOR.join(entries), limit_of(profile, target) * _HAND_EDITED_LEEWAY
    if len(block) <= most:
        return block
    notify(
        f"{profile.account.show(path)} is far over its limit, so the prompt has only its end. The rest is searchable."
    )
    return f"[Older notes: use session_search.]\n{block[-most:]}"
