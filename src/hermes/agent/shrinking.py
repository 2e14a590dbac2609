"""Making messages smaller while they stay valid. Nothing stored is touched, and a handle leads back to it."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from hermes.agent.tokens import clip, message_tokens, text_tokens
from hermes.core.entries import Assistant, ToolResult
from hermes.core.model import Message

CLEARED = "[Old tool output cleared]"
_WORTH_CLEARING = 200
_OLD_ARGUMENT_TOKENS = 150
Step = list[Message]
"""One message, or a reply with the results of its calls: these are never parted."""


def into_steps(messages: Sequence[Message]) -> list[Step]:
    steps: list[Step] = []
    for message in messages:
        if isinstance(message, ToolResult):
            steps[-1].append(message)
        else:
            steps.append([message])
    return steps


class Shrinker:
    def __init__(self, ids: Mapping[int, int]) -> None:
        self.ids = dict(ids)
        """For each message, by identity, its id in the journal."""
        self._made: list[Message] = []  # Kept alive, so that no identity is used twice.

    def handle(self, message: Message) -> str:
        stored = self.ids.get(id(message))
        return f"session_search(around_message_id={stored}) has it" if stored else "session_search can find it"

    def pruned(self, message: Message) -> Message:
        """An old message without its bulk: tool output, long arguments and images."""
        if isinstance(message, Assistant):
            return self._with(message, calls=self._short_calls(message, _OLD_ARGUMENT_TOKENS))
        if isinstance(message, ToolResult) and (len(message.text) > _WORTH_CLEARING or message.images):
            return self._with(message, text=f"{CLEARED} {self.handle(message)}.", images=())
        return (
            self._with(message, text=f"{message.text}\n[Old image cleared]", images=()) if message.images else message
        )

    def within(self, step: Step, tokens: int) -> Step:
        """As much of a step as fits, the longest parts giving way first. One with very many calls may still be over."""
        each = tokens
        shrunk = step
        while message_tokens(shrunk) > tokens and each > 8:
            each = int(each * min(0.85, tokens / message_tokens(shrunk) + 0.1))
            shrunk = [self._cut(message, each) for message in step]
        return shrunk

    def _cut(self, message: Message, tokens: int) -> Message:
        text = clip(message.text, tokens, f"[Cut to fit the window; {self.handle(message)}.]")
        if isinstance(message, Assistant):
            return self._with(message, text=text, calls=self._short_calls(message, tokens))
        images = message.images[: tokens // 1500]
        return self._with(message, text=text + "\n[Image left out]" * (images != message.images), images=images)

    def _short_calls(self, reply: Assistant, tokens: int) -> tuple[Any, ...]:
        return tuple(replace(call, arguments=_short_arguments(call.arguments, tokens)) for call in reply.calls)

    def _with(self, message: Message, **changes: Any) -> Message:
        if all(getattr(message, name) == value for name, value in changes.items()):
            return message
        self._made.append(changed := replace(message, **changes))
        self.ids[id(changed)] = self.ids.get(id(message), 0)
        return changed


def _short_arguments(arguments: str, tokens: int) -> str:
    """Still a JSON object, with the same keys if they fit."""
    if text_tokens(arguments) <= tokens:
        return arguments
    values = msgspec.json.decode(arguments)
    texts = {
        name: each if isinstance(each, str) else msgspec.json.encode(each).decode() for name, each in values.items()
    }
    share = tokens // (2 * len(values) or 1)
    short = {name: values[name] if text_tokens(text) <= share else clip(text, share) for name, text in texts.items()}
    encoded = msgspec.json.encode(short).decode()
    return encoded if text_tokens(encoded) <= tokens else "{}"
