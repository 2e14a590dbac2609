import os
import time

import pytest

from support.command import wait_until
from support.counterparts.wecom import WeCom
from support.fake_wecom import RefusalError
from support.gateway import last_words
from support.scripted_model import call, say
from support.sdk_client import sdk_client
from support.slow_reply import HALF, WHOLE, stall_halfway

LARGE = os.urandom(1_200_000)


@pytest.fixture
def wecom(meet):
    return meet(WeCom)


def test_a_reply_streams_through_a_kill_and_is_sent_anew_once_its_stream_has_expired(wecom, gateway, model):
    bot, chat, release = wecom.bot, wecom.owner, stall_halfway(model)
    gateway.start()
    assert chat.asked("go") == HALF and not bot.sent[0].is_finished
    chat.asked("/status")
    gateway.kill_between_sends()
    release.set()
    gateway.start()
    wait_until(lambda: bot.sent[0].is_finished)
    assert chat.texts()[0] == WHOLE and len(bot.sent) == 2

    release = stall_halfway(model)
    assert chat.asked("again") == HALF
    bot.requests.clear()
    release.set()
    wait_until(lambda: chat.texts()[2:] == [HALF, WHOLE])
    assert bot.sent[-1].kind == "markdown"


def test_progress_is_a_stream_that_the_reply_ends(wecom, gateway, model, tmp_path):
    model.will(call("terminal", command=f"until [ -e {tmp_path}/go ]; do sleep 0.1; done"), say("ok"))
    gateway.start()
    assert wecom.owner.asked("work").startswith("⚙ terminal")
    (tmp_path / "go").touch()
    wait_until(lambda: wecom.owner.texts()[-1] == "ok")
    assert [each.is_finished for each in wecom.bot.sent] == [True, True]


def test_nothing_of_ours_evicts_the_gateway_and_it_yields_to_another_program(wecom, hermes, gateway, model):
    bot, chat = wecom.bot, wecom.owner
    target = f"wecom:{chat.target}"
    gateway.start()
    chat.asked("hello")
    hermes.run("send", "-t", target, "sent")
    hermes.write("scripts/job.sh", "echo from a job")
    job = hermes.run("cron", "create", "every 1d", "--script", "job.sh", "--no-agent", "--deliver", target).stdout
    hermes.run("cron", "run", job.split()[2])
    hermes.run("gateway", "setup", "wecom")
    wecom.set_up(hermes, "twin")
    sender, log = (
        hermes.start("-p", "twin", "send", "-t", target, "twin"),
        hermes.profile_home("twin") / "logs/agent.log",
    )
    wait_until(lambda: log.exists() and "in use by the profile 'default'" in log.read_text())
    sender.kill()
    assert bot.connections == 1 and len(chat.texts()) == 3

    bot.push(bot.event({"eventtype": "disconnected_event"}))
    assert "Another program" in gateway.wait_for(state="failed")["wecom"]["error"]
    hermes.start("send", "-t", target, "this waits")
    time.sleep(1.5)
    assert bot.connections == 1 and gateway.process.poll() is None


def test_encrypted_files_groups_and_buttons(wecom, hermes, gateway, model):
    bot, chat, user = wecom.bot, wecom.owner, wecom.owner.target
    model.will(say(f"MEDIA:{hermes.write('workspace/large.bin', LARGE)}"))
    gateway.start()
    bot.say(bot.keep("../年度 报告.pdf", LARGE), user, kind="file")
    assert wait_until(chat.files) == [("large.bin", LARGE)]
    assert next(hermes.root.glob("cache/attachments/*/年度_报告.pdf")).read_bytes() == LARGE
    bot.say(bot.keep("a.pdf", b"data") | {"aeskey": "wrong"}, user, kind="file")
    assert "cannot be decrypted" in wait_until(chat.texts)[0]

    question = call("clarify", question="Which?", choices=["Red", "Blue"])
    model.will(question, question, say("done"))
    bot.faults["aibot_send_msg"].append(RefusalError(42014, "invalid card"))
    bot.push(bot.event({"eventtype": "enter_chat"}, user))
    bot.say("@Hermes paint\x14it", user, "wrGroup", quote={"msgtype": "voice", "voice": {"content": "spoken"}})
    wait_until(lambda: bot.texts("wrGroup") and not bot.faults["aibot_send_msg"])
    assert last_words(model.steps[-1].request).startswith("> spoken\n\npaint it")
    bot.say("@Hermes 1", user, "wrGroup")
    card = wait_until(lambda: bot.sent[-1].card and bot.sent[-1])
    bot.press(card, "Red", "stranger", "wrGroup")
    bot.press(card, "Blue", user, "wrGroup")
    wait_until(lambda: "done" in bot.texts("wrGroup") and card.card["card_type"] == "text_notice")
    assert model.results == [{"user_response": "Red"}, {"user_response": "Blue"}]


@pytest.mark.real
def test_the_official_sdk_takes_the_fake_for_wecom(servers):
    server = servers(WeCom)
    bot = server.new_bot()
    login = "wecom", "wecom_sdk_bot.cjs", server.url.replace("http", "ws"), bot.id, bot.secret
    with sdk_client(*login) as wait:
        wait(lambda: bot.connections)
        bot.say("你好", "user")
        wait(lambda: len(bot.sent) == 2)
        bot.press(bot.sent[1], "Go", "user")
        bot.say(bot.keep("报告.pdf", LARGE), "user", "wrGroup", "file")
        wait(lambda: bot.texts("wrGroup") == ["done"])
        with sdk_client(*login), pytest.raises(AssertionError, match="has ended"):  # It does so when it is evicted.
            wait(lambda: False)
    assert bot.texts("user") == ["你好"] and bot.sent[1].card["card_type"] == "text_notice"
    assert bot.sent[2].file == ("报告.pdf", LARGE) and bot.connections == 2
