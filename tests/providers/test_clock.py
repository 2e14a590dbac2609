"""The wall clock jumps while Hermes runs. Nothing waits for it to catch up."""

import asyncio
import time

import pytest

from hermes import HermesAgentLoop
from hermes.host.slash.table import run_command
from hermes.providers.window import Window
from support.scripted_model import error, say
from support.wire import endpoint_of

YEAR = 365 * 86_400


@pytest.fixture
def jump(monkeypatch):
    real = time.time_ns

    def by(seconds):
        monkeypatch.setattr(time, "time_ns", lambda: real() + seconds * 10**9)
        monkeypatch.setattr(time, "time", lambda: real() / 10**9 + seconds)

    return by


@pytest.mark.parametrize("seconds", [YEAR, -YEAR, -3 * 3600])
def test_a_key_rests_for_its_own_time(hermes, agent, model, jump, monkeypatch, seconds):
    hermes.write(".env", "OPENAI_API_KEY=one\nOPENAI_API_KEY_2=two\n")
    agent.turn(error(429, "slow down"), say("ok"))
    jump(seconds)
    agent.turn(say("ok"))
    now = time.monotonic()
    monkeypatch.setattr("hermes.providers.cooldowns.time", type("Clock", (), {"monotonic": lambda: now + 61}))
    agent.turn(say("ok"))
    assert [step.headers["authorization"][7:] for step in model.steps] == ["one", "two", "two", "one"]


def test_what_was_noted_a_year_ahead_neither_stays_fresh_nor_is_todays_cost(hermes, agent, model, load, jump):
    hermes.configure(model, model={"price": {"input": 10**6, "output": 0}}, budget={"daily": 30, "monthly": 30})
    jump(YEAR)
    Window(load(), endpoint_of(), None).learn(4096)
    assert Window(load(), endpoint_of(), None).size == 4096 and agent.turn(say("dear")).outcome == "done"
    jump(0)
    assert Window(load(), endpoint_of(), None).size is None
    assert agent.turn(say("dear")).outcome == "done" and "daily budget" in agent.turn().detail
    assert "Today: $100.00 of" in agent.drive(run_command(agent.session, "/usage"))


@pytest.mark.parametrize("seconds", [YEAR, -YEAR])
def test_a_rollout_neither_times_out_nor_takes_a_year(model, jump, seconds):
    model.script = lambda request: jump(seconds) or say("ok")
    result = asyncio.run(HermesAgentLoop().run([{"role": "user", "content": "go"}]))
    assert result.ended == "answered" and 0 <= result.seconds < 3600
