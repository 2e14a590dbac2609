"""A policy as a Seatbelt profile, for macOS. It has not yet run on a Mac."""

import os
import sys

from hermes.sandbox.paths import upwards
from hermes.sandbox.policy import Policy, Reach

_PROGRAM = "/usr/bin/sandbox-exec"
_FILES = {
    Reach.NONE: "(deny file-read* file-write* {0})",
    Reach.READ: "(allow file-read* {0}) (deny file-write* {0})",
    Reach.WRITE: "(allow file-read* file-write* {0})",
}
_OTHER_PROCESSES = (
    "(deny signal process-info*)",
    "(allow signal process-info* (target same-sandbox))",
    "(allow process-info-listpids)",
    "(deny job-creation)",  # launchd would run it unconfined.
)
_STRICT = (
    "(deny appleevent-send lsopen)",  # Each would have another program act for the command.
    '(allow file-read-data (literal "/"))',  # The loader opens it.
    '(allow file-read* file-write* (subpath "/dev/fd"))',
    "(deny network-outbound (remote unix-socket))",
)


def why_unusable() -> str | None:
    return None if sys.platform == "darwin" and os.access(_PROGRAM, os.X_OK) else "Seatbelt exists only on macOS"


def gaps(policy: Policy) -> list[str]:
    return [
        "Seatbelt support has not been tested on a Mac. Run `hermes profile verify`.",
        "System services, the keychain among them, can still be asked for what they hold.",
    ]


def prefix(policy: Policy) -> list[str]:
    """The last rule that matches decides. Paths are parameters, so none can be taken for code."""
    numbers: dict[str, int] = {}

    def at(kind: str, path: str) -> str:
        return f'({kind} (param "P{numbers.setdefault(path, len(numbers))}"))'

    paths = sorted(policy.rules, key=lambda path: path.split("/"))
    lines = ["(version 1)", "(allow default)", *_OTHER_PROCESSES]
    lines += [_FILES[policy.rules[path].reach].format(at("subpath", path)) for path in paths]
    for folder in sorted({each for path in (*paths, *policy.links) for each in list(upwards(path))[1:]}):
        lines.append(
            f"(allow file-read-metadata {at('literal', folder)}) (deny file-write-unlink {at('literal', folder)})"
        )
    lines += [f"(allow file-read-metadata {at('literal', link)})" for link in policy.links]
    if policy.level == "strict":
        writable = [path for path in paths if policy.rules[path].reach == Reach.WRITE]
        reachable = writable + ["/private/var/run/mDNSResponder"] * policy.network
        lines += ["(deny network-outbound (remote ip))", "(deny network-inbound (local ip))"] * (not policy.network)
        lines += [*_STRICT, *(f"(allow network-outbound (remote unix-socket {at('subpath', p)}))" for p in reachable)]
    lines += [f"(deny network-outbound (remote unix-socket {at('subpath', path)}))" for path in policy.sockets]
    return [_PROGRAM, "-p", "\n".join(lines), *(f"-DP{number}={path}" for path, number in numbers.items()), "--"]
