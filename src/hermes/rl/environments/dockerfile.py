"""Enough of a Dockerfile to lay a task out where no image has been built from it."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from string import Template

import msgspec

from hermes.core.errors import HermesError
from hermes.rl.workspace import Workspace

Files = Mapping[str, tuple[bytes, bool]]
"""By relative path, each with whether it is executable."""
Steps = list[tuple[str, str]]

_WITHOUT_EFFECT = ("FROM", "LABEL", "EXPOSE", "CMD", "SHELL", "MAINTAINER", "STOPSIGNAL", "HEALTHCHECK", "VOLUME")
_BUILD_SECONDS = 900


def read_steps(text: str) -> Steps:
    lines = re.sub(r"\\[ \t]*\n", " ", re.sub(r"(?m)^[ \t]*(#.*)?\n", "", text + "\n")).split("\n")
    return [
        (word.upper(), rest.strip())
        for word, rest in ([*each.split(None, 1), ""][:2] for each in lines if each.strip())
    ]


def base_image(steps: Steps) -> str:
    words = (word for verb, rest in steps if verb == "FROM" for word in rest.split())
    return next((each for each in words if not each.startswith("--")), "")


async def follow(steps: Steps, context: Files, workspace: Workspace, moved: Callable[[str], str]) -> None:
    """`moved` rewrites the absolute paths in a text."""

    def place(written: str) -> str:
        return Template(moved(written)).safe_substitute(workspace.variables)

    for verb, rest in steps:
        words = _as_list(rest)
        if verb == "WORKDIR":
            folder = posixpath.join(workspace.path, place(rest.strip('"')))
            await workspace.require(f"mkdir -p -- {shlex.quote(folder)}")
            workspace.path = posixpath.normpath(folder)
        elif verb in ("ENV", "ARG"):
            pairs = rest if "=" in rest.split()[0] or verb == "ARG" else '{}="{}"'.format(*rest.split(None, 1))
            settings = await workspace.require(f"printf '%s\\0' {moved(pairs)}")
            workspace.variables |= dict(each.split("=", 1) for each in settings.split("\0") if "=" in each)
        elif verb == "RUN" and not re.search(r"<<-?['\"]?\w+['\"]?", rest):
            await workspace.require(moved(shlex.join(words) if words else rest), seconds=_BUILD_SECONDS)
        elif verb in ("COPY", "ADD") and "--from" not in rest:
            *sources, target = (each for each in words or rest.split() if not each.startswith("--"))
            is_folder = not (await workspace.run(f"test -d {shlex.quote(target := place(target))}")).exit_code
            await put_files(_copied(context, sources, target + "/" * is_folder), workspace, moved)
        elif verb not in _WITHOUT_EFFECT:
            raise HermesError(
                f"The Dockerfile's `{verb} {rest[:60]}` needs a real build. Build the image, name it as docker_image "
                "in task.toml, and use a container back end."
            )


async def put_files(files: Files, workspace: Workspace, moved: Callable[[str], str]) -> None:
    for path, (data, _) in files.items():
        is_text = b"\0" not in data
        text = moved(data.decode(errors="surrogateescape")) if is_text else ""
        await workspace.write(path, text.encode(errors="surrogateescape") if is_text else data)
    if programs := [path for path, (_, is_executable) in files.items() if is_executable]:
        await workspace.require(f"chmod +x -- {shlex.join(programs)}")


def _as_list(text: str) -> list[str] | None:
    """What is no JSON list is for the shell, as `[ "$A" ] || [ -f b ]` is."""
    try:
        return msgspec.json.decode(text, type=list[str])
    except ValueError:
        return None


def _copied(context: Files, sources: list[str], target: str) -> Files:
    """A folder's contents go into the target, and a file becomes the target unless that is a folder."""
    is_folder = target.endswith(("/", ".")) or len(sources) > 1
    copied: dict[str, tuple[bytes, bool]] = {}
    for source in map(posixpath.normpath, sources):
        depth, before = 0 if source == "." else source.count("/") + 1, len(copied)
        for path, file in context.items():
            parts = path.split("/")
            if not depth or fnmatchcase("/".join(parts[:depth]), source):
                inside = parts[depth:] or parts[-1:] * (is_folder or "*" in source)
                copied[posixpath.normpath(posixpath.join(target, *inside))] = file
        if len(copied) == before and depth:
            raise HermesError(f"The Dockerfile copies {source}, which is not in the task's folder.")
    return copied
