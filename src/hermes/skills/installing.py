"""Installing and updating. A skill remembers its source, and each file as it came, to tell the user's edits apart."""

import hashlib
import shutil
from pathlib import Path

import msgspec

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.injection import Finding
from hermes.core.profile import Profile
from hermes.core.text import decode_text
from hermes.profiles.trust import trust, untrusted_lines
from hermes.skills import changes
from hermes.skills.editing import require_plain
from hermes.skills.fetching import File, Package, fetch, lasting_source, paths_below
from hermes.skills.library import Library, Skill
from hermes.storage.files import make_folder, read_bytes, replace_file

_ORIGIN_FILE = ".origin.json"


class Origin(msgspec.Struct, frozen=True):
    source: str
    name: str
    digests: dict[str, str]


class Update(msgspec.Struct, frozen=True):
    changed: list[str]
    kept: list[str]
    """Files that both the user and the source have changed."""


def install(library: Library, source: str, category: str, *, trusting: bool) -> list[str]:
    """Every skill in `source`, or none."""
    profile = library.profile
    require_plain("skill", category)
    packages = fetch(profile, source)
    with changes.one_writer(profile):
        present = library.everything()
        # Installing a source again adds what is new in it.
        had = {at.name for each in present if (at := origin_of(each)) and at.source == lasting_source(source)}
        if not (packages := [each for each in packages if each.name not in had]):
            raise HermesError(f"All of it is already there. `{profile.command} skills update` fetches changes.")
        folders = {each.name: changes.free_folder(library, each.name, category, present) for each in packages}
        files = {folders[each.name] / name: file for each in packages for name, file in each.files.items()}
        flagged = _checked(profile, files, trusting)
        with changes.recorded(profile, "user", "install", folders):
            for package in packages:
                with changes.replacing(profile, folders[package.name]) as draft:
                    origin = Origin(lasting_source(source), package.name, _digests(package))
                    _write(profile, draft, package.files, origin)
    _trust(profile, flagged)
    return list(folders)


def origin_of(skill: Skill) -> Origin | None:
    data = read_bytes(skill.folder / _ORIGIN_FILE, 8 * limits.MB) if skill.source == "own" else None
    try:
        return msgspec.json.decode(data, type=Origin) if data else None
    except msgspec.DecodeError:
        raise HermesError(f"{skill.folder / _ORIGIN_FILE} is damaged. Uninstall the skill and install it.") from None


def update(library: Library, skill: Skill, fetched: dict[str, list[Package]], *, trusting: bool) -> Update:
    """File by file: one that was edited, added or removed here stays so. `fetched` saves fetching a source twice."""
    profile = library.profile
    with changes.one_writer(profile):
        changes.require_own(skill)
        changes.require_unlinked(profile, skill.folder)
        changes.require_unlocked(profile, skill)
        if (origin := origin_of(skill)) is None:
            raise HermesError(f"'{skill.name}' was not installed from anywhere, so there is nothing to update it from.")
        if origin.source not in fetched:
            fetched[origin.source] = fetch(profile, origin.source)
        package = next((each for each in fetched[origin.source] if each.name == origin.name), None)
        if package is None:
            raise HermesError(f"{origin.source} no longer has '{origin.name}'. Keep it as it is, or uninstall it.")
        result = _compare(skill.folder, origin.digests, latest := _digests(package))
        if not result.changed:
            return result
        files = {name: package.files[name] for name in result.changed if name in latest}
        flagged = _checked(profile, {skill.folder / name: file for name, file in files.items()}, trusting)
        digests = latest | {name: origin.digests.get(name, "") for name in result.kept}
        with (
            changes.recorded(profile, "user", "update", {skill.name: skill.folder}),
            changes.replacing(profile, skill.folder) as draft,
        ):
            shutil.copytree(skill.folder, draft, symlinks=True)
            for each in (*result.changed, _ORIGIN_FILE):
                (draft / each).unlink(missing_ok=True)
            _write(profile, draft, files, Origin(origin.source, origin.name, digests))
    _trust(profile, flagged)
    return result


def _compare(folder: Path, installed: dict[str, str], latest: dict[str, str]) -> Update:
    here = {
        str(path.relative_to(folder)): _digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else "?"
        for path in paths_below(folder)
    }
    result = Update([], [])
    for name in sorted(installed.keys() | latest.keys()):
        old, new, ours = installed.get(name, ""), latest.get(name, ""), here.get(name, "")
        is_blocked = any(str(parent) in here for parent in Path(name).parents)  # As by a link in place of a folder.
        if new not in (old, ours):
            (result.changed if ours == old and not is_blocked else result.kept).append(name)
    return result


def _checked(profile: Profile, files: dict[Path, File], trusting: bool) -> dict[Path, list[Finding]]:
    """The flagged lines, if the user accepts them."""
    texts = ((path, decode_text(file.data[: limits.SKILL_FILE_BYTES])) for path, file in files.items())
    flagged = {
        path: found for path, text in texts if "\0" not in text and (found := untrusted_lines(profile, path, text))
    }
    if flagged and not trusting:
        root = profile.home / "skills"
        lines = "".join(f"\n  {path.relative_to(root)}: {each}" for path, found in flagged.items() for each in found)
        raise HermesError(f"Nothing was changed, as these lines are flagged:{lines}\nTo accept them, add --trust.")
    return flagged


def _trust(profile: Profile, flagged: dict[Path, list[Finding]]) -> None:
    for path, findings in flagged.items():
        trust(profile, path, findings)


def _write(profile: Profile, folder: Path, files: dict[str, File], origin: Origin) -> None:
    for name, file in (files | {_ORIGIN_FILE: File(msgspec.json.encode(origin), False)}).items():
        make_folder((folder / name).parent, profile.home)
        replace_file(folder / name, file.data, 0o700 if file.executable else 0o600)


def _digests(package: Package) -> dict[str, str]:
    return {name: _digest(file.data) for name, file in package.files.items()}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
