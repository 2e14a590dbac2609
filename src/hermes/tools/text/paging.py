"""One page of lines out of text of any size, in the memory that the page takes."""

from hermes.core.tool import Json

_LONG_LINE = 2000
_COUNT_AHEAD = 64 * 1024 * 1024
_COUNT_AHEAD_REMOTELY = 2 * 1024 * 1024


class Pager:
    def __init__(
        self, *, first: int, limit: int, room: int, column: int = 1, numbered: bool = True, is_remote: bool = False
    ) -> None:
        self._first = first
        self._limit = limit
        self._room = room
        self._skip = column - 1
        self._numbered = numbered
        self._page: list[str] = []
        self._is_full = False
        self._left_to_count = _COUNT_AHEAD_REMOTELY if is_remote else _COUNT_AHEAD
        self._ended_lines = 0
        self._line = ""
        self._line_length = 0

    def feed(self, text: str) -> bool:
        """Take the next piece of text, and say whether more is wanted."""
        position = 0
        if not self._is_full and self._ended_lines + text.count("\n") >= self._first - 1:
            position = self._fill(text)
        # Before and after the page, lines are only counted.
        self._ended_lines += text.count("\n", position)
        if position < len(text):
            self._line_length = 0 if text.endswith("\n") else 1
        is_in_cut_line = bool(self._line) and self._line_length > self._skip + len(self._line)
        if self._is_full or is_in_cut_line:
            self._left_to_count -= len(text)
        return self._left_to_count > 0

    def finish(self, *, at_end: bool) -> Json:
        if self._line_length:
            self._end_line()
        result: Json = {"content": "\n".join(self._page), "total_lines": self._ended_lines if at_end else None}
        following = self._first + len(self._page)
        if following <= self._ended_lines or not at_end:
            result |= {"truncated": True, "hint": f"More remains: continue with offset={following}."}
        elif not self._page and self._first > 1:
            result["hint"] = "The offset is past the last line."
        return result

    def _fill(self, text: str) -> int:
        position = 0
        while not self._is_full and position < len(text):
            newline = text.find("\n", position)
            end = len(text) if newline < 0 else newline
            if self._ended_lines + 1 >= self._first:
                start = position + max(0, self._skip - self._line_length)
                self._line += text[start : min(end, start + self._width() - len(self._line))]
            self._line_length += end - position
            position = end + 1
            if newline >= 0:
                self._end_line()
        return position

    def _width(self) -> int:
        # Asked for by its own offset, a long line may take half the page.
        return _LONG_LINE if self._page else max(self._room // 2, 200)

    def _end_line(self) -> None:
        self._ended_lines += 1
        if not self._is_full and self._ended_lines >= self._first:
            self._add_line()
        self._line, self._line_length = "", 0

    def _add_line(self) -> None:
        line, shown_to = self._line.removesuffix("\r"), self._skip + len(self._line)
        if shown_to < self._line_length:
            line += f" [line cut: read on with offset={self._ended_lines}, column={shown_to + 1}]"
        if self._numbered:
            line = f"{self._ended_lines}|{line}"
        self._skip = 0
        self._room -= len(line) + 2 + line.count('"') + line.count("\\") + line.count("\t")  # As JSON.
        if self._room >= 0 or not self._page:
            self._page.append(line)
        self._is_full = self._room < 0 or len(self._page) >= self._limit
