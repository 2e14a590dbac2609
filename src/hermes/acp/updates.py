"""A session's events, as an editor is told of them."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from acp import schema

from hermes.core.calls import describe_call
from hermes.core.entries import Assistant, Entry, Todos, ToolResult, User
from hermes.core.events import Delta, Event, Notice, Restart, ToolStart
from hermes.core.history import standing
from hermes.core.text import one_line

Update = Any

_KINDS = {
    **dict.fromkeys(("read_file", "skill_view", "vision_analyze"), "read"),
    **dict.fromkeys(("write_file", "patch"), "edit"),
    **dict.fromkeys(("search_files", "session_search", "web_search"), "search"),
    **dict.fromkeys(("terminal", "process", "execute_code"), "execute"),
    "web_extract": "fetch",
    "todo": "think",
}
_SHOWN_CHARACTERS = 20_000


def said(text: str) -> Update:
    return schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))


def updates_for(event: Event, diffs: Sequence[schema.FileEditToolCallContent] = ()) -> Iterator[Update]:
    match event:
        case Delta(text, reasoning=False):
            yield said(text)
        case Delta(text):
            yield _thought(text)
        case Notice(text) | Restart(text):
            yield _thought(f"\n{text}\n")
        case ToolStart(call, by=""):
            kind: Any = _KINDS.get(call.name, "other")
            title, given = one_line(describe_call(event), 200), msgspec.json.decode(call.arguments)
            yield schema.ToolCallStart(
                tool_call_id=call.id, title=title, kind=kind, status="in_progress", raw_input=given
            )
        case ToolStart():
            yield _thought(f"\n{one_line(describe_call(event), 200)}\n")
        case ToolResult():
            output = schema.ContentToolCallContent(content=schema.TextContentBlock(text=_readable(event.text)))
            yield schema.ToolCallProgress(
                tool_call_id=event.call_id,
                status="failed" if event.failed else "completed",
                content=[*diffs] or [output],
                locations=[schema.ToolCallLocation(path=each.path) for each in diffs] or None,
            )
        case Todos(items):
            steps: list[Any] = [each for each in items if each.status != "cancelled"]
            yield schema.AgentPlanUpdate(
                entries=[
                    schema.PlanEntry(content=each.content, priority="medium", status=each.status) for each in steps
                ]
            )


def replay(entries: Sequence[Entry]) -> Iterator[Update]:
    for entry in standing(entries):
        if isinstance(entry, User):
            yield schema.UserMessageChunk(content=schema.TextContentBlock(text=entry.text))
        elif isinstance(entry, Assistant):
            yield from [said(entry.text)] * bool(entry.text)
            yield from (update for call in entry.calls for update in updates_for(ToolStart(call)))
        else:
            yield from updates_for(entry)


def _thought(text: str) -> Update:
    return schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text))


def _readable(result: str) -> str:
    """Editors show it as Markdown, so it goes in a fence that it cannot close."""
    with contextlib.suppress(msgspec.DecodeError, RecursionError):
        fields = msgspec.json.decode(result, type=dict)
        result = "\n".join(str(fields[key]) for key in ("output", "content", "error") if fields.get(key)) or result
    result, fence = result[:_SHOWN_CHARACTERS], "```"
    while fence in result:
        fence *= 2
    return f"{fence}\n{result}\n{fence}"
