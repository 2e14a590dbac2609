import asyncio

import pytest

from support.scripted_model import call, say, together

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
    model.will(call("terminal", command=REMOVE))
    assert "--yolo" in hermes.run(*flags, "tidy", env={"HERMES_YOLO_MODE": "1"}).stderr
    assert junk.exists() and "nobody is there" in model.results[0]["error"]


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


@pytest.mark.parametrize(("answer", "asked"), [("Once", 2), ("y", 2), ("For this session", 1), ("Always", 1)])
def test_a_yes_lasts_as_long_as_the_user_says(hermes, agent, answer, asked):
    questions = answering(agent, answer, answer)
    assert [agent.shell(f"mkdir junk; {REMOVE}")["exit_code"] for _ in range(2)] == [0, 0]
    assert len(questions) == asked and REMOVE in questions[0]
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
