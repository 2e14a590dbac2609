"""OpenAI's chat messages, to entries and back: for programs that keep a conversation themselves."""

import binascii
import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import asdict, replace

from hermes.agent.view import view
from hermes.core.entries import Assistant, Entry, Image, ToolCall, ToolResult, ToolSpec, TurnEnd, User
from hermes.core.errors import HermesError
from hermes.core.model import Message
from hermes.core.text import well_formed
from hermes.core.tool import Json
from hermes.providers.wires.calls import make_call
from hermes.providers.wires.history import data_url

if TYPE_CHECKING:
    from hermes.host.session import Session


class TranscriptError(HermesError):
    """The messages are not in the shape of a chat."""


class Transcript(msgspec.Struct, frozen=True):
    system: str
    """All system and developer messages, joined."""
    messages: list[Message]


def read_transcript(messages: object) -> Transcript:
    if not isinstance(messages, list | tuple):
        raise TranscriptError("The messages must be a list.")
    system: list[str] = []
    said: list[Message] = []
    names: dict[str, str] = {}
    for index, message in enumerate(messages):
        try:
            if not isinstance(message, dict):
                raise TranscriptError("it must be an object with a role and content.")
            text, images = read_content(message.get("content"))
            match message.get("role"):
                case "system" | "developer":
                    system.append(text)
                case "user":
                    said.append(User(text, images=images))
                case "assistant":
                    calls = _calls(message.get("tool_calls") or [])
                    names = {call.id: call.name for call in calls}
                    said.append(Assistant(text, calls))
                case "tool":
                    if (call_id := str(message.get("tool_call_id"))) not in names:
                        raise TranscriptError("its tool_call_id is not among the calls of the last assistant message.")
                    said.append(ToolResult(call_id, names[call_id], text, images=images))
                case role:
                    raise TranscriptError(f"its role is {role!r}. Use system, user, assistant or tool.")
        except TranscriptError as error:
            raise TranscriptError(f"messages[{index}]: {error}") from None
    spoken = [each for each in said if not isinstance(each, Assistant) or each.text or each.calls]
    return Transcript("\n\n".join(filter(None, system)), spoken)


def read_content(content: object) -> tuple[str, tuple[Image, ...]]:
    """A message's text and images, from a string or a list of parts."""
    texts, images = [], []
    for part in content if isinstance(content, list) else [content or ""]:
        match part:
            case str(text) | {"text": str(text)} | {"refusal": str(text)}:
                texts.append(text)
            case {"image_url": str(url) | {"url": str(url)}}:
                images.append(_image(url))
            case _:
                raise TranscriptError("its content must be text, or a list of text and image_url parts.")
    return well_formed("\n".join(texts)), tuple(images)


def chat_messages(entries: Sequence[Entry], *, with_reasoning: bool = False) -> list[Json]:
    """The conversation as the model now sees it, without the system prompt and the times that Hermes adds."""
    plain = [replace(each, setting="") if isinstance(each, User) else each for each in entries]
    return [_message(each, with_reasoning) for each in view(plain).messages]


def chat_tools(specs: Iterable[ToolSpec]) -> list[Json]:
    return [{"type": "function", "function": asdict(each)} for each in specs]


def as_turns(messages: Iterable[Message]) -> list[Entry]:
    """With an end to each turn, so that `/undo` works and nothing is taken for a turn that a crash cut off."""
    entries: list[Entry] = []
    for message in messages:
        entries.append(message)
        if isinstance(message, Assistant) and not message.calls:
            entries.append(TurnEnd("done"))
    if entries and not isinstance(entries[-1], TurnEnd):
        entries.append(TurnEnd("interrupted"))
    return entries


async def seed(session: "Session", messages: Sequence[Message]) -> None:
    """Store a history as a new session's past. The front end hears nothing of it, and no call in it is run."""
    if messages:
        async with session.between_turns() as ctx:
            await ctx.journal.append(*as_turns(messages))


def _image(url: str) -> Image:
    if not (head := re.match(r"data:(image/[\w.+-]+)(?:;[^;,]+)*?;base64,", url, re.IGNORECASE)):
        raise TranscriptError("an image must be a data URL, such as data:image/png;base64,... No address is fetched.")
    try:
        return Image(head[1].lower(), binascii.a2b_base64("".join(url[head.end() :].split()), strict_mode=True))
    except ValueError:
        raise TranscriptError("an image's data is not valid base64.") from None


def _calls(given: Any) -> tuple[ToolCall, ...]:
    calls = {}
    for each in given if isinstance(given, list) else [None]:
        match each:
            case {"id": str(call_id), "function": {"name": str(name)} as function}:
                arguments = function.get("arguments") or ""
                text = (
                    arguments
                    if isinstance(arguments, str)
                    else json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
                )
                calls[call_id] = make_call(call_id, name, text)
            case _:
                raise TranscriptError("tool_calls must be a list, each with an id and a function that has a name.")
    return tuple(calls.values())


def _message(message: Message, with_reasoning: bool) -> Json:
    if isinstance(message, Assistant):
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
        more = {"tool_calls": calls, "reasoning_content": message.reasoning * with_reasoning}
        return {"role": "assistant", "content": message.text} | {name: each for name, each in more.items() if each}
    images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
    content = [{"type": "text", "text": message.text}, *images] if images else message.text
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "name": message.name, "content": content}
    return {"role": "user", "content": content}
