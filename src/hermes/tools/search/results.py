"""One page of search results, from lines in ripgrep's format: `PATH\\0NUMBER:TEXT` or `PATH\\0COUNT`."""

import asyncio
import fnmatch
import re
from collections import deque
from typing import Literal

from msgspec import Struct

from hermes.core.errors import ToolError
from hermes.core.tool import Json

LINE_WIDTH = 400
# Matches past the page are counted this far, so that total_count usually is the total.
_COUNT_AHEAD = 5000
_LONGEST_LINE = 16_384
_MOST_CHOICES = 256
_NUMBERED = re.compile(r"(\d+)([:-])(.*)", re.DOTALL)


class Query(Struct, frozen=True):
    pattern: str
    path: str
    mode: Literal["content", "files_only", "count", "files"]
    file_glob: str
    context: int


class Page:
    def __init__(self, query: Query, prefix: str, offset: int, limit: int, room: int) -> None:
        self.count = 0
        self.is_done = asyncio.Event()
        self._query = query
        self._prefix = prefix
        self._offset = offset
        self._limit = limit
        self._room = room
        globs = query.file_glob, _name_glob(query.pattern) if query.mode == "files" else ""
        self._globs = [_Glob(each) for each in globs if each]
        self._items: list[Json] = []
        self._recent: deque[tuple[str, int, str]] = deque(maxlen=query.context)
        self._partial = b""

    def feed(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        self._partial = self._partial[:_LONGEST_LINE]
        for line in lines:
            if self.is_done.is_set():
                return
            path, _, rest = line.decode(errors="replace").partition("\0")
            is_hit = rest not in ("", "0") or self._query.mode == "files"  # grep also counts where there is nothing.
            if is_hit and all(glob.takes(path) for glob in self._globs):
                self._add(path.removeprefix(self._prefix), rest)

    def result(self) -> Json:
        result: Json = {"total_count": self.count}
        if self._query.mode == "content":
            result["matches"] = self._items
        elif self._query.mode == "count":
            result["counts"] = {item["path"]: item["count"] for item in self._items}
        else:
            result["files"] = [item["path"] for item in self._items]
        if (following := self._offset + len(self._items)) < self.count:
            uncounted = " There are more than total_count." * self.is_done.is_set()
            result |= {"truncated": True, "hint": f"Continue with offset={following}.{uncounted}"}
        return result

    def _add(self, path: str, rest: str) -> None:
        if self._query.mode != "content":
            self._count({"path": path, "count": int(rest) if rest.strip().isdigit() else 0})
        elif parts := _NUMBERED.fullmatch(rest):
            number, text = int(parts[1]), parts[3].rstrip("\r")[: LINE_WIDTH + 40]
            if parts[2] == ":":
                before = [
                    each for where, at, each in self._recent if where == path and number - at <= self._query.context
                ]
                self._count({"path": path, "line": number, "content": text} | ({"before": before} if before else {}))
                self._recent.clear()
            elif not self._follows_last_match(path, number, text):
                self._recent.append((path, number, text))

    def _follows_last_match(self, path: str, number: int, text: str) -> bool:
        is_last_shown = bool(self._items) and self.count == self._offset + len(self._items)
        if (
            not is_last_shown
            or self._items[-1]["path"] != path
            or number - self._items[-1]["line"] > self._query.context
        ):
            return False
        self._items[-1].setdefault("after", []).append(text)
        self._room -= len(text) + 4
        return True

    def _count(self, item: Json) -> None:
        self.count += 1
        if self.count > self._offset and len(self._items) < self._limit and self._room > 0:
            self._items.append(item)
            self._room -= len(repr(item))
        elif self.count > self._offset + len(self._items) + _COUNT_AHEAD:
            self.is_done.set()


def _name_glob(pattern: str) -> str:
    """A bare word means any name that has it."""
    return pattern if re.search(r"[*?\[{/]", pattern) else f"*{pattern}*"


class _Glob:
    def __init__(self, glob: str) -> None:
        self._excludes = glob.startswith("!")
        self._choices: list[list[str]] = []
        waiting = [glob.removeprefix("!")]
        while waiting:
            if braces := re.search(r"\{([^{}]*)\}", (each := waiting.pop())[:1000]):
                waiting += (each[: braces.start()] + choice + each[braces.end() :] for choice in braces[1].split(","))
            else:
                self._choices.append(["**", *each.removeprefix("./").split("/")])
            if len(waiting) + len(self._choices) > _MOST_CHOICES:
                raise ToolError(f"The glob's braces stand for more than the limit of {_MOST_CHOICES} patterns.")

    def takes(self, path: str) -> bool:
        return any(_parts_match(path.split("/"), parts) for parts in self._choices) != self._excludes


def _parts_match(names: list[str], parts: list[str]) -> bool:
    """`**` stands for any number of folders; every other part for one name."""
    reachable = {0}
    for part in parts:
        if part == "**":
            reachable = set(range(min(reachable, default=len(names) + 1), len(names) + 1))
        else:
            reachable = {at + 1 for at in reachable if at < len(names) and fnmatch.fnmatchcase(names[at], part)}
    return len(names) in reachable
