"""Tool calls written as `<tool_call>` blocks in the text, the form that many open models were trained on."""

import re
from collections.abc import Collection, Sequence

import msgspec

from hermes.core.entries import ToolCall, ToolResult, ToolSpec

OPEN, CLOSE = "<tool_call>", "</tool_call>"
_BEGINNING = r"""\s*\{\s*["']name["']\s*:\s*["']([^"']+)["']\s*,\s*["'](?:arguments|parameters)["']\s*:"""
_QUOTED_LINE = r" {4}| {0,3}\t|\s*(?:(?:[-*+]|\d+[.)])\s+)*>"
_CODE_SPAN = r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)"
_JSON_STRING = r'"(?:\\.|[^"\\])*"'


def describe_tools(tools: Sequence[ToolSpec]) -> str:
    schemas = "\n".join(msgspec.json.encode({"type": "function", "function": tool}).decode() for tool in tools)
    return (
        f"# Tools\n\nThese functions are available:\n<tools>\n{schemas}\n</tools>\n\n"
        f'To call one, reply with:\n{OPEN}\n{{"name": <function-name>, "arguments": <args-json-object>}}\n{CLOSE}'
    )


def write_call(call: ToolCall) -> str:
    name = msgspec.json.encode(call.name).decode()
    return f'{OPEN}\n{{"name": {name}, "arguments": {call.arguments}}}\n{CLOSE}'


def write_result(result: ToolResult) -> str:
    return f"<tool_response>\n{result.text}\n</tool_response>"


class TextCallSplitter:
    """Takes calls to offered tools out of streamed text. One that is quoted, or shown as code, stays text."""

    def __init__(self, offered: Collection[str]) -> None:
        self.calls: list[tuple[str, str]] = []
        """Each call's name and arguments."""
        self._offered = offered
        self._held = ""
        self._next_look = 0
        self._fence = ""
        self._line_pieces: list[str] = []
        """Joined only when needed, or a long line would be copied for each of its pieces."""

    @property
    def _line(self) -> str:
        self._line_pieces = ["".join(self._line_pieces)]
        return self._line_pieces[0]

    def feed(self, text: str) -> str:
        """The text that is now known to be no part of a call."""
        if not self._offered:
            return text
        self._held += text
        return self.catch_up() if len(self._held) >= self._next_look else ""

    def catch_up(self) -> str:
        """What is held back is read again only once it has grown by a tenth, or a long call would take minutes."""
        shown = self._split(is_whole=False)
        self._next_look = len(self._held) * 11 // 10
        return shown

    def finish(self) -> str:
        """The rest. Models often stop just before the last closing tag."""
        return self._split(is_whole=True) + self._release(len(self._held))

    def _split(self, *, is_whole: bool) -> str:
        shown = ""
        while (start := self._held.find(OPEN)) >= 0:
            shown += self._release(start)
            if self._fence or re.match(_QUOTED_LINE, self._line) or re.match(rf"{OPEN}\s*[^\s{{]", self._held):
                shown += self._release(len(OPEN))
                continue
            if (end := self._find_close()) < 0 and not is_whole:
                return shown
            body, after = (
                (self._held[len(OPEN) :], "")
                if end < 0
                else (self._held[len(OPEN) : end], self._held[end + len(CLOSE) :])
            )
            # A backtick starts code only if another ends it, which the rest of the line will show.
            ticks = self._open_backticks()
            if ticks and "\n" not in after and not is_whole:
                return shown
            following = re.sub(_JSON_STRING, "", body) + " " + after.partition("\n")[0] if ticks else ""
            if ticks.isdisjoint(re.findall("`+", following)) and self._take_call(body):
                self._held = after
                self._line_pieces.append(OPEN)  # Spaces after a call are no indentation.
            else:
                shown += self._release(len(OPEN))
        partial = next((size for size in range(len(OPEN) - 1, 0, -1) if self._held.endswith(OPEN[:size])), 0)
        return shown + self._release(len(self._held) - partial)

    def _open_backticks(self) -> set[str]:
        if "`" not in self._line:
            return set()
        return {*re.findall("`+", re.sub(_CODE_SPAN, " ", self._line)), *re.findall("`+$", self._line)}

    def _find_close(self) -> int:
        """The closing tag, passing over any inside a JSON string, as in a file about tool calls."""
        quotes = end = 0
        while (end := self._held.find(CLOSE, (start := end) + 1)) >= 0:
            quotes += self._held[start:end].replace("\\\\", "").replace('\\"', "").count('"')
            if quotes % 2 == 0:
                break
        return end

    def _take_call(self, body: str) -> bool:
        try:
            call = msgspec.json.decode(body, type=dict)
        except (ValueError, RecursionError):
            # It is still a call, to be mended or refused: as text it would pass for the answer.
            if not (begun := re.match(_BEGINNING, body)):
                return False
            call = {"name": begun[1], "arguments": body[begun.end() :].partition(CLOSE)[0].strip().removesuffix("}")}
        name, arguments = call.get("name"), call.get("arguments", call.get("parameters", {}))
        if not isinstance(name, str) or name not in self._offered:
            return False
        self.calls.append((name, arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()))
        return True

    def _release(self, count: int) -> str:
        text, self._held = self._held[:count], self._held[count:]
        self._line_pieces.append(text)
        if "\n" not in text:
            return text
        *ended, rest = self._line.split("\n")
        self._line_pieces = [rest]
        for line in map(str.strip, ended):
            if self._fence and line.startswith(self._fence) and not line.strip(self._fence[0]):
                self._fence = ""
            elif not self._fence and line.startswith(("```", "~~~")) and "`" not in line.lstrip("`"):
                self._fence = line[: len(line) - len(line.lstrip(line[0]))]
        return text
