"""What keeps a one-shot fast and small. The times themselves are measured in `benchmarks/`."""

import re
import resource
import sys

from support.huge import calls_on_huge_inputs
from support.scripted_model import say

LIBRARIES = {"hermes", "msgspec", "yaml", "dotenv", "h11", "typing_extensions"}
OPTIONAL_TO_THEM = {
    "_distutils_hack",
    "_missing_stdlib_info",
    "sitecustomize",
    "usercustomize",
    "org",
}
UNUSED_BY_AN_ANSWER = (
    "backends",
    "sandbox",
    "tui.chat",
    "providers.embedded",
    "tools.text",
    "tools.search",
    "guards",
    "agent.compression",
    "journal.search",
)


def imports(hermes, *arguments):
    report = hermes.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return set(re.findall(r"^import time:.*\d \| +(\S+)$", report, re.MULTILINE))


def libraries(modules):
    return {name.partition(".")[0] for name in modules} - set(sys.stdlib_module_names) - OPTIONAL_TO_THEM


def test_a_one_shot_imports_only_what_it_uses(hermes, model):
    hermes.write(".env", "OPENAI_API_KEY=k\n")
    modules = imports(hermes, "-z", "hi")
    assert libraries(modules) <= LIBRARIES and "importlib.metadata" not in modules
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


def test_huge_output_and_huge_files_are_handled_under_a_memory_cap(hermes, model, project):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (150 << 20, 150 << 20))

    model.will(*calls_on_huge_inputs(project), say("ok"))
    hermes.run("-z", "go", preexec_fn=cap)
    printed, read, searched, patched = model.results
    assert printed["output"].endswith("the end") and "line cut" in read["content"]
    assert searched["total_count"] == 0 and "over the limit" in patched["error"]
