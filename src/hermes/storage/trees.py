"""Whole folders."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path


def walk(path: Path, *, follow: bool = False) -> Iterator[tuple[Path, os.stat_result]]:
    """`path` and all below it, parents first. Links are reported, not entered; `follow` excepts `path` itself."""
    try:
        status = path.stat() if follow else path.lstat()
        children = sorted(path.iterdir()) if stat.S_ISDIR(status.st_mode) else []
    except FileNotFoundError:  # A running agent's temporary file, or a link to nothing.
        return
    yield path, status
    for child in children:
        yield from walk(child)


def copy_tree(source: Path, target: Path, *, keeps_links: bool = True) -> None:
    """Files, folders and links. If `source` itself is a link, the copy is a thing of its own.

    Without `keeps_links`, so is the copy of every linked file in it.
    """
    for path, status in walk(source, follow=True):
        copy = target / path.relative_to(source)
        if stat.S_ISDIR(status.st_mode):
            copy.mkdir(mode=0o700, exist_ok=True)
        elif stat.S_ISLNK(status.st_mode) and (keeps_links or not path.is_file()):
            copy.symlink_to(_link_for_copy(path, source))
        elif path.is_file():
            shutil.copy2(path, copy)


def _link_for_copy(link: Path, tree: Path) -> str:
    """A link within the tree stays within the copy; one that leaves it keeps its target."""
    target = Path(os.path.normpath(link.parent / link.readlink()))
    return os.path.relpath(target, link.parent) if target.is_relative_to(tree) else str(target)


def remove_tree(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        try:
            shutil.rmtree(path)
        except PermissionError:  # Some package caches make their folders read-only.
            _unlock(path)
            shutil.rmtree(path)


def _unlock(folder: Path) -> None:
    folder.chmod(0o700)
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            _unlock(child)
