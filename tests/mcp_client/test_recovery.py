import asyncio
import sys

import pytest

from hermes.core import limits
from hermes.core.events import Notice
from hermes.mcp import servers
from support.command import is_locked, wait_until
from support.mcp_server import stdio
from support.ports import free_port
from support.scripted_model import call, say, together


@pytest.mark.parametrize("status", [404, 400])
def test_an_expired_session_is_opened_again_and_the_call_made_once(agent, remote, status):
    agent.turn(say("ok"))
    remote.sessions.clear()
    remote.forgotten_status = status
    assert "result" in agent.call("mcp__s__echo")
    assert (remote.count("initialize"), remote.count("tools/call")) == (2, 1)


def test_calls_that_run_together_all_survive_an_expired_session(hermes, model, agent, remote):
    hermes.configure(model, mcp_servers={"s": {"url": remote.url, "supports_parallel_tool_calls": True}})
    agent.turn(say("ok"))
    remote.sessions.clear()
    agent.turn(together(*(call("mcp__s__echo", n=n) for n in range(4))), say("ok"))
    assert all("result" in each for each in model.results) and remote.count("tools/call") == 4


def test_a_server_that_was_down_returns_and_its_failures_are_forgotten(agent, remote, monkeypatch, offered):
    clock = [0.0]
    monkeypatch.setattr(servers, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    remote.outage = (503,)
    for _ in range(3):
        agent.turn(say("ok"))
    asked = len(remote.requests)
    agent.turn(say("ok"))
    assert len(remote.requests) == asked and ["HTTP 503" in each.text for each in agent.seen(Notice)] == [True]
    remote.outage, clock[0] = None, 600
    assert "result" in agent.call("mcp__s__echo")

    remote.sessions.clear()
    remote.brain.modern = True  # It now refuses the handshake.
    assert "not available" in agent.call("mcp__s__echo")["error"] and "mcp__s__echo" in offered()
    remote.brain.modern = False
    assert "result" in agent.call("mcp__s__echo")


@pytest.mark.parametrize("way", ["stdio", "http"])
def test_a_slow_call_fails_alone(hermes, model, agent, remote, way):
    settings = stdio() if way == "stdio" else {"url": remote.url}
    hermes.configure(model, mcp_servers={"s": settings | {"timeout": 1.5}})
    assert "did not answer in 1.5 s" in agent.call("mcp__s__nap", seconds=30)["error"]
    assert "result" in agent.call("mcp__s__echo")
    assert way == "stdio" or (remote.count("initialize"), remote.count("notifications/cancelled")) == (1, 1)


def test_a_server_that_dies_in_a_call_is_started_again_but_the_call_is_not_repeated(hermes, model, agent):
    hermes.configure(model, mcp_servers={"s": stdio()})
    error = agent.call("mcp__s__die")["error"]
    assert all(part in error for part in ("exit code 3", "out of luck", "may have had some effect"))
    assert "result" in agent.call("mcp__s__echo")


@pytest.mark.parametrize("way", ["stdio", "http"])
def test_an_answer_over_the_limit_is_refused(hermes, model, agent, remote, monkeypatch, way):
    monkeypatch.setattr(limits, "MCP_MESSAGE_BYTES", 20_000)
    hermes.configure(model, mcp_servers={"s": stdio() if way == "stdio" else {"url": remote.url}})
    assert "over the limit" in agent.call("mcp__s__echo", text="x" * 300_000)["error"]
    assert "result" in agent.call("mcp__s__echo")


def test_user_and_model_are_told_of_each_server_that_fails_and_the_chat_goes_on(hermes, model):
    broken = {
        "there is no program 'no-such-program'": {"command": "no-such-program"},
        "exit code 1. It said: bad key [secret:": {
            "command": sys.executable,
            "args": ["-ISc", "import os; raise SystemExit('bad key ' + os.environ['ACCESS'])"],
            "env": {"ACCESS": "hunter2-hunter2"},
        },
        "no answer in 1 s": {"command": "sleep 100", "connect_timeout": 1},
        "cannot connect to 127.0.0.1": {"url": f"http://127.0.0.1:{free_port()}/mcp?token=hunter2-hunter2"},
        "needs either a command or a url": {"timeout": 5},
        "MISSING is not set": stdio({"env": {"KEY": "${MISSING}"}}),
        "must begin with": {"url": "localhost/mcp"},
    }
    hermes.configure(model, mcp_servers={"s": stdio()} | {f"b{at}": each for at, each in enumerate(broken.values())})
    model.will(call("mcp__s__echo"), say("fine"))
    done = hermes.run("-z", "hi")
    assert done.stdout == "fine\n" and "result" in model.results[0]
    for told in (done.stderr, str(model.steps[0].request["messages"]), (hermes.root / "logs/errors.log").read_text()):
        assert [each for each in broken if each not in told.replace("\\'", "'")] == [] and "hunter2" not in told


@pytest.mark.parametrize("end", ["exit", "terminate", "kill"])
def test_no_process_is_left_behind(hermes, model, project, end):
    lock = str(project / "lock")
    hermes.configure(model, mcp_servers={"s": stdio()})
    model.will(call("mcp__s__spawn", lock=lock), say("ok") if end == "exit" else call("mcp__s__nap", seconds=100))
    process = hermes.start("-z", "go")
    wait_until(lambda: len(model.steps) == 2)
    assert "spawn" in model.results[0]["result"]
    if end != "exit":
        assert is_locked(lock)
        getattr(process, end)()
    assert "Traceback" not in process.communicate()[1]
    assert wait_until(lambda: not is_locked(lock), 10 if end == "kill" else 0)


def test_a_cancelled_turn_cancels_its_call_and_keeps_the_connection(model, agent, remote):
    async def cancel_in_the_call():
        turn = asyncio.create_task((await agent.open()).run("go"))
        await asyncio.to_thread(wait_until, lambda: remote.count("tools/call"))
        turn.cancel()
        await asyncio.wait([turn])

    model.will(call("mcp__s__nap", seconds=30))
    agent.drive(cancel_in_the_call())
    assert "result" in agent.call("mcp__s__echo")
    assert (remote.count("initialize"), remote.count("notifications/cancelled")) == (1, 1)
