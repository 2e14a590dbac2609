"""A policy as bubblewrap's arguments: what is closed is not mounted, or lies under an empty folder."""

import functools
import os
import subprocess
import sys

from hermes.sandbox import landlock
from hermes.sandbox.paths import is_within, upwards
from hermes.sandbox.places import BASIC_DEVICES, ROOT_POWERS, TERMINALS
from hermes.sandbox.policy import Policy, Reach

# Not PATH, which may hold a folder that an agent can write.
FOLDERS = ("/usr/bin", "/usr/local/bin", "/bin", "/run/wrappers/bin", "/run/current-system/sw/bin")
# As process 1 the keeper is deaf to its commands' SIGKILL, and takes every last process with it when it ends.
_NAMESPACES = ("--unshare-pid", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL")
# In a user namespace root's files seem to be nobody's, and ssh then refuses to start if it includes any of these.
_SSH_INCLUDES = "/etc/ssh/ssh_config.d"
_PROBE_SECONDS = 20


def why_unusable() -> str | None:
    program = _program()
    return _probe(program) if program else "bubblewrap is not installed"


def gaps(policy: Policy) -> list[str]:
    if policy.level == "strict" and landlock.version() < landlock.SOCKET_FILES:
        abstract = " and abstract sockets" * (policy.network and landlock.version() < landlock.SCOPES)
        return [f"On this kernel, sockets that lie in an open folder{abstract} can still be reached."]
    return []


def prefix(policy: Policy) -> list[str]:
    is_strict = policy.level == "strict"
    argv = [_program() or "bwrap", *_NAMESPACES]
    if is_strict:
        argv += ["--unshare-ipc", *(() if policy.network else ("--unshare-net",))]
    elif os.getuid() == 0:
        argv += [word for name in _held_powers() for word in ("--cap-add", f"CAP_{name}")]
    argv += _mounts(policy)
    return [*argv, "--", *(landlock.socket_prefix(policy) if is_strict else ())]


def _mounts(policy: Policy) -> list[str]:
    boundaries = {path: reach for path, reach in policy.boundaries() if not os.path.islink(path)}
    is_bare = boundaries["/"] == Reach.NONE
    argv = _open("/", boundaries) if boundaries["/"] else ["--perms", "1777", "--tmpfs", "/tmp"]
    argv += ["--dev", "/dev", "--proc", "/proc"]
    scaffolds = _scaffolds(policy, boundaries) if is_bare else []
    argv += [word for path in scaffolds for word in _cover(path)]
    emptied = ["/", *scaffolds] * is_bare
    for path, reach in boundaries.items():
        if path in ("/", "/dev", *BASIC_DEVICES) or any(is_within(path, each) for each in ("/proc", *TERMINALS)):
            continue
        if reach:
            argv += _open(path, boundaries)
        else:
            argv += _cover(path)
            emptied += [path] * os.path.isdir(path)
    for path in policy.sockets:
        if os.path.exists(path) and policy.rule_for(path).reach:
            argv += _cover(path)
    if os.getuid() and os.path.isdir(_SSH_INCLUDES):
        argv += _cover(_SSH_INCLUDES)
    for link, target in policy.links.items():
        if not policy.rule_for(os.path.dirname(link)).reach and not is_within(link, "/dev"):
            argv += ["--symlink", target, link]
    return argv + [word for path in emptied for word in ("--remount-ro", path)]


def _scaffolds(policy: Policy, boundaries: dict[str, Reach]) -> list[str]:
    """Folders in the private /tmp that only lead to a mount. A write to one must fail, not vanish."""
    above = (folder for path in (*boundaries, *policy.links) for folder in list(upwards(path))[1:])
    return sorted(
        {folder for folder in above if os.path.dirname(folder) == "/tmp" and not policy.rule_for(folder).reach}
    )


def _open(path: str, boundaries: dict[str, Reach]) -> list[str]:
    if boundaries[path] == Reach.READ:
        return ["--ro-bind", path, path]
    return ["--dev-bind", path, path] if is_within(path, "/dev") else _bind(path, boundaries)


def _cover(path: str) -> list[str]:
    return ["--perms", "0700", "--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]


def _bind(folder: str, boundaries: dict[str, Reach]) -> list[str]:
    """Open a folder for writing, and pin each folder in it that leads to a boundary.

    Else a command could rename `~/.config`, and the next session would not know where `gh` is. A mount point cannot
    be renamed, even one that a later mount hides; hiding them keeps renames between those folders possible.
    """
    pins: set[str] = set()
    for path in boundaries:
        above = list(upwards(path))[1:]
        if next((each for each in above if each in boundaries), None) == folder:
            pins.update(above[: above.index(folder)])
    outermost = [pin for pin in pins if os.path.dirname(pin) == folder and {*map(os.path.dirname, pins)} & {pin}]
    return [word for path in (folder, *sorted(pins), *sorted(outermost)) for word in ("--bind", path, path)]


def _held_powers() -> list[str]:
    with open("/proc/self/status") as status:
        held = next(int(line.split()[1], 16) for line in status if line.startswith("CapEff:"))
    return [name for name, number in ROOT_POWERS.items() if held >> number & 1]


def _program() -> str | None:
    found = (f"{folder}/bwrap" for folder in FOLDERS if sys.platform == "linux")
    return next((path for path in found if os.access(path, os.X_OK)), None)


@functools.cache
def _probe(program: str) -> str | None:
    """Containers and some distributions forbid the namespaces, so only a try can tell."""
    mounts = ("--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--perms", "0700", "--tmpfs", "/dev/shm")
    try:
        ended = subprocess.run(
            (program, *_NAMESPACES, *mounts, "/bin/sh", "-c", ":"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={},
            timeout=_PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error})"
    return f"bubblewrap does not work ({ended.stderr.decode(errors='replace').strip()})" if ended.returncode else None
