"""The changes that the agent makes to its profile's own skills."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.injection import find_injections
from hermes.core.redaction import known_secrets, redact
from hermes.core.text import well_formed
from hermes.skills import changes
from hermes.skills.front_matter import NAME, described
from hermes.skills.library import MAIN_FILE, Library, Skill, folded
from hermes.skills.reading import Reader, file_in
from hermes.storage.files import make_folder
from hermes.storage.text_files import rewrite_text


class Editor:
    """The caller holds `changes.one_writer`."""

    def __init__(self, library: Library, by: str) -> None:
        self._library = library
        self._profile = library.profile
        self._by = by

    def create(self, name: str, category: str, content: str) -> Path:
        require_plain(name, category)
        folder = changes.free_folder(self._library, name, category, self._library.everything())
        return self._save("create", Skill(name, "", str(folder / MAIN_FILE), "own"), folder / MAIN_FILE, "", content)

    def write(self, action: str, name: str, file: str, rewrite: Callable[[str], str]) -> Path:
        """Replace a file's text with what `rewrite` makes of it."""
        skill, path = self._changeable(name, file)
        if action == "patch":  # Its errors quote the file.
            old = Reader(self._library).for_model(skill, file)
        else:
            old = Reader(self._library).text(skill, file) if path.exists() else ""
        return self._save(action, skill, path, old, rewrite(old))

    def remove_file(self, name: str, file: str) -> Path:
        skill, path = self._changeable(name, file)
        if str(path) == skill.path or not path.is_file():
            raise HermesError(f"'{file}' is not a side file of the skill. skill_view lists them.")
        with changes.recorded(self._profile, self._by, "remove_file", {skill.name: skill.folder}):
            path.unlink()
        return path

    def delete(self, name: str) -> Path:
        skill, _ = self._changeable(name, "")
        changes.remove_skill(self._library, skill, self._by, "delete")
        return skill.folder

    def _changeable(self, name: str, file: str) -> tuple[Skill, Path]:
        skill = changes.own_skill(self._library, name)
        changes.require_unlinked(self._profile, path := file_in(skill, file))
        changes.require_unlocked(self._profile, skill)
        return skill, path

    def _save(self, action: str, skill: Skill, path: Path, old: str, new: str) -> Path:
        new = well_formed(new).replace("\r\n", "\n")
        self._require_harmless(old, new)
        if str(path) == skill.path:
            try:
                named = described(replace(skill, name=skill.folder.name), new, strict=action != "patch").name
            except HermesError as error:
                raise HermesError(f"{MAIN_FILE} is not saved: {error}") from None
            if folded(named) != folded(skill.name):
                raise HermesError(f"Not saved: the front matter must say `name: {skill.name}`.")
        with changes.recorded(self._profile, self._by, action, {skill.name: skill.folder}):
            make_folder(path.parent, self._profile.home)
            path.touch(0o600)  # An empty text makes a file too.
            rewrite_text(path, new)
        return path

    def _require_harmless(self, old: str, new: str) -> None:
        if len(new.encode()) > limits.SKILL_FILE_BYTES or "\0" in new:
            raise HermesError(f"Not saved: it must be text of at most {limits.size_label(limits.SKILL_FILE_BYTES)}.")
        kept = set(old.split("\n"))
        if finding := next((each for each in find_injections(new) if each.line not in kept), None):
            raise HermesError(f"Not saved, as later sessions would follow it, and its {finding}")
        added = "\n".join(line for line in new.split("\n") if line not in kept)
        by_shape = self._profile.config.security.redact_secrets
        if redact(added, known_secrets(self._profile), by_shape=by_shape) != added or "[secret:" in added:
            raise HermesError("Not saved: it holds a key, or the mask of one. Name the key's variable instead.")


def require_plain(name: str, category: str) -> None:
    """Both become the names of folders."""
    for word in (name, *(category.split("/", 2) if category else ())):
        if not re.fullmatch(NAME, word) or word in ("skill.md", "node_modules"):
            raise HermesError(f"'{word}' will not do as a name. Use up to 64 of a-z, 0-9, '.', '_' and '-'.")
