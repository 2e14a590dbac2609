"""Finding the text that a model quoted, when its quote is nearly right."""

import bisect
import re
from collections.abc import Callable, Iterator, Sequence

from hermes.core.text import one_line

Span = tuple[int, int]
_DEEPEST_INDENT = 500

# One character for one, so that positions stay the same.
_PLAIN = str.maketrans("‘’‚‛“”„‟‐‑‒–—−\u00a0\u202f", "''''\"\"\"\"------  ")


def split_lines(text: str) -> list[str]:
    """Lines with their endings. `str.splitlines` would also split at form feeds and the like."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def plain(text: str) -> str:
    return text.translate(_PLAIN)


def loose(line: str) -> str:
    return " ".join(plain(line).split())


def find_text(text: str, quoted: str) -> list[Span]:
    """Every match by the strictest rule that has one. Each covers as many lines as `quoted` does."""
    lines = quoted.replace("\r\n", "\n").split("\n")
    for form in (str, plain):
        pattern = re.compile(r"\r?\n".join(re.escape(form(line)) for line in lines))
        if spans := [match.span() for match in pattern.finditer(form(text))]:
            return [_with_whole_indent(text, span, quoted) for span in spans]
    return _find_loosely(text, quoted) if quoted.strip() else []


def find_lines(lines: Sequence[str], wanted: Sequence[str], start: int = 0) -> list[int]:
    """Where whole lines begin, by the strictest rule that finds them."""
    forms: tuple[Callable[[str], str], ...] = (
        lambda line: line.rstrip("\r\n"),
        lambda line: plain(line).rstrip(),
        loose,
    )
    for form in forms:
        if found := list(_occurrences([form(line) for line in lines], [form(line) for line in wanted], start)):
            return found
    return []


def line_numbers(text: str, spans: Sequence[Span]) -> str:
    newlines = [match.start() for match in re.finditer("\n", text)]
    return ", ".join(str(bisect.bisect_left(newlines, start) + 1) for start, _ in spans[:10])


def closest_line(text: str, quoted: str) -> str:
    """A sentence that points at the likeliest place, or nothing."""
    import difflib

    lines = [loose(line[:300]) for line in text.split("\n")[:20_000]]
    present = set(lines)
    wanted = [line for each in quoted.split("\n") if (line := loose(each[:300]))]
    missing = next((line for line in wanted if line not in present), None)
    if missing and (close := difflib.get_close_matches(missing, present, n=1)):
        return f" Closest to `{one_line(missing, 120)}` is line {lines.index(close[0]) + 1}: `{close[0]}`."
    return ""


def _occurrences(lines: list[str], wanted: list[str], start: int) -> Iterator[int]:
    """As a search in one text, whose time does not grow with the quote when many lines are alike."""
    text, quote = ("\n".join(["", *each, ""]) for each in (lines[start:], wanted))
    position = 0
    while (found := text.find(quote, position)) >= 0:
        yield (start := start + text.count("\n", position, found))
        start, position = start + 1, found + 1


def _find_loosely(text: str, quoted: str) -> list[Span]:
    lines, wanted = split_lines(text), split_lines(quoted)
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line))
    spans = []
    for first in find_lines(lines, wanted):
        last = first + len(wanted) - 1
        length = len(lines[last]) if quoted.endswith("\n") else len(lines[last].rstrip("\r\n"))
        spans.append((starts[first], starts[last] + length))
    return spans


def _with_whole_indent(text: str, span: Span, quoted: str) -> Span:
    """A quote that has only part of its line's indentation was indented wrongly, and so is its replacement."""
    start, end = span
    if quoted[0] not in " \t" or not quoted.strip():
        return span
    before = text[max(start - _DEEPEST_INDENT, 0) : start].rpartition("\n")[2]
    return (start - len(before), end) if len(before) < _DEEPEST_INDENT and not before.strip() else span
