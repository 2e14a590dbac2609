"""The MCP project's own reference server, and its conformance suite."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from hermes.core.entries import ToolResult
from support.ports import free_port
from support.scripted_model import call, say
from support.servers import CACHE, running

pytestmark = pytest.mark.real
TESTS = Path(__file__).parents[1]
NODE = [str(CACHE / "node22/bin/node"), "--require", str(TESTS / "support/loopback_only.cjs")]
PROGRAMS = CACHE / "mcp/node_modules/.bin"
EVERYTHING = str(PROGRAMS / "mcp-server-everything")
SCENARIOS = """
    initialize tools_call elicitation-sep1034-client-defaults sse-retry
    auth/metadata-default auth/metadata-var1 auth/metadata-var2 auth/metadata-var3 auth/basic-cimd
    auth/scope-from-www-authenticate auth/scope-from-scopes-supported auth/scope-omitted-when-undefined
    auth/scope-step-up auth/scope-retry-limit auth/pre-registration auth/resource-mismatch
    auth/token-endpoint-auth-basic auth/token-endpoint-auth-post auth/token-endpoint-auth-none
    auth/2025-03-26-oauth-metadata-backcompat auth/2025-03-26-oauth-endpoint-fallback
    auth/offline-access-scope auth/offline-access-not-supported
    auth/client-credentials-jwt auth/client-credentials-basic
""".split()  # noqa: SIM905
DO_NOT_APPLY = ["auth/cross-app-access-complete-flow"]


def listening(mode, port, folder):
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    return running([*NODE, EVERYTHING, mode], is_up, folder / "everything.log", env={"PORT": str(port)})


def use_everything(agent):
    def use(tool, /, **arguments):
        return agent.call(f"mcp__everything__{tool}", **arguments)

    assert use("echo", message="héllo 世界") == {"result": "Echo: héllo 世界"}
    assert "5" in use("get-sum", a=2, b="3")["result"]
    assert "temperature" in str(use("get-structured-content", location="Chicago"))
    assert "demo://" in use("get-resource-links", count=2)["result"]
    assert use("read_resource", uri=use("list_resources")["resources"][0]["uri"])["result"]
    assert "Oslo" in use("get_prompt", name="args-prompt", arguments={"city": "Oslo"})["result"]
    assert "refused" in use("read_resource", uri="demo://nothing")["error"]
    use("get-tiny-image")
    assert agent.seen(ToolResult)[-1].images[0].media_type == "image/png"


def test_the_reference_server_over_stdio(hermes, model, agent):
    hermes.configure(model, mcp_servers={"everything": {"command": NODE[0], "args": [EVERYTHING, "stdio"]}})
    use_everything(agent)


@pytest.mark.parametrize(("mode", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_the_reference_server_over_http_and_after_its_restart(hermes, model, agent, tmp_path, mode, path):
    port = free_port()
    hermes.configure(model, mcp_servers={"everything": {"url": f"http://127.0.0.1:{port}/{path}"}})
    with listening(mode, port, tmp_path):
        use_everything(agent)
    with listening(mode, port, tmp_path):
        assert agent.call("mcp__everything__echo", message="again") == {"result": "Echo: again"}


def test_npx_starts_a_server_in_a_new_named_profile(hermes, model, project):
    (project / "node_modules").symlink_to(PROGRAMS.parent)
    hermes.configure(model, "work")
    hermes.env["PATH"] = f"{Path(NODE[0]).parent}:{hermes.env['PATH']}"
    hermes.run("-p", "work", "mcp", "add", "e", "--command", "npx", "--args", "--offline", "mcp-server-everything")
    model.will(call("mcp__e__get-env"), say("ok"))
    hermes.run("-p", "work", "-z", "go")
    assert json.loads(model.results[0]["result"])["HOME"] == str(hermes.profile_home("work") / "home")


def conformance(*arguments, folder):
    env = {"PATH": os.defpath, "PYTHONPATH": str(TESTS), "NODE_COMPILE_CACHE": str(CACHE / "mcp/compiled")}
    argv = [*NODE, PROGRAMS / "conformance", *arguments]
    return subprocess.run(argv, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_no_scenario_is_left_out(project):
    listed = re.findall(r"- (\S+) \[", conformance("list", "--client", folder=project).stdout)
    assert sorted(listed) == sorted(SCENARIOS + DO_NOT_APPLY)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(scenario, project):
    command = f"{sys.executable} -m support.conformance_client"
    done = conformance("client", "--command", command, "--scenario", scenario, "--timeout", "90000", folder=project)
    assert done.returncode == 0 and "0 failed, 0 warnings" in done.stdout, done.stdout
