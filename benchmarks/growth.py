"""What ten times the input costs, for each kind that has a limit. Usage: scripts/benchmark growth [--runs N]

The cost of an input is what it adds to the processor time and the peak memory that the smallest one takes.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from support import sized_inputs as given
from support.command import Hermes
from support.scripted_model import ScriptedModel, say
from support.sized_inputs import KB, MB, TAKEN

# The kind, a large size that people really bring, and its unit.
KINDS = (
    (given.config_file, 100 * KB, "bytes"),
    (given.env_file, 100 * KB, "bytes"),
    (given.skill_file, 100 * KB, "bytes"),
    (given.piped_input, 800 * KB, "bytes"),
    (given.tool_output, 20 * MB, "bytes"),
    (given.stream_line, 1500 * KB, "bytes"),
    (given.stream_in_pieces, 10_000, "events"),
    (given.attachment, 1900 * KB, "bytes"),
    (given.api_body, 2400 * KB, "bytes"),
    (given.archive_size, 10 * MB, "bytes"),
    (given.archive_entries, 5_000, "entries"),
    (given.messages_in_a_minute, 120, "messages"),
)
# Read by the process itself, as a child's `ru_maxrss` starts at its parent's.
REPORT_AT_EXIT = """
import atexit, os, re, time
def report():
    peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
    open(os.path.dirname(__file__) + "/cost", "w").write(f"{time.process_time() * 1000} {int(peak) / 1024}")
atexit.register(report)
"""


def cost(kind, size: int) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(lambda request: say(TAKEN)) as model:
        top = Path(scratch)
        hermes = Hermes(top / "home", top / "project")
        hermes.project.mkdir()
        hermes.configure(model)
        (top / "sitecustomize.py").write_text(REPORT_AT_EXIT)
        hermes.env["PYTHONPATH"] = scratch
        try:
            assert TAKEN in (said := kind(hermes, model, size)), said[-500:]
        finally:
            hermes.end_all()
        return [*map(float, (top / "cost").read_text().split())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    for kind, size, unit in KINDS:
        costs = [[cost(kind, each) for each in (1, size, 10 * size)] for _ in range(runs)]
        least, usual, tenfold = (
            [*map(statistics.median, zip(*each, strict=True))] for each in zip(*costs, strict=True)
        )
        added = [f"{each[0] - least[0]:+7.0f} ms {each[1] - least[1]:+6.1f} MB" for each in (usual, tenfold)]
        print(f"{kind.__name__:21}{size:>11,} {unit:9}{added[0]}   tenfold {added[1]}", flush=True)


if __name__ == "__main__":
    main()
