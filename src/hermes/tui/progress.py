"""Shows a turn's events as they happen."""

import contextlib
import sys

import msgspec

from hermes.core.calls import describe_call
from hermes.core.entries import Assistant, ToolResult
from hermes.core.events import Delta, Event, Notice, Question, Restart, ToolStart
from hermes.core.language import Verbatim
from hermes.core.text import one_line, printable
from hermes.tui.output import show_notice


class Progress:
    def __init__(self, *, quiet: bool, streams: bool) -> None:
        self.streams = streams
        """Replies are printed as they arrive. A pipe cannot take one back after a retry, so it waits."""
        self._quiet = quiet
        self._line_is_open = False

    def show(self, event: Event) -> None:
        match event:
            case Delta(reasoning=False) if self.streams:
                self._stream(printable(event.text))
            case Assistant() if event.calls or not event.cut:
                self.end_line()
                if event.calls and event.text.strip() and not self.streams and not self._quiet:
                    self._notice(Verbatim(event.text.strip()))
            case ToolStart() if not self._quiet:
                self._notice(Verbatim(f"· {one_line(describe_call(event), 100)}"))
            case ToolResult(failed=True) if not self._quiet:
                self._notice(f"  {event.name} failed: {_why(event.text)}")
            case Notice(text) | Restart(text):
                self._notice(text)

    async def ask(self, question: Question) -> str | None:
        from hermes.tui.questions import ask_in_terminal

        self.end_line()
        return await ask_in_terminal(question)

    def end_line(self) -> None:
        if self._line_is_open:
            self._stream("\n")

    def _stream(self, text: str) -> None:
        if text:
            self._line_is_open = not text.endswith("\n")
            with contextlib.suppress(OSError):
                sys.stdout.buffer.write(text.encode())
                sys.stdout.buffer.flush()

    def _notice(self, text: str) -> None:
        self.end_line()
        show_notice(text)


def _why(result: str) -> str:
    with contextlib.suppress(msgspec.DecodeError):
        fields = msgspec.json.decode(result, type=dict)
        result = str(fields.get("error") or f"exit code {fields.get('exit_code')}")
    return one_line(result, 160)
