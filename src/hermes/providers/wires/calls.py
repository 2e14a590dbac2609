"""Tool calls, from the pieces in which servers stream them to something that is safe to store and run."""

import os
import re
from typing import Any

import msgspec

from hermes.core import limits
from hermes.core.entries import ToolCall
from hermes.core.nesting import is_too_deep
from hermes.core.text import one_line, well_formed

_MOST_BARE_LETTERS = 1000  # To repair words without quotes takes quadratic time.


class _Partial(msgspec.Struct):
    index: int | None
    id: str = ""
    name: str = ""
    pieces: list[str] = msgspec.field(default_factory=list)
    extra: dict[str, Any] = {}
    is_whole: bool = False
    depth: int = 0
    in_string: bool = False
    in_escape: bool = False
    has_closed: bool = False

    def extend(self, piece: str) -> None:
        """Braces are counted so that the text is parsed once, and not after every piece."""
        marks = re.findall(r'(?s)\\.?|["{}]', "\\" * self.in_escape + piece)
        for mark in marks:
            self.in_string ^= mark == '"'
            self.depth += 0 if self.in_string else (mark == "{") - (mark == "}")
        self.pieces.append(piece)
        self.in_escape, self.is_whole = marks[-1:] == ["\\"], False
        if not (self.depth or self.has_closed) and piece.rstrip().endswith("}"):
            self.has_closed, self.is_whole = True, _object(self.text) is not None

    def start_over(self) -> None:
        self.pieces, self.depth = [], 0
        self.is_whole = self.in_string = self.in_escape = self.has_closed = False

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class CallAssembler:
    """Servers disagree on what marks a call: its index, its id, or only its name. Each may be missing."""

    def __init__(self) -> None:
        self._calls: list[_Partial] = []
        self._current: _Partial | None = None

    def add(self, index: int | None, call_id: str, name: str, given: object) -> None:
        arguments = given if isinstance(given, str) else msgspec.json.encode(given).decode()
        call = self._continued(index, call_id, name, arguments)
        if call is None:
            self._calls.append(call := _Partial(index))
        self._current = call
        call.id = call.id or call_id
        if name:
            call.name = name if name.startswith(call.name) else call.name + name
        if arguments.lstrip().startswith("{") and _is_resent(call, arguments):
            call.start_over()
        if arguments and not (arguments == "{}" and call.is_whole):
            call.extend(arguments)

    def attach(self, index: int | None, extra: dict[str, Any]) -> None:
        """Keep opaque fields with a call. They may come in a piece of their own."""
        indexed = (call for call in reversed(self._calls) if index is not None and call.index == index)
        if call := next(indexed, self._current):
            call.extra |= extra

    def extras(self) -> list[dict[str, Any]]:
        return [each.extra for each in self._begun()]

    def finish(self, *, cut: bool) -> tuple[ToolCall, ...]:
        calls: dict[str, ToolCall] = {}
        for each in self._begun():
            call_id = each.id if each.id not in calls else ""
            call = make_call(call_id, each.name, each.text, cut=cut and each is self._calls[-1])
            calls[call.id] = call
        return tuple(calls.values())

    def _begun(self) -> list[_Partial]:
        return [each for each in self._calls if each.name or each.text.strip()]

    def _continued(self, index: int | None, call_id: str, name: str, arguments: str) -> _Partial | None:
        """The call that a piece belongs to, or None if it begins one."""
        candidates = [call for call in self._calls if index is None or call.index == index]
        if not candidates:
            return None
        if call_id and (known := [call for call in candidates if call.id == call_id]):
            call = known[-1]
        else:
            call = self._current if index is None and self._current else candidates[-1]
            if call_id and call.id and name:
                return None
        if not (name and call.name and call.is_whole):
            return call
        # A name after whole arguments is a new call, unless the server is only repeating itself.
        repeats = arguments == "{}" or not arguments.strip() or call.text in (arguments, "{}")
        return call if name == call.name and repeats else None


def _is_resent(call: _Partial, arguments: str) -> bool:
    """Whether `arguments` replaces what came so far: the same again, a longer version, or after a bare {}."""
    if not call.pieces or arguments == "{}":
        return False
    if call.is_whole:
        return True
    # Nested objects can begin alike, but only where a value is due.
    return len(call.pieces) == 1 and arguments.startswith(call.text) and not call.text.rstrip().endswith((":", "["))


def make_call(call_id: str, name: str, arguments: str, *, cut: bool = False) -> ToolCall:
    call_id, name = (well_formed(call_id) or f"call_{os.urandom(8).hex()}", well_formed(name.strip()) or "unnamed")
    text = well_formed(arguments).strip()
    if text in ("", "null") and not cut:
        return ToolCall(call_id, name)
    if _object(text) is not None:
        return ToolCall(call_id, name, text)
    if cut:
        fault = "Not run: the arguments were cut off at the output limit. Do it in smaller pieces."
    elif (mended := _mend(text)) is not None:
        return ToolCall(call_id, name, msgspec.json.encode(mended).decode())
    else:
        wanted = f"one complete JSON object, within the limit of {limits.JSON_DEPTH} levels"
        fault = f"Not run: the arguments must be {wanted}, but were: {one_line(text, 200)}"
    return ToolCall(call_id, name, fault=fault)


def _object(text: str) -> dict[str, Any] | None:
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and not is_too_deep(value) else None


def _mend(text: str) -> dict[str, Any] | None:
    """Slips of the pen: single quotes, a trailing comma, raw newlines, an object encoded twice."""
    if text.startswith('"'):
        try:
            return _object(msgspec.json.decode(text, type=str))
        except ValueError:
            return None
    if not _is_closed(text):
        return None  # Completing half a command would run something that the model never said.
    import json_repair

    try:
        return _object(well_formed(json_repair.repair_json(text, ensure_ascii=False))) or None
    except (ValueError, RecursionError):
        return None


def _is_closed(text: str) -> bool:
    """Whether `text` is one pair of braces with every quote and bracket inside it closed, and few bare words."""
    depth, quote, escaped, bare = 0, "", False, 0
    for position, character in enumerate(text):
        if escaped:
            escaped = False
        elif quote:
            escaped, quote = character == "\\", "" if character == quote else quote
        elif character in "\"'":
            quote = character
        elif character in "{[":
            depth += 1
        elif character in "}]":
            depth -= 1
        elif (bare := bare + character.isalpha()) > _MOST_BARE_LETTERS:
            return False
        if depth == 0 or depth > limits.JSON_DEPTH:
            return text[0] == "{" and character == "}" and position == len(text) - 1
    return False
