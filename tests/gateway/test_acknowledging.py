"""Platforms that want their acknowledgement at once, or never repeat a message, while a download hangs."""

import os

import pytest

from support.command import wait_until
from support.counterparts.dingtalk import DingTalk
from support.counterparts.discord import Discord
from support.counterparts.feishu import Feishu
from support.counterparts.signal import Signal
from support.counterparts.slack import Slack
from support.counterparts.sms import Sms
from support.counterparts.wecom import WeCom
from support.counterparts.whatsapp import WhatsApp
from support.fake_discord import refusal
from support.gateway import stored

LARGE = os.urandom(200_000)
HAS_BOTH_ANSWERS = {
    DingTalk: lambda platform: len(platform.robot.acknowledged) == 2,
    Discord: lambda platform: platform.bot.count("callback"),
    Feishu: lambda platform: not platform.app.unacknowledged,
    Signal: lambda platform: True,
    Slack: lambda platform: not platform.bot.unacknowledged,
    Sms: lambda platform: platform.account.caller.taken == 2,
    WeCom: lambda platform: True,
    WhatsApp: lambda platform: platform.number.caller.taken == 2,
}


def arrivals(hermes):
    return len(stored(hermes, "SELECT id FROM arrivals"))


def forget_the_history(platform):
    if isinstance(platform, Discord):
        platform.bot.faults["history"] += [refusal(403, 50001)] * 9
    elif isinstance(platform, Slack):
        platform.bot.messages.clear()
    elif isinstance(platform, Sms):
        platform.account.messages.clear()


@pytest.mark.parametrize("kind", HAS_BOTH_ANSWERS, ids=lambda each: each.platform)
def test_a_message_and_the_next_are_acknowledged_before_the_download_and_outlast_a_kill(
    kind, meet, hermes, gateway, model
):
    chat = (platform := meet(kind)).owner
    hermes.configure(model, gateway={"when_busy": "queue"})
    gateway.start()
    with platform.stalled(20_000) as has_stalled:
        chat.say("first", ("large.pdf", LARGE))
        wait_until(has_stalled)
        if kind is Discord:  # Only what is pressed or picked wants an answer.
            platform.bot.interact(2, {"name": "queue", "options": [{"name": "text", "value": "second"}]}, chat.target)
        else:
            chat.say("second")
        wait_until(lambda: HAS_BOTH_ANSWERS[kind](platform) and arrivals(hermes) == 2, 10)
        gateway.kill()
    assert not model.steps
    forget_the_history(platform)
    gateway.start()
    wait_until(lambda: len(chat.texts()) == 2 and not arrivals(hermes))
    assert [each.split()[1] for each in chat.texts()] == ["first", "second"] and len(model.steps) == 2
    assert [each.read_bytes() for each in hermes.root.glob("cache/attachments/*/*")] == [LARGE]
