"""The machine's clock jumps, while the gateway runs and between two runs. The platforms' clocks stay right."""

import re
import time
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook as Signer

from support.command import wait_until
from support.counterparts.bluebubbles import BlueBubbles
from support.counterparts.dingtalk import DingTalk
from support.counterparts.email import Email
from support.counterparts.feishu import Feishu
from support.counterparts.slack import Slack
from support.counterparts.sms import Sms
from support.counterparts.whatsapp import WhatsApp
from support.fake_telegram import RefusalError
from support.gateway import asked, echo, history, with_bot
from support.ports import free_port
from support.posting import add_variables, request
from support.slow_reply import HALF, WHOLE, stall_halfway

HOURS, YEARS = 5 * 3600, 5 * 365 * 86400
SHIFTING = """
import os, time
def shifted(true=time.time):
    return true() + float(os.readlink(os.path.join(os.path.dirname(__file__), "shift")))
time.time, time.time_ns = shifted, lambda: int(shifted() * 1e9)
"""


@pytest.fixture
def set_clock(hermes, tmp_path):
    """To that many seconds from the true time, for every `hermes` of the test."""
    (folder := tmp_path / "clock").mkdir()
    (folder / "sitecustomize.py").write_text(SHIFTING)
    hermes.env["PYTHONPATH"] = str(folder)

    def set_clock(seconds):
        (folder / "next").symlink_to(str(seconds))
        (folder / "next").replace(folder / "shift")

    set_clock(0)
    return set_clock


@pytest.mark.parametrize("kind", [BlueBubbles, Slack, Sms], ids=lambda each: each.platform)
def test_catching_up_goes_by_the_platforms_clock(kind, meet, gateway, model, set_clock):
    chat = meet(kind).owner
    set_clock(YEARS)
    gateway.start()
    chat.asked("ahead")
    set_clock(-YEARS)
    chat.asked("behind")
    gateway.stop()
    chat.say("meanwhile")
    set_clock(YEARS)
    gateway.start()
    wait_until(lambda: chat.texts() == ["echo ahead", "echo behind", "echo meanwhile"])
    assert len(model.steps) == 3


def test_codes_limits_retries_resets_repeats_and_signatures(hermes, model, telegram, gateway, set_clock):
    settings = {"gateway": {"messages_per_minute": 4}, "session_reset": {"mode": "idle", "idle_minutes": 60}}
    bot, port = with_bot(hermes, model, telegram, env="", **settings), free_port()
    add_variables(hermes, WEBHOOK_ENABLED="true", WEBHOOK_PORT=port, WEBHOOK_SECRET=(secret := "whsec_c2VjcmV0"))
    hermes.write("webhook_subscriptions.json", '{"hook": {"deliver": "telegram:1", "deliver_only": true}}')
    model.script = echo

    def post(event):
        signed = {"id": event, "timestamp": int(now := time.time())}
        signed["signature"] = Signer(secret).sign(event, datetime.fromtimestamp(now, UTC), "{}")
        return request(port, "POST", "/webhooks/hook", "{}", {f"webhook-{key}": signed[key] for key in signed})

    set_clock(YEARS)
    gateway.start()
    old = re.search(r"code is (\w{8})", asked(bot, "let me in"))[1]
    set_clock(0)
    new = re.search(r"code is (\w{8})", asked(bot, "let me in"))[1]
    assert old != new and [each["code"] for each in hermes.json("pairing", "list")] == [new]
    hermes.run("pairing", "approve", "telegram", new)
    wait_until(lambda: len(bot.texts()) == 3)

    bot.faults["sendMessage"].append(RefusalError(429, "Too Many Requests", retry_after=1))
    first = bot.say("one", date=60)
    wait_until(lambda: not bot.faults["sendMessage"])
    set_clock(-HOURS)
    wait_until(lambda: "echo one" in bot.texts())
    while "over the limit" not in asked(bot, "/status", date=120):
        pass
    set_clock(-2 * HOURS)
    assert asked(bot, "two", date=120) == "echo two" and history(model)[0] == "one"

    assert (refused := post("a")).status == 401 and "clock" in refused.json["error"]
    set_clock(0)
    assert post("a").status == 202
    wait_until(lambda: "{}" in bot.texts()[-1])
    gateway.stop()
    set_clock(YEARS)
    gateway.start()
    assert asked(bot, "three").startswith("echo three") and history(model) == ["three"]
    bot.deliver(first)
    set_clock(0)
    assert asked(bot, "four") == "echo four" and post("a").json["status"] == "duplicate"
    assert len(model.steps) == 4 and hermes.json("sessions", "search", "two")


def test_whatsapps_window_is_metas(meet, hermes, gateway, set_clock):
    chat = meet(WhatsApp).owner
    set_clock(-YEARS)
    gateway.start()
    chat.send("text", {"body": "yesterday"}, age=25 * 3600)
    wait_until(lambda: any("within 24 hours" in each.read_text() for each in hermes.root.glob("logs/*")))
    set_clock(YEARS)
    chat.say("today")
    wait_until(lambda: chat.texts() == ["echo yesterday", "echo today"])
    gateway.stop()
    hermes.run("send", "-t", f"whatsapp:{chat.target}", "without a gateway")


def test_feishus_token_and_card_outlast_a_jump(meet, gateway, model, set_clock):
    feishu, release = meet(Feishu), stall_halfway(model)
    set_clock(HOURS)
    gateway.start()
    assert feishu.owner.asked("go") == HALF
    set_clock(-YEARS)
    feishu.app.tokens.clear()
    release.set()
    wait_until(lambda: feishu.owner.texts() == [WHOLE])
    assert "delete" not in feishu.app.calls


def test_dingtalks_reply_address_lasts_by_its_own_clock(meet, gateway, set_clock):
    dingtalk = meet(DingTalk)
    set_clock(YEARS)
    gateway.start()
    assert dingtalk.owner.asked("hello") and dingtalk.robot.sent[0].route == "sendBySession"


@pytest.mark.real
@pytest.mark.xdist_group("email")
def test_mail_is_found_by_the_servers_clock_once_it_is_numbered_anew(meet, gateway, set_clock):
    mail = meet(Email)
    set_clock(YEARS)
    gateway.start().stop()
    mail.owner.say("meanwhile")
    mail.servers.renumber(mail.bot)
    gateway.start()
    assert wait_until(mail.owner.texts)[0].endswith("meanwhile")
