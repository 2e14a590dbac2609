"""Whatever a platform's event has in it, those behind it are answered."""

import contextlib
import json
import re
import sqlite3

import pytest
from aiohttp import web

from hermes.platforms.base import PlatformError, Reply
from support.command import wait_until
from support.counterparts.bluebubbles import BlueBubbles
from support.counterparts.dingtalk import DingTalk
from support.counterparts.discord import Discord
from support.counterparts.feishu import Feishu
from support.counterparts.mattermost import Mattermost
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


@pytest.mark.parametrize("kind", [DingTalk, Discord, Mattermost, Slack, WeCom], ids=lambda each: each.platform)
def test_a_frame_with_odd_fields_leaves_its_socket_open(kind, meet, servers, hermes, gateway, model, monkeypatch):
    send, frames = web.WebSocketResponse.send_str, []

    async def note(socket, text, **options):
        frames.append((socket, text))
        await send(socket, text, **options)

    monkeypatch.setattr(web.WebSocketResponse, "send_str", note)
    chat = meet(kind).owner
    hermes.configure(model, gateway={"messages_per_minute": 10_000})
    gateway.start()
    chat.asked("/status")
    socket, text = next(each for each in frames if re.search("[/!]status", each[1]))
    for frame in with_odd_values(json.loads(text)):
        servers(kind).run(send(socket, json.dumps(frame)))
    chat.say("last")
    wait_until(lambda: "last" in str(chat.texts()))
    assert not socket.closed and "retrying" not in gateway.output


def test_odd_rows_from_bluebubbles_block_nothing(meet, hermes, gateway, model):
    bubbles = meet(BlueBubbles)
    hermes.configure(model, gateway={"messages_per_minute": 10_000})
    gateway.start()
    bubbles.owner.asked("/status")
    usual = {name: bubbles.owner.last[name] for name in ("text", "handle", "chats", "itemType", "isFromMe")}
    for fields in with_odd_values(usual, odd=(1e300, ["\0"])):  # An empty field would be waited for.
        bubbles.mac.add("iMessage;-;+1", "+1", fields.pop("text"), **fields)
    bubbles.owner.say("last")
    wait_until(lambda: any(each["text"] == "echo last" for each in bubbles.mac.rows))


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
