from hermes.core.entries import Assistant, Usage
from hermes.core.events import Delta, Emit
from hermes.core.model import ModelError
from hermes.core.text import well_formed
from hermes.providers.calls import CallAssembler
from hermes.providers.thinking import ThinkingSplitter


class Draft:
    """A reply while it arrives, whatever the wire format."""

    def __init__(self, model: str, emit: Emit) -> None:
        self.calls = CallAssembler()
        self.usage = Usage()
        self._model = model
        self._emit = emit
        self._thinking = ThinkingSplitter()
        self._text: list[str] = []
        self._reasoning: list[str] = []

    def add_text(self, text: str) -> None:
        self._add(self._thinking.feed(text))

    def add_reasoning(self, text: str) -> None:
        self._add([Delta(text, reasoning=True)])

    def looks_whole(self) -> bool:
        ends_a_sentence = "".join(self._text[-8:]).rstrip().endswith(tuple(".!?。！？"))
        return bool(self.usage.output or self.calls.finish(cut=False)) or ends_a_sentence

    def finish(self, *, cut: bool) -> Assistant:
        self._add(self._thinking.finish())
        text, reasoning = well_formed("".join(self._text)), well_formed("".join(self._reasoning))
        calls = self.calls.finish(cut=cut)
        if text.strip() or calls:
            return Assistant(text, calls, reasoning, cut, self._model, self.usage)
        if cut:
            raise ModelError(f"{self._model} used up its output limit before answering. Raise model.max_tokens.")
        what = "only reasoning and no answer" if reasoning.strip() else "an empty reply"
        raise ModelError(f"{self._model} sent {what}.", passing=True)

    def _add(self, deltas: list[Delta]) -> None:
        for delta in deltas:
            (self._reasoning if delta.reasoning else self._text).append(delta.text)
            self._emit(Delta(well_formed(delta.text), delta.reasoning))
