"""What the contract leaves open about Matrix, on a real Synapse."""

import contextlib
import itertools
import re
import shutil
import threading
from pathlib import Path

import pytest

from support.command import wait_until
from support.counterparts.matrix import Matrix, MatrixChat
from support.encrypting_client import EncryptingClient
from support.gateway import echo, history, last_words
from support.oddly import with_odd_values
from support.scripted_model import call, chunk, events, say
from support.synapse import PASSWORD, User

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("matrix")]

ENCRYPTED = [{"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}]


@pytest.fixture
def matrix(meet):
    return meet(Matrix)


@pytest.fixture
def owner(matrix):
    return matrix.owner.user


@pytest.fixture
def encrypting(matrix, hermes, tmp_path):
    matrix.encryption = ""  # As by default.
    matrix.set_up(hermes)
    with contextlib.ExitStack() as opened:
        yield lambda user, room: opened.enter_context(contextlib.closing(EncryptingClient(user, room, tmp_path)))


def devices(user):
    return {each["device_id"] for each in user.call("GET", "/devices")["devices"]} - {user.device}


def test_history_is_not_answered_but_all_since_the_invitation_is(matrix, owner, hermes, gateway, model):
    hermes.configure(model, gateway={"when_busy": "queue"})
    matrix.bot.join(matrix.owner.room)
    matrix.owner.say("before the first start")
    later = MatrixChat(owner, matrix.bot, owner.new_room())
    later.say("before the invitation")
    owner.call("POST", f"/rooms/{later.room}/invite", {"user_id": matrix.bot.id})
    later.say("before it joined")
    gateway.start()
    assert wait_until(later.texts) == ["echo before it joined"]
    gateway.stop()
    for chat in (later, fresh := MatrixChat(owner, matrix.bot)):
        chat.say("first")
        for number in range(55):  # More than one sync brings.
            chat.say("malformed", info=[number])
        chat.say("last")
    gateway.start()
    wait_until(lambda: later.texts()[1:] == fresh.texts() == ["echo first", "echo last"])
    assert len(model.steps) == 5


def test_a_message_with_odd_fields_blocks_nothing(matrix, owner, hermes, gateway, model):
    hermes.configure(model, gateway={"messages_per_minute": 10_000})
    gateway.start()
    first = matrix.owner.say("first")
    usual = {
        "info": {"mimetype": "text/plain", "size": 4},
        "file": {"url": owner.upload(b"text"), "iv": "", "key": {"k": ""}, "hashes": {"sha256": ""}},
        "m.relates_to": {"m.in_reply_to": {"event_id": first}},
    }
    for content in with_odd_values(usual, odd=(None, "../?")):
        owner.say(matrix.owner.room, "a.txt", msgtype="m.file", **content)
    matrix.owner.say("last")
    wait_until(lambda: "last" in str(matrix.owner.texts()))


def test_a_strangers_invitation_waits_until_they_are_let_in(matrix, owner, hermes, gateway):
    stranger = matrix.stranger()
    gateway.start()
    stranger.say("hello")
    matrix.owner.asked("one")
    assert stranger.user.members(stranger.room) == {stranger.user.id}
    matrix.set_up(hermes, MATRIX_ALLOWED_USERS=stranger.user.id)
    assert wait_until(stranger.texts) == ["echo hello"]


def test_in_a_group_it_answers_mentions_replies_commands_and_its_threads(matrix, owner, gateway, model):
    bot, third = matrix.bot, matrix.synapse.new_user()
    group = MatrixChat(owner, bot, owner.new_room(bot, third, name="Team"))
    third.join(group.room)
    gateway.start()
    idea = group.say("an idea")
    group.say(f"{bot.id}.example is somebody else")
    group.say("!new", **{"m.mentions": {"user_ids": [third.id]}})
    asking = group.say("Tester: hello @room", **{"m.mentions": {"user_ids": [bot.id]}})
    [answer] = wait_until(group.messages)
    assert (answer["body"], answer["m.mentions"], answer["hermes.bot"]) == ("echo hello @room", {}, True)
    assert answer["m.relates_to"] == {"m.in_reply_to": {"event_id": asking}}
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": answer["event_id"]}}}
    group.say(f"> <{bot.id}> echo hello\n\nwhy?", **reply)
    wait_until(lambda: len(group.texts()) == 2)
    assert history(model)[::2] == ["hello @room", "> echo hello @room\n\nwhy?"]
    assert group.asked("!new") == "This is a new session."
    thread = MatrixChat(owner, bot, group.room, idea)
    thread.asked(f"{bot.id} is it good?")
    thread.asked("without a mention")
    assert history(model)[::2] == ["> an idea\n\nis it good?", "without a mention"] and len(model.steps) == 4


@pytest.mark.parametrize("mark", [{"hermes.bot": True}, {"msgtype": "m.notice"}])
def test_another_bot_is_not_answered_for_ever(matrix, hermes, gateway, model, mark):
    hermes.configure(model, gateway={"when_busy": "queue"})
    gateway.start()
    for number in range(7):
        matrix.owner.say(str(number), **mark)
    matrix.owner.say("a person")
    wait_until(lambda: "echo a person" in matrix.owner.texts())
    assert len(model.steps) == 6


def test_a_slow_reply_shows_typing_and_grows_by_edits(matrix, owner, gateway, model):
    release, chat = threading.Event(), matrix.owner
    replies = [events(chunk({"content": "The **first** half, "}), chunk({}, "length"))]
    model.script = lambda request: replies.pop() if replies else release.wait(60) and say("and the rest.")
    gateway.start()
    chat.say("go")
    wait_until(lambda: chat.texts() == ["The first half ▍"])
    # Synapse would answer the same request from its cache.
    syncs = (owner.call("GET", "/sync", timeout=each)["rooms"]["join"][chat.room] for each in itertools.count())
    wait_until(lambda: matrix.bot.id in str(next(syncs)["ephemeral"]))
    release.set()
    wait_until(lambda: chat.texts() == ["The first half, and the rest."])
    assert chat.messages()[0]["formatted_body"] == "The <b>first</b> half, and the rest."
    model.script = echo
    chat.say("this", **{"m.relates_to": {"m.in_reply_to": {"event_id": chat.messages()[0]["event_id"]}}})
    wait_until(lambda: history(model)[-1] == "> The first half, and the rest.\n\nthis")


def test_the_device_is_kept_and_a_logout_is_mended(matrix, hermes, gateway, model, encrypting):
    gateway.start()
    matrix.owner.asked("one")
    [device] = devices(matrix.bot)
    gateway.stop()
    gateway.start()
    assert devices(matrix.bot) == {device}
    proof = {"type": "m.login.password", "user": matrix.bot.id, "password": PASSWORD}
    matrix.bot.call("DELETE", f"/devices/{device}", {"auth": proof})
    assert matrix.owner.asked("two") == "echo two" and len(devices(matrix.bot)) == 1
    [login] = hermes.root.glob("logins/matrix/*.json")
    model.will(call("terminal", command=f"cat {login}"), call("read_file", path=str(login)), say("tried"))
    matrix.owner.say("show it")
    wait_until(lambda: "tried" in matrix.owner.texts())
    assert b"access_token" not in model.steps[-1].body
    assert all(path.stat().st_mode & 0o077 == 0 for path in (hermes.root / "logins").rglob("*"))


def test_a_token_will_do_and_a_file_that_the_server_refuses_is_told(matrix, hermes, gateway, model):
    by_token = {"MATRIX_USER_ID": "", "MATRIX_PASSWORD": ""}
    matrix.set_up(hermes, **by_token, MATRIX_ACCESS_TOKEN="wrong")
    assert "Check MATRIX_ACCESS_TOKEN" in hermes.run("gateway", "run", code=1).stderr
    matrix.set_up(hermes, **by_token, MATRIX_ACCESS_TOKEN=matrix.bot.token)
    model.will(say(f"MEDIA:{hermes.write('workspace/big.bin', bytes(6 << 20))}"))
    gateway.start()
    assert matrix.owner.asked("send it") == "big.bin could not be sent. It is over the limit of 5 MB."
    hostile = {"msgtype": "m.file", "url": "mxc://../account"}
    matrix.owner.say("a.txt", **hostile)
    wait_until(lambda: "Its address is not one of Matrix's" in matrix.owner.texts()[-1])


def test_an_encrypted_room_across_a_restart_with_files(matrix, owner, hermes, gateway, model, encrypting):
    bot = matrix.bot
    gateway.start()
    client = encrypting(owner, owner.new_room(bot, initial_state=ENCRYPTED))
    client.say("secret one")
    wait_until(lambda: client.texts(bot) == ["echo secret one"])
    gateway.kill()
    client.say("secret two")
    gateway.start()
    wait_until(lambda: client.texts(bot)[1:] == ["echo secret two"])
    model.will(say(f"MEDIA:{hermes.write('workspace/out.txt', 'secret out')}"))
    client.send_file("in.txt", b"secret in")
    file = wait_until(lambda: client.messages(bot)[2:])[0]["file"]
    assert client.download(file) == b"secret out" != owner.download(file["url"])
    assert Path(re.search(r"Attached: (.*)\]", last_words(model.steps[-1].request))[1]).read_bytes() == b"secret in"
    gateway.stop()
    proof = {"type": "m.login.password", "user": owner.id, "password": PASSWORD}
    login = User(owner.url).call("POST", "/login", proof)
    phone = encrypting(User(owner.url, owner.id, login["access_token"], login["device_id"]), client.room)
    hermes.run("send", "-t", f"matrix:{client.room}", "secret three")
    assert phone.texts(bot) == [None, None, None, "secret three"] and client.texts(bot)[-1] == "secret three"
    assert "secret" not in str(owner.events(client.room, bot)) and owner.id not in gateway.output


def test_keys_from_an_old_backup_stop_nothing(matrix, owner, hermes, gateway, tmp_path, encrypting):
    def use_up_a_key():
        owner.call("POST", "/keys/claim", {"one_time_keys": {matrix.bot.id: {device: "signed_curve25519"}}})
        gateway.start()
        matrix.owner.asked("hello")
        gateway.stop()

    gateway.start().stop()
    [device] = devices(matrix.bot)
    shutil.copytree(hermes.root / "logins", tmp_path / "backup")
    use_up_a_key()
    shutil.copytree(tmp_path / "backup", hermes.root / "logins", dirs_exist_ok=True)
    use_up_a_key()
    gateway.start()
    client = encrypting(owner, owner.new_room(matrix.bot, initial_state=ENCRYPTED))
    client.say("secret")
    wait_until(lambda: client.texts(matrix.bot) == ["echo secret"])


def test_a_late_key_is_waited_for_and_who_has_left_gets_no_more(matrix, owner, hermes, gateway, encrypting):
    bot, third = matrix.bot, matrix.synapse.new_user()
    gateway.start()
    room = owner.new_room(bot, third, initial_state=ENCRYPTED)
    third.join(room)
    client, leaver = encrypting(owner, room), encrypting(third, room)
    client.say(f"{bot.id} one")
    wait_until(lambda: leaver.texts(bot) == ["echo one"])
    third.call("POST", f"/rooms/{room}/leave")
    send_key = client.say_and_withhold_the_key("two")
    assert "has not reached me" in wait_until(lambda: owner.messages(room, bot))[0]["body"]
    gateway.stop()
    send_key()
    gateway.start()
    wait_until(lambda: client.texts(bot) == ["echo one", "echo two"])
    client.say("three")
    wait_until(lambda: len(client.texts(bot)) == 3)
    owner.call("POST", f"/rooms/{room}/invite", {"user_id": third.id})
    third.join(room)
    hermes.run("send", "-t", f"matrix:{room}", "four")
    assert leaver.texts(bot) == ["echo one", None, None, "four"]


@pytest.mark.parametrize("lack", ["the extra", "a device of its own"])
def test_a_room_that_cannot_be_read_is_told_once(matrix, owner, hermes, gateway, tmp_path, encrypting, lack):
    chat = MatrixChat(owner, matrix.bot, owner.new_room(matrix.bot, initial_state=ENCRYPTED))
    if lack == "the extra":
        (tmp_path / "nio.py").write_text("raise ImportError")
        hermes.env["PYTHONPATH"] = str(tmp_path)
    else:
        encrypting(matrix.bot, chat.room)
        matrix.set_up(hermes, MATRIX_ACCESS_TOKEN=matrix.bot.token)
    client = encrypting(owner, chat.room)
    for _ in range(2):
        gateway.start()
        client.say("hello")
        wait_until(chat.texts)
        matrix.owner.asked("in the plain room")
        gateway.stop()
    [told] = chat.texts()
    remedy = "matrix-nio[e2e]" if lack == "the extra" else "belongs to another client"
    matrix.set_up(hermes, MATRIX_HOME_ROOM=chat.room, MATRIX_ACCESS_TOKEN=matrix.bot.token * (lack != "the extra"))
    assert remedy in told and remedy in hermes.run("send", "-t", "matrix", "in the clear?", code=1).stderr
