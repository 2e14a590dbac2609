"""Installing a plugin. It remembers its source, and each file as it came, to tell the user's edits apart."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import msgspec

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.plugins.catalog import Plugin, read_plugin
from hermes.profiles.account import make_root, profile_lock
from hermes.skills.fetching import as_folder, lasting_source, paths_below
from hermes.storage.files import make_folder, read_bytes
from hermes.storage.trees import remove_tree

_ORIGIN_FILE = ".origin.json"


class _Origin(msgspec.Struct):
    source: str
    digests: dict[str, str]


def install(profile: Profile, source: str) -> Plugin:
    """From a folder, a git URL, or OWNER/REPOSITORY on GitHub. None of its code is run."""
    if not os.path.exists(source) and (short := re.fullmatch(r"(\w[\w-]*/[\w.-]+)(?:/(.*))?", source)):
        source = f"https://github.com/{short[1]}#{short[2] or ''}".rstrip("#")
    make_root(profile.account)
    with as_folder(profile, source) as fetched, profile_lock(profile.account, profile.name):
        target = make_folder(profile.home / "plugins", profile.home) / _checked(fetched).name
        if not os.path.lexists(target) and (old := _beside(target, "old")).exists():
            old.rename(target)  # An update was killed between its two renames, and this has the user's own files.
        if os.path.lexists(target):
            raise HermesError(f"{profile.account.show(target)} is already there. Update it, or uninstall it first.")
        _put(fetched, target, lasting_source(source), [])
    return read_plugin(target)


def update(profile: Profile, plugin: Plugin) -> list[str]:
    """Returns the files that were kept as they are, because they were edited or added here."""
    folder = _own_folder(plugin)
    if not (stored := read_bytes(folder / _ORIGIN_FILE, 8 * limits.MB)):
        return _pull(profile, folder)
    try:
        origin = msgspec.json.decode(stored, type=_Origin)
    except msgspec.DecodeError:
        raise HermesError(f"{folder / _ORIGIN_FILE} is damaged. Uninstall the plugin, and install it again.") from None
    with as_folder(profile, origin.source) as fetched, profile_lock(profile.account, profile.name):
        _checked(fetched)
        kept = [name for name, digest in _digests(folder).items() if origin.digests.get(name) != digest]
        _put(fetched, folder, origin.source, kept)
    return kept


def uninstall(plugin: Plugin) -> None:
    remove_tree(_beside(folder := _own_folder(plugin), "old"))
    remove_tree(folder)


def _own_folder(plugin: Plugin) -> Path:
    if not plugin.folder:
        raise HermesError(f"The plugin '{plugin.name}' came with a Python package. Update or remove that with pip.")
    return Path(plugin.folder)


def _checked(folder: Path) -> Plugin:
    plugin, paths = read_plugin(folder), list(paths_below(folder))
    if plugin.problem:
        raise HermesError(f"That is not a plugin that can be loaded: {plugin.problem}")
    if len(paths) > limits.SKILL_FILES or sum(path.lstat().st_size for path in paths) > limits.SKILL_SOURCE_BYTES:
        most = f"{limits.size_label(limits.SKILL_SOURCE_BYTES)} or {limits.SKILL_FILES:,} files"
        raise HermesError(f"It is over the limit of {most}. Name the plugin's own folder.")
    for path in paths:
        if not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
            raise HermesError(
                f"{path.relative_to(folder)} is not a plain file of the plugin. Put the file itself there."
            )
    return plugin


def _put(fetched: Path, target: Path, source: str, kept: list[str]) -> None:
    draft, old = _beside(target, "new"), _beside(target, "old")
    remove_tree(draft)
    digests = _digests(fetched)
    for name in {*digests, *kept}:
        (draft / name).parent.mkdir(0o700, parents=True, exist_ok=True)
        shutil.copy((target if name in kept else fetched) / name, draft / name, follow_symlinks=name not in kept)
    (draft / _ORIGIN_FILE).write_bytes(msgspec.json.encode(_Origin(source, digests)))
    if not target.exists():
        draft.rename(target)
        return
    remove_tree(old)
    target.rename(old)
    draft.rename(target)
    remove_tree(old)


def _beside(target: Path, stage: str) -> Path:
    return target.with_name(f".{target.name}.{stage}")


def _digests(folder: Path) -> dict[str, str]:
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
        for path in paths_below(folder)
        if path.is_file() or path.is_symlink()
    }


def _pull(profile: Profile, folder: Path) -> list[str]:
    """The original installs a plugin as a clone."""
    if not (folder / ".git").exists():
        raise HermesError(f"{profile.account.show(folder)} was copied there by hand, so it has no source to ask.")
    command, env = ["git", "pull", "--quiet", "--ff-only"], {**profile.account.environ, "GIT_TERMINAL_PROMPT": "0"}
    if subprocess.call(command, cwd=folder, env=env, stdin=subprocess.DEVNULL):
        raise HermesError(f"git could not update {profile.account.show(folder)}. Mend what it says above.")
    return []
