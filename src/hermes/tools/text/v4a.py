"""The V4A patch format: `*** Update File:` sections whose hunks are placed by context, not by line number."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from hermes.core.errors import ToolError
from hermes.core.text import one_line
from hermes.tools.text.matching import closest_line, find_lines, loose, split_lines
from hermes.tools.text.rewriting import line_ending, rewrite

_HEADER = re.compile(r"\*\*\* ?(add|update|delete|move) (file|to): *(\S.*)", re.IGNORECASE)


class Hunk(Struct):
    anchors: list[str] = field(default_factory=list)
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    at_end: bool = False


class Change(Struct):
    action: Literal["add", "update", "delete"]
    path: str
    move_to: str | None = None
    hunks: list[Hunk] = field(default_factory=list)


def parse_patch(patch: str) -> list[Change]:
    changes: list[Change] = []
    blanks = 0
    for number, line in enumerate(patch.replace("\r\n", "\n").split("\n"), 1):
        # Inside a hunk an empty line is context that lost its space; after one, it is only layout.
        if not line:
            blanks += 1
            continue
        if changes and changes[-1].hunks and not line.startswith(("***", "@@")):
            for _ in range(blanks):
                _add_line(changes[-1], " ", number)
        blanks, marker = 0, line.rstrip().lower()
        if marker == "*** end patch":
            break
        if header := _HEADER.fullmatch(line.rstrip()):
            _add_header(changes, header[1].lower(), header[2].lower(), header[3], number)
        elif changes and marker != "*** begin patch":
            _add_line(changes[-1], line, number)
    if not changes:
        raise ToolError("The patch names no file. Begin each part with `*** Update File: PATH`, or Add or Delete.")
    for change in changes:
        if change.action == "update" and not change.move_to and all(each.old == each.new for each in change.hunks):
            raise ToolError(f"The part for {change.path} has no + or - line.")
    return changes


def _add_header(changes: list[Change], verb: str, noun: str, path: str, number: int) -> None:
    if noun == "to" and changes and changes[-1].action == "update":
        changes[-1].move_to = path
    elif verb == "move" and " -> " in path:
        source, _, target = path.partition(" -> ")
        changes.append(Change("update", source.strip(), target.strip()))
    elif verb == "move" or noun == "to":
        raise ToolError(f"Patch line {number}: write `*** Move to: NEW` right after `*** Update File: OLD`.")
    else:
        changes.append(Change("add" if verb == "add" else "delete" if verb == "delete" else "update", path))


def _add_line(change: Change, line: str, number: int) -> None:
    if change.action == "delete" or line.startswith("\\ No newline"):
        return
    hunks = change.hunks
    if not hunks or (line.startswith("@@") and (hunks[-1].old or hunks[-1].new)):
        hunks.append(Hunk())
    hunk, sign = hunks[-1], line[:1]
    if line.startswith("@@"):
        # Line numbers, as in a unified diff, are dropped: models rarely get them right.
        if anchor := re.sub(r"^-\d+(,\d+)? \+\d+(,\d+)? @@", "", line[2:].strip()).removesuffix("@@").strip():
            hunk.anchors.append(anchor)
    elif line.rstrip().lower() == "*** end of file":
        hunk.at_end = True
    elif sign not in " +-" or (change.action == "add" and sign == "-"):
        raise ToolError(f"Patch line {number} must begin with +, - or a space: {one_line(line, 80)}")
    else:
        if sign != "+":
            hunk.old.append(line[1:])
        if sign != "-":
            hunk.new.append(line[1:])


def added_text(change: Change) -> str:
    return "".join(_joined(hunk.new) for hunk in change.hunks)


def _joined(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def apply_hunks(text: str, hunks: Sequence[Hunk]) -> str:
    ending = line_ending(text)
    lacks_newline = bool(text) and not text.endswith("\n")
    lines = split_lines(text + ending * lacks_newline)
    cursor = 0
    for number, hunk in enumerate(hunks, 1):
        try:
            start = _place(lines, hunk, cursor)
        except ToolError as error:
            raise ToolError(f"hunk {number} {error}") from None
        place = slice(start, start + len(hunk.old))
        written = split_lines(rewrite("".join(lines[place]), _joined(hunk.old), _joined(hunk.new), ending))
        lines[place] = written
        cursor = start + len(written)
    return "".join(lines).removesuffix(ending * lacks_newline)


def _place(lines: list[str], hunk: Hunk, cursor: int) -> int:
    """The line at which a hunk applies."""
    old = hunk.old
    anchored = _after_anchors(lines, hunk.anchors, cursor)
    if not old:
        if hunk.anchors and anchored is None:
            raise ToolError(f"has no context, and its @@ line `{hunk.anchors[-1]}` was not found.")
        return len(lines) if anchored is None or hunk.at_end else anchored + 1
    if anchored is None:
        found = find_lines(lines, old, cursor) or find_lines(lines, old)
    else:  # The context may begin above its anchor, but must not lie wholly there.
        found = find_lines(lines, old, anchored) or find_lines(lines, old, max(0, anchored - len(old) + 1))
    if not found:
        hint = closest_line("".join(lines), "\n".join(old))
        raise ToolError(f"does not match the file.{hint}")
    if len(found) > 1 and not hunk.at_end and anchored is None:
        numbers = ", ".join(str(index + 1) for index in found[:10])
        raise ToolError(f"matches {len(found)} places (lines {numbers}). Add context, or an @@ line.")
    return found[-1 if hunk.at_end else 0]


def _after_anchors(lines: list[str], anchors: list[str], cursor: int) -> int | None:
    """The line of the innermost `@@` anchor, or None if there is none or it is not in the file."""
    position = None
    for anchor in anchors:
        places = find_lines(lines, [anchor]) or [at for at, line in enumerate(lines) if loose(anchor) in loose(line)]
        start = cursor if position is None else position + 1
        # A second hunk in one function repeats an anchor that the cursor has already passed.
        position = next((at for at in places if at >= start), places[-1] if places else None)
        if position is None:
            break
    return position
