"""A policy as the arguments of `landlock_main`, which confines itself and then becomes the keeper."""

import functools
import os
import sys
from collections.abc import Mapping

from hermes.sandbox.places import ROOT_POWERS
from hermes.sandbox.policy import Policy, Reach

# The versions of Landlock that brought each ability.
MOVES, TRUNCATION, DEVICE_CONTROL, SCOPES, SOCKET_FILES = 2, 3, 5, 6, 9

_LIST, _MOVE, _CONNECT = 1 << 3, 1 << 13, 1 << 16
_RIGHTS = {Reach.NONE: 0, Reach.READ: 0b1101, Reach.WRITE: 0xFFFF}
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2
_LAUNCHER = os.path.join(os.path.dirname(__file__), "landlock_main.py")


@functools.cache
def version() -> int:
    """0 if the kernel has no Landlock."""
    if sys.platform != "linux":
        return 0
    from hermes.sandbox.landlock_main import kernel_version

    return kernel_version()


def why_unusable() -> str | None:
    return None if version() else "the kernel offers no Landlock"


def gaps(policy: Policy) -> list[str]:
    is_strict = policy.level == "strict"
    known = {
        "Commands cannot list a folder above the root, such as ~, or create or delete directly in it.": True,
        "A closed file's size and dates can be seen, and its mode and dates changed.": True,
        "Other processes' command lines can be read.": True,
        "Commands cannot open terminals of their own or use /dev/shm.": is_strict,
        "Without the network, commands cannot reach their own servers on localhost either.": not policy.network,
        "On this kernel, commands cannot use Unix sockets at all.": is_strict and version() < SOCKET_FILES,
        "On this kernel, your tmux and systemd sockets stay open.": not is_strict and version() < SOCKET_FILES,
        "On this kernel, commands can signal your other processes.": version() < SCOPES,
        "On this kernel, a closed file can be emptied.": version() < TRUNCATION,
        "On this kernel, files cannot be renamed from one folder to another.": version() < MOVES,
    }
    return [gap for gap, applies in known.items() if applies]


def prefix(policy: Policy) -> list[str]:
    is_strict = policy.level == "strict"
    rights = {path: _RIGHTS[reach] for path, reach in policy.boundaries()} | _granted_sockets(policy)
    for path in rights:
        if not is_strict and rights[path]:
            rights[path] |= _CONNECT
        if not os.path.isdir(path):  # So that a closed file does not keep its folder from being listed.
            rights[path] |= _LIST
    rights |= {path: _RIGHTS[policy.rule_for(path).reach] for path in policy.sockets if os.path.exists(path)}
    since = ((MOVES, _MOVE), (TRUNCATION, 1 << 14), (DEVICE_CONTROL, 1 << 15), (SOCKET_FILES, _CONNECT))
    handled = _MOVE - 1 + sum(right for first, right in since if version() >= first)
    scopes = _SIGNALS | _ABSTRACT_SOCKETS * is_strict
    powers = 0 if is_strict else sum(1 << number for number in ROOT_POWERS.values())
    banned = ["unix"] * (is_strict and version() < SOCKET_FILES) + ["network"] * (not policy.network)
    # Staying saves a start of Python, but leaves the rules in the command line, where `pkill -f` would match them.
    return [*_launcher(handled, scopes, powers, banned, rights), "--here" if is_strict else "--"]


def socket_prefix(policy: Policy) -> list[str]:
    """What mounts cannot close: abstract sockets, and those that lie in an open folder."""
    if version() < SCOPES:
        return []
    handled = _MOVE | _CONNECT if version() >= SOCKET_FILES else 0
    return [*_launcher(handled, _ABSTRACT_SOCKETS, 0, [], {"/": _MOVE} | _granted_sockets(policy)), "--here"]


def _granted_sockets(policy: Policy) -> dict[str, int]:
    granted = (path for path, rule in policy.rules.items() if (rule.reach, rule.reason) == (Reach.WRITE, "granted"))
    return dict.fromkeys(granted, _RIGHTS[Reach.WRITE] | _CONNECT)


def _launcher(handled: int, scopes: int, powers: int, banned: list[str], rights: Mapping[str, int]) -> list[str]:
    numbers = map(str, (handled, scopes if version() >= SCOPES else 0, powers))
    rules = (f"{allowed & handled}:{path}" for path, allowed in rights.items())
    return [sys.executable, "-I", "-S", "-X", "utf8", _LAUNCHER, *numbers, ",".join(banned), *rules]
