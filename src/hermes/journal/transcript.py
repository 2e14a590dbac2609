"""A whole session for people and other programs: what was compressed or undone is in it too."""

import re
import sqlite3
from collections.abc import Iterator
from datetime import datetime

from hermes.core.entries import Assistant, ToolResult
from hermes.core.tool import Json
from hermes.journal.messages import Said, of_session
from hermes.journal.sessions import SessionRecord


def as_json(connection: sqlite3.Connection, record: SessionRecord) -> Json:
    said = [_message(each) for each in of_session(connection, record.id)]
    about = {"id": record.id, "title": record.title, "source": record.source, "cwd": record.cwd}
    return about | {"message_count": len(said), "messages": said}


def as_markdown(connection: sqlite3.Connection, record: SessionRecord) -> Iterator[str]:
    yield f"# {record.title}\n\nSession {record.id}, from {record.source}\n"
    for said in of_session(connection, record.id):
        entry = said.entry
        if isinstance(entry, ToolResult):
            yield f"Result of {entry.name}:\n\n{_fenced(said.text)}\n"
            continue
        yield f"## {said.role.capitalize()}, {datetime.fromtimestamp(said.time):%Y-%m-%d %H:%M}\n"
        if entry.text:
            yield f"{entry.text}\n"
        for call in entry.calls if isinstance(entry, Assistant) else ():
            yield f"Call of {call.name}:\n\n{_fenced(call.arguments)}\n"


def _message(said: Said) -> Json:
    """In the shape of OpenAI's messages, as the original exports them."""
    entry = said.entry
    message: Json = {"id": said.id, "role": said.role, "content": entry.text, "timestamp": said.time}
    if isinstance(entry, ToolResult):
        message |= {"tool_call_id": entry.call_id, "tool_name": entry.name}
    elif isinstance(entry, Assistant):
        calls = [
            {"id": each.id, "type": "function", "function": {"name": each.name, "arguments": each.arguments}}
            for each in entry.calls
        ]
        message |= {
            name: value
            for name, value in (("tool_calls", calls), ("reasoning", entry.reasoning), ("model", entry.model))
            if value
        }
    return message


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
