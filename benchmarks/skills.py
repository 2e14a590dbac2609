"""What skills add to a one-shot. Usage: scripts/benchmark skills [RUNS]"""

import statistics
import sys
import tempfile
from pathlib import Path

from side_by_side import ANSWER, Agent
from support.scripted_model import ScriptedModel, say

SKILLS = 1000
ALLOWED = 0.15


def write_skills(folder: Path) -> None:
    for number in range(SKILLS):
        path = folder / f"category-{number % 20}" / f"skill-{number}" / "SKILL.md"
        (path.parent / "references").mkdir(parents=True)
        description = f"Does task number {number}, which comes up now and then, in the way that worked last time."
        path.write_text(f"---\nname: skill-{number}\ndescription: {description}\n---\n" + "Do the next step.\n" * 200)


def main() -> None:
    runs = int(sys.argv[1]) if sys.argv[1:] else 21
    executable = str(Path(sys.executable).with_name("hermes"))
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(lambda request: say(ANSWER)) as model:
        labels = ("toolset off", "bundled skills", f"{SKILLS:,} more")
        agents = [Agent(executable, Path(scratch, str(number)), model.url) for number in range(len(labels))]
        agents[0].run("config", "set", "agent.disabled_toolsets", '["skills"]')
        write_skills(agents[2].home / ".hermes/skills")
        first = [(agent.ask("hello").seconds, model.steps[-1].size) for agent in agents]
        times = list(zip(*([agent.ask("hello").seconds for agent in agents] for _ in range(runs)), strict=True))
    print(f"{'':16}{'median, ms':>12}{'best, ms':>12}{'first run, ms':>16}{'request, bytes':>16}")
    for label, seconds, (cold, size) in zip(labels, times, first, strict=True):
        print(
            f"{label:16}{statistics.median(seconds) * 1e3:12.1f}{min(seconds) * 1e3:12.1f}{cold * 1e3:16.0f}{size:16}"
        )
    # Run by run, so that a busy spell of the machine weighs on both sides.
    added = statistics.median(many / few for few, many in zip(times[1], times[2], strict=True)) - 1
    print(f"{SKILLS:,} skills add {added:.1%}; at most {ALLOWED:.0%} is allowed.")
    sys.exit(added > ALLOWED)


if __name__ == "__main__":
    main()
