import json
import time

import pytest

from hermes.platforms._whatsapp.adapter import written
from hermes.platforms.markup.parse import parse_markdown
from hermes.platforms.markup.spans import unstyled
from support.command import wait_until
from support.counterparts.whatsapp import WhatsApp, WhatsAppChat
from support.fake_whatsapp import shown_text
from support.gateway import history
from support.other_python import run_in
from support.posting import request
from support.scripted_model import call, say
from support.slow_reply import answer_after

PATH = "/whatsapp/webhook"


@pytest.fixture
def whatsapp(meet):
    return meet(WhatsApp)


def logged(hermes):
    return "".join(each.read_text() for each in hermes.root.glob("logs/errors.log"))


def test_only_what_meta_signed_for_this_number_counts(whatsapp, gateway, hermes, model):
    number, owner, port = whatsapp.number, whatsapp.owner, whatsapp.port
    gateway.start()
    challenge = f"{PATH}?hub.mode=subscribe&hub.challenge=1158&hub.verify_token="
    assert request(port, "GET", challenge + "made+up+by+the+owner").body == b"1158"
    body, signature = number.signed(number.update(owner.person, "text", {"body": "real"}))
    for headers in ({}, {"X-Hub-Signature-256": "sha256=é"}, signature):
        assert request(port, "POST", PATH, body.replace(b"real", b"fake"), headers).status == 401
    assert request(port, "GET", challenge + "other").status == 403
    assert request(port, "POST", PATH, *number.signed([])).status == 400
    another = json.loads(body.replace(number.id.encode(), b"1"))
    one, two = (number.update(owner.person, "text", {"body": each}) for each in ("/new", "/new"))
    number.deliver(one | {"entry": another["entry"] + one["entry"] + two["entry"]})
    wait_until(lambda: len(owner.texts()) == 2)
    owner.send("reaction", {"message_id": "wamid.1", "emoji": "👍"})
    number.deliver(number.failure(owner.person, "wamid.1", 131026, "Message undeliverable"))
    answer_after(model, lambda: number.read)
    owner.send("location", {"latitude": 1.5, "longitude": 2.5})
    wait_until(lambda: owner.texts()[2:] == ["echo My location: 1.5, 2.5"])
    log = logged(hermes)
    assert "not signed with WHATSAPP_CLOUD_APP_SECRET" in log and "131026: Message undeliverable" in log
    assert len(model.steps) == 1


def test_a_person_stays_the_same_with_and_without_a_number(whatsapp, gateway, hermes, model):
    owner = whatsapp.owner
    nameless, mexican, stranger = (WhatsAppChat(whatsapp.number, each) for each in ("1555", "5215512345678", "1556"))
    nameless.person.shows_number = stranger.person.shows_number = False
    listed = f"16505551234@s.whatsapp.net, {nameless.person.user_id}, +52 55 1234 5678"
    whatsapp.set_up(hermes, WHATSAPP_CLOUD_ALLOWED_USERS=listed)
    gateway.start()
    owner.asked("with")
    gateway.stop()
    gateway.start()
    stranger.say("let me in")
    owner.person.shows_number = False
    assert owner.asked("without") == "echo without" and history(model)[0] == "with"
    assert nameless.asked("hello") == "echo hello" and nameless.person.got[0]["recipient"] == nameless.person.user_id
    assert mexican.asked("hola") == "echo hola" and not stranger.texts()


def test_what_is_sent_outside_the_window_waits_for_the_next_message(whatsapp, gateway, hermes):
    owner = whatsapp.owner
    whatsapp.set_up(hermes, WHATSAPP_TEMPLATE="news_waits")
    gateway.start()
    owner.send("text", {"body": "yesterday"}, age=25 * 3600)
    wait_until(lambda: "within 24 hours" in logged(hermes))
    gateway.stop()
    gateway.start()
    time.sleep(0.3)  # For another try, which must not bill a second template.
    assert [each["type"] for each in owner.person.got] == ["template"]
    owner.say("today")
    wait_until(lambda: owner.texts() == ["echo yesterday", "echo today"])


def test_a_reply_outlasts_an_outage_and_few_choices_are_buttons(whatsapp, gateway, hermes, model):
    model.will(call("clarify", question="Which?", choices=["Tea", "Coffee"]), say("Noted."))
    gateway.start()
    with whatsapp.outage():
        whatsapp.owner.say("hello")
        wait_until(lambda: "waits" in logged(hermes))
    assert wait_until(lambda: whatsapp.owner.person.got)[0]["interactive"]["type"] == "button"
    whatsapp.owner.press("Coffee")
    wait_until(lambda: "Noted." in whatsapp.owner.texts())
    assert "Coffee" in history(model)[-1]


@pytest.mark.parametrize(
    "env, words",
    [("WHATSAPP_MODE=bot", "linked phone"), ("WHATSAPP_CLOUD_ACCESS_TOKEN=x\nWHATSAPP_ENABLED=false", "off too")],
)
def test_the_settings_of_the_originals_bridge_are_explained(hermes, env, words):
    hermes.write(".env", env)
    done = hermes.run("gateway", "platforms")
    assert words in done.stdout + done.stderr


def test_markup():
    source = "**b** *i* ~~s~~ `c` [l](https://example.org/_a_)\n```py\nx\n```"
    assert written(parse_markdown(source)) == "*b* _i_ ~s~ `c` l (https://example.org/_a_)\n\n```\nx\n```"
    command = "rm *.tmp a_b_c old* `id` ~/x~ _y_"
    assert shown_text(written(unstyled(command))) == command


@pytest.mark.real
def test_pywa_can_use_the_fake_and_read_its_updates(whatsapp):
    number, person = whatsapp.number, whatsapp.owner.person
    updates = [number.update(person, "text", {"body": "hello"})]
    person.shows_number = False
    updates += [number.update(person, "text", {"body": "hidden"}), number.failure(person, "wamid.1", 131047, "Late")]
    body, signature = number.signed(updates[0])
    script = """
from pywa import WhatsApp, errors, types, utils
client = WhatsApp(phone_id=given["id"], token=given["token"])
client.api._session.base_url = given["url"] + "/v26.0"
client.send_message("16505551234", "one")
client.send_message(given["user"], "two", buttons=[types.Button("Once", "/answer")])
client.send_document("16505551234", b"%PDF-1", filename="a.pdf", mime_type="application/pdf")
try:
    client.send_message("16505551234", "x" * 4097)
except errors.WhatsAppError as error:
    result = [error.code]
for each in given["updates"][:2]:
    message = types.Message.from_update(client, each)
    result.append([message.text, message.from_user.wa_id, message.from_user.bsuid])
result.append(type(types.MessageStatus.from_update(client, given["updates"][2]).error).__name__)
result.append(utils.webhook_updates_validator(given["secret"], given["body"].encode(), given["X-Hub-Signature-256"]))
"""
    given = {"id": number.id, "token": number.token, "secret": number.secret, "url": number.server.url}
    given |= {"user": person.user_id, "updates": updates, "body": body.decode()} | signature
    read = [["hello", person.number, person.user_id], ["hidden", None, person.user_id]]
    assert run_in("pywa", script, given) == [100, *read, "ReEngagementMessage", True]
    assert person.texts() == ["one", "two"] and whatsapp.owner.files() == [("a.pdf", b"%PDF-1")]
