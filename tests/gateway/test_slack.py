import json
import re
import subprocess
from pathlib import Path

import pytest

from hermes.platforms._slack.api import may_see_token
from hermes.platforms._slack.formatting import from_mrkdwn
from support.command import wait_until
from support.counterparts.slack import Slack
from support.fake_slack import OWNER, SCOPES, STRANGER, buttons, refusal, too_fast
from support.gateway import history, last_words
from support.scripted_model import call, say
from support.servers import CACHE
from support.team_chat import has_said, started

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def slack(meet):
    return meet(Slack)


@pytest.fixture
def bot(slack):
    return slack.bot


def test_a_look_up_that_hangs_holds_up_no_acknowledgement_and_no_answer(slack, bot, gateway):
    bot.delays["users.info"] = 60
    gateway.start()
    slack.owner.say("hello")
    wait_until(lambda: bot.count("users.info") and not bot.unacknowledged)
    wait_until(lambda: slack.owner.texts() == ["echo hello"])


def test_mentions_threads_and_commands(slack, bot, hermes, gateway, model):
    channel, shut = bot.new_channel(), bot.new_channel()
    slack.set_up(hermes, SLACK_ALLOWED_CHANNELS=channel, SLACK_BASE_URL=f"{bot.origin}/api/")
    gateway.start()
    topic = bot.say("the build is red", channel, sender=STRANGER)["ts"]
    bot.say("so it is", channel, topic)
    bot.say(f"<@{bot.id}> not here", shut)
    bot.publish({"type": "message"})
    thread = bot.say(f"<@{bot.id}> is 1 &lt; 2?", channel)["ts"]
    has_said(bot, channel, thread, "echo is 1 < 2?")
    bot.say(f"<@{STRANGER}> you too", channel, thread)
    bot.say("and 3?", channel, thread)
    has_said(bot, channel, thread, "echo is 1 < 2?", "echo and 3?")
    assert history(model)[::2] == ["is 1 < 2?", "and 3?"]
    bot.say(f"<@{bot.id}> why?", channel, topic)
    wait_until(lambda: bot.texts(channel, topic))
    assert "the build is red" in last_words(model.steps[-1].request)
    bot.offer("slash_commands", {"command": "/hermes", "text": "new", "channel_id": channel, "user_id": OWNER})
    has_said(bot, channel, None, "This is a new session.")
    wait_until(lambda: not bot.unacknowledged)
    assert len(model.steps) == 3


def test_a_new_socket_takes_over_and_what_was_missed_is_read(slack, bot, gateway, model):
    channel = bot.new_channel()
    gateway.start()
    thread = bot.say(f"<@{bot.id}> one", channel)["ts"]
    has_said(bot, channel, thread, "echo one")
    bot.push({"type": "disconnect", "reason": "warning"})
    wait_until(lambda: len(bot.wires) == 2)
    assert slack.owner.asked("through the old one") == "echo through the old one"
    bot.hang_up()
    wait_until(lambda: len(bot.wires) == 1)
    assert slack.owner.asked("through the new one") == "echo through the new one" and "retrying" not in gateway.output
    gateway.stop()
    bot.page_size = 1
    bot.say("two", channel, thread)
    late = bot.say(f"<@{bot.id}> late", channel)["ts"]
    bot.say("!status", channel, late)
    slack.owner.say("missed")
    bot.faults["conversations.history"].append(too_fast(600))
    gateway.start()
    wait_until(lambda: not bot.faults["conversations.history"])
    slack.owner.say("!queue while another chat is held up")
    wait_until(lambda: slack.owner.texts()[2:] == ["echo missed", "echo while another chat is held up"])
    gateway.kill_between_sends()
    gateway.start()
    has_said(bot, channel, thread, "echo one", "echo two")
    wait_until(lambda: len(bot.texts(channel, late)) == 2)


def test_buttons_files_and_missing_scopes(slack, bot, hermes, gateway, model):
    channel, report, loud = bot.new_channel(), hermes.write("workspace/a.txt", "a"), f"<!channel> <@{STRANGER}> 2*3*4"
    model.will(call("clarify", question="Which?", choices=["red", "blue"]), say(f"{loud}\nMEDIA:{report}"), say("*b*"))
    gateway.start()
    thread = bot.say(f"<@{bot.id}> go", channel)["ts"]
    bot.press(wait_until(lambda: bot.sent(channel, thread))[0], "blue")
    wait_until(lambda: any("files" in each for each in bot.sent(channel, thread)))
    assert "blue" in str(model.results) and loud in bot.texts(channel, thread) and not bot.pinged
    bot.scopes.remove("files:read")
    slack.owner.say("", ("b.pdf", b"b"))
    wait_until(lambda: "files:read" in "".join(slack.owner.texts()))
    bot.faults["chat.postMessage"].append(refusal("msg_blocks_too_long"))
    assert slack.owner.asked("more") == "_b_"


def test_tokens_in_each_others_place(slack, bot, hermes):
    slack.set_up(hermes, SLACK_BOT_TOKEN=bot.app_token, SLACK_APP_TOKEN=bot.token)
    assert "SLACK_BOT_TOKEN: it is the bot's token, xoxb-" in hermes.run("gateway", "setup", "slack", code=1).stderr


def test_the_token_goes_to_slack_alone():
    assert may_see_token("https://files.slack.com/a", "https://slack.com/api")
    for url in ("http://files.slack.com/a", "https://notslack.com/a", "https://slack.com@example.org/", ""):
        assert not may_see_token(url, "https://slack.com/api")


def test_slacks_markup_is_read():
    said = "<@U1> <#C1|dev> <!here> <http://main.py|main.py> <https://a.org?b&amp;c|this> <mailto:a@b.c|a@b.c> &amp;lt;"
    assert from_mrkdwn(said, {"U1": "Kim"}) == "@Kim #dev @here main.py [this](https://a.org?b&c) a@b.c &lt;"


def test_the_manifest_in_the_manual_has_every_scope_that_is_used():
    manifest = json.loads(
        re.search(r"```json\n(.*?)```", (REPOSITORY / "docs/platforms/slack.md").read_text(), re.S)[1]
    )
    assert set(SCOPES.values()) <= set(manifest["oauth_config"]["scopes"]["bot"])


@pytest.mark.real
def test_slacks_sdk_works_with_the_fake_and_takes_what_hermes_sends(bot, hermes, gateway, model):
    channel, report = bot.new_channel(), hermes.write("workspace/a.txt", "a")
    styled = f"**a** *b* ~~c~~ `d` [e](https://example.org)\n\n> f\n\n```\ng\n```\nMEDIA:{report}"
    model.will(call("clarify", question="Which?", choices=["red"]), say(styled))
    gateway.start()
    thread = bot.say(f"<@{bot.id}> go", channel)["ts"]
    bot.press(question := wait_until(lambda: bot.sent(channel, thread))[0], "red")
    wait_until(lambda: any("files" in each for each in bot.sent(channel, thread)))
    gateway.stop()
    wait_until(lambda: not bot.wires)
    gateway.start()
    wait_until(lambda: bot.count("conversations.replies"))
    gateway.stop()
    calls = [each for each in bot.calls if each[0] != "apps.connections.open"]
    argv = CACHE / "slack/bin/python", REPOSITORY / "tests/support/slack_client.py", bot.server.url
    wait_until(lambda: not bot.wires)
    with started(*argv, bot.token, bot.app_token, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        with client.stdin:
            json.dump(calls, client.stdin)
        wait_until(lambda: bot.wires or client.poll())
        thread = bot.say(f"<@{bot.id}> again", channel)["ts"]
        (upload,) = wait_until(lambda: bot.sent(channel, thread))
        bot.press(question, "red")
        assert client.stdout.read().strip() == buttons(question)[0]["value"] and client.wait(30) == 0
    assert bot.files[upload["files"][0]["id"]] == b"sdk" and not bot.unacknowledged
