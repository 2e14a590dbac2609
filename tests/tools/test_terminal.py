import sys

import pytest

from hermes.core.entries import Note
from hermes.core.events import Notice
from support.command import is_locked, wait_until
from support.scripted_model import call


def test_the_folder_and_exports_carry_over_and_file_tools_follow(agent, project):
    result = agent.shell("mkdir 'sub dir' && cd 'sub dir' && export A=$'two\\nlines é' B=1 && touch here")
    assert result == {"output": "", "exit_code": 0, "cwd": str(project / "sub dir")}
    assert agent.shell('unset B; echo "$A"; ls')["output"] == "two\nlines é\nhere"
    assert agent.shell("echo ${B-gone}")["output"] == "gone"
    assert agent.call("read_file", path="here")["total_lines"] == 0
    assert agent.shell("cd ..; pwd", workdir="/usr/bin")["output"] == "/usr"
    assert agent.shell("ls")["output"] == "here"


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("exit 3", 3),
        ("set -eu; false; echo unreachable", 1),
        ("set -ax; trap 'true' EXIT; IFS=:", 0),
        ("printf() { :; }; PATH=$PATH exec 2>&- >/dev/null", 0),
        ("echo 'unclosed", 2),
        ("no-such-program", 127),
    ],
)
def test_no_command_breaks_the_next(agent, command, code):
    assert agent.shell(f"export KEPT=yes\n{command}")["exit_code"] == code
    assert agent.shell("echo $KEPT; env | grep -c '^__'")["output"] == "yes\n0"


def test_a_command_that_kills_its_shell_or_its_keeper_breaks_nothing(agent):
    agent.shell("export KEPT=yes")
    assert agent.shell("kill -9 $$")["exit_code"] == 137
    agent.shell("kill -9 $PPID")
    assert agent.shell("echo $KEPT")["output"] == "yes"


def test_a_deleted_working_folder_is_reported_and_left(agent, project):
    agent.shell("mkdir gone; cd gone; rmdir ../gone")
    assert "Not run" in agent.shell("touch file")["error"]
    assert agent.shell("pwd")["output"] == str(project)
    assert "nowhere" in agent.shell("true", workdir="nowhere")["error"]


def test_a_child_that_holds_the_pipe_does_not_hold_the_call(agent, project):
    assert agent.shell("flock held sleep 300 & echo ok") == {"output": "ok", "exit_code": 0}
    wait_until(lambda: is_locked(project / "held"))
    agent.close()
    assert not is_locked(project / "held")


@pytest.mark.parametrize(
    "command", ["flock held sleep 300 | cat", "trap '' TERM; flock held sleep 300", "timeout 300 flock held sleep 300"]
)
def test_a_timeout_ends_everything_that_the_command_started(agent, project, command):
    result = agent.shell(f"echo so far; {command}", timeout=0.5)
    assert (result["output"].splitlines()[0], result["exit_code"]) == ("so far", 124) and "Timed out" in result["error"]
    assert not is_locked(project / "held")


def test_output_is_intact_replaced_or_bounded(agent):
    assert agent.shell(r"printf '\xe4\xbd'; sleep 0.05; printf '\xa0 \xff'")["output"] == "你 \ufffd"
    assert agent.shell(r"echo out; echo err >&2; printf '\e[31mred\e[0m'")["output"] == "out\nerr\nred"
    assert agent.shell("cat; read line; echo $?")["output"] == "1"
    endless = agent.shell("yes 你好", timeout=0.3)["output"]
    assert len(endless) < 50_000 and "left out" in endless and "\ufffd" not in endless[:-1]


def test_a_long_command_runs_and_an_impossible_one_is_refused(agent):
    assert agent.shell(f"wc -c <<'E'\n{'é' * 150_000}\nE")["output"].strip() == "300001"
    assert "limit" in agent.shell("#" * 600_000)["error"]
    assert "NUL" in agent.shell("echo \0")["error"]


def test_a_pty_is_a_terminal(agent):
    probe = "[ -t 1 ] && echo terminal || echo pipe; cat"
    assert [agent.shell(probe, pty=pty)["output"] for pty in (True, False)] == ["terminal", "pipe"]


def test_commands_get_no_keys_and_not_our_environment(hermes, agent, model):
    hermes.configure(model, terminal={"env_passthrough": ["WANTED"]})
    hermes.write(".env", "OPENAI_API_KEY=from-dotenv\nWANTED=passed-on\n")
    ours = {"VIRTUAL_ENV": sys.prefix, "PYTHONPATH": "/ours", "PATH": f"{sys.prefix}/bin:/usr/bin:/bin"}
    agent.env = {"ANTHROPIC_API_KEY": "from-shell", "OPENAI_BASE_URL": "from-shell", **ours}
    job = agent.shell("env", background=True)["session_id"]
    for seen in (agent.shell("env")["output"], agent.call("process", action="wait", session_id=job)["output"]):
        assert "WANTED=" in seen and "HERMES_PROFILE=default" in seen
        assert not [word for word in ("from-dotenv", "from-shell", "/ours", sys.prefix, "OPENAI") if word in seen]


def test_a_background_job_outlives_its_turn_and_ends_with_the_session(agent, project):
    job = agent.shell("echo up; flock held sleep 300", background=True)["session_id"]
    wait_until(lambda: is_locked(project / "held"))
    assert agent.call("process", action="wait", session_id=job, timeout=0.05)["output"] == "up"
    assert agent.call("process", action="poll", session_id=job)["output"] == ""
    assert agent.call("process", action="list")["processes"][0]["status"] == "running"
    agent.close()
    assert not is_locked(project / "held") and "Stopping the background job" in agent.seen(Notice)[-1].text


@pytest.mark.parametrize("pty", [False, True])
def test_a_background_job_takes_input(agent, pty):
    job = agent.shell("read name; echo hello $name; cat >/dev/null; exit 4", background=True, pty=pty)["session_id"]
    steps = [("write", "Ad"), ("submit", "a"), ("close", ""), ("wait", "")]
    results = [agent.call("process", action=action, session_id=job, data=data) for action, data in steps]
    assert "hello Ada" in "".join(each["output"] for each in results) and results[-1]["exit_code"] == 4
    assert "has ended" in agent.call("process", action="write", session_id=job, data="x")["error"]


def test_a_background_job_can_be_killed_and_its_log_paged(agent, project):
    job = agent.shell("seq 100000; flock held sleep 300", background=True)["session_id"]
    wait_until(lambda: agent.call("process", action="list") and is_locked(project / "held"))
    assert agent.call("process", action="kill", session_id=job)["exit_code"] == 143
    assert not is_locked(project / "held")
    assert agent.call("process", action="log", session_id=job, offset=50_000, limit=2)["output"] == "50000\n50001"
    assert "100000" in agent.call("process", action="log", session_id=job, limit=2)["output"]
    assert job in agent.call("process", action="poll", session_id="proc_x")["error"]


def test_the_model_hears_of_watched_output_and_of_the_end(agent):
    server = "printf rea; sleep 0.05; echo dy; echo ready; touch over"
    start = call("terminal", command=server, background=True, notify_on_complete=True, watch_patterns=["ready"])
    agent.turn(start, call("terminal", command="until [ -e over ]; do sleep 0.02; done; sleep 0.3"))
    watched, ended = agent.seen(Note)
    assert "printed 'ready'" in watched.text and "exit code 0" in ended.text
