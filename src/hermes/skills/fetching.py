"""Skills from a folder or a git repository, read whole into memory: what is checked is what gets installed."""

import contextlib
import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import decode_text
from hermes.skills.front_matter import described
from hermes.skills.library import MAIN_FILE, Skill
from hermes.storage.files import read_bytes

_NOT_CONTENT = (".git", "__pycache__", ".DS_Store", ".locked", ".origin.json")
_KEYS = r"\.env(\.(?!example$|sample$|template$).*)?"
_GIT_URL = r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:"


class File(Struct, frozen=True):
    data: bytes
    executable: bool


class Package(Struct, frozen=True):
    name: str
    files: dict[str, File]


def lasting_source(source: str) -> str:
    """How to find it again from any folder. A login is left out, as the agent can read what is stored."""
    if re.match(_GIT_URL, source):
        return re.sub(r"^(https?://)[^/]*@", r"\1", source)
    path = Path(os.path.expanduser(source)).absolute()
    return os.path.normpath(path.parent if path.name.lower() == "skill.md" else path)


def fetch(profile: Profile, source: str) -> list[Package]:
    """Every skill in `source`."""
    packages: dict[str, Package] = {}
    room = limits.SKILL_SOURCE_BYTES
    with as_folder(profile, source) as top:
        for folder in _skill_folders(top):
            package = _package(folder, room)
            room -= sum(len(file.data) for file in package.files.values())
            if packages.setdefault(package.name, package) is not package:
                raise HermesError(f"It has two skills called '{package.name}'. Name one folder, in a URL after a #.")
    if not packages:
        raise HermesError(f"There is no {MAIN_FILE} in {lasting_source(source)}. Give a skill's folder or a git URL.")
    return list(packages.values())


def paths_below(folder: Path) -> Iterator[Path]:
    """Files and links, without what is not part of a skill's content."""
    for path in sorted(folder.iterdir()):
        if path.name not in _NOT_CONTENT:
            yield from paths_below(path) if path.is_dir() and not path.is_symlink() else [path]


@contextlib.contextmanager
def as_folder(profile: Profile, source: str) -> Iterator[Path]:
    if not re.match(_GIT_URL, source):
        if not os.path.isdir(folder := lasting_source(source)):
            raise HermesError(f"There is no folder {folder}. Give a folder, or a git URL such as file:///PATH#FOLDER.")
        yield Path(folder)
        return
    url, _, inner = source.partition("#")
    branch = []
    if page := re.fullmatch(r"(https://.+?/.+?/.+?)(?:/-)?/(?:tree|blob)/([^/]+)/?(.*)", url):  # As a browser shows it.
        url, branch, inner = page[1], [f"--branch={page[2]}"], page[3].removesuffix(MAIN_FILE)
    with tempfile.TemporaryDirectory() as scratch:
        name = re.split("[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1].strip(".")
        clone = Path(scratch).resolve() / (name or "skill")
        _clone(profile, url, branch, clone)
        top = (clone / inner.strip("/")).resolve()
        if not (top.is_relative_to(clone) and top.is_dir()):
            raise HermesError(f"The repository has no folder '{inner}'. Check the end of the URL.")
        yield top


def _clone(profile: Profile, url: str, options: list[str], target: Path) -> None:
    command = ["git", "clone", "--quiet", "--depth=1", *options, "--", url, str(target)]
    env = {**profile.account.environ, "GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=limits.SKILL_CLONE_SECONDS
        )
    except FileNotFoundError:
        raise HermesError("git is not installed. Install it, or download the skill and give its folder.") from None
    except subprocess.TimeoutExpired:
        raise HermesError(f"git took over {limits.SKILL_CLONE_SECONDS} s. Clone it, and give the folder.") from None
    if done.returncode:
        said = " ".join(decode_text(done.stderr).replace(url, lasting_source(url)).split())
        raise HermesError(f"git could not fetch {lasting_source(url)} ({said}). Check the URL and your access.")


def _skill_folders(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        is_skill = "skill.md" in map(str.lower, files)
        folders[:] = [] if is_skill else sorted(set(folders) - {".git", "node_modules"})
        if is_skill:
            yield Path(folder)


def _package(folder: Path, room: int) -> Package:
    files: dict[str, File] = {}
    # Other profiles can read the default one's skills, so keys that lie in a working copy stay behind.
    for path in (each for each in paths_below(folder) if not re.fullmatch(_KEYS, each.name)):
        name, real = str(path.relative_to(folder)), Path(os.path.realpath(path))
        if not real.is_relative_to(folder.resolve()):
            raise HermesError(f"{folder.name}/{name} is a link out of the skill. Put the file itself there.")
        if not (real.is_file() and name.isprintable()):
            raise HermesError(f"{folder.name}/{name!r} is not a plain file with a plain name. Remove it.")
        status = real.stat()
        if (room := room - status.st_size) < 0 or len(files) >= limits.SKILL_FILES:
            most = f"{limits.size_label(limits.SKILL_SOURCE_BYTES)} in all, or {limits.SKILL_FILES:,} files a skill"
            raise HermesError(f"It is over the limit of {most}. Name the skill's own folder.")
        is_main = name.lower() == "skill.md"
        data = read_bytes(real, limits.SKILL_FILE_BYTES if is_main else status.st_size) or b""
        files[MAIN_FILE if is_main else name] = File(data, bool(status.st_mode & stat.S_IXUSR))
    try:
        return Package(described(Skill(folder.name, "", "", "own"), decode_text(files[MAIN_FILE].data)).name, files)
    except HermesError as error:
        raise HermesError(f"{folder.name}/{MAIN_FILE} cannot be used: {error}") from None
