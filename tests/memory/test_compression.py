import asyncio
import json
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes.agent.tokens import message_tokens, prefix_tokens
from hermes.agent.view import view
from hermes.core.budget import Budget
from hermes.core.context import Context, Inbox
from hermes.core.entries import Assistant, Compaction, Image, Prefix, ToolCall, ToolResult, TurnEnd, User
from hermes.core.events import Notice, ask_nobody
from hermes.core.model import ModelInfo
from hermes.host.fitting import Fitter
from hermes.host.slash.table import run_command
from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from support.scripted_model import call, chunk, error, events, in_order, say, text_of

WINDOW = 12_000


def within_window(script, summary=None, window=WINDOW):
    """A model that refuses what is over its window, as llama.cpp does."""

    def checked(request):
        if len(json.dumps(request, ensure_ascii=False).encode()) // 4 > window:
            return error(
                400, "request exceeds the available context size", type="exceed_context_size_error", n_ctx=window
            )
        return script(request) if request.get("tools") else summary or say("Nothing worth keeping.")

    return checked


def filler(words):
    return " ".join(f"filler{number % 7}" for number in range(words))


def side_requests(model):
    return [text_of(each.request["messages"][-1]) for each in model.exchanges if not each.request.get("tools")]


@pytest.fixture
def small(hermes, model):
    hermes.configure(model, model={"context_length": WINDOW}, agent={"api_max_retries": 1})
    model.script = within_window(lambda request: say("Noted."))


def test_facts_across_twenty_windows_can_all_be_fetched_from_within_the_session(small, agent, model):
    for number in range(100):
        facts = [f"The code of vault{2 * number + each} is c{(2 * number + each) * 7919}." for each in (0, 1)]
        assert agent.turn(text=f"{filler(400)} {facts[0]} {filler(400)} {facts[1]} {filler(450)}").outcome == "done"
    assert sum(len(each.text) for each in agent.seen(User)) / 4 > 20 * WINDOW
    assert len(model.steps) == 100 and b"vault100 " not in model.steps[-1].body
    for number in range(200):
        model.script = within_window(in_order(call("session_search", query=f"code of vault{number}", limit=1)))
        agent.turn()
        assert f"vault{number} is c{number * 7919}." in model.results[-1]["results"][0]["snippet"]


def test_pruning_alone_is_enough_for_tool_output_and_its_handle_fetches_it_back(small, agent, model, project):
    for number in range(12):
        (project / f"f{number}").write_text(f"start-of-{number}\n" + f"{filler(10)}\n" * 25)
    model.script = within_window(in_order(*(call("read_file", path=f"f{number}") for number in range(12))))
    agent.turn(text="Read them all.")
    assert agent.seen(Compaction) and not side_requests(model)
    cleared = text_of(model.steps[-1].request["messages"][3])
    assert cleared.startswith("[Old tool output cleared]")
    assert "start-of-0" in str(agent.call("session_search", around_message_id=int(re.search(r"=(\d+)", cleared)[1])))


def test_a_long_turn_keeps_its_request_and_its_plan_and_runs_nothing_twice(small, agent, model, project):
    agent.turn(text="An earlier, finished matter.")
    plan = call("todo", todos=[{"id": "1", "content": "count to forty"}])
    steps = [{**call("terminal", command=f"echo {number} >> ran"), "content": filler(150)} for number in range(40)]
    model.script = within_window(in_order(plan, *steps), say("## Goal\nCounting."))
    assert agent.turn(text="Count to forty, exactly so.").outcome == "done"
    assert (project / "ran").read_text().split() == [str(number) for number in range(40)]
    assert 2 <= len(agent.seen(Compaction)) <= 8
    for exchange in model.steps[1:]:
        assert b"Count to forty, exactly so." in exchange.body and b"An earlier, finished matter." in exchange.body
    assert model.steps[-1].body.count(b"Earlier messages were compressed") == 1
    assert b"[pending] 1: count to forty" in model.steps[-1].body
    assert (
        "Counting." not in side_requests(model)[0]
        and "<summary_so_far>\n## Goal\nCounting." in side_requests(model)[-1]
    )


@pytest.mark.parametrize(
    "failure", [error(529, "overloaded"), events(chunk({"content": ""}, "stop")), events(stalls=True)]
)
def test_without_a_summary_the_request_still_fits_with_an_index_and_the_user_is_told(
    small, agent, model, failure, monkeypatch
):
    if failure.stalls:
        monkeypatch.setattr("hermes.agent.compression._SUMMARY_SECONDS", 0.1)
    model.script = within_window(lambda request: say("Noted."), failure)
    assert all(agent.turn(text=f"Topic {number}. {filler(400)}").outcome == "done" for number in range(12))
    assert len(model.steps) == 12 and b"Left out without a summary" in model.steps[-1].body
    assert any("No summary could be written" in each.text for each in agent.seen(Notice))


def test_a_refusal_teaches_the_window_and_the_turn_goes_on(hermes, agent, model):
    model.script = within_window(lambda request: say("Noted."))
    assert all(agent.turn(text=filler(1500)).outcome == "done" for _ in range(10))
    assert len(model.steps) == 11 and agent.session.model.info.context_length == WINDOW


@pytest.mark.parametrize("window", [500, None])
def test_when_nothing_helps_it_stops_with_advice_and_keeps_the_session(agent, model, window):
    agent.turn(say("Noted."), text=filler(3000))
    model.script = lambda request: error(400, "too long", type="exceed_context_size_error", n_ctx=window)
    result = agent.turn(text="And now?")
    assert result.outcome == "failed" and len(model.steps) <= 5 and re.search("too small|too long", result.detail)
    assert agent.drive(agent.session.journal.refresh(whole=True)) is None
    assert [each.text for each in agent.session.journal.entries if isinstance(each, User)] == [filler(3000), "And now?"]


def test_compress_by_hand_takes_a_focus_survives_a_restart_and_can_be_undone(hermes, agent, model):
    for number in range(6):
        agent.turn(say("Noted."), text=f"Topic {number}. {filler(200)}")
    agent.call("todo", todos=[{"id": "a", "content": "still to do"}])
    hermes.write("memories/MEMORY.md", "Learnt meanwhile.")
    agent.drive(run_command(agent.session, "/compress the budget"))
    assert "the budget" in text_of(model.exchanges[-1].request["messages"][0])
    model.will(call("todo"))
    hermes.run("-c", "-z", "after the restart")
    assert b"Topic 3." not in model.steps[-1].body and b"Learnt meanwhile." in model.steps[-1].body
    assert model.results[-1]["todos"][0]["content"] == "still to do"
    for _ in range(2):
        agent.drive(run_command(agent.session, "/undo"))
    hermes.run("-c", "-z", "after the undo")
    assert b"Topic 3." in model.steps[-1].body and b"after the restart" not in model.steps[-1].body


class Listed:
    def __init__(self):
        self.entries, self.ids = [Prefix("system " * 200)], []

    async def append(self, *entries):
        self.entries += entries


def fitted(journal, window, summariser):
    async def open_summariser():
        return SimpleNamespace(info=ModelInfo("p", "m", window), reply=summariser)

    model = SimpleNamespace(info=ModelInfo("p", "m", window))
    ctx = Context(
        open_profile(current_account()), "s", "/", journal, lambda _: None, ask_nobody, Budget(1), Inbox(), {}, window
    )
    asyncio.run(Fitter(journal, model, open_summariser, lambda: journal.entries[0])(ctx, view(journal.entries), False))
    return view(journal.entries)


texts = st.builds(
    lambda unit, count: unit * count, st.sampled_from(["word ", "你好", '"\\\n']), st.sampled_from([1, 30, 600, 20_000])
)
images = st.sampled_from([(), (), (Image("image/png", bytes(1 << 20)),)])
moves = st.one_of(
    st.tuples(st.just("say"), texts, images),
    st.tuples(st.just("answer"), texts),
    st.tuples(st.just("call"), st.lists(st.tuples(texts, texts), min_size=1, max_size=12)),
)


@settings(max_examples=60)
@given(st.lists(moves, max_size=14), st.sampled_from([2000, 8000, 32_000]), texts)
def test_whatever_the_history_each_request_is_valid_and_within_the_window(history, window, summary):
    async def summariser(request, emit):
        assert prefix_tokens(request) + message_tokens(request.messages) <= window
        return Assistant(summary)

    journal, latest = Listed(), "begin"
    journal.entries.append(User(latest))
    for number, (kind, content, *more) in enumerate(history):
        if kind == "answer":
            journal.entries += Assistant(content), TurnEnd("done"), User(latest := f"next {number}")
        elif kind == "say":
            journal.entries.append(User(latest := f"{number} {content}", images=more[0]))
        else:
            calls = [
                ToolCall(f"{number}.{at}", "tool", json.dumps({"text": each[0]})) for at, each in enumerate(content)
            ]
            journal.entries += (
                Assistant(calls=tuple(calls)),
                *(ToolResult(c.id, "tool", each[1]) for c, each in zip(calls, content, strict=True)),
            )
        request = fitted(journal, window, summariser)
        assert prefix_tokens(request) + message_tokens(request.messages) <= window
        assert isinstance(request.messages[0], User) and not isinstance(request.messages[-1], Assistant)
        due = []
        for message in request.messages:
            if isinstance(message, ToolResult):
                assert message.call_id == due.pop(0)
            else:
                assert not due and all(
                    isinstance(json.loads(each.arguments), dict) for each in getattr(message, "calls", ())
                )
                due = [each.id for each in getattr(message, "calls", ())]
        assert not due and (len(latest) > 200 or any(each.text.startswith(latest) for each in request.messages))


def test_results_that_the_model_has_not_seen_stay_whole_while_they_fit():
    async def summariser(request, emit):
        return Assistant("summary")

    journal, fresh = Listed(), ToolResult("a", "tool", filler(1200))
    journal.entries += [each for _ in range(10) for each in (User(filler(100)), Assistant("ok"), TurnEnd("done"))]
    journal.entries += User("go"), Assistant(calls=(ToolCall("a", "tool"),)), fresh
    assert fitted(journal, 8000, summariser).messages[-1] == fresh and isinstance(journal.entries[-2], Compaction)


def test_what_the_user_says_during_a_compression_is_kept():
    async def summariser(request, emit):
        journal.entries.append(User("and one more thing"))
        return Assistant("summary")

    journal = Listed()
    journal.entries += [each for _ in range(20) for each in (User(filler(100)), Assistant("ok"), TurnEnd("done"))] + [
        User("go")
    ]
    assert fitted(journal, 8000, summariser).messages[-1].text == "and one more thing"
    assert isinstance(journal.entries[-2], Compaction)


def test_an_image_counts_as_an_image_and_not_as_its_bytes():
    assert message_tokens([User("look", images=(Image("image/png", bytes(1 << 20)),))]) < 2000


@pytest.mark.parametrize(("counted", "is_compressed"), [(3000, False), (9000, True)])
def test_the_providers_count_corrects_the_estimate(hermes, agent, model, counted, is_compressed):
    hermes.configure(model, model={"context_length": 16_000}, toolsets=["todo"])
    for number in range(4):
        usage = {"prompt_tokens": counted * (number + 1) // 4, "completion_tokens": 2}
        agent.turn(events(chunk({"content": "Noted."}, "stop", usage=usage)), text="Some plain words. " * 150)
    agent.turn(say("Noted."))
    assert bool(agent.seen(Compaction)) == is_compressed
