import asyncio
import shutil
import threading
import time

import pytest

from hermes import HermesAgentLoop, HermesError
from support.scripted_model import call, chunk, error, events, say, together, tool_results

QUESTION = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Add 2 and 3."}]


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def run(*arguments, tools=(add,), toolsets=(), **settings):
    return asyncio.run(HermesAgentLoop(**settings).run(*arguments or [QUESTION], tools, toolsets=toolsets))


def test_messages_and_tools_go_in_and_the_whole_story_comes_out(hermes, model):
    written = '<tool_call>{"name": "double", "arguments": {"n": 5}}</tool_call>'
    model.will(call("add", a=2), call("add", a=2, b=3), say(f"<think>Twice that.</think>{written}"), say("10"))
    schema = {"type": "function", "function": {"name": "double", "parameters": {"properties": {"n": {}}}}}
    result = run(tools=(add, (schema, lambda n: n * 2)), temperature=0.5)
    assert (result.ended, result.finished_naturally, result.answer, result.turns_used) == ("answered", True, "10", 4)
    assert result.messages[:2] == QUESTION and result.messages[-2]["content"] == '{"result":10}'
    assert result.reasoning_per_turn == ["", "", "Twice that.", ""]
    assert [(each.turn, each.tool, each.arguments) for each in result.tool_errors] == [(1, "add", '{"a": 2}')]
    first = model.steps[0].request
    assert (first["messages"], first["temperature"], first["tools"]) == (QUESTION, 0.5, result.tools)
    assert [(each["task"], each["requests"]) for each in hermes.json("usage", "--by", "task")] == [("rollout", 4)]
    assert hermes.json("sessions", "list") == [] and not any((hermes.root / "cache/rollouts").iterdir())


@pytest.mark.parametrize("within", ["one step", "many rollouts"])
def test_128_blocking_calls_run_at_once(model, within):
    meeting = threading.Barrier(128, timeout=60)

    def meet() -> int:
        """Wait for the others."""
        return meeting.wait()

    async def all_of_them(count):
        async with HermesAgentLoop() as loop:
            return await asyncio.gather(*(loop.run(QUESTION, [meet]) for _ in range(count)))

    calls = 128 if within == "one step" else 1
    model.script = lambda request: (
        say("Met.") if tool_results(request) else together(*(call("meet") for _ in range(calls)))
    )
    results = asyncio.run(all_of_them(128 // calls))
    assert {(each.ended, len(each.tool_errors)) for each in results} == {("answered", 0)}


def test_a_long_result_is_kept_within_the_budget(model):
    model.will(call("flood"), say("Much."))
    result = run(tools=[({"name": "flood"}, lambda: "x" * 500_000)])
    assert 1000 < len(result.messages[3]["content"]) < 70_000


@pytest.mark.parametrize(
    ("second", "ended", "turns"),
    [
        (lambda: call("add", a=1, b=1), "max_turns", 7),
        (lambda: call("absent"), "stuck", 6),
        (lambda: events(chunk({"content": ""}, "length")), "empty_reply", 1),
        (
            lambda: error(400, "maximum context length is 100 tokens", code="context_length_exceeded"),
            "context_overflow",
            1,
        ),
        (lambda: error(401, "Wrong key"), "provider_failed", 1),
    ],
)
def test_it_says_why_it_ended_and_adds_no_message_of_its_own(hermes, model, second, ended, turns):
    hermes.configure(model, fallback_providers=[{"default": "another"}])
    model.script = lambda request: second() if tool_results(request) else call("add", a=2, b=3)
    result = run(max_turns=7)
    assert (result.ended, result.turns_used, result.failed) == (ended, turns, ended == "provider_failed")
    assert result.error and [each["role"] for each in result.messages[2:]] == ["assistant", "tool"] * turns
    assert {each.request["model"] for each in model.steps} == {"scripted"}


def test_what_cannot_work_is_refused(model):
    with pytest.raises(HermesError, match="no toolset 'session_search'"):
        run(toolsets=["session_search"])
    with pytest.raises(HermesError, match="no message"):
        run(QUESTION[:1])
    with pytest.raises(HermesError, match="A tool is a function"):
        run(tools=[{"name": "add"}])


def test_a_rollout_that_is_cancelled_as_it_tidies_up_finishes_that_first(hermes, model, monkeypatch):
    steps, rmtree, has_begun = [], shutil.rmtree, threading.Event()

    def slowly(path):
        steps.append("begins")
        has_begun.set()
        time.sleep(0.2)
        rmtree(path)
        steps.append("ends")

    async def cancel_then():
        rollout = asyncio.create_task(HermesAgentLoop().run(QUESTION))
        await asyncio.to_thread(has_begun.wait, 60)
        rollout.cancel()
        await asyncio.wait([rollout])

    monkeypatch.setattr(shutil, "rmtree", slowly)
    asyncio.run(cancel_then())
    assert steps == ["begins", "ends"] * 2 and not list((hermes.root / "cache/rollouts").iterdir())
