"""As much of ripgrep as `search_files` needs. It runs as a script, with only the standard library."""

from __future__ import annotations

import collections
import os
import re
import subprocess
import sys
from collections.abc import Iterator

LINE_WIDTH = 400
LONGEST_PIECE = 1 << 20


def files(root: str) -> Iterator[str]:
    if not os.path.isdir(root):
        os.stat(root)
        yield root
        return
    paths = known_to_git(root)
    if paths is None:
        yield from walk(root)
        return
    for path in sorted(paths, key=lambda each: each.split("/")):
        if os.path.isdir(path) and not os.path.islink(path):  # Another repository inside this one.
            yield from files(path.rstrip("/"))
        elif os.path.isfile(path) and not os.path.islink(path):
            yield path


def known_to_git(root: str) -> set[str] | None:
    # A repository's own settings can name a program for git to run; searching must not run it.
    command = ["git", "-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    try:
        listing = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    # An ignored folder lists nothing, but whoever names one means to search it.
    return {os.path.join(root, os.fsdecode(name)) for name in listing.split(b"\0") if name not in (b"", b"./")} or None


def walk(folder: str) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        print(f"{folder}: {error.strerror}", file=sys.stderr)
        return
    for entry in entries:
        if entry.name == ".git":
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from (files if os.path.exists(f"{entry.path}/.git/HEAD") else walk)(entry.path)
        elif entry.is_file(follow_symlinks=False):
            yield entry.path


def lines(path: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, a huge one in several pieces. Binary files have none."""
    with open(path, "rb") as file:
        start = file.read(8192)
    encoding = "utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    if b"\0" in start and encoding != "utf-16":
        return
    with open(path, encoding=encoding, errors="replace", newline="\n") as text:
        number = 1
        while (piece := text.readline(LONGEST_PIECE)) and "\0" not in piece:
            yield number, piece.rstrip("\r\n")
            number += piece.endswith("\n")


def print_matches(path: str, pattern: re.Pattern[str], context: int) -> None:
    before: collections.deque[tuple[int, str]] = collections.deque(maxlen=context)
    last = -context - 1
    for number, line in lines(path):
        if number != last and pattern.search(line):
            while before:
                print("{}\0{}-{}".format(path, *before.popleft()))
            print(f"{path}\0{number}:{line[:LINE_WIDTH]}")
            last = number
        elif 0 < number - last <= context:
            print(f"{path}\0{number}-{line[:LINE_WIDTH]}")
        elif context:
            before.append((number, line[:LINE_WIDTH]))


def main(mode: str, root: str, expression: str, context: str) -> None:
    pattern = re.compile("" if mode == "files" else expression)
    for path in files(root):
        try:
            if mode == "files":
                print(path)
            elif mode == "content":
                print_matches(path, pattern, int(context))
            elif count := sum(1 for _, line in lines(path) if pattern.search(line)):
                print(f"{path}\0{count}")
        except OSError as error:
            print(f"{path}: {error.strerror}", file=sys.stderr)


if __name__ == "__main__":
    with open(1, "w", encoding="utf-8", errors="replace") as sys.stdout:
        try:
            main(*sys.argv[1:])
        except re.error as error:
            sys.exit(f"The pattern is not a valid regex: {error}. Escape signs such as ( and [ with a backslash.")
        except OSError as error:
            sys.exit(f"{error.filename}: {error.strerror}")
