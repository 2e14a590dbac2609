"""Retries, several keys, fallbacks and routing by task."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from hermes.core.entries import Assistant, User
from hermes.core.errors import HermesError
from hermes.core.events import Notice, Restart
from hermes.core.model import Request
from hermes.providers.choice import route, with_model
from hermes.providers.endpoint import resolve_endpoint
from hermes.providers.health import describe_model
from support.any_format import MESSAGES, MODES, RESPONSES, AnyFormatModel, stream, thinking
from support.scripted_model import Raw, call, chunk, error, events, say
from support.wire import endpoint_of, receive_from


def entry(server, name="spare", **settings):
    return {"provider": "custom", "model": name, "base_url": server.url, **settings}


def notices(agent):
    return [each.text for each in agent.seen(Notice)]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("hermes.providers.cooldowns.time", clock)
    return clock


@pytest.mark.parametrize("status", [500, 502, 503, 529])
def test_each_entry_is_tried_with_its_own_address_key_model_and_format(hermes, agent, model, backup, status):
    with AnyFormatModel(lambda request: error(403, "no")) as locked:
        chain = [
            {"provider": "deepseek", "model": "has-no-key"},
            entry(locked, "first", api_mode=RESPONSES),
            entry(backup, "second", api_mode=MESSAGES, key_env="SECOND_KEY"),
        ]
        hermes.configure(model, fallback_providers=chain)
        hermes.write(".env", "OPENAI_API_KEY=main-key\nSECOND_KEY=second-key\n")
        assert agent.turn(*[error(status, "down")] * 3).answer == "from the backup"
    heard = [each for server in (model, locked, backup) for each in server.exchanges]
    assert [(each.path, each.request["model"], each.headers.get("authorization")) for each in heard] == [
        *[("/v1/chat/completions", "scripted", "Bearer main-key")] * 3,
        ("/v1/responses", "first", None),
        ("/v1/messages", "second", "Bearer second-key"),
    ]
    assert any("DEEPSEEK_API_KEY" in each.reason for each in agent.seen(Restart))


def test_the_user_is_told_once_who_answers_and_the_primary_returns(hermes, agent, model, backup, clock):
    hermes.configure(model, fallback_model=entry(backup, context_length=5000))
    model.will(error(429, "You exceeded your quota", type="insufficient_quota"), say("from the primary"))
    assert [agent.turn().answer for _ in range(3)] == ["from the backup"] * 3 and len(model.steps) == 1
    assert (agent.session.model.info.label, agent.session.model.info.context_length) == ("scripted (custom)", 5000)
    clock.now += 901
    assert agent.turn().answer == "from the primary" and agent.session.model.info.context_length is None
    assert notices(agent) == [
        "spare (custom) is answering in place of scripted (custom).",
        "scripted (custom) is answering again.",
    ]
    assert [each.model for each in agent.seen(Assistant)] == ["spare"] * 3 + ["scripted"]


def test_when_all_fail_each_is_named_and_all_are_tried_next_time(hermes, agent, model, backup):
    hermes.configure(model, fallback_providers=[entry(backup)])
    backup.script = lambda request: error(402, "empty")
    result = agent.turn(error(401, "bad key"), say("mended"))
    assert result.outcome == "failed" and re.search(r"scripted .*HTTP 401.*\n.*spare .*out of credit", result.detail)
    assert agent.turn().answer == "mended"


@pytest.mark.parametrize(
    "refusal",
    [error(400, "no", code="context_length_exceeded"), error(400, "no", code="misalignment_policy_violation")],
)
def test_an_overflow_or_a_policy_is_no_reason_to_ask_another(hermes, agent, model, bystander, refusal):
    hermes.configure(model, fallback_providers=[entry(bystander)])
    model.script = lambda request: refusal
    assert agent.turn().outcome == "failed"


def test_keys_take_turns_and_a_failed_one_rests(hermes, agent, model, clock):
    hermes.write(".env", "OPENAI_API_KEY=one\nOPENAI_API_KEY_2=two\nOPENAI_API_KEY_4=three\n")
    agent.turn(error(429, "slow down"), error(401, "revoked"), say("ok"))
    agent.turn(say("ok"))
    clock.now += 61
    agent.turn(say("ok"))
    used = [step.headers["authorization"].removeprefix("Bearer ") for step in model.steps]
    assert used == ["one", "two", "three", "three", "one"]
    assert agent.turn(error(429, "slow down"), *[error(401, "revoked")] * 2, say("ok")).answer == "ok"


def test_retry_after_is_honoured_capped_and_can_be_interrupted(agent, model, mode):
    agent.turn(error(429, "wait", (("Retry-After", "0.2"),)), say("ok"))
    assert model.steps[1].received - model.steps[0].answered >= 0.2
    model.will(error(429, "wait", (("Retry-After", "86400"),)))

    async def cancel_the_wait():
        turn = asyncio.create_task(agent.session.run("go"))
        while len(agent.seen(Restart)) < 2:
            await asyncio.sleep(0.01)
        turn.cancel()
        await asyncio.wait([turn])

    agent.drive(cancel_the_wait())
    assert "in 60 s" in agent.seen(Restart)[1].reason and agent.session.journal.entries[-1].outcome == "cancelled"


def test_a_long_wait_goes_to_the_fallback_instead(hermes, agent, model, backup):
    hermes.configure(model, fallback_providers=[entry(backup)])
    assert agent.turn(error(429, "wait", (("Retry-After", "600"),))).answer == "from the backup"


def test_a_timeout_is_obeyed_and_then_the_fallback_follows(hermes, agent, model, backup, mode):
    hermes.configure(model, model={"api_mode": mode, "timeout": 0.2}, fallback_providers=[entry(backup)])
    assert agent.turn(Raw(b": keep-alive\n\n", stalls=True)).answer == "from the backup"
    assert [each.reason.count("nothing for 0.2 seconds") for each in agent.seen(Restart)] == [1]


def test_empty_replies_go_to_the_fallback_and_then_fail_clearly(hermes, agent, model, backup, mode):
    hermes.configure(model, model={"api_mode": mode}, fallback_providers=[entry(backup)])
    model.script = lambda request: thinking(say(""))
    assert agent.turn().answer == "from the backup" and len(model.steps) == 3
    backup.script = lambda request: Raw(b"")
    assert re.search(r"(?s)No model could answer.*empty reply.*only reasoning", agent.turn().detail)


def test_reasoning_alone_keeps_a_timeout_from_running_out():
    async def slowly():
        for _ in range(8):
            yield events(chunk({"reasoning_content": "Hm. "}), done=False).body
            await asyncio.sleep(0.1)
        yield events(chunk({"content": "At last."}, "stop")).body

    assert asyncio.run(receive_from(endpoint_of(timeout=0.5), slowly())).text == "At last."


def test_a_slow_local_model_is_not_cut_off(agent, model, monkeypatch, mode):
    monkeypatch.setattr("hermes.providers.wires.exchange._SILENCE_SECONDS", 0.01)
    model.script = lambda request: time.sleep(0.1) or say("at last")
    assert agent.turn().answer == "at last" and not agent.seen(Restart)
    monkeypatch.setattr("hermes.providers.endpoint.is_loopback", lambda url: False)
    model.will(Raw(b"", stalls=True), Raw(b"", stalls=True), Raw(b"", stalls=True))
    assert "sent nothing for 0.01 seconds" in agent.turn().detail


@pytest.mark.parametrize(("mode", "other"), [*zip(MODES, (*MODES[1:], MODES[0]), strict=True)])
@pytest.mark.timeout(300)
def test_200_turns_finish_while_a_third_of_requests_fail(
    hermes, agent, model, backup, project, monkeypatch, mode, other
):
    monkeypatch.setattr("hermes.providers.cooldowns._LONGEST", 0)  # Or the primary would sit out most of the test.
    chance, failures = random.Random(5), Counter()

    def work(request):
        last = json.dumps(request.get("messages", request.get("input"))[-1])
        asked = re.search(r"Count (\d+)", last)
        return thinking(call("terminal", command=f"echo {asked[1]} >> counted")) if asked else say("Counted")

    def unreliably(request):
        if chance.random() >= 0.3:
            return work(request)
        whole = stream(mode, work(request)).body
        part = whole[: chance.randrange(len(whole) * 2 // 3)]
        ways = {
            "429": error(429, "slow down", (("Retry-After", "0"),)),
            "5xx": error(chance.choice([500, 502, 503, 529]), "down"),
            "cut": Raw(part),
            "stall": Raw(part, stalls=True),
        }
        failures[way := chance.choice(list(ways))] += 1
        return ways[way]

    model.script, backup.script = unreliably, work
    settings = {"api_mode": mode, "timeout": 0.1}
    hermes.configure(model, model=settings, fallback_providers=[entry(backup, api_mode=other)], toolsets=["terminal"])
    for number in range(200):
        if number % 5 == 0:  # Checking ever longer requests against the SDKs' types would take minutes.
            agent.close()
            agent.session = None
        result = agent.turn(text=f"Count {number}")
        assert (result.outcome, result.answer) == ("done", "Counted")
    assert (project / "counted").read_text().split() == [str(number) for number in range(200)]
    assert len(failures) == 4 and failures.total() > 100 and backup.exchanges


TASKS = ["compression", "title_generation", "vision", "web_extract", "delegation", "cron"]


def ask_for(agent, task):
    session = agent.drive(agent.open())
    model = agent.drive(session.models.open(session.caller, task))
    return agent.drive(model.reply(Request("", (User("go"),)), agent.events.append))


def test_every_task_stays_with_a_local_model_despite_a_cloud_key(hermes, agent, model, bystander):
    hermes.configure(model, auxiliary={"compression": {"provider": "auto", "model": ""}, "vision": "sees"})
    hermes.write(".env", f"OPENROUTER_API_KEY=k\nOPENROUTER_BASE_URL={bystander.url}\n")
    assert [ask_for(agent, task).model for task in TASKS] == [
        "sees" if task == "vision" else "scripted" for task in TASKS
    ]


def test_a_task_with_a_provider_of_its_own_goes_there_and_nowhere_else(hermes, agent, model, backup, bystander):
    routes = {"auxiliary": {"compression": entry(backup, "small")}, "delegation": {"provider": "mine"}}
    own = [{"name": "Mine", "base_url": backup.url, "model": "worker"}]
    hermes.configure(model, **routes, custom_providers=own, fallback_providers=[entry(bystander)])
    assert [ask_for(agent, task).model for task in ("compression", "delegation", "cron")] == [
        "small",
        "worker",
        "scripted",
    ]
    backup.script = lambda request: error(503, "down")
    with pytest.raises(HermesError, match="down"):
        ask_for(agent, "compression")


def test_a_task_does_not_move_to_another_vendor_because_of_its_models_name(hermes, load):
    hermes.write("config.yaml", "model: a/b\nauxiliary: {vision: claude-haiku-5-5}\n")
    hermes.write(".env", "OPENROUTER_API_KEY=k\nANTHROPIC_API_KEY=k\n")
    assert resolve_endpoint(load(), route(load(), "vision")[0]).provider == "openrouter"
    assert "(anthropic)" in describe_model(with_model(load(), None, "claude-haiku-5-5"))


def test_a_broken_fallback_or_route_shows_in_the_health_check(hermes, model, load):
    assert describe_model(load()) == f"scripted (custom) at {model.url}"
    hermes.configure(model, fallback_providers=[{"provider": "deepseek", "model": "x"}])
    with pytest.raises(HermesError, match=r"Fallback 1 .*DEEPSEEK_API_KEY"):
        describe_model(load())
    hermes.configure(model, auxiliary={"vision": {"provider": "gemnii"}})
    with pytest.raises(HermesError, match=r"vision .*Did you mean 'gemini'"):
        describe_model(load())
    assert not model.exchanges and not model.looked_up


def test_flags_beat_the_shell_which_beats_the_config_which_beats_a_leftover_in_env(hermes, model, load):
    hermes.write(".env", "HERMES_INFERENCE_MODEL=leftover\nHERMES_INFERENCE_PROVIDER=vllm\n")
    shell = {"HERMES_INFERENCE_MODEL": "shell", "HERMES_INFERENCE_PROVIDER": "ollama"}
    flagged = with_model(load(**shell), "llama.cpp", "flag").config.model
    assert (flagged.provider, flagged.default) == ("llama.cpp", "flag")
    assert describe_model(load(**shell)) == "shell (ollama) at http://localhost:11434/v1"
    assert describe_model(load()).startswith("scripted (custom)")
    hermes.write("config.yaml", "")
    assert describe_model(load()).startswith("leftover (vllm)")
