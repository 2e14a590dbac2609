import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes.platforms._feishu.frames import Frame, decode, encode
from hermes.platforms.base import PlatformError
from support.command import wait_until
from support.counterparts.feishu import Feishu
from support.fake_feishu import BOT, RefusalError, sealed
from support.gateway import last_words
from support.ports import free_port
from support.posting import request
from support.relay import kill_in_transit
from support.scripted_model import call, say
from support.sdk_client import sdk_client
from support.site import Reply, Site
from support.slow_reply import HALF, WHOLE, stall_halfway

NO_PERMISSION = 99991672
WORDS = st.sampled_from(("", "type", "字" * 50))
MENTION = {"is_group": True, "mentions": [(BOT, "Hermes")]}


@pytest.fixture
def feishu(meet):
    return meet(Feishu)


def test_kinds_of_message_tokens_and_a_send_whose_answer_is_lost(feishu, hermes, gateway, model):
    app, chat = feishu.app, feishu.owner
    model.will(say("plain"), say("**rich**"), say("[refused](https://example.org)"), say("once"), say("last"))
    gateway.start()
    chat.asked("one")
    app.tokens.clear()
    chat.asked("two")
    app.faults["send"] += [RefusalError(230099, "Failed to create card content"), None, "late"]
    for text in ("three", "four", "five"):
        chat.asked(text)
    assert chat.texts() == ["plain", "rich", "refused (https://example.org)", "once", "last"]
    assert [each.kind for each in app.sent] == ["text", "interactive", "text", "text", "text"]
    assert app.calls.count("token") == 2 and app.calls.count("send") == 7 and app.pings == 1
    wait_until(lambda: not app.unacknowledged)

    odd, large = hermes.write("workspace/odd.png", b"no picture"), hermes.write("workspace/large", bytes(31 << 20))
    model.will(say(f"MEDIA:{odd}\nMEDIA:{large}"))
    app.say({"file_key": app.keep(b"data"), "file_name": "报告.pdf"}, chat.user, chat.target, "file")
    wait_until(lambda: "over the limit of 30" in chat.texts()[-1])
    assert chat.files() == [("odd.png", b"no picture")] and "报告.pdf" in last_words(model.steps[-1].request)


def test_a_reply_streams_in_a_card_through_a_kill_and_past_the_end_of_streaming(feishu, gateway, model):
    app, chat, release = feishu.app, feishu.owner, stall_halfway(model)
    gateway.start()
    assert chat.asked("go") == HALF and app.sent[0].content["config"]["streaming_mode"]
    chat.asked("/status")
    gateway.kill_between_sends()
    app.end_streaming()
    gateway.start()
    release.set()
    wait_until(lambda: chat.texts()[0] == WHOLE)
    assert len(app.sent) == 2 and not app.sent[0].content["config"]["streaming_mode"] and "edit" not in app.calls


def test_a_card_whose_id_a_kill_cut_off_gives_way_to_the_reply(feishu, gateway, model, monkeypatch):
    app, chat, release = feishu.app, feishu.owner, stall_halfway(model)
    kill_in_transit(gateway, monkeypatch, lambda _: app.sent and not release.is_set())
    gateway.start()
    assert chat.asked("go") == HALF
    wait_until(lambda: gateway.process.poll() is not None)
    release.set()
    gateway.start()
    wait_until(lambda: chat.texts() == [WHOLE])


@pytest.mark.parametrize("refused", ["make card", "change card"])
def test_a_reply_stands_there_once_if_cards_are_refused(feishu, gateway, model, refused):
    app, chat, release = feishu.app, feishu.owner, stall_halfway(model)
    app.faults[refused] += [RefusalError(NO_PERMISSION, "Access denied")] * 9
    gateway.start()
    chat.say("go")
    wait_until(lambda: "make card" in app.calls)
    release.set()
    wait_until(lambda: chat.texts() == [WHOLE])
    assert app.sent[0].kind == "text"


def test_groups(feishu, hermes, gateway, model):
    app, user, group = feishu.app, feishu.owner.user, "oc_group"
    feishu.set_up(hermes, FEISHU_ALLOWED_USERS=f"on_{user[3:]}")
    gateway.start()
    app.say("@_user_1 not for the bot", user, group, is_group=True, mentions=[("ou_other", "Li")])
    asked = app.say("@_user_1 **ask** @_user_2", user, group, is_group=True, mentions=[(BOT, "Hermes"), ("ou_x", "Li")])
    wait_until(lambda: app.sent)
    assert app.texts(group)[0].startswith("echo ask @Li")
    assert app.sent[0].parent == asked["event"]["message"]["message_id"]

    model.will(call("clarify", question="Which?", choices=["Red", "Blue"]), say("done"))
    app.say("and this", user, group, is_group=True, parent_id=app.sent[0].id)
    wait_until(lambda: len(app.sent) == 2)
    assert last_words(model.steps[-1].request).startswith("> echo **ask** @Li")
    app.press(app.sent[1], "Red", "ou_stranger")
    app.press(app.sent[1], "Blue", user)
    wait_until(lambda: "done" in app.texts(group))
    assert model.results == [{"user_response": "Blue"}]


def test_the_webhook_takes_only_what_feishu_has_sealed(feishu, hermes, gateway, model):
    app, chat, port = feishu.app, feishu.owner, free_port()
    mode = {"FEISHU_CONNECTION_MODE": "Webhook", "FEISHU_WEBHOOK_PORT": port}
    feishu.set_up(hermes, **mode)
    assert "needs FEISHU_ENCRYPT_KEY" in hermes.run("gateway", "run", code=1).stderr
    feishu.set_up(hermes, **mode, FEISHU_ENCRYPT_KEY="key", FEISHU_VERIFICATION_TOKEN=app.verification_token)
    gateway.start()

    def post(body, headers=None):
        return request(port, "POST", "/feishu/webhook", body, headers)

    challenge = {"type": "url_verification", "challenge": "abc", "token": app.verification_token}
    assert post(*sealed(challenge, "key", is_signed=False)).json == {"challenge": "abc"}
    forged, genuine = (app.message(text, chat.user, chat.target) for text in ("forged", "genuine"))
    refused = [
        post(forged),
        post(*sealed(forged, "another key")),
        post(*sealed(forged, "key", is_signed=False)),
        post(sealed(forged, "key")[0], sealed(genuine, "key")[1]),
        post(*sealed(forged | {"header": forged["header"] | {"token": "wrong"}}, "key")),
        post(*sealed(challenge | {"token": "wrong"}, "key")),
        *map(post, ("", "[]", '{"encrypt": 1}', '{"encrypt": "字"}'.encode(), '{"encrypt": ""}', '{"header": 1}')),
    ]
    assert {(each.status, each.body) for each in refused} == {(401, refused[0].body)}
    assert [post(*sealed(genuine, "key")).status for _ in range(2)] == [200, 200]
    wait_until(chat.texts)
    assert chat.texts() == ["echo genuine"] and len(model.steps) == 1


def test_a_page_in_place_of_feishus_answer_is_not_taken_for_wrong_credentials(feishu, hermes, gateway):
    with Site() as site:
        site.pages["/callback/ws/endpoint"] = Reply("<p>Blocked for now", status=403)
        feishu.set_up(hermes, FEISHU_BASE_URL=site.url)
        assert "HTTP 403" in gateway.start(wait=False).wait_for(state="retrying")["feishu"]["error"]


@settings(max_examples=40)
@given(st.integers(0, 2**64 - 1), st.dictionaries(WORDS, WORDS, max_size=3), st.binary())
def test_a_frame_comes_back_as_it_went_and_noise_is_an_error(number, headers, data):
    frame = Frame(number, number, 7, 1, headers, data, ((9, data),))
    assert decode(encode(frame)) == frame
    with pytest.raises(PlatformError):
        decode(encode(frame) + b"\x42\xff\x7f" + data)


@pytest.mark.real
def test_the_official_sdk_takes_the_fake_for_feishu(servers):
    server, user, chat = servers(Feishu), "ou_1", "oc_1"
    app = server.new_app()
    hook = json.dumps(sealed(app.message("by webhook", user, chat, **MENTION), "key"))
    app.say("by socket " + "字" * 400, user, chat, **MENTION)
    login = server.url, app.id, app.secret, "key", app.verification_token
    with sdk_client("lark", "feishu_sdk_bot.py", *login, hook) as wait:
        wait(lambda: not app.unacknowledged)
        app.say({"file_key": app.keep(b"\0data"), "file_name": "a.bin"}, user, chat, "file")
        wait(lambda: not app.unacknowledged)
        app.press(app.sent[-1], "Go", user)
        wait(lambda: not app.unacknowledged and app.pings)
    assert app.texts(chat) == ["ou_1 Hermes by webhook", "ou_1 Hermes by socket " + "字" * 400, "two", "ou_1 pressed"]
    assert app.sent[2].file == ("back.bin", b"\0data")
