"""Counting tokens without a tokenizer. The provider's own count then says how far off that is."""

from collections.abc import Iterable, Sequence

import msgspec

from hermes.core.entries import Assistant, Compaction, Entry
from hermes.core.model import Message, Request

_CHARACTERS_PER_TOKEN = 3.6
_PER_MESSAGE = 8
_PER_IMAGE = 1500


def text_tokens(text: str) -> int:
    # Outside ASCII, a token is about a character in Chinese and half of one in Russian: both two extra bytes.
    extra_bytes = 0 if text.isascii() else len(text.encode(errors="replace")) - len(text)
    return int(len(text) / _CHARACTERS_PER_TOKEN + extra_bytes * 0.45) + 1


def message_tokens(messages: Iterable[Message]) -> int:
    total = 0
    for message in messages:
        total += _PER_MESSAGE + text_tokens(message.text)
        if isinstance(message, Assistant):
            total += sum(2 * _PER_MESSAGE + text_tokens(call.arguments) for call in message.calls)
        else:
            total += _PER_IMAGE * len(message.images)
    return total


def prefix_tokens(request: Request) -> int:
    return text_tokens(request.instructions) + text_tokens(msgspec.json.encode(request.tools).decode())


def correction(entries: Sequence[Entry], request: Request) -> float:
    """The provider's count of the last prompt, over our estimate of the same."""
    for entry in reversed(entries):
        if isinstance(entry, Assistant) and (counted := entry.usage.input + entry.usage.cached):
            at = next((at for at in reversed(range(len(request.messages))) if request.messages[at] is entry), None)
            if at is not None:
                # Some servers count only what their cache lacked, so a low figure is not believed in full.
                return min(max(counted / (prefix_tokens(request) + message_tokens(request.messages[:at])), 0.75), 5)
        elif isinstance(entry, Compaction):
            return entry.correction
    return 1.0


def clip(text: str, tokens: int, note: str = "[…]") -> str:
    """`text`, or as much of its two ends as fits."""
    if text_tokens(text) <= tokens:
        return text
    keep = len(text)
    while keep and text_tokens(clipped := f"{text[: keep * 2 // 3]}\n{note}\n{text[len(text) - keep // 3 :]}") > tokens:
        keep = min(keep - 1, int(keep * max(tokens, 0) / text_tokens(clipped)))
    return clipped if keep else note
