"""A named profile's SSH keys and settings.

They lie in its `home/`, which the agent can write, and ssh runs unconfined. So ssh is never shown the
originals: it gets copies of plain files from there, and a config rebuilt from settings that run nothing.
"""

import os
import re
import shlex
import stat
from pathlib import Path

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import decode_text
from hermes.storage.files import replace_file

USUAL_KEYS = ("id_ed25519", "id_ecdsa", "id_rsa")
_KNOWN_HOSTS_BYTES = 16 * limits.MB
# In the file and not on the command line, so that they hold for a jump host too.
_FIXED = (
    "BatchMode yes",
    "StrictHostKeyChecking yes",
    "UserKnownHostsFile known_hosts",
    "UpdateHostKeys no",
    "PreferredAuthentications publickey",
    "IdentityAgent none",
    "IdentitiesOnly yes",
    "IdentityFile none",
)
_NAME = r"\w[\w.:@,\[\]-]*"  # ssh hands a jump host's name to a shell.
_KEPT = {
    "host": r"[\w.:*?!-]+",
    "hostname": r"(%h)?[.\w](%h|[\w.:-])*|%h",
    **dict.fromkeys(("user", "port", "proxyjump", "hostkeyalias", "addressfamily", "compression"), _NAME),
    **dict.fromkeys(
        ("ciphers", "macs", "kexalgorithms", "hostkeyalgorithms", "pubkeyacceptedalgorithms"), r"[+^-]?\w[\w.@,*-]*"
    ),
}
# Leaving these out would silently connect somewhere else. All others are left out.
_REFUSED = ("proxycommand", "match", "include")


def copy_identity(profile: Profile, folder: Path) -> str:
    """Fill `folder`, in which ssh will run, and return the name of the config there."""
    lines = list(_FIXED)
    if key := profile.config.terminal.ssh_key:
        lines.append(_copy_key(profile, key, folder, required=True))
    text = decode_text(_read(profile, "~/.ssh/config") or b"")
    for number, line in enumerate(text.split("\n"), 1):
        if not (setting := re.fullmatch(r"\s*(\w+)[\s=]+(.*)", line)):
            continue
        keyword, values = setting[1].lower(), _words(setting[2])
        if keyword == "identityfile" and values:
            lines.append(_copy_key(profile, values[0], folder))
        elif keyword in _KEPT and values and all(re.fullmatch(_KEPT[keyword], each, re.ASCII) for each in values):
            lines.append(" ".join((keyword, *values)))
        elif keyword in (*_KEPT, *_REFUSED):
            raise HermesError(
                f"{profile.show('home/.ssh/config')}, line {number}: this {setting[1]} is not allowed, as the agent "
                "can write that file. Keep to plain values of Host, HostName, User, Port, IdentityFile and ProxyJump."
            )
    if not key:
        lines += ["Host *", *(_copy_key(profile, f"~/.ssh/{name}", folder) for name in USUAL_KEYS)]
    replace_file(folder / "known_hosts", _read(profile, "~/.ssh/known_hosts", _KNOWN_HOSTS_BYTES) or b"")
    replace_file(folder / "config", "\n".join((*lines, "")).encode())
    return "config"


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text, comments=True)
    except ValueError:
        return []


def _copy_key(profile: Profile, path: str, folder: Path, *, required: bool = False) -> str:
    """The config line for the copy."""
    if (key := _read(profile, path)) is None:
        if required:
            raise HermesError(f"terminal.ssh_key names {path}, which is not in {profile.show('home')}. Put it there.")
        return ""
    name = f"key-{os.urandom(4).hex()}"
    replace_file(folder / name, decode_text(key).strip().encode() + b"\n")
    if certificate := _read(profile, f"{path}-cert.pub"):
        replace_file(folder / f"{name}-cert.pub", certificate)
    return f"IdentityFile {name}"


def _read(profile: Profile, path: str, limit: int = limits.SETTINGS_FILE_BYTES) -> bytes | None:
    """A file in the profile's `home/`, reached through no link of either kind."""
    home = profile.home / "home"
    whole = Path(os.path.normpath(home / re.sub(r"^(~|%d)/", "", path)))
    refusal = HermesError(
        f"The profile {profile.name} uses only plain files in {profile.show('home')} for SSH, and {path} is not one. "
        f"Put a copy of its own into {profile.show('home/.ssh')}."
    )
    if home not in whole.parents:
        raise refusal
    opened: list[int] = []
    try:
        opened.append(os.open(home, os.O_RDONLY))
        for part in whole.relative_to(home).parts:
            opened.append(os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=opened[-1]))
        status = os.fstat(opened[-1])
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            raise refusal
        if status.st_size > limit:
            raise HermesError(f"{whole} is over the limit of {limits.size_label(limit)}. Make it smaller.")
        return os.read(opened[-1], limit)
    except FileNotFoundError:
        return None
    except OSError:
        raise refusal from None
    finally:
        for descriptor in opened:
            os.close(descriptor)
