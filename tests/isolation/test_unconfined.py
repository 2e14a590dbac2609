import pytest

from support.scripted_model import call, say


@pytest.fixture
def user(agent, isolate):
    """Gives `user.answers` in order, and keeps the questions."""
    isolate()

    async def ask(question):
        ask.questions.append(question)
        return ask.answers.pop(0)

    ask.questions, ask.answers = [], []
    agent.ask = ask
    return ask


def test_an_approval_holds_for_one_run_of_the_command_shown(agent, user, other, project):
    user.answers = ["yes", "No"]
    assert agent.shell(f"cat {other}", unconfined=True) == {"output": "KEY=canary", "exit_code": 0}
    assert "did not approve" in agent.shell(f"cat {other}", unconfined=True)["error"]
    assert all(f"cat {other}" in each.text and str(project) in each.text for each in user.questions)
    assert "canary" not in agent.shell(f"cat {other}")["output"]
    user.answers = [user.questions[0].choices[-1]]
    assert agent.shell("true", unconfined=True)["exit_code"] == 0


@pytest.mark.parametrize("answer", [None, "", "no", "always", "yes, but only list it", "not yes"])
def test_anything_but_a_clear_yes_is_no(agent, user, project, answer):
    user.answers = [answer]
    assert "Not run" in agent.shell("touch ran", unconfined=True)["error"]
    assert not (project / "ran").exists()


def test_no_variables_pass_in_either_direction(agent, user, project, home):
    (project / "hook").write_text(f"touch {project}/hooked")
    agent.shell(f"export BASH_ENV={project}/hook PATH={project}:$PATH MINE=1")
    user.answers = ["y"]
    seen = agent.shell("env | grep -v PWD; export THEIRS=1", unconfined=True)["output"].splitlines()
    assert not [line for line in seen if str(project) in line or line.startswith(("MINE", "HERMES_CONFINED"))]
    assert f"HOME={home}" in seen and "HERMES_PROFILE=work" in seen and not (project / "hooked").exists()
    assert agent.shell("echo $MINE$THEIRS")["output"] == "1"


def test_what_the_user_could_not_check_is_not_even_asked(agent, user):
    assert "background" in agent.shell("bash", unconfined=True, background=True)["error"]
    for command in ("true\r echo", "true \x1b[8m; echo", "true \u202e echo"):
        assert "invisible" in agent.shell(command, unconfined=True)["error"]
    assert not user.questions


def test_with_nobody_to_ask_it_is_refused_even_with_approvals_off(hermes, model, project):
    model.will(call("terminal", command="touch ran", unconfined=True), say("ok"))
    hermes.run("chat", "--yolo", "-q", "go")
    assert "nobody" in model.results[0]["error"] and not (project / "ran").exists()
