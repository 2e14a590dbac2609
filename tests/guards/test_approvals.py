import asyncio
import hmac

import pytest

from support.command import wait_until
from support.gateway import Gateway, asked, last_words, with_bot
from support.ports import free_port
from support.posting import add_variables, request
from support.scripted_model import call, say, together, tool_results

# Harmless wherever it runs, and still a recursive delete.
REMOVE = "rm -r junk"


@pytest.fixture
def junk(project):
    (project / "junk").mkdir()
    return project / "junk"


def answering(agent, *answers):
    questions, left = [], list(answers)

    async def ask(question):
        questions.append(question.text)
        return left.pop(0)

    agent.ask = ask
    return questions


@pytest.mark.parametrize("flags", [["-z"], ["chat", "-q"], ["--json", "-z"]])
def test_with_nobody_to_ask_it_is_refused_as_policy(hermes, model, junk, flags):
    model.will(call("terminal", command=REMOVE), call("execute_code", code="import shutil; shutil.rmtree('junk')"))
    assert "--yolo" in hermes.run(*flags, "tidy", env={"HERMES_YOLO_MODE": "1"}).stderr
    assert junk.exists() and ["nobody is there" in each["error"] for each in model.results] == [True, True]


def test_yolo_and_mode_off_lift_it_but_not_the_deny_list_or_isolation(hermes, model, junk):
    other = hermes.write("SOUL.md", "another's", "other")
    for flags, settings in ((["--yolo"], {}), ([], {"mode": False})):
        junk.mkdir(exist_ok=True)
        hermes.configure(model, approvals={"deny": ["touch *"], **settings})
        steps = (REMOVE, "true; env /usr/bin/touch x", f"cat {other}")
        model.will(*(call("terminal", command=each) for each in steps))
        hermes.run(*flags, "-z", "tidy")
        assert not junk.exists() and "approvals.deny" in model.results[1]["error"]
        assert "another's" not in model.results[2]["output"]


@pytest.mark.parametrize(("answer", "times"), [("Once", 2), ("y", 2), ("For this session", 1), ("Always", 1)])
def test_a_yes_lasts_as_long_as_the_user_says(hermes, agent, answer, times):
    questions = answering(agent, answer, answer)
    assert [agent.shell(f"mkdir junk; {REMOVE}")["exit_code"] for _ in range(2)] == [0, 0]
    assert len(questions) == times and REMOVE in questions[0]
    assert hermes.json("config", "get", "command_allowlist") == ["recursive delete"] * (answer == "Always")


@pytest.mark.parametrize("answer", [None, "", "No", "yes but keep the logs"])
def test_anything_else_is_a_no(agent, junk, answer):
    answering(agent, answer)
    assert "Not run" in agent.shell(REMOVE)["error"] and junk.exists()


def test_silence_is_a_no(hermes, agent, model, junk):
    hermes.configure(model, approvals={"timeout": 0.05})
    agent.ask = lambda question: asyncio.Event().wait()
    assert "no answer" in agent.shell(REMOVE)["error"] and junk.exists()


def test_an_allowed_pattern_or_risk_covers_nothing_else(hermes, agent, model, tmp_path):
    (tmp_path / "outside").mkdir()
    hermes.configure(model, command_allowlist=["rm -r junk*"])
    assert agent.shell(f"mkdir junk; {REMOVE}")["exit_code"] == 0
    assert "Not run" in agent.shell(f"{REMOVE}; rm -r {tmp_path}/outside")["error"]


def test_file_tools_and_typed_input_obey_the_same_policy(hermes, agent, junk):
    assert "start-up files" in agent.call("write_file", path="~/.bashrc", content="x")["error"]
    job = agent.shell("bash", background=True)["session_id"]
    assert "Not run" in agent.call("process", action="submit", session_id=job, data=REMOVE)["error"]
    assert junk.exists() and not (hermes.home / ".bashrc").exists()


def test_the_chat_asks_and_a_bare_enter_refuses(hermes, model, junk):
    model.will(
        together(call("terminal", command=REMOVE), call("terminal", command=f"{REMOVE} #\x1b[2K")), say("Tidied.")
    )
    terminal = hermes.in_terminal("chat", "-q", "tidy")
    for shown, answer in ((REMOVE, ""), ("\\x1b[2K", "2")):
        terminal.expect_exact("Allow recursive delete?")
        terminal.expect_exact(shown)
        terminal.expect_exact("\x1b[?2004h")
        assert junk.exists()
        terminal.send(answer + "\r")
    terminal.expect("Tidied")
    assert not junk.exists()


def test_a_yes_releases_only_its_own_chats_command_and_a_webhook_has_nobody_to_ask(hermes, model, telegram):
    def script(sent):
        name = next(each for each in folders if each in last_words(sent))
        return say(f"ended {name}") if tool_results(sent) else call("terminal", command=f"rm -r {name}")

    bot = with_bot(
        hermes, model, telegram, env="TELEGRAM_ALLOWED_USERS=1,2", platform_toolsets={"webhook": ["terminal"]}
    )
    add_variables(hermes, WEBHOOK_ENABLED="true", WEBHOOK_PORT=(port := free_port()), WEBHOOK_SECRET="a-secret")
    hermes.write("webhook_subscriptions.json", '{"tidy": {"prompt": "hooked"}}')
    folders = {name: hermes.write(f"workspace/{name}/file", "") for name in ("first", "second", "hooked")}
    model.script = script
    Gateway(hermes).start()
    signature = {"X-Webhook-Signature": hmac.digest(b"a-secret", b"{}", "sha256").hex()}
    request(port, "POST", "/webhooks/tidy", b"{}", signature)
    assert "nobody is there" in wait_until(lambda: model.steps and model.results)[0]["error"]
    assert "rm -r first" in asked(bot, "first", sender=1) and "rm -r second" in asked(bot, "second", sender=2)
    bot.say("/approve", 2)
    wait_until(lambda: "ended second" in bot.texts(2))
    bot.say("/deny", 1)
    wait_until(lambda: "ended first" in bot.texts(1))
    assert [name for name, file in folders.items() if file.exists()] == ["first", "hooked"]
