from collections.abc import Sequence
from typing import Any

from hermes.core.entries import Assistant, ToolCall, ToolSpec, Usage
from hermes.core.events import Delta, Emit
from hermes.core.model import EmptyReplyError
from hermes.core.text import well_formed
from hermes.providers.wires.calls import CallAssembler, make_call
from hermes.providers.wires.text_calls import TextCallSplitter
from hermes.providers.wires.thinking import ThinkingSplitter

_MOST_TOKENS = 10**9


def token_count(given: Any) -> int:
    """A count that makes no sense is not worth losing the reply for, and must not reach the bill."""
    try:
        return count if 0 <= (count := int(given)) < _MOST_TOKENS else 0
    except (TypeError, ValueError, OverflowError):
        return 0


class Draft:
    """A reply while it arrives, whatever the wire format. Calls to `tools` are also looked for in its text."""

    def __init__(self, model: str, emit: Emit, tools: Sequence[ToolSpec]) -> None:
        self.calls = CallAssembler()
        self.usage = Usage()
        self._model = model
        self._emit = emit
        self._thinking = ThinkingSplitter()
        self._written = TextCallSplitter({tool.name for tool in tools})
        self._text: list[str] = []
        self._text_with_calls: list[str] = []
        self._reasoning: list[str] = []

    def add_text(self, text: str) -> None:
        self._add(self._thinking.feed(text))

    def add_reasoning(self, text: str) -> None:
        self._add([Delta(text, reasoning=True)])

    @property
    def is_chargeable(self) -> bool:
        return self.usage != Usage() or bool(self._text_with_calls or self._reasoning or self.calls.extras())

    def looks_whole(self) -> bool:
        self._show(self._written.catch_up(), self._text)
        ends_a_sentence = "".join(self._text[-8:]).rstrip().endswith(tuple(".!?。！？"))
        return bool(self.usage.output or self.calls.finish(cut=False) or self._written.calls) or ends_a_sentence

    def finish(self, *, cut: bool) -> Assistant:
        self._add(self._thinking.finish())
        whole_calls = len(self._written.calls)
        self._show(self._written.finish(), self._text)
        calls = self.calls.finish(cut=cut)
        # Beside native calls, a block in the text is only text.
        text = well_formed("".join(self._text_with_calls if calls else self._text))
        calls = calls or self._written_calls(cut and len(self._written.calls) > whole_calls)
        reasoning = well_formed("".join(self._reasoning))
        if text.strip() or calls:
            return Assistant(text if text.strip() else "", calls, reasoning, cut, self._model, self.usage)
        if cut:
            raise EmptyReplyError(f"{self._model} used up its output limit before answering. Raise model.max_tokens.")
        what = "only reasoning and no answer" if reasoning.strip() else "an empty reply"
        raise EmptyReplyError(f"{self._model} sent {what}.", passing=True)

    def _written_calls(self, last_is_cut: bool) -> tuple[ToolCall, ...]:
        written = self._written.calls
        return tuple(make_call("", *call, cut=last_is_cut and call is written[-1]) for call in written)

    def _add(self, deltas: list[Delta]) -> None:
        for delta in deltas:
            if delta.reasoning:
                self._show(delta.text, self._reasoning)
            else:
                self._text_with_calls.append(delta.text)
                self._show(self._written.feed(delta.text), self._text)

    def _show(self, text: str, pieces: list[str]) -> None:
        if text:
            pieces.append(text)
            self._emit(Delta(well_formed(text), reasoning=pieces is self._reasoning))
