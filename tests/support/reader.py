"""Someone who types the manual's examples into a shell, line by line, and answers what is asked."""

import re
import tomllib
from pathlib import Path

import pexpect

from support.command import EXECUTABLE
from support.examples import TOP
from support.ports import free_port

CHAT_PROMPT = r"\x1b\[\?2004h"
# These run the tests themselves, take many minutes, or need a container engine. Only what they name is looked up.
_NOT_TYPED = re.compile(r"\./scripts/(test|benchmark)|docker compose|TEST_CONTAINER_ENGINE=|pip install")


class Reader:
    def __init__(self, hermes):
        self.hermes = hermes
        self.instead = {}
        """For placeholders, and for addresses that are not this machine's."""
        self.answers = {CHAT_PROMPT: "/exit\r"}
        """Keys to press, by a pattern of what is shown. Each is used at most once for a line."""
        hermes.env |= {
            "PATH": f"{Path(EXECUTABLE).parent}:{hermes.home}/.local/bin:{hermes.env['PATH']}",
            "ALL_PROXY": f"http://127.0.0.1:{free_port()}",  # So that a forgotten address leads nowhere.
        }

    def follow(self, *blocks):
        """What each line printed."""
        return [self.type(line) for block in blocks for line in block.replace("\\\n", "").splitlines() if line.strip()]

    def type(self, line):
        if _NOT_TYPED.match(line):
            return _look_up(line)
        for old, new in self.instead.items():
            line = line.replace(old, new)
        shell = "fish" if line.endswith("| source") else "bash"
        arguments = ["-c", line] if shell == "fish" else ["-eo", "pipefail", "-c", line]
        child, answers, shown = self.hermes.in_terminal(*arguments, program=shell), dict(self.answers), ""
        while at := child.expect([pexpect.EOF, *answers]):
            shown += child.before + child.after
            child.send(keys := answers.pop(list(answers)[at - 1]))
            if keys == "\x03":
                child.expect(pexpect.EOF)
                return shown
        shown += child.before
        assert child.wait() == 0 and "Traceback" not in shown, f"{line}\n{shown}"
        return shown


def _look_up(line):
    words = line.partition("#")[0].split()
    if words[0] == "pip":
        extras = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        assert set(re.fullmatch(r"""pip install ["']\.\[(.+)\]["']""", " ".join(words))[1].split(",")) <= set(extras)
    elif words[0] == "./scripts/benchmark":
        assert (TOP / "benchmarks" / f"{words[1] if words[1:] else 'side_by_side'}.py").exists()
    else:
        assert (TOP / {"docker": "compose.yaml", "./scripts/test": words[0]}.get(words[0], "tests/backends")).exists()
    return ""
