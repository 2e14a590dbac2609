"""Telling the supervisor's news apart from the command's output, in the one stream that carries both."""

from collections.abc import Callable

from hermes.core.backend import Sink


class MarkedStream:
    def __init__(self, mark: bytes, output: Sink, news: Callable[[str, str], None]) -> None:
        self.preamble = b""
        """The end of what came before the supervisor began: a login's chatter, or why there was no login."""
        self._mark = mark
        self._output = output
        self._news = news
        self._has_begun = False
        self._held = b""

    def feed(self, data: bytes) -> None:
        data = self._held + data
        while (start := data.find(self._mark)) >= 0 and (end := data.find(b"\n", start)) >= 0:
            self._pass_on(data[:start])
            word, _, value = data[start + len(self._mark) : end].decode(errors="replace").partition(" ")
            self._has_begun = True
            self._news(word, value)
            data = data[end + 1 :]
        if start < 0:  # The data may end in the first part of a mark.
            start = data.rfind(self._mark[:1], -len(self._mark))
            if start < 0 or not self._mark.startswith(data[start:]):
                start = len(data)
        self._pass_on(data[:start])
        self._held = data[start:]

    def _pass_on(self, data: bytes) -> None:
        if not self._has_begun:
            self.preamble = (self.preamble + data)[-2000:]
        elif data:
            self._output(data)
