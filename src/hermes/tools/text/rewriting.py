"""Applying the difference between a quote and its replacement to the text that the quote really matched.

Only what the model changed is changed: line endings, indentation and typography stay the file's own.
"""

import difflib
import functools
import itertools
from collections.abc import Sequence

from hermes.core.errors import ToolError
from hermes.tools.text.matching import closest_line, find_text, line_numbers, plain


def replace_text(text: str, old: str, new: str, *, everywhere: bool) -> tuple[str, int]:
    """The new text, and how many places changed."""
    spans = find_text(text, old)
    if not spans:
        raise ToolError(f"old_string was not found.{closest_line(text, old)} Read the file again and quote it exactly.")
    if len(spans) > 1 and not everywhere:
        raise ToolError(
            f"old_string matches {len(spans)} places (lines {line_numbers(text, spans)}). "
            "Quote more of its surroundings, or set replace_all."
        )
    pieces: list[str] = []
    done, usual = 0, line_ending(text)
    rewritten = functools.cache(rewrite)  # Most places read alike.
    for start, end in spans:
        if start >= done:
            following = text.find("\n", start, end + 1000)
            ending = usual if following < 0 else "\r\n" if text[following - 1 : following] == "\r" else "\n"
            pieces += text[done:start], rewritten(text[start:end], old, new, ending)
            done = end
    return "".join(pieces) + text[done:], len(pieces) // 2


def line_ending(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def rewrite(found: str, old: str, new: str, ending: str) -> str:
    old_lines, new_lines = (each.replace("\r\n", "\n").split("\n") for each in (old, new))
    found_lines = found.split("\n")
    endings = ["\r\n" if line.endswith("\r") else "\n" for line in found_lines[:-1]] + [ending]
    found_lines = [line.removesuffix("\r") for line in found_lines[:-1]] + found_lines[-1:]
    if len(found_lines) < len(old_lines):  # The quote ends in a newline that the file's last line lacks.
        old_lines.pop()
        new_lines = new_lines[:-1] if len(new_lines) > 1 and not new_lines[-1] else new_lines
    indents = _Indents(old_lines, found_lines, new_lines)
    result: list[tuple[str, str]] = []
    matcher = difflib.SequenceMatcher(None, old_lines, new_lines)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for offset, line in enumerate(new_lines[new_start:new_end]):
            index = old_start + offset
            if index >= old_end:
                result.append((indents.apply(line), ending))
                continue
            indents.learn(old_lines[index], found_lines[index])
            if kind != "equal":
                line = indents.apply(_keep_typography(found_lines[index], old_lines[index], line))
            result.append((found_lines[index] if kind == "equal" else line, endings[index]))
    return "".join(line + end for line, end in result[:-1]) + result[-1][0]


def _keep_typography(found: str, old: str, new: str) -> str:
    """`new`, with the file's own quotes and dashes wherever it only repeats `old`."""
    real, quoted = found.strip(), old.strip()
    if real == quoted or plain(real) != plain(quoted):
        return new
    changes = difflib.SequenceMatcher(None, quoted, new, autojunk=len(new) > 2000).get_opcodes()
    return "".join(real[a:b] if kind == "equal" else new[c:d] for kind, a, b, c, d in changes)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


class _Indents:
    """Translates the model's indentation into the file's."""

    def __init__(self, old: Sequence[str], found: Sequence[str], new: Sequence[str]) -> None:
        pairs = [(_indent(ours), _indent(theirs)) for ours, theirs in zip(old, found, strict=True) if ours.strip()]
        self._known = dict(reversed(pairs))
        first_new = next((_indent(line) for line in new if line.strip()), "")
        # A replacement may have the file's indentation even though the quote did not.
        already_right = bool(pairs) and first_new == pairs[0][1] != pairs[0][0]
        self._needed = any(ours != theirs for ours, theirs in pairs) and not already_right
        self._uses_tabs = any("\t" in theirs for _, theirs in pairs)
        self._our_step = _step([_indent(line) for line in (*old, *new) if line.strip()]) or 4
        # Two known levels show how the steps compare; with one, they are taken to be the same.
        ours, theirs = _step([each for each, _ in pairs]), _step([each for _, each in pairs])
        self._their_step = self._our_step * theirs // ours if ours and theirs else self._our_step

    def learn(self, old: str, found: str) -> None:
        if old.strip():
            self._known[_indent(old)] = _indent(found)

    def apply(self, line: str) -> str:
        if not self._needed or not line.strip():
            return line
        indent = _indent(line)
        nearest = min(self._known, key=lambda known: abs(_width(known) - _width(indent)))
        base, steps = self._known[nearest], (_width(indent) - _width(nearest)) / self._our_step
        if steps and self._uses_tabs:
            base = "\t" * round(_width(base) / 4 + steps)
        elif steps:
            base = " " * round(_width(base) + steps * self._their_step)
        return base + line[len(indent) :]


def _width(indent: str) -> int:
    return len(indent.expandtabs(4))


def _step(indents: Sequence[str]) -> int:
    widths = sorted({_width(indent) for indent in indents})
    return min((after - before for before, after in itertools.pairwise(widths)), default=0)
