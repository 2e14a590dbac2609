"""Reading a skill's files. A link in one may lead anywhere, so they are opened as the agent's own tools would."""

import functools
import itertools
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.text import decode_text, well_formed
from hermes.skills.front_matter import described
from hermes.skills.library import Library, Skill

if TYPE_CHECKING:
    from hermes.sandbox.files import GuardedFiles

_LISTED_FILES = 200


class FlaggedError(HermesError):
    """Its message quotes the line, so it is for the user and never for the model."""


class Reader:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._profile = library.profile

    def examine(self, skill: Skill) -> Skill:
        """What its SKILL.md says of a skill, or what is wrong with it."""
        left_out = f"Left out of the prompt: {self._profile.account.show(Path(skill.path))}"
        try:
            text = self.text(skill)
        except HermesError as error:  # Mending this need not change the file, so it is not remembered.
            return replace(skill, problem=f"{left_out}. {error}", stamp=None)
        try:
            skill = described(skill, text)
            self._check(skill, Path(skill.path), text)
        except FlaggedError as error:
            return replace(skill, description="", problem=str(error))
        except HermesError as error:
            return replace(skill, problem=f"{left_out}: {error}")
        return skill

    def text(self, skill: Skill, file: str = "") -> str:
        """Its SKILL.md or another of its files, unchecked."""
        path = file_in(skill, file)
        try:
            with open(path, "rb") if skill.source == "bundled" else self._files.open(str(path)) as opened:
                data = opened.read(limits.SKILL_FILE_BYTES + 1)
        except OSError as error:
            raise HermesError(f"Cannot read {path}: {error.strerror}.") from error
        if len(data) > limits.SKILL_FILE_BYTES:
            raise HermesError(f"{path} is over the limit of {limits.size_label(limits.SKILL_FILE_BYTES)}. Split it.")
        if "\0" in (text := decode_text(data)):
            raise HermesError(f"{path} is not text.")
        return text

    def for_model(self, skill: Skill, file: str = "") -> str:
        if reason := self._library.why_hidden(skill):
            raise HermesError(f"The skill '{skill.name}' is {reason}.")
        text = self.text(skill, file)
        if skill.problem:
            raise FlaggedError(skill.problem)
        self._check(skill, file_in(skill, file), text)
        return text

    def side_files(self, skill: Skill) -> list[str]:
        return list(itertools.islice(_files_below(skill), _LISTED_FILES))

    def as_message(self, skill: Skill) -> str:
        """The whole skill, for when the user has asked for it by name."""
        from hermes.core.redaction import known_secrets, redact

        text = redact(self.for_model(skill).strip(), known_secrets(self._profile))
        files = ", ".join(self.side_files(skill))
        return f"{heading(skill)}\n{text}" + (f"\n\nIts other files, in {skill.folder}: {files}" if files else "")

    def _check(self, skill: Skill, path: Path, text: str) -> None:
        if skill.source != "bundled":
            from hermes.core.injection import find_injections
            from hermes.profiles.trust import untrusted_lines, why_left_out

            if findings := untrusted_lines(self._profile, path, text):
                raise FlaggedError(why_left_out(self._profile, path, findings[0]))
            if str(path) == skill.path and find_injections(skill.description) and not find_injections(text):
                raise HermesError("its description hides an instruction in YAML escapes. Write it plainly.")

    @functools.cached_property
    def _files(self) -> "GuardedFiles":
        from hermes.sandbox.files import GuardedFiles
        from hermes.sandbox.levels import build_policy

        external = [root for source, root in self._library.sources() if source == "external"]
        return GuardedFiles(self._profile, build_policy(self._profile, self._library.cwd, read=external))


def heading(skill: Skill) -> str:
    return f"The user wants you to follow the skill '{skill.name}':"


def file_in(skill: Skill, file: str) -> Path:
    path = PurePosixPath(file)
    if path.is_relative_to(skill.folder):
        path = path.relative_to(skill.folder)
    if path.is_absolute() or any(part.startswith(".") for part in path.parts) or not file.isprintable():
        raise HermesError(f"'{file}' is not a file of the skill. Give a path within it, such as references/api.md.")
    return Path(skill.path) if str(path).lower() in (".", "skill.md") else skill.folder / path


def _files_below(skill: Skill) -> Iterator[str]:
    for folder, folders, files in os.walk(skill.folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__", "node_modules")))
        for name in sorted(files):
            if not name.startswith(".") and (path := f"{folder}/{name}") != skill.path:
                yield well_formed(os.path.relpath(path, skill.folder))
