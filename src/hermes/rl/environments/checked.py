"""Tasks that are checked by a command, or by their answer: our own, and those in the user's JSONL."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from hermes.core.errors import HermesError, nearest
from hermes.core.tool import Json
from hermes.rl.environment import Environment, Move, Task
from hermes.rl.environments.shipped import shipped_tasks
from hermes.rl.jsonl import parse_line, read_lines
from hermes.rl.results import AgentResult
from hermes.rl.workspace import Workspace


class Checked(Struct, frozen=True):
    files: dict[str, str] = {}
    setup: str = ""
    check: str = ""
    expect: str | int | float | None = None
    """What `check` must print. It is compared here, so it never enters the workspace."""
    answer: str | int | float | None = None
    solution: str = ""


class Terminal(Environment):
    name = "terminal"
    max_turns = 15

    def tasks(self) -> Iterable[Task]:
        return shipped_tasks("terminal", Checked)

    async def set_up(self, task: Task, workspace: Workspace) -> None:
        for path, content in task.data.files.items():
            await workspace.write(path, content)
        if task.data.setup:
            await workspace.require(task.data.setup)

    async def reward(self, task: Task, workspace: Workspace, result: AgentResult) -> float:
        wanted: Checked = task.data
        if wanted.answer is not None and not ends_with_answer(result.answer, str(wanted.answer)):
            return 0
        if not wanted.check:
            return 1
        ran = await workspace.run(wanted.check, seconds=60)
        return ran.exit_code == 0 and (wanted.expect is None or ran.output.strip() == str(wanted.expect).strip())

    def reference(self, task: Task, workspace: Workspace) -> Sequence[Move]:
        calls: list[Move] = [("terminal", {"command": task.data.solution})] if task.data.solution else []
        return calls if task.data.answer is None else [*calls, str(task.data.answer)]


class FromJsonl(Terminal):
    max_turns = Environment.max_turns

    def __init__(self, named: Path, files: Sequence[Path]) -> None:
        self.name, self.hidden, self._files = named.stem, files, files

    def tasks(self) -> Iterator[Task]:
        for path in self._files:
            for number, line in read_lines(path):
                try:
                    row = {key: _plain(value) for key, value in parse_line(line).items() if value is not None}
                    data = _read_task(row)
                except HermesError as error:
                    raise HermesError(f"Line {number} of {path} {error}") from None
                except msgspec.ValidationError as error:
                    raise HermesError(f"Line {number} of {path} is no task: {error}.") from None
                yield Task(
                    str(row.get("id", f"{path.stem}:{number}")), row["prompt"], data, str(row.get("image") or "")
                )


def _plain(value: Any) -> Any:
    """A table with gaps in a column of whole numbers exports 42 as 42.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _read_task(row: Json) -> Checked:
    """Other fields are allowed, but a misspelt `expect` would let every rollout pass."""
    data, absent = msgspec.convert(row, Checked), [each for each in Checked.__struct_fields__ if each not in row]
    for key in row:
        if meant := nearest(key, absent, 0.8):
            raise HermesError(f"has the field `{key}`. Did you mean `{meant}`?")
    if data.answer is not None and not str(data.answer).strip():
        data = msgspec.structs.replace(data, answer=None)
    if not data.check and data.answer is None:
        raise HermesError("has neither `check` nor `answer`, so it cannot be scored.")
    if not data.check and data.expect not in (None, ""):
        raise HermesError("has `expect`, but no `check` to print it.")
    return data


def ends_with_answer(said: str, answer: str) -> bool:
    """Letter case, spacing, emphasis and a full stop do not count. "142", "-42" and "0.42" are not 42."""
    text, wanted = (" ".join(re.sub(r"[*`]", "", each).casefold().split()).rstrip(".!。") for each in (said, answer))
    if not wanted:  # The answer is one of those very signs.
        return said.strip().endswith(answer.strip())
    return bool(re.search(rf"(?<![\w-])(?<!\d[.,]){re.escape(wanted)}$", text, re.ASCII))
