"""What Discord, Slack and Mattermost do alike, beyond the contract."""

import pytest

from support.command import wait_until
from support.counterparts.discord import Discord
from support.counterparts.mattermost import Mattermost
from support.counterparts.slack import Slack
from support.gateway import last_words, stored
from support.scripted_model import chunk, events
from support.team_chat import RefusalError

pytestmark = pytest.mark.parametrize("kind", [Discord, Mattermost, Slack], ids=lambda each: each.platform)


def test_the_first_message_ever_in_a_chat_is_found_after_a_stop(kind, meet, hermes, gateway, model):
    platform = meet(kind)
    bot, early, channel = platform.bot, platform.bot.new_channel(), platform.bot.new_channel()
    mention = "@hermes" if kind is Mattermost else f"<@{bot.id if kind is Slack else bot.me['id']}>"
    bot.say(f"{mention} from before the first start", early)
    gateway.start()
    wait_until(lambda: stored(hermes, "SELECT 1 FROM bookmarks"))
    gateway.stop()
    platform.owner.say("direct")
    platform.stranger().say("let me in")
    bot.say("among ourselves", channel)
    bot.say(f"{mention} in a channel", channel)
    if kind is Discord:
        bot.say(f"{mention} in a thread", bot.new_thread(early))
    bot.page_size = 1
    listing = {Discord: "channels", Mattermost: "channels", Slack: "users.conversations"}[kind]
    bot.faults[listing].append(RefusalError(429, {}, {"Retry-After": "0.1"}))
    gateway.start()
    wanted = ["direct", "in a channel", *["in a thread"] * (kind is Discord)]
    wait_until(lambda: len(model.steps) == len(wanted) and platform.owner.texts() == ["echo direct"])
    assert sorted(last_words(each.request).partition("\n")[0] for each in model.steps) == wanted


def test_a_draft_is_edited_into_the_reply_and_pings_nobody(kind, meet, gateway, model):
    platform = meet(kind)
    model.will(events(chunk({"content": "@everyone <!channel> so far"}), done=False, stalls=True))
    gateway.start()
    thread = platform.owner.new_thread()
    assert thread.asked("go") == "@everyone <!channel> so fa ▍"
    thread.say("/stop")
    wait_until(lambda: "▍" not in "".join(thread.texts()))
    assert platform.bot.count("edit") + platform.bot.count("chat.update") and not platform.bot.pinged
    if kind is Slack:
        wait_until(lambda: [*platform.bot.statuses.values()] == [""])
