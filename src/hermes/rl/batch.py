"""A file of prompts, to a file of trajectories."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from hermes.core.errors import HermesError
from hermes.core.tool import Json
from hermes.library.trajectories import share_gpt
from hermes.rl.environment import Environment, Task
from hermes.rl.jsonl import parse_line, read_lines
from hermes.rl.ledger import Ledger
from hermes.rl.progress import Progress
from hermes.rl.results import AgentResult, Rollout
from hermes.rl.running import Plan, rolling, run_all, try_model
from hermes.rl.workspace import Workspace
from hermes.storage.files import replace_file

_SUMMED = ("input_tokens", "cached_tokens", "output_tokens")


class Unscored(Environment):
    name = "batch"
    network = True

    def __init__(self, toolsets: Sequence[str], instructions: str, hidden: Sequence[Path]) -> None:
        self.toolsets, self.instructions, self.hidden = toolsets, instructions, hidden

    async def reward(self, task: Task, workspace: Workspace, result: AgentResult) -> float:
        return 0


async def run_batch(plan: Plan, prompts: Path, out: Path, form: str, progress: Progress, *, resume: bool) -> Json:
    """Returns what it also writes to `statistics.json`."""
    bad_lines: list[int] = []
    progress.total = sum(1 for _ in read_lines(prompts)) if prompts.is_file() or not prompts.exists() else None
    model = await try_model(plan, progress.say)
    with Ledger(out, "trajectories.jsonl", {"format": form, "model": model} | plan.conditions, resume=resume) as ledger:

        def refuse(number: int, error: HermesError) -> None:
            bad_lines.append(number)
            progress.say(f"Line {number} of {prompts} {error} It is left out.")
            progress.skip()

        def waiting() -> Iterator[tuple[int, Task]]:
            for index, task in _read_prompts(prompts, refuse):
                if ledger.has(index, task.prompt):
                    progress.skip()
                else:
                    yield index, task

        async def do(job: tuple[int, Task]) -> Rollout:
            index, task = job
            result = (rollout := await roll(msgspec.structs.replace(task, data=None))).result
            if result.failed:
                ledger.add_failure(index, task.prompt, {"ended": result.ended, "error": result.error})
            else:
                ledger.add(index, task.prompt, _row(task, result, plan.environment.toolsets, form))
            progress.advance(result)
            return rollout

        async with rolling(plan, progress.say) as roll:
            await run_all(waiting(), do, plan.concurrency)
        ledger.put_in_order()
        summary = {"model": model, **_statistics(ledger.rows()), "failed": ledger.failures, "bad_lines": bad_lines}
        replace_file(out / "statistics.json", json.dumps(summary, indent=2).encode())
        return summary


def _read_prompts(path: Path, refuse: Callable[[int, HermesError], None]) -> Iterator[tuple[int, Task]]:
    """A bad line keeps its index, so that it can be mended for a later `--resume`."""
    for index, (number, line) in enumerate(read_lines(path)):
        try:
            row = parse_line(line)
        except HermesError as error:
            refuse(number, error)
        else:
            prompt, image = row.pop("prompt"), str(row.get("image") or row.get("docker_image") or "")
            yield index, Task(str(index), prompt, row, image)


def _row(task: Task, result: AgentResult, toolsets: Sequence[str], form: str) -> Json:
    names = [each["function"]["name"] for each in result.tools]
    calls, failures = Counter(each["name"] for each in result.calls), Counter(each.tool for each in result.tool_errors)
    talk: Json = {"messages": result.messages, "tools": result.tools}
    metadata = {"timestamp": datetime.now().isoformat(), "model": result.model, "ended": result.ended}
    metadata |= {name: getattr(result, name) for name in (*_SUMMED, "cost", "seconds")}
    return {
        **(talk if form == "openai" else {"conversations": share_gpt(result.messages, result.tools)}),
        "metadata": metadata | ({"input": task.data} if task.data else {}),
        "completed": result.finished_naturally,
        "partial": not result.finished_naturally,
        "api_calls": result.turns_used,
        "toolsets_used": toolsets,
        # Every tool is in every row, and no invented one, so that a table can be made of them.
        "tool_stats": {
            name: {"count": calls[name], "success": calls[name] - failures[name], "failure": failures[name]}
            for name in names
        },
        "tool_error_counts": {name: failures[name] for name in names},
    }


def _statistics(lines: Iterator[bytes]) -> Json:
    totals: Counter[str] = Counter()
    tools: dict[str, Counter[str]] = {}
    cost: Any = 0
    for row in map(msgspec.json.decode, lines):
        totals.update(rows=1, completed=int(row["completed"]), **{name: row["metadata"][name] for name in _SUMMED})
        cost = None if None in (cost, row["metadata"]["cost"]) else cost + row["metadata"]["cost"]
        for name, counts in row["tool_stats"].items():
            tools.setdefault(name, Counter()).update(counts)
    return {name: totals[name] for name in ("rows", "completed", *_SUMMED)} | {"cost": cost, "tool_stats": tools}
