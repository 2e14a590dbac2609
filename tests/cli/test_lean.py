"""What keeps a one-shot fast and small. The times themselves are measured in `benchmarks/`."""

import os
import re
import sys

import pytest

from support.scripted_model import call, say

LIBRARIES = {"hermes", "msgspec", "yaml", "dotenv", "httpcore2", "h11", "anyio", "truststore", "typing_extensions"}
OPTIONAL_TO_THEM = {"sniffio", "trio", "h2", "socksio", "_distutils_hack", "sitecustomize", "usercustomize", "org"}
UNUSED_BY_AN_ANSWER = ("backends", "sandbox", "tui.chat", "providers.embedded", "tools.text", "tools.search")


def imports(hermes, *arguments):
    report = hermes.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return set(re.findall(r"^import time:.*\d \| +(\S+)$", report, re.MULTILINE))


def libraries(modules):
    return {name.partition(".")[0] for name in modules} - set(sys.stdlib_module_names) - OPTIONAL_TO_THEM


def test_a_one_shot_imports_only_what_it_uses(hermes, model):
    hermes.write(".env", "OPENAI_API_KEY=k\n")
    modules = imports(hermes, "-z", "hi")
    assert libraries(modules) <= LIBRARIES
    assert not [name for name in modules if name.removeprefix("hermes.").startswith(UNUSED_BY_AN_ANSWER)]


def test_version_imports_next_to_nothing(hermes):
    modules = imports(hermes, "--version")
    assert libraries(modules) == {"hermes"} and not modules & {"asyncio", "argparse", "sqlite3"}


def test_the_first_request_is_small_and_describes_every_tool(hermes, model):
    hermes.run("-z", "hi")
    tools = {each["function"]["name"]: each["function"] for each in model.steps[0].request["tools"]}
    assert model.steps[0].size < 12_000
    assert set(tools) >= {"read_file", "write_file", "patch", "search_files", "terminal", "process", "clarify"}
    assert all(len(tool["description"]) > 30 for tool in tools.values())


def peak_megabytes(hermes, model, *calls):
    model.will(*calls, say("ok"))
    _, status, usage = os.wait4(hermes.start("-z", "go").pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="the unit of ru_maxrss differs")
def test_huge_output_and_huge_files_need_no_more_memory_than_small_ones(hermes, model, project):
    (project / "small").write_text("text\n")
    with open(project / "huge", "w") as file:
        file.write("a line of text\n" * 1000)
        file.truncate(1 << 30)
    small = peak_megabytes(hermes, model, call("terminal", command="echo hi"), call("read_file", path="small"))
    huge = peak_megabytes(
        hermes,
        model,
        call("terminal", command="yes 0123456789 | head -c 200000000; echo; echo the end"),
        call("read_file", path="huge", offset=990),
        call("search_files", pattern="absent", path="huge"),
        call("patch", path="huge", old_string="a line", new_string="the line"),
    )
    printed, read, searched, patched = model.results
    assert printed["output"].endswith("the end") and "line cut" in read["content"]
    assert searched["total_count"] == 0 and "over the limit" in patched["error"]
    assert huge < small + 16
