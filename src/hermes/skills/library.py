"""Which skills a profile has. Every new session asks, so an unchanged skill costs one `stat`."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from hermes import __version__
from hermes.core.context import Context
from hermes.core.errors import HermesError, did_you_mean
from hermes.core.profile import DEFAULT, Profile
from hermes.core.tool import Tool
from hermes.storage.files import make_folder, replace_file

Source = Literal["own", "shared", "external", "bundled"]
Stamp = tuple[int, int, int, int, str]
MAIN_FILE = "SKILL.md"
_DEEPEST = 5
_SYSTEM = "macos" if sys.platform == "darwin" else sys.platform


class Skill(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    description: str
    path: str
    """Of its SKILL.md."""
    source: Source
    category: str = ""
    tags: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    """Tools and toolsets without which it is of no use."""
    fallback_for: tuple[str, ...] = ()
    """Tools and toolsets that make it needless."""
    variables: tuple[str, ...] = ()
    problem: str = ""
    """For the user: why it cannot be used."""
    stamp: Stamp | None = None
    """Its file when it was read. Without one, it is read again each time."""

    @property
    def folder(self) -> Path:
        return Path(self.path).parent


class _Manifest(msgspec.Struct):
    key: str
    skills: list[Skill]


class Library:
    """A profile's skills, as seen from one front end with these tools. Without `tools`, any may be there."""

    def __init__(
        self,
        profile: Profile,
        cwd: str,
        platform: str = "cli",
        tools: Mapping[str, Tool] | None = None,
        extra: Sequence[Skill] = (),
    ) -> None:
        self.profile = profile
        self.cwd = cwd
        self._extra = extra
        """Those that plugins bring."""
        settings = profile.config.skills
        here = (names for key, names in settings.platform_disabled.items() if key.lower() == platform)
        self._disabled = {folded(name) for names in (settings.disabled, *here) for name in names}
        self._abilities = None if tools is None else {*tools, *(tool.toolset for tool in tools.values())}

    def sources(self) -> Iterator[tuple[Source, str]]:
        """Of two skills with one name, the one from the earlier folder counts."""
        profile, settings = self.profile, self.profile.config.skills
        yield "own", f"{profile.home}/skills"
        if profile.name != DEFAULT and settings.inherit:
            yield "shared", f"{profile.account.root}/skills"
        for given in filter(None, settings.external_dirs):
            whole = profile.account.expand(given)
            yield "external", os.path.normpath(profile.home / whole)
        if not (profile.home / ".no-bundled-skills").exists():
            yield "bundled", f"{os.path.dirname(__file__)}/bundled"

    def everything(self) -> list[Skill]:
        """Those that are disabled or have a problem too. Of two that have one name, the one that counts is first."""
        by_name: dict[str, Skill] = {}
        twins = []
        for skill in (*self._scan(), *self._extra):
            first = by_name.setdefault(folded(skill.name), skill)
            if first is not skill and skill.source == "own" and skill.folder.resolve() != first.folder.resolve():
                hidden, used = (self.profile.account.show(Path(each.path)) for each in (skill, first))
                problem = f"Two skills are called '{skill.name}': {hidden} is left out for {used}. Rename one of them."
                twins.append(msgspec.structs.replace(skill, problem=problem))
        return [*by_name.values(), *twins]

    def offered(self) -> list[Skill]:
        return [skill for skill in self.everything() if not (skill.problem or self.why_hidden(skill))]

    def why_hidden(self, skill: Skill) -> str:
        if self._disabled and folded(skill.name) in self._disabled:
            return "disabled in the config"
        if skill.platforms and _SYSTEM not in skill.platforms:
            return f"only for {', '.join(skill.platforms)}"
        if self._abilities is not None and (skill.requires or skill.fallback_for):
            if missing := [name for name in skill.requires if name not in self._abilities]:
                return f"of no use without {', '.join(missing)}"
            if better := self._abilities.intersection(skill.fallback_for):
                return f"not needed beside {', '.join(sorted(better))}"
        return ""

    def find(self, name: str) -> Skill:
        """By its name, or by its folder's with or without the category."""
        skills, wanted = self.everything(), folded(name.strip().strip("/"))
        for skill in skills:
            if folded(skill.name) == wanted:
                return skill
        for skill in skills:
            if wanted in map(folded, (skill.folder.name, f"{skill.category}/{skill.folder.name}")):
                return skill
        hint = did_you_mean(wanted, (skill.name for skill in skills if not skill.problem))
        raise HermesError(f"There is no skill '{name}'.{hint} See `{self.profile.command} skills list`.")

    async def close(self) -> None:
        """It holds nothing open; this lets a session keep it among its resources."""

    def _scan(self) -> list[Skill]:
        file, key = self.profile.home / "cache" / "skills.json", self._manifest_key()
        known: dict[str, Skill] = {}
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
            manifest = msgspec.json.decode(file.read_bytes(), type=_Manifest)
            known = {skill.path: skill for skill in manifest.skills if manifest.key == key}
        skills, reader = [], None
        for source, root in self.sources():
            for path, category, stamp in _skill_files(root, "", False, set()):
                if (skill := known.get(path)) is None or skill.stamp != stamp or skill.source != source:
                    from hermes.skills.reading import Reader

                    reader = reader or Reader(self)
                    skill = reader.examine(Skill(path.split("/")[-2], "", path, source, category, stamp=stamp))
                skills.append(skill)
        lasting = [skill for skill in skills if skill.stamp]
        if lasting != list(known.values()):
            with contextlib.suppress(OSError):  # It is only a cache.
                make_folder(file.parent, self.profile.home)
                replace_file(file, msgspec.json.encode(_Manifest(key, lasting)))
        return skills

    def _manifest_key(self) -> str:
        """All else that decides what reading a skill gives."""
        profile = self.profile
        trusted = _stamp(f"{profile.home}/trusted.txt", False)
        return ascii((__version__, profile.name, profile.config.isolation, list(self.sources()), trusted))


def session_library(ctx: Context) -> Library:
    """For `ctx.use`. A session that knows its front end and tools puts a better one there first."""
    return Library(ctx.profile, ctx.cwd)


def folded(name: str) -> str:
    """Chat apps allow only some of these signs in a command."""
    return name.lower().replace("_", "-").replace(".", "-").replace(" ", "-").replace(":", "-")


def _skill_files(folder: str, place: str, linked: bool, seen: set[str]) -> Iterator[tuple[str, str, Stamp | None]]:
    """Each SKILL.md below `folder` with its category. A skill's own sub-folders are not searched."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    if place and (main := next((each for each in entries if each.name.lower() == "skill.md"), None)):
        yield main.path, place.rpartition("/")[0], _stamp(main.path, linked)
        return
    for entry in entries:
        name, is_linked = entry.name, linked or entry.is_symlink()
        if name.startswith(".") or name == "node_modules" or not name.isprintable():
            continue
        if stamp := _stamp(path := f"{entry.path}/{MAIN_FILE}", is_linked):
            yield path, place, stamp
        elif place.count("/") < _DEEPEST - 2 and (real := os.path.realpath(entry.path)) not in seen:
            seen.add(real)
            yield from _skill_files(entry.path, f"{place}/{name}".lstrip("/"), is_linked, seen)


def _stamp(path: str, linked: bool) -> Stamp | None:
    """Where a link leads is part of it, as that decides whether the profile may read the file."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            status, linked = os.stat(path), True
    except OSError:
        return None
    real = ascii(os.path.realpath(path)) if linked else ""
    return status.st_mtime_ns, status.st_size, status.st_ctime_ns, status.st_ino, real
