import re
import shlex
from pathlib import Path

from PIL import Image as Pillow

DOCS = Path(__file__).parents[2] / "docs"


def examples(language):
    text = (DOCS / "web.md").read_text() + (DOCS / "execute-code.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_scripts(agent, project):
    (project / "a.txt").write_text("one\nTODO\n")
    assert [agent.call("execute_code", code=code)["output"] for code in examples("python")] == ["a.txt 2", "True"]


def test_the_commands(hermes, model, project):
    Pillow.new("RGB", (50, 50)).save(project / "photo.jpg")
    for line in "".join(examples("sh")).splitlines():
        hermes.run(*shlex.split(line)[1:])
    assert b"data:image/jpeg" in model.steps[-1].body


def test_the_settings(hermes):
    for settings in examples("yaml"):
        hermes.write("config.yaml", settings)
        found = hermes.json("config", "check", code=None)  # Some name a file or a key that is not here.
        assert not found["unknown"] + found["unsupported"] and "no effect" not in str(found["problems"])
