import pytest

from support.command import wait_until
from support.fake_telegram import RefusalError
from support.gateway import asked
from support.scripted_model import call, say


@pytest.mark.parametrize("is_running", [False, True])
def test_send_reaches_known_chats_only_and_tells_the_truth(hermes, bot, gateway, project, is_running):
    if is_running:
        gateway.start()
    (project / "a.csv").write_text("1,2")
    hermes.run("send", "-t", "Telegram:1", "-a", "a.csv", input="**piped**")
    assert [(each.text, each.file) for each in bot.sent] == [("piped", None), ("", ("a.csv", b"1,2"))]
    for target, reason in (("telegram:2", "not a known chat"), ("telegram", "/sethome"), ("telegran", "Did you mean")):
        assert reason in hermes.run("send", "-t", target, "hello", code=1).stderr
    bot.faults["sendMessage"] += [RefusalError(502, "Bad Gateway"), RefusalError(403, "Forbidden: blocked")]
    assert "Not sent. Telegram answered 403" in hermes.run("send", "-t", "telegram:1", "hello", code=1).stderr
    hermes.run("send", "-t", "telegram:1", "--plain", "# of *files*")
    assert bot.texts() == ["piped", "# of *files*"]


def test_the_agent_writes_to_the_home_chat_or_one_that_it_lists(hermes, bot, gateway, model, agent):
    gateway.start()
    asked(bot, "/sethome", chat=-5, topic=7)
    assert [each["target"] for each in hermes.json("send", "--list")] == ["telegram:-5:7", "telegram:1"]
    assert agent.call("send_message", target="telegram", message="to the home")["success"]
    assert agent.call("send_message", target="telegram:#team", message="by name")["success"]
    assert bot.texts(-5, 7)[1:] == ["to the home", "by name"]
    private = next(each for each in agent.call("send_message", action="list")["targets"] if not each["home"])
    assert "error" in agent.call("send_message", target=private["target"], message=f"MEDIA:{hermes.root}/.env")
    model.will(call("send_message", target=private["target"], message="aside"), say("told them"))
    assert asked(bot, "/queue tell", chat=-5) == "told them" and bot.texts() == ["aside"]


def test_a_reply_to_a_deleted_topic_goes_to_its_chat(bot, gateway):
    gateway.start()
    bot.faults["sendMessage"].append(RefusalError(400, "Bad Request: message thread not found"))
    bot.say("hello", topic=7)
    assert wait_until(bot.texts) == ["echo hello"]


def test_without_a_platform_the_tool_is_not_offered(agent, model):
    agent.turn(say("hello"))
    assert b"send_message" not in model.steps[0].body
