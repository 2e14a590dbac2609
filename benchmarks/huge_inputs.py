"""Peak memory with small inputs and with huge ones. Usage: scripts/benchmark huge_inputs"""

import sys
import tempfile
from pathlib import Path

from side_by_side import ANSWER, Agent
from support.huge import calls_on_huge_inputs
from support.scripted_model import ScriptedModel, call, in_order, say


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(in_order()) as model:
        agent = Agent(str(Path(sys.executable).with_name("hermes")), Path(scratch), model.url)
        (agent.workspace / "small").write_text("a line of text\n")
        small = [call("terminal", command="echo hi"), call("read_file", path="small")]
        command, *on_file = calls_on_huge_inputs(agent.workspace)
        for label, calls in (("small", small), ("200 MB of output", [command]), ("a 1 GB file", on_file)):
            model.will(*calls, say(ANSWER))
            run = agent.ask("go")
            print(f"{label:20}{run.peak_mb:6.1f} MB{run.seconds:6.2f} s")


if __name__ == "__main__":
    main()
