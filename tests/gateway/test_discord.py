from pathlib import Path

import pytest

from support.command import wait_until
from support.counterparts.discord import Discord
from support.fake_discord import ROLE, STRANGER, refusal, too_fast
from support.gateway import history, last_words
from support.scripted_model import call, say
from support.servers import CACHE
from support.team_chat import lose_the_answer, started

IDENTIFY, RESUME = 2, 6


@pytest.fixture
def discord(meet):
    return meet(Discord)


@pytest.fixture
def bot(discord):
    return discord.bot


@pytest.fixture
def me(bot):
    return f"<@{bot.me['id']}>"


def has_said(bot, channel, *texts):
    wait_until(lambda: len(bot.texts(channel)) >= len(texts))
    assert bot.texts(channel) == list(texts)


def test_a_session_is_resumed_for_as_long_as_discord_allows(discord, bot, gateway):
    bot.heartbeat_ms = 400
    gateway.start()
    with discord.outage():
        discord.owner.say("in a chat that is not known yet")
    wait_until(discord.owner.texts)
    for trouble in (
        lambda: bot.push({"op": 7, "d": None}),
        lambda: setattr(bot, "answers_heartbeats", False),
        lambda: bot.push({"op": 9, "d": True}),
    ):
        resumes = len(bot.ops(RESUME))
        trouble()
        wait_until(lambda: len(bot.ops(RESUME)) > resumes)  # noqa: B023
        bot.answers_heartbeats = True
    assert discord.owner.asked("still") == "echo still"
    assert len(bot.ops(IDENTIFY)) == 1 and not bot.count("history")
    bot.hang_up(4009, forgets=True)
    discord.owner.say("between two sessions")
    wait_until(lambda: discord.owner.texts()[2:] == ["echo between two sessions"])
    assert len(bot.ops(IDENTIFY)) == 2


def test_it_catches_up_in_channels_and_threads_page_by_page(discord, bot, me, hermes, gateway, model):
    channel, gone = bot.new_channel(), bot.new_channel()
    bot.say(f"{me} before the first start", channel)
    gateway.start()
    discord.owner.asked("in a chat whose history will be unreadable")
    thread = bot.say(f"{me} one", channel)["id"]
    has_said(bot, thread, "echo one")
    has_said(bot, bot.say(f"{me} elsewhere", gone)["id"], "echo elsewhere")
    gateway.kill()
    del bot.channels[gone]
    for number in range(120):
        bot.say(f"chatter {number}", channel, STRANGER)
    late = bot.say(f"{me} late", channel)["id"]
    bot.say("two", thread)
    bot.faults["history"] += [lambda page: [{}], too_fast(0.2)]
    gateway.start()
    has_said(bot, late, "echo late")
    has_said(bot, thread, "echo one", "echo two")
    assert len(model.steps) == 5 and "cannot be read" in (hermes.root / "logs/agent.log").read_text()


def test_which_messages_are_for_the_bot_and_where_it_answers(discord, bot, me, hermes, gateway, model):
    channel, free, ignored = (bot.new_channel() for _ in range(3))
    discord.set_up(hermes, DISCORD_FREE_RESPONSE_CHANNELS=free, DISCORD_IGNORED_CHANNELS=ignored)
    gateway.start()
    bot.say("among ourselves", channel)
    bot.say(f"{me} from a stranger", channel, STRANGER)
    bot.dispatch("MESSAGE_CREATE", {"id": "1"})
    hidden = bot.new_thread(ignored)
    bot.faults["channel"].append(refusal(500, 0))
    bot.say(f"{me} not here", hidden)
    thread = bot.say(f"<@&{ROLE}> ask <@{STRANGER}>", channel)["id"]
    has_said(bot, thread, "echo ask @Tester")
    bot.say(f"<@{STRANGER}> what do you think?", thread)
    bot.say("and then?", thread)
    has_said(bot, thread, "echo ask @Tester", "echo and then?")
    assert history(model)[0] == "ask @Tester"
    assert [each["id"] for each in bot.channels.values() if each["type"] == 11] == [hidden, thread]
    bot.interact(2, {"name": "new", "type": 1}, thread)
    has_said(bot, thread, "echo ask @Tester", "echo and then?", "This is a new session.")
    bot.may_read_history = False
    bot.say("no mention", free)
    has_said(bot, free, "echo no mention")
    bot.faults["open_thread"].append(refusal(403, 50013))
    bot.say(f"{me} no right to open threads", channel)
    has_said(bot, channel, "echo no right to open threads")
    discord.owner.asked("direct")
    reply = bot.sent(discord.owner.target)[0]
    bot.say("quoting", discord.owner.target, type=19, referenced_message=reply)
    wait_until(lambda: len(discord.owner.texts()) == 2)
    assert history(model)[0] == "direct" and "echo direct" in last_words(model.steps[-1].request)
    assert len(model.steps) == 6 and not bot.texts(hidden)


def test_buttons_nonces_and_pings(discord, bot, me, gateway, model):
    loud = f"@everyone @here <@{STRANGER}> <@&{ROLE}>"
    model.will(call("clarify", question="Which?", choices=["red", "blue"]), say(loud))
    gateway.start()
    bot.faults["send"].append(lose_the_answer)
    thread = bot.say(f"{me} go", bot.new_channel())["id"]
    wait_until(lambda: bot.count("send") == 2)
    (question,) = bot.sent(thread)
    bot.press(question, "red", STRANGER)
    bot.press(question, "blue")
    wait_until(lambda: loud in bot.texts(thread) and bot.count("callback") == 2)
    assert "blue" in str(model.results) and not bot.pinged and bot.count("typing")


def test_progress_stays_silent_and_without_previews_when_it_is_edited(discord, bot, gateway, model, tmp_path):
    model.will(*(call("terminal", command=f"until [ -e {tmp_path}/{each} ]; do sleep 0.1; done") for each in "ab"))
    gateway.start()
    discord.owner.asked("work")
    (tmp_path / "a").touch()
    wait_until(lambda: bot.count("edit"))
    assert bot.sent(discord.owner.target)[0]["flags"] == 1 << 12 | 1 << 2


def test_what_only_the_owner_can_mend(discord, bot, hermes, gateway):
    bot.may_read_content = False
    discord.set_up(hermes, DISCORD_ALLOWED_ROLES=ROLE, DISCORD_BASE_URL=f"{bot.origin}/api/v10/")
    said = hermes.run("gateway", "run", code=1)
    assert "Message Content Intent" in said.stderr and "DISCORD_ALLOWED_ROLES" in said.stdout + said.stderr
    bot.logins_left = 5
    status = gateway.start(wait=False).wait_for(state="retrying")
    assert "logins" in status["discord"]["error"] and len(bot.ops(IDENTIFY)) == 1


@pytest.mark.real
def test_discord_py_works_with_the_fake_and_sends_what_hermes_sends(discord, bot, me, hermes, gateway, model):
    discord.set_up(hermes, DISCORD_AUTO_THREAD="false")
    model.will(call("clarify", question="Allow?", choices=["Once"]))
    gateway.start()
    bot.say(f"{me} go", bot.new_channel())
    (ours,) = wait_until(lambda: bot.fields_of("send"))
    gateway.kill()
    script, channel = Path(__file__).parents[1] / "support/discord_client.py", bot.new_channel()
    with started(CACHE / "discord/bin/python", script, bot.server.url, bot.token, bot.me["id"]) as client:
        wait_until(lambda: len(bot.ops(IDENTIFY)) == 2)
        bot.push({"op": 7, "d": None})
        thread = bot.say("hello", channel, file=("a.txt", b"text"))["id"]
        bot.press(wait_until(lambda: bot.sent(channel))[0], "Once")
        assert client.wait(30) == 0
    assert bot.ops(RESUME) and bot.texts(thread) == ["hello"] and list(bot.files.values()) == [b"text"] * 2
    theirs = bot.fields_of("send")[-1]
    assert set(ours) <= set(theirs) and set(ours["message_reference"]) <= set(theirs["message_reference"])
    assert all(ours[each] == theirs[each] for each in ("allowed_mentions", "enforce_nonce", "flags"))
    our_key, their_key = (each["components"][0]["components"][0] for each in (ours, theirs))
    assert (our_key | {"custom_id": "/answer 1"}).items() <= their_key.items()
    assert set(bot.ops(IDENTIFY)[0]) <= set(bot.ops(IDENTIFY)[1])
