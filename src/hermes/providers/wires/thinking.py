"""Reasoning that a model writes into its text, between tags."""

from hermes.core.events import Delta

_TAGS = ("think", "thinking", "thought", "reasoning")


class ThinkingSplitter:
    """Separates leading `<think>` blocks from the answer, however the stream is cut.

    Only a block at the start counts, so that a sentence about such tags stays whole.
    """

    def __init__(self) -> None:
        self._held = ""
        self._closing = ""
        self._answering = False
        self._has_thought = False

    def feed(self, text: str) -> list[Delta]:
        if self._answering:
            return [Delta(text)]
        is_still_blank = not self._closing and text.isspace() and self._held[-1:].isspace()
        self._held += text
        if is_still_blank:
            return []
        deltas: list[Delta] = []
        while self._read_thought(deltas) if self._closing else self._read_opening(deltas):
            pass
        return [delta for delta in deltas if delta.text]

    def finish(self) -> list[Delta]:
        """What was held back. A block that never closed is all reasoning."""
        held, self._held = self._held, ""
        if self._has_thought and not self._closing:
            held = held.lstrip()
        return [Delta(held, reasoning=bool(self._closing))] if held else []

    def _read_opening(self, deltas: list[Delta]) -> bool:
        start = self._held.lstrip()
        lowered = start[:16].lower()
        for tag in _TAGS:
            if lowered.startswith(f"<{tag}>"):
                self._held, self._closing, self._has_thought = start[len(tag) + 2 :], f"</{tag}>", True
                return True
        if not any(f"<{tag}>".startswith(lowered) for tag in _TAGS):
            deltas.append(Delta(start if self._has_thought else self._held))
            self._held, self._answering = "", True
        return False

    def _read_thought(self, deltas: list[Delta]) -> bool:
        end = self._held.find("</")
        while end >= 0 and self._held[end : end + len(self._closing)].lower() != self._closing:
            end = self._held.find("</", end + 1)
        if end < 0:
            safe = max(0, len(self._held) - len(self._closing) + 1)
            deltas.append(Delta(self._held[:safe], reasoning=True))
            self._held = self._held[safe:]
            return False
        deltas.append(Delta(self._held[:end], reasoning=True))
        self._held, self._closing = self._held[end + len(self._closing) :], ""
        return True
