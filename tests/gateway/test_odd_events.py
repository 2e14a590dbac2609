"""Whatever a platform's event has in it, those behind it are answered."""

import contextlib
import json
import sqlite3

import pytest

from hermes.platforms.base import PlatformError, Reply
from support.command import wait_until
from support.counterparts.dingtalk import DingTalk
from support.counterparts.discord import Discord
from support.counterparts.feishu import Feishu
from support.counterparts.signal import Signal
from support.counterparts.slack import Slack
from support.counterparts.sms import Sms
from support.counterparts.wecom import WeCom
from support.counterparts.whatsapp import WhatsApp
from support.gateway import asked, stored
from support.oddly import with_odd_values


@pytest.mark.parametrize(
    "kind", [DingTalk, Discord, Feishu, Signal, Slack, Sms, WeCom, WhatsApp], ids=lambda each: each.platform
)
def test_a_stored_event_with_odd_fields_blocks_nothing(kind, meet, hermes, gateway, model):
    chat = meet(kind).owner
    hermes.configure(model, gateway={"messages_per_minute": 10_000})
    gateway.start()
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db", timeout=30, isolation_level=None)) as database:
        database.execute("CREATE TABLE seen (body)")
        database.execute("CREATE TRIGGER seeing AFTER INSERT ON arrivals BEGIN INSERT INTO seen VALUES (new.body); END")
        forgetting = "BEGIN DELETE FROM inbox WHERE body IS NULL; END"  # Or all but one would be taken for repeats.
        database.execute(f"CREATE TRIGGER forgetting AFTER DELETE ON arrivals {forgetting}")
        chat.asked("/status")
        (body,) = stored(hermes, "SELECT body FROM seen")[0]
        rows = [(kind.platform, json.dumps(each)) for each in with_odd_values(json.loads(body))]
        with database:
            database.execute("BEGIN")
            database.executemany("INSERT INTO arrivals VALUES (NULL, ?, ?)", rows)
    chat.say("last")
    wait_until(lambda: not stored(hermes, "SELECT id FROM arrivals") and "last" in str(chat.texts()))


def test_half_an_emoji_or_an_odd_update_blocks_no_poll(bot, gateway):
    bot.say("odd", entities=7)
    bot.say("half \ud83d")
    gateway.start()
    assert wait_until(bot.texts) == ["echo half \ufffd"] and asked(bot, "next") == "echo next"


def test_a_proxys_page_may_pass_unless_it_says_too_large():
    for status, body in ((502, b"<html>"), (200, b"[" * 9999), (200, b'{"a": 1e999}'), (200, b"\xff"), (413, b"<p>")):
        with pytest.raises(PlatformError) as caught:
            Reply(status, {}, body).json()
        assert caught.value.passing == (status != 413)
