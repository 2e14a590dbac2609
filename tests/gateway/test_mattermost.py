import subprocess
from pathlib import Path

import pytest

from hermes.platforms._mattermost.adapter import words
from hermes.platforms.markup.parse import parse_markdown
from support.command import wait_until
from support.counterparts.mattermost import Mattermost
from support.fake_mattermost import STRANGER
from support.gateway import history, last_words
from support.servers import CACHE
from support.team_chat import has_said, lose_the_answer, started


@pytest.fixture
def mattermost(meet):
    return meet(Mattermost)


@pytest.fixture
def bot(mattermost):
    return mattermost.bot


def test_after_a_reconnect_events_are_replayed_or_else_the_history_is_read(mattermost, bot, gateway, model):
    chat = mattermost.owner
    gateway.start()
    with mattermost.outage():
        chat.say("in a chat that is not known yet")
    wait_until(chat.texts)
    assert bot.queries[-1]["sequence_number"] == "1" and not bot.count("history")
    with mattermost.outage():
        chat.say("too long ago")
        bot.say("deleted since", chat.target)["delete_at"] = 1
        for _ in range(130):
            bot.publish("typing", {})
    wait_until(lambda: chat.texts()[1:] == ["echo too long ago"])
    bot.sees_headers = False
    bot.hang_up()
    chat.say("behind a proxy")
    wait_until(lambda: chat.texts()[2:] == ["echo behind a proxy"])
    assert len(model.steps) == 3


def test_mentions_and_thread_roots(mattermost, bot, hermes, gateway, model):
    channel = bot.new_channel()
    mattermost.set_up(hermes, MATTERMOST_REPLY_MODE="thread", MATTERMOST_URL=f"{bot.origin}/api/v4/")
    gateway.start()
    topic = bot.say("the build is red", channel, sender=STRANGER)["id"]
    for unmeant in ("@hermes2 hello", "me@hermes.org", "@hermes.other hello"):
        bot.say(unmeant, channel)
    bot.say("@hermes from a webhook of the owner's", channel, props={"from_webhook": "true"})
    bot.say("@hermes joined", channel, type="system_join_channel")
    bot.publish("posted", {"post": "{}"})
    root = bot.say("@Hermes: one", channel)["id"]
    has_said(bot, channel, root, "echo one")
    bot.faults["send"].append(lose_the_answer)
    reply = bot.say("two", channel, root)["id"]
    wait_until(lambda: bot.count("send") == 3)
    assert bot.texts(channel, root) == ["echo one", "echo two"] and history(model)[::2] == ["one", "two"]
    bot.say("why, @hermes?", channel, topic)
    wait_until(lambda: bot.texts(channel, topic))
    assert "the build is red" in last_words(model.steps[-1].request) and len(model.steps) == 3
    hermes.run("send", "-t", f"mattermost:{channel}:{reply}", "@all named by a reply")
    has_said(bot, channel, root, "echo one", "echo two", "@all named by a reply")
    bot.posts[root]["delete_at"] = 1
    hermes.run("send", "-t", f"mattermost:{channel}:{root}", "the thread is gone")
    has_said(bot, channel, "", "the thread is gone")
    assert not bot.pinged and bot.count("typing")


def test_the_address_of_a_teams_page(mattermost, bot, hermes):
    mattermost.set_up(hermes, MATTERMOST_URL=f"{bot.origin}/team/channels/town-square")
    assert "MATTERMOST_URL leads to a web page" in hermes.run("gateway", "setup", "mattermost", code=1).stderr


def test_an_address_with_a_name_in_it_still_leads_there():
    assert words(parse_markdown("See https://example.org/@kim.")).endswith("](https://example.org/@kim).")


@pytest.mark.real
def test_mattermosts_client_works_with_the_fake(mattermost, bot):
    channel, script = bot.new_channel(), Path(__file__).parents[1] / "support/mattermost_client.cjs"
    modules = {"NODE_PATH": str(CACHE / "mattermost/node_modules")}
    with started(
        CACHE / "node22/bin/node", script, bot.origin, bot.token, env=modules, stdout=subprocess.PIPE
    ) as client:
        assert any(b"got connection id" in line for line in client.stdout)
        bot.hang_up()
        root = bot.say("this", channel)["id"]
        assert client.wait(30) == 0
    (reply,) = bot.sent(channel, root)
    assert reply["message"] == "tester said this" and bot.files[reply["file_ids"][0]] == b"sdk"
    assert [each["sequence_number"] for each in bot.queries] == ["0", "1"]
