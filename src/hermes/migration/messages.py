"""The original's rows of messages, as entries."""

import json
from collections.abc import Iterable, Iterator

from hermes.core.entries import Assistant, Entry, Image, Note, ToolCall, ToolResult, TurnEnd, User
from hermes.core.text import well_formed
from hermes.core.tool import Json
from hermes.host.transcripts import TranscriptError, read_content
from hermes.providers.wires.calls import make_call

_PARTS = "\0json:"


def as_entries(messages: Iterable[Json], model: str) -> Iterator[tuple[Json, Entry]]:
    """Each with the row that it comes from, and with an end to every turn."""
    names: dict[str, str] = {}
    unended: Json | None = None
    for row in messages:
        text, images = _content(row.get("content", ""))
        match row["role"]:
            case "user":
                if unended:
                    yield unended, TurnEnd("interrupted")
                yield (unended := row), User(text, images=images)
            case "assistant":
                calls = _calls(row)
                names = {call.id: call.name for call in calls}
                reasoning = str(row.get("reasoning_content") or row.get("reasoning") or "")
                yield (unended := row), Assistant(text, calls, reasoning, model=model)
                if not calls:
                    unended = None
                    yield row, TurnEnd("done")
            case "tool":
                call = str(row.get("tool_call_id", ""))
                yield (
                    (unended := row),
                    ToolResult(call, str(row.get("tool_name") or names.get(call, "")), text, images=images),
                )
            case "system" if text:
                yield row, Note(text)
    if unended:
        yield unended, TurnEnd("interrupted")


def _content(stored: object) -> tuple[str, tuple[Image, ...]]:
    text = str(stored)
    if not text.startswith(_PARTS):
        return text, ()
    try:
        parts = json.loads(text.removeprefix(_PARTS))
        read = [_part(each) for each in (parts if isinstance(parts, list) else [parts])]
    except (ValueError, RecursionError):
        return text.removeprefix(_PARTS), ()
    return "\n".join(words for words, _ in read if words), tuple(image for _, images in read for image in images)


def _part(part: object) -> tuple[str, tuple[Image, ...]]:
    try:
        return read_content([part])
    except TranscriptError:  # Such as a picture at an address.
        return well_formed(json.dumps(part, ensure_ascii=False)), ()


def _calls(row: Json) -> tuple[ToolCall, ...]:
    try:
        given = json.loads(row.get("tool_calls") or "[]")
    except (ValueError, RecursionError):
        given = []
    calls = {}
    for each in (each for each in given if isinstance(each, dict)) if isinstance(given, list) else ():
        function = each.get("function") or each
        arguments = function.get("arguments") or ""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call = make_call(str(each.get("id") or each.get("call_id") or ""), str(function.get("name") or "unknown"), text)
        calls[call.id] = call
    return tuple(calls.values())
