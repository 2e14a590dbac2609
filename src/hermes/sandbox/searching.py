"""Where a search may go, when the kernel would stop it too early or not at all.

Landlock cannot list a folder that holds something closed, and without any mechanism nothing would keep ripgrep out
of it. Either way, the search is given the folder's open parts in its place.
"""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from hermes.core.backend import Launch
from hermes.sandbox.paths import entries
from hermes.sandbox.policy import Policy, Reach

_FALLBACK = ("-I", "-S", "-c")
_FALLBACK_ROOT = 6
_FALLBACK_ON_EACH = 'for root in "${@:10}"; do "${@:1:6}" "$root" "${@:8:2}" || exit; done'


def searched_path(launch: Launch) -> str | None:
    """The file or folder that a launch searches, if it is one of `search_files`' two."""
    if launch.argv[0] == "rg" and launch.argv[-2:-1] == ("--",):
        return launch.argv[-1]
    is_fallback = launch.argv[1:4] == _FALLBACK and len(launch.argv) == 9 and launch.cwd == "/"
    return launch.argv[_FALLBACK_ROOT] if is_fallback else None


def around_closed_parts(launch: Launch, path: str, policy: Policy) -> Launch:
    real, divided = os.path.realpath(path), policy.divided(Reach.READ)
    if real not in divided:
        return launch
    parts = [os.path.join(path, os.path.relpath(part, real)) for part in _open_parts(real, divided, policy)]
    if not parts:
        return replace(launch, argv=("true",))
    if launch.argv[0] == "rg":
        return replace(launch, argv=(*launch.argv[:-1], *parts))
    return replace(launch, argv=("bash", "--norc", "-c", _FALLBACK_ON_EACH, "bash", *launch.argv, *parts))


def _open_parts(folder: str, divided: set[str], policy: Policy) -> Iterator[str]:
    for entry in entries(folder):
        if entry.path in divided:
            yield from _open_parts(entry.path, divided, policy)
        elif entry.name != ".git" and entry.path != "/proc" and policy.rule_for(entry.path).reach:
            yield from [entry.path] * (entry.is_dir(follow_symlinks=False) or entry.is_file(follow_symlinks=False))
