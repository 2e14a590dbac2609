"""Kills and failures in the few moments where they could lose or repeat something."""

import threading

import pytest

from support.command import wait_until
from support.counterparts.matrix import Matrix
from support.fake_telegram import RefusalError
from support.gateway import asked, echo, history, with_bot
from support.relay import kill_in_transit
from support.slow_reply import HALF, WHOLE, stall_halfway


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.real
@pytest.mark.xdist_group("matrix")
def test_a_draft_whose_id_a_kill_cut_off_still_becomes_the_reply(meet, gateway, model, monkeypatch):
    kill_in_transit(gateway, monkeypatch, lambda data: rb"\u258d" in data and not release.is_set())
    chat = meet(Matrix).owner
    release = stall_halfway(model)
    gateway.start()
    assert chat.asked("go") == HALF and gateway.process.poll() is not None
    release.set()
    gateway.start()
    wait_until(lambda: WHOLE in chat.texts())
    assert chat.texts() == [WHOLE]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_deleted_draft_is_never_edited_again(bot, gateway, model, is_killed):
    release = stall_halfway(model)
    gateway.start()
    asked(bot, "go")
    bot.faults["editMessageText"].append(RefusalError(502, "Bad Gateway"))
    bot.faults["sendMessage"] += [RefusalError(502, "Bad Gateway")] * (100 if is_killed else 1)
    release.set()
    if is_killed:
        wait_until(lambda: bot.count("sendMessage") > 1)
        gateway.kill()
        bot.faults.clear()
        gateway.start()
    wait_until(lambda: bot.texts() == [WHOLE])
    assert bot.count("editMessageText") == 1


def test_a_message_that_joins_a_turn_is_not_given_up_for_the_kills_before_it(bot, gateway, model, release):
    model.script = lambda request: release.wait(60) and echo(request)
    bot.say("first")
    for tries in range(1, 5):
        gateway.start()
        wait_until(lambda tries=tries: len(model.steps) == tries)
        if tries == 4:
            bot.say("second")
            asked(bot, "/status")
        gateway.kill()
    release.set()
    gateway.start()
    wait_until(lambda: "echo second" in bot.texts())
    assert not any("given up" in each for each in bot.texts())


def test_a_routed_message_waits_for_a_profile_that_is_slow_to_open(hermes, model, telegram, gateway):
    bot = with_bot(hermes, model, telegram, gateway={"routes": [{"chat": 1, "profile": "work"}]})
    slow = {"commands": {"SOME_KEY": "sh -c 'sleep 1; echo value'"}}
    hermes.configure(model, "work", gateway={"accept_from": ["default"]}, secrets=slow)
    bot.say("/whoami")
    gateway.start("--all")
    assert "Profile: work" in wait_until(bot.texts)[0]


def test_a_chat_that_has_rested_behind_many_others_has_its_whole_history(bot, gateway, model):
    gateway.start()
    asked(bot, "one")
    for then in ("two", "/undo", "three"):
        for topic in range(2, 20):
            asked(bot, "elsewhere", topic=topic)
        asked(bot, then)
    assert history(model) == ["one", "echo one", "three"]
