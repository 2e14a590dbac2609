import threading

import pytest

from support.command import is_locked, wait_until
from support.fake_telegram import RefusalError
from support.gateway import asked, echo, history, last_words
from support.scripted_model import call, say, tool_results

DOWN = RefusalError(502, "Bad Gateway")


def test_what_came_while_it_was_down_or_comes_twice_is_answered_once(bot, gateway):
    first = bot.say("early", sender=1)
    gateway.start()
    wait_until(lambda: bot.texts() == ["echo early"])
    gateway.stop()
    bot.deliver(first)
    gateway.start()
    bot.deliver(first)
    assert asked(bot, "later") == "echo later"
    assert bot.texts() == ["echo early", "echo later"]


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_turn_goes_on_after_a_restart_and_its_command_is_not_run_again(hermes, bot, gateway, model, tmp_path, end):
    runs, lock = tmp_path / "runs", tmp_path / "lock"
    command = call("terminal", command=f"echo run >> {runs}; flock {lock} sleep 100")
    model.script = lambda request: echo(request) if tool_results(request) else command
    gateway.start()
    bot.say("work")
    wait_until(lambda: is_locked(lock))
    bot.say("steered")
    bot.say("/queue queued")
    bot.say("/status")
    wait_until(lambda: any("Waiting messages: 1" in each for each in bot.texts()))
    getattr(gateway, end)()
    wait_until(lambda: not is_locked(lock))
    gateway.start()
    wait_until(lambda: [each for each in bot.texts() if each[:4] == "echo"] == ["echo steered", "echo queued"])
    assert runs.read_text() == "run\n" and "Outcome unknown" in tool_results(model.steps[-1].request)[0]


def test_a_turn_that_keeps_killing_the_process_is_given_up(bot, gateway, model):
    never = threading.Event()
    model.script = lambda request: (last_words(request) != "poison" or never.wait(60)) and echo(request)
    bot.say("poison")
    for tries in range(1, 5):
        gateway.start()
        wait_until(lambda tries=tries: len(model.steps) == tries)
        gateway.kill()
    gateway.start()
    assert "I have given up" in wait_until(bot.texts)[0]
    assert asked(bot, "hello") == "echo hello" and len(model.steps) == 5
    never.set()


def test_a_reply_waits_out_an_outage_and_a_kill_without_asking_the_model_again(bot, gateway, model):
    model.will(say("\n\n".join(letter * 3000 for letter in "abc")))
    bot.faults["sendMessage"] += [lambda result: result] + [DOWN] * 100
    gateway.start()
    bot.say("write")
    wait_until(lambda: bot.count("sendMessage") >= 2)
    gateway.kill()
    bot.faults["sendMessage"][:] = [RefusalError(429, "Too Many Requests", retry_after=1)]
    gateway.start()
    wait_until(lambda: len(bot.texts()) == 3)
    assert bot.texts() == [f"{letter * 3000}\n({at}/3)" for at, letter in enumerate("abc", 1)]
    assert len(model.steps) == 1


def test_refused_markup_goes_as_plain_text_and_a_refusal_holds_nothing_up(hermes, bot, gateway, model):
    gateway.start()
    bot.faults["sendMessage"].append(RefusalError(400, "Bad Request: can't parse entities"))
    assert asked(bot, "[a <b>](https://example.org)") == "echo a <b> (https://example.org)"
    bot.faults["sendMessage"].append(RefusalError(403, "Forbidden: bot was blocked by the user"))
    bot.say("blocked")
    wait_until(lambda: not bot.faults["sendMessage"])
    assert asked(bot, "next") == "echo next"
    assert "blocked by the user" in (hermes.root / "logs/errors.log").read_text()


def test_it_recovers_from_an_outage_a_second_poller_and_a_webhook_and_says_so(bot, telegram, gateway):
    bot.webhook = "https://example.org/old"
    gateway.start()
    telegram.stop()
    assert "Cannot reach" in gateway.wait_for(state="retrying")["telegram"]["error"]
    telegram.start()
    assert asked(bot, "back") == "echo back"
    gateway.wait_for()
    bot.faults["getUpdates"].append(RefusalError(409, "Conflict: terminated by other getUpdates request"))
    bot.say("wake the poll")
    assert "Another program" in gateway.wait_for(state="retrying")["telegram"]["error"]
    assert bot.token not in gateway.output


def test_a_wrong_token_is_an_error_and_is_not_tried_for_ever(hermes, bot, gateway):
    hermes.write(".env", "TELEGRAM_BOT_TOKEN=1:wrong-but-well-formed")
    assert "Check TELEGRAM_BOT_TOKEN" in hermes.run("gateway", "run", code=1).stderr
    hermes.write(".env", "TELEGRAM_BOT_TOKEN=your token here")
    assert "is not a token" in hermes.run("gateway", "run", code=1).stderr


def test_a_broken_model_setting_is_told_and_its_repair_needs_no_restart(hermes, bot, gateway, model):
    config = hermes.root / "config.yaml"
    config.write_text((good := config.read_text()).replace('"custom"', '"openrouter"').replace(model.url, ""))
    gateway.start()
    assert "OPENROUTER_API_KEY" in asked(bot, "one")
    assert asked(bot, "/new") == "This is a new session."
    config.write_text(good)
    wait_until(lambda: "new settings apply" in gateway.output)
    assert asked(bot, "two") == "echo two" and history(model) == ["two"]
