import asyncio
import threading

import pytest

from hermes.core.context import Context
from hermes.core.entries import Assistant, ToolResult, TurnEnd, User
from hermes.core.events import Delta, ToolStart
from hermes.core.tool import Access, read_only
from hermes.tools.define import tool
from support.scripted_model import call, chunk, events, say, text_of, together


def test_events_come_in_order_and_entries_are_stored_before_they_are_announced(agent):
    agent.turn(call("terminal", command="true"), events(chunk({"content": "a"}), chunk({"content": "b"}, "stop")))
    kinds = [type(event) for event in agent.events][1:]
    assert kinds == [User, Assistant, ToolStart, ToolResult, Delta, Delta, Assistant, TurnEnd]


def test_a_message_during_a_tool_joins_the_next_step(agent, model):
    @tool(toolset="test")
    async def slow():
        assert await agent.session.steer("use metric units")
        return "finished"

    agent.tools = (slow,)
    agent.turn(call("slow"), say("ok"))
    assert [text_of(each) for each in model.steps[-1].request["messages"][-2:]] == ["finished", "use metric units"]
    assert not agent.drive(agent.session.steer("too late"))


def test_a_message_during_the_last_reply_is_answered_too(agent, model):
    asked, steered = threading.Event(), threading.Event()

    def script(request):
        asked.set()
        steered.wait()
        return say(f"answer {len(model.exchanges)}")

    async def interrupt():
        session = await agent.open()
        turn = asyncio.create_task(session.run("first"))
        await asyncio.to_thread(asked.wait)
        await session.steer("second")
        steered.set()
        return await turn

    model.script = script
    assert agent.drive(interrupt()).answer == "answer 2"
    assert [text_of(each) for each in model.steps[-1].request["messages"][-2:]] == ["answer 1", "second"]


def test_cancelling_answers_every_call_and_says_which_had_begun(agent, model):
    @tool(toolset="test")
    async def forever():
        turn.cancel()
        await asyncio.Event().wait()

    async def cancelled_turn():
        nonlocal turn
        turn = asyncio.create_task((await agent.open()).run("go"))
        await asyncio.wait([turn])

    turn, agent.tools = None, (forever,)
    model.will(together(call("terminal", command="true"), call("forever"), call("terminal", command="true")))
    agent.drive(cancelled_turn())
    assert turn.cancelled() and agent.seen(TurnEnd) == [TurnEnd("cancelled")]
    agent.turn(say("ok"))
    finished, running, waiting = model.results
    assert finished["exit_code"] == 0 and "while it ran" in running["error"] and "before it started" in waiting["error"]


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        (Access(), Access(), True),
        (Access(reads=("/a",)), Access(reads=("/a",)), True),
        (Access(writes=("/a/x",)), Access(writes=("/a/xy",)), True),
        (Access(writes=("/a/x",)), Access(reads=("/a",)), False),
        (Access(reads=("/a/x",)), Access(writes=("/a/X",)), False),
        (Access(), None, False),
    ],
)
def test_calls_run_together_only_when_that_is_safe(agent, first, second, overlap):
    order = []

    async def work(name: str):
        order.append(f"start {name}")
        await asyncio.sleep(0.01)
        order.append(f"end {name}")

    async def other(name: str):
        await work(name)

    agent.tools = (
        tool("test", access=lambda *_: first)(work),
        tool("test", access=second and (lambda *_: second))(other),
    )
    agent.turn(together(call("work", name="1"), call("other", name="2")))
    assert order[1] == ("start 2" if overlap else "end 1")


def test_edits_to_one_file_by_different_names_all_land(agent, project):
    (project / "file").write_text("a b c")
    (project / "link").symlink_to("file")
    names = {"a": "file", "b": "./link", "c": str(project / "file")}
    agent.turn(
        together(*(call("patch", path=path, old_string=old, new_string=old.upper()) for old, path in names.items()))
    )
    assert (project / "file").read_text() == "A B C"


def test_a_model_that_repeats_a_failing_call_is_warned_and_then_stopped(agent, model):
    model.script = lambda request: say("I gave up.") if "tool_choice" in request else call("read_file", path="absent")
    result = agent.turn()
    assert (result.outcome, result.answer) == ("stuck", "I gave up.")
    assert ["warning" in each for each in model.results] == [False, False, True, True, True]


def test_running_a_failing_test_again_after_each_edit_is_not_being_stuck(agent, model):
    rounds = [(call("terminal", command="false"), call("write_file", path="f", content=str(n))) for n in range(7)]
    assert agent.turn(*(step for each in rounds for step in each)).outcome == "done"
    assert not any("warning" in each for each in model.results)


def test_the_budget_is_shared_and_can_be_refunded(hermes, agent, model):
    @tool(toolset="test", access=read_only)
    async def draw(ctx: Context, steps: int):
        ctx.budget.refund()
        return [ctx.budget.spend() for _ in range(steps)]

    hermes.configure(model, agent={"max_turns": 2})
    agent.tools = (draw,)
    assert agent.turn(*(call("draw", steps=0) for _ in range(5))).outcome == "done"
    assert agent.turn(call("draw", steps=3), call("draw", steps=0)).outcome == "out_of_steps"
    assert model.results[-1] == {"result": [True, True, False]}
    assert len(agent.seen(ToolResult)) == 6  # The call made instead of a summary did not run.


def test_a_reply_cut_by_the_output_limit_is_continued_and_joined(hermes, agent, model):
    hermes.configure(model, model={"max_tokens": 5})
    pieces = [("The quick", "length"), (" brown", "length"), (" fox.", "stop")]
    result = agent.turn(*(events(chunk({"content": text}, finish)) for text, finish in pieces))
    assert (result.outcome, result.answer) == ("done", "The quick brown fox.")
    assert {each.request["max_tokens"] for each in model.steps} == {5}


@pytest.mark.parametrize("sequel", ["", "The same again"])
def test_continuing_stops_when_it_adds_nothing(agent, model, sequel):
    result = agent.turn(*(events(chunk({"content": text}, "length")) for text in ("The same again", sequel, sequel)))
    assert (result.outcome, result.answer, len(model.steps)) == ("failed", "The same again", 2)
