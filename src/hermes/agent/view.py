"""The request is a pure function of the journal, so it is the same after any restart."""

from collections.abc import Sequence

from msgspec.structs import replace

from hermes.core.entries import Assistant, Compaction, Entry, Note, Prefix, ToolCall, ToolResult, TurnEnd, User
from hermes.core.history import standing
from hermes.core.model import Message, Request

NOTE = "[Hermes: "
"""Begins a message that comes from Hermes itself, though in the user's role."""
_UNKNOWN_OUTCOME = (
    '{"error":"Outcome unknown: Hermes stopped before this call reported back. It may have run in full, '
    'in part or not at all. Check its effects before you repeat it."}'
)


def view(entries: Sequence[Entry]) -> Request:
    """A valid request from any history: each call is followed by exactly one result, and inputs wait."""
    prefix = Prefix("")
    messages: list[Message] = []
    inputs: list[User] = []
    calls: tuple[ToolCall, ...] = ()
    results: dict[str, ToolResult] = {}

    def place(count: int) -> None:
        """Close the open step, and let the first `count` waiting inputs follow it."""
        nonlocal calls
        for call in calls:
            messages.append(results.get(call.id) or ToolResult(call.id, call.name, _UNKNOWN_OUTCOME, failed=True))
        calls = ()
        results.clear()
        messages.extend(inputs[:count])
        del inputs[:count]

    for entry in standing(entries):
        match entry:
            case ToolResult():
                results.setdefault(entry.call_id, entry)
            case Assistant() if entry.text or entry.calls:
                place(max(0, len(inputs) - entry.overtook))
                messages.append(entry)
                calls = entry.calls
            case User():
                inputs.append(replace(entry, text=f"{entry.text}\n\n[{entry.setting}]") if entry.setting else entry)
            case Note():
                inputs.append(User(f"{NOTE}{entry.text}]"))
            case TurnEnd():
                place(len(inputs))
                # Some chat templates insist that speakers alternate, and the model should know anyway.
                if messages and not isinstance(messages[-1], Assistant):
                    messages.append(Assistant(f"[This turn ended without an answer: {entry.outcome}.]"))
            case Compaction():
                messages[:], inputs[:], calls = entry.messages, [], ()
            case Prefix():
                prefix = entry
    place(len(inputs))
    return Request(prefix.system, tuple(messages), prefix.tools)


def answer_of(turn: Sequence[Entry]) -> str:
    """A turn's last reply, joined with the earlier pieces that the output limit cut it into."""
    replies = [entry for entry in turn if isinstance(entry, Assistant)]
    if not replies or replies[-1].calls:
        return ""
    pieces = [replies.pop().text]
    while replies and replies[-1].cut and not replies[-1].calls:
        pieces.append(replies.pop().text)
    return "".join(reversed(pieces)).strip()
