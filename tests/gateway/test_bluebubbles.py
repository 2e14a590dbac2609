import json
import time
from urllib.parse import urlsplit

import pytest

from support.command import wait_until
from support.counterparts.bluebubbles import BlueBubbles, Conversation
from support.fake_bluebubbles import RefusalError
from support.gateway import history
from support.other_python import run_in
from support.posting import request
from support.slow_reply import answer_after


@pytest.fixture
def bubbles(meet):
    return meet(BlueBubbles)


def test_the_webhook_has_its_own_secret_and_only_rings(bubbles, gateway, hermes, model):
    mac, owner = bubbles.mac, bubbles.owner
    mac.webhooks["99"] = others = {"id": 99, "url": "http://127.0.0.1:1/another-program"}
    mac.ring = lambda row: None
    bubbles.set_up(hermes, BLUEBUBBLES_POLL_SECONDS=600)
    owner.say("from before the first start")
    gateway.start()
    gateway.kill()
    gateway.start()
    (url,) = (each["url"] for each in mac.webhooks.values() if each is not others)
    assert mac.password[-12:] not in url and request(bubbles.port, "POST", "/bluebubbles-webhook/guess").status == 404
    owner.say("real")
    forged = json.dumps({"type": "new-message", "data": owner.last | {"text": "forged", "guid": "1"}})
    assert request(bubbles.port, "POST", urlsplit(url).path, forged).status == 200
    assert wait_until(owner.texts) == ["echo real"] and len(model.steps) == 1
    gateway.stop()
    assert list(mac.webhooks.values()) == [others]


def test_rows_that_are_no_messages_or_not_yet(bubbles, gateway, model):
    mac, owner = bubbles.mac, bubbles.owner
    mac.mirrored.add(owner.guid)
    gateway.start()
    owner.asked("one")
    for _ in range(120):  # More than a page.
        owner.say("Liked “echo one”", associatedMessageGuid="p:0/1", associatedMessageType="like")
    owner.say(None, itemType=2, groupTitle="Renamed")
    owner.say("restored from iCloud", dateCreated=1)
    owner.say("\ufffc", ("late.txt", b"x"), chats=[], dateCreated=int(time.time() - 3600) * 1000)
    late = owner.last
    owner.say("deleted before it had a chat", chats=[])
    owner.say("Liked “late.txt”", associatedMessageGuid="p:0/2", associatedMessageType="like")
    time.sleep(0.5)
    del mac.rows[-2]
    late["chats"] = mac.rows[0]["chats"]
    wait_until(lambda: len(owner.texts()) == 2)
    assert "late.txt" in owner.texts()[1] and owner.asked("two") == "echo two" and len(model.steps) == 3


@pytest.mark.parametrize("change", ["an older row arrives", "a row is deleted"])
def test_a_change_between_two_pages_hides_no_message(bubbles, gateway, change):
    mac, owner, query = bubbles.mac, bubbles.owner, bubbles.mac.query
    gateway.start()
    gateway.stop()

    def like(times):
        for _ in range(times):
            owner.say("Liked", associatedMessageGuid="p:0/1", associatedMessageType="like")

    def query_then_change(asked):
        page = query(asked)
        if "where" in asked:
            mac.query = query
            if change == "a row is deleted":
                del mac.rows[0]
            else:
                owner.say("here", dateCreated=int(time.time() - 60) * 1000)
            like(250)
        return page

    like(100)
    if change == "a row is deleted":
        owner.say("here")
    mac.query = query_then_change
    gateway.start()
    assert "here" in wait_until(owner.texts)[0]


@pytest.mark.parametrize("receipts", ["true", "false"])
def test_an_answer_that_comes_without_typing_still_marks_the_chat_read(bubbles, gateway, hermes, receipts):
    bubbles.mac.has_private_api = True
    bubbles.set_up(hermes, BLUEBUBBLES_SEND_READ_RECEIPTS=receipts)
    gateway.start()
    bubbles.owner.asked("/status")
    assert [sign for _, sign in bubbles.mac.signs] == ["read"] * (receipts == "true")


def test_groups_and_the_private_api(bubbles, gateway, hermes, model):
    mac = bubbles.mac
    mac.has_private_api, group = True, Conversation(mac, bubbles.owner.address, "iMessage;+;chat123456789")
    answer_after(model, lambda: {(group.guid, "typing"), (group.guid, "read")} <= set(mac.signs))
    gateway.start()
    group.say("among ourselves")
    assert group.asked("Hermes, hello").startswith("echo hello")
    (reply,) = mac.sent_to(group.guid)
    assert reply["threadOriginatorGuid"] == group.last["guid"]
    group.say("why?", threadOriginatorGuid=reply["guid"])
    wait_until(lambda: len(group.texts()) == 2)
    assert history(model)[-1].startswith("> echo hello") and len(model.steps) == 2
    send = "send", "-t", "bluebubbles:chat123456789", "news"
    mac.faults.append(RefusalError(500, "Failed to send message! See attached message error code.", "iMessage Error"))
    assert "Not sent. BlueBubbles answered 500" in hermes.run(*send, code=1).stderr
    mac.faults.append(RefusalError(400, "Message is already queued to be sent!"))
    hermes.run(*send)
    assert len(group.texts()) == 2
    bubbles.set_up(hermes, BLUEBUBBLES_MENTION_PATTERNS="(")
    assert "MENTION_PATTERNS" in wait_until(lambda: gateway.platforms()["bluebubbles"].get("error"))


@pytest.mark.real
def test_another_projects_client_can_use_the_fake_and_read_its_rows(bubbles):
    mac, owner = bubbles.mac, bubbles.owner
    owner.say("hello", ("a.bin", b"1"))
    script = """
import asyncio, importlib.util, types
name = "elizaos_plugin_bluebubbles"
sys.modules[name] = importlib.util.module_from_spec(importlib.util.find_spec(name))  # Without its framework.
from elizaos_plugin_bluebubbles.client import BlueBubblesClient, BlueBubblesMessage, SendMessageOptions
async def use():
    client = BlueBubblesClient(types.SimpleNamespace(server_url=given["url"], password=given["password"]))
    sent = await client.send_message(given["chat"], "from the client", SendMessageOptions(temp_guid="1"))
    return [(await client.probe()).server_version, sent.text]
row = BlueBubblesMessage(**given["row"])
result = [*asyncio.run(use()), row.handle.address, row.attachments[0].transfer_name]
"""
    given = {"url": mac.url, "password": mac.password, "chat": owner.guid, "row": owner.last}
    assert run_in("bluebubbles", script, given) == ["1.9.9", "from the client", owner.address, "a.bin"]
    assert owner.texts() == ["from the client"]
