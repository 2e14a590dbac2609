"""What makes one simple command risky. The names of the risks are what `command_allowlist` holds."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from hermes.guards.risk.syntax import UNKNOWN, TooInvolvedError

_SYSTEM = r"/(etc|usr|bin|sbin|lib|lib64|boot|sys|proc/sys|var/(lib|spool)|System|Library|private/etc)(/|$)"
_DISK = r"/dev/(?!(null|zero|stdout|stderr|tty|fd|shm|pts|tcp|udp)(/|$))"
_RUN_LATER = (
    r"(\.(bash_profile|bash_login|bashrc|profile|zshrc|zshenv|zprofile|netrc)|"
    r"(\.ssh|\.config/(fish|autostart|systemd)|Library/LaunchAgents)/.+)"
)
_LONGEST_LINE = 30_000
"""Of arguments. The patterns' time grows with its square."""
_DISCARDS = "discarding work in git"
_DESTRUCTIVE_SQL = (
    r"(?is)\b(drop\s+(table|database|schema)|truncate\s+\w|flush(all|db))|\bdelete\s+from\b(?![^;]{0,9999}?\bwhere\b)"
)
_DATABASE_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "clickhouse-client", "redis-cli", "sqlcmd")

# For each program, patterns for the start of its arguments, joined by spaces, less git's own options.
_BY_ARGUMENTS = {
    "git": {
        r"push\b.* (--force\S*|-\w*[fd]\w*|--delete|--mirror|[+:]\S+)( |$)": "overwriting a remote's history",
        r"reset\b.* --hard|clean\b(?!.* (-\w*n|--dry-run)).* (-\w*f|--force)|stash (drop|clear)": _DISCARDS,
        r"checkout\b.* (--( |$)|\.( |$)|-f\b|--force)|restore\b(?!.* --staged(?!.* --worktree))": _DISCARDS,
        r"branch\b.* -\w*D|filter-(branch|repo)|reflog expire": _DISCARDS,
    },
    "rsync": {r"(.* )?--(delete|remove-source-files)": "deleting many files"},
    "find": {r"(.* )?-delete( |$)": "deleting many files"},
    "shred": {r"": "deleting many files"},
    "chmod": {
        r"(.* )?(-\w*R|--recursive|0?777|0?666|[ao]\+r?w|[ug]*\+s|[2467][0-7]{3})": "changing permissions widely"
    },
    "chown": {r"(.* )?(-\w*R|--recursive)": "changing permissions widely"},
    "crontab": {r"(?!-l)": "replacing the crontab"},
    "kill": {r".+ -1$": "ending other programs"},
    "systemctl": {r"(-\S+ )*(stop|restart|disable|mask|kill|poweroff|reboot|halt|suspend)\b": "stopping a service"},
    "service": {r"\S+ (stop|restart)": "stopping a service"},
    "launchctl": {r"bootout|unload|remove|disable": "stopping a service"},
    "docker": {r"(\S+ )?prune|volume (rm|remove)|compose\b.* down\b.* (-v|--volumes)": "removing containers' data"},
    "kubectl": {r"(.* )?(delete|drain) ": "destroying infrastructure"},
    "helm": {r"(.* )?(uninstall|delete) ": "destroying infrastructure"},
    "terraform": {r"(.* )?(-?destroy|-auto-approve)": "destroying infrastructure"},
    "aws": {r"(.* )?(s3 (rb|rm\b.* --recursive)|(delete|terminate)-)": "destroying infrastructure"},
    "gh": {r"(repo|release) delete": "destroying infrastructure"},
    "diskutil": {r"(erase|partition|zero)": "writing to a disk"},
    "dropdb": {r"": "destroying data in a database"},
    **{name: {r"": "running as another user"} for name in ("sudo", "su", "doas", "pkexec")},
    **{name: {r"": "ending other programs"} for name in ("killall", "pkill")},
    **{name: {r"": "shutting the machine down"} for name in ("shutdown", "reboot", "halt", "poweroff")},
    **{name: {r"(?!-l)": "writing to a disk"} for name in ("mkfs", "wipefs", "fdisk", "sfdisk", "parted", "mkswap")},
}
_SAME_AS = {"podman": "docker", "tofu": "terraform", "chgrp": "chown"}

_ONLY_READ = frozenset(
    """
    [ basename cat cd cmp column cut date df diff dirname du echo egrep false fgrep file grep head id jq ls nl
    printenv printf ps pwd readlink realpath rg seq sleep stat tail test tr tree true type uname wc which whoami
    """.split()  # noqa: SIM905
)
_GIT_READS = ("status", "log", "diff", "show", "blame", "grep", "ls-files", "rev-parse")


class Place(Struct, frozen=True):
    """Where a command runs."""

    cwd: str
    project: str
    """The folder in which the session began."""
    home: str

    def resolve(self, word: str) -> str:
        expanded = self.home + word[1:] if word == "~" or word.startswith("~/") else word
        is_unknown = expanded.startswith((UNKNOWN, "~"))
        return UNKNOWN if is_unknown else posixpath.normpath(posixpath.join(self.cwd, expanded)).replace("//", "/")


def command_risks(program: str, arguments: Sequence[str], text_input: str, place: Place) -> Iterator[str]:
    program = _SAME_AS.get(program, "mkfs" if program.startswith("mkfs.") else program)
    words = _git_verb_on(arguments) if program == "git" else arguments
    line = " ".join(word[:200].replace(" ", "_") for word in words)
    if len(line) > _LONGEST_LINE and program in _BY_ARGUMENTS:
        raise TooInvolvedError
    yield from (risk for pattern, risk in _BY_ARGUMENTS.get(program, {}).items() if re.match(pattern, line))
    if program == "rm":
        yield from _removal_risks(arguments, place)
    if program in _DATABASE_CLIENTS and re.search(_DESTRUCTIVE_SQL, ";".join((*arguments, text_input))):
        yield "destroying data in a database"
    for target in _written_paths(program, arguments):
        yield from path_risks(place.resolve(target), place)


def path_risks(path: str, place: Place) -> Iterator[str]:
    """For a file that is about to be written."""
    from_home = f"~{path.removeprefix(place.home)}" if path.startswith(place.home) else path
    if re.match(_DISK, path):
        yield "writing to a disk"
    elif re.match(_SYSTEM, path) and not (_is_inside(path, place.project) and place.project.count("/") > 2):
        yield "changing system files"
    elif any(re.fullmatch(f"(~|/root|/(home|Users)/[^/]+)/{_RUN_LATER}", each) for each in (path, from_home)):
        yield "changing login or start-up files"


def only_reads(program: str, arguments: Sequence[str]) -> bool:
    if program == "git":
        return next(iter(_git_verb_on(arguments)), "") in _GIT_READS
    if program == "find":
        return not any(word.startswith(("-delete", "-exec", "-ok", "-fp", "-fls")) for word in arguments)
    return program in _ONLY_READ


def deletion_risk(paths: Sequence[str], place: Place) -> str:
    """Approving `rm -r build` for good should not also approve `rm -r ~`."""
    is_project = place.project not in ("/", place.home)
    is_local = is_project and all(_is_inside(path, place.project) and UNKNOWN not in path for path in paths)
    return "recursive delete" if paths and is_local else "recursive delete outside the working folder"


def _removal_risks(arguments: Sequence[str], place: Place) -> Iterator[str]:
    flags, operands = _split(arguments)
    if any(re.match(r"-[^-]*[rR]|--r", flag) for flag in flags):
        yield deletion_risk([place.resolve(each) for each in operands], place)
    elif any(posixpath.basename(each) in ("*", "*.*", ".*") for each in operands):
        yield "deleting many files"


def _written_paths(program: str, arguments: Sequence[str]) -> Sequence[str]:
    flags, operands = _split(arguments)
    if program == "dd":
        return [word[3:] for word in arguments if word.startswith("of=")]
    if program in ("cp", "install", "ln", "rsync"):
        return operands[-1:] + [f"{operands[-1]}/{posixpath.basename(each)}" for each in operands[:-1]]
    in_place = program in ("sed", "perl") and any(re.match(r"-[^-]*i|--in-place", flag) for flag in flags)
    return operands if in_place or program in ("tee", "mv", "rm", "truncate", "chmod", "chown") else ()


def _split(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    flags = [word for word in arguments[:end] if word.startswith("-")]
    return flags, [word for word in arguments[:end] if not word.startswith("-")] + list(arguments[end + 1 :])


def _git_verb_on(arguments: Sequence[str]) -> Sequence[str]:
    while arguments and arguments[0].startswith("-"):
        arguments = arguments[2 if arguments[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
    return arguments


def _is_inside(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip("/") + "/")
