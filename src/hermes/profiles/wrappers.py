"""Commands named after profiles: `~/.local/bin/work` runs `hermes -p work`."""

import os
import re
import shlex
import shutil
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from hermes.core.errors import HermesError
from hermes.core.profile import Account
from hermes.storage.files import replace_file
from hermes.storage.installation import hermes_command

_LONGEST = 4096
_OURS = (
    r"#!/bin/sh\n# Hermes profile wrapper.*\nexport HERMES_HOME=(?P<root>.+)\n"
    r'exec (?P<program>.+) -p (?P<name>[\w-]+) "\$@"\n'
)
_THE_ORIGINALS = r'#!/bin/sh\nexec (?P<program>\S*hermes|\'.*hermes\') -p (?P<name>[\w-]+) "\$@"\n?'


class Wrapper(Struct, frozen=True):
    path: Path
    profile: str
    root: Path
    program: str


class WrapperRefusedError(HermesError):
    pass


def wrapper_folder(account: Account) -> Path:
    return account.home / ".local" / "bin"


def is_on_path(account: Account) -> bool:
    folders = account.environ.get("PATH", "").split(os.pathsep)
    return os.path.realpath(wrapper_folder(account)) in map(os.path.realpath, folders)


def all_wrappers(account: Account) -> list[Wrapper]:
    """Those of this root's profiles."""
    folder = wrapper_folder(account)
    found = (_read(account, path) for path in sorted(folder.iterdir())) if folder.is_dir() else ()
    return [wrapper for wrapper in found if wrapper and wrapper.root == account.root]


def wrappers_of(account: Account, profile: str) -> list[Wrapper]:
    return [wrapper for wrapper in all_wrappers(account) if wrapper.profile == profile]


def add_wrapper(account: Account, alias: str, profile: str, subcommands: Collection[str]) -> Path:
    path = wrapper_folder(account) / alias
    if alias in subcommands or alias == "hermes":
        raise WrapperRefusedError(f"'{alias}' is one of Hermes's own commands")
    program = shutil.which(alias, path=account.environ.get("PATH", ""))
    if program and os.path.realpath(program) != os.path.realpath(path):
        raise WrapperRefusedError(f"'{alias}' is already a program, {account.show(Path(program))}")
    if os.path.lexists(path):
        old = _read(account, path)
        if old is None:
            raise WrapperRefusedError(f"{account.show(path)} exists and is not a wrapper of ours")
        owner = Account(account.home, old.root, {}).profile_home(old.profile)
        if owner != account.profile_home(profile) and owner.is_dir():
            raise WrapperRefusedError(f"{account.show(path)} already starts the profile in {account.show(owner)}")
    try:
        write_wrapper(account, path, profile)
    except OSError as error:
        raise WrapperRefusedError(f"{account.show(path)} cannot be written ({error.strerror})") from error
    return path


def write_wrapper(account: Account, path: Path, profile: str) -> None:
    script = (
        "#!/bin/sh\n"
        "# Hermes profile wrapper. `hermes profile` rewrites and removes it, unless you change it.\n"
        f"export HERMES_HOME={shlex.quote(str(account.root))}\n"
        f'exec {hermes_command()} -p {profile} "$@"\n'
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, os.fsencode(script), new_mode=0o755)


def _read(account: Account, path: Path) -> Wrapper | None:
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _LONGEST:
            return None
        text = os.fsdecode(path.read_bytes())
        match = re.fullmatch(_OURS, text) or re.fullmatch(_THE_ORIGINALS, text)
        if match is None:
            return None
        root = match.groupdict().get("root")
        # The original's name no root, so they mean whichever is in use.
        place = Path(shlex.split(root)[0]) if root else account.root
        return Wrapper(path, match["name"], place, shlex.split(match["program"])[0])
    except (OSError, ValueError):
        return None
