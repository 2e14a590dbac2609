"""doctor, status, logs and completion."""

import os
import re
import subprocess

import pexpect
import pytest

from support.command import EXECUTABLE
from support.scripted_model import error
from support.servers import program


def test_doctor_is_brief_when_all_is_well(hermes, model):
    hermes.configure(model, "work")
    lines = hermes.run("-p", "work", "doctor").stdout.splitlines()
    assert lines[:2] == ["HERMES_HOME: ~/.hermes/profiles/work", "Profile: work"]
    assert lines[-1] == "No problems." and len(lines) < 9


def test_doctor_names_each_problem_with_its_fix_and_mends_what_it_can(hermes, model):
    hermes.run("profile", "create", "gone")
    os.rename(hermes.profile_home("gone"), hermes.home / "moved")
    hermes.write("active_profile", "gone")
    hermes.write(".env", "A_KEY=v\n").chmod(0o644)
    said = hermes.run("doctor", code=1).stdout
    assert all(fix in said for fix in ("chmod 600 ~/.hermes/.env", "hermes profile use default", "~/.local/bin/gone"))
    assert hermes.run("doctor", "--fix").stdout.count("Fixed:") == 3
    hermes.run("doctor")

    hermes.configure(model, model={"provider": "openrouter", "base_url": ""}, agnet={})
    hermes.write("sessions.db", "not a database" * 100)
    assert len(problems := hermes.json("doctor", code=1)["problems"]) == 3, problems
    hermes.write("config.yaml", "a: [")
    assert "config.yaml, line 1" in hermes.run("doctor", code=1).stdout


def test_status_names_keys_without_showing_them(hermes, model):
    hermes.write(".env", "OPENAI_API_KEY=never-shown\n")
    hermes.run("-z", "hi")
    status = hermes.json("status")
    assert (status["profile"], status["keys"], status["sessions"]) == ("default", ["OPENAI_API_KEY"], 1)
    assert "scripted" in status["model"] and "never-shown" not in hermes.run("status").stdout


def test_logs_can_be_filtered_and_followed(hermes, model):
    good = hermes.json("-z", "hi")["session_id"]
    follower = hermes.start("logs", "-f")
    assert good in follower.stdout.readline()
    model.will(error(401, "no"))
    bad = hermes.json("-z", "hi", code=1)["session_id"]
    while bad not in follower.stdout.readline():
        pass
    for arguments in (["errors"], ["--level", "error"], ["-n", "1"], ["--session", bad]):
        shown = hermes.run("logs", *arguments).stdout
        assert bad in shown and good not in shown


CASES = {
    "hermes -p w": "work",
    "hermes profile use w": "work",
    "hermes prof": "profile",
    "hermes config set agent.max_t": "agent.max_turns",
}


@pytest.fixture
def shell_env(hermes):
    hermes.write("SOUL.md", "", "work")
    return hermes.env | {"PATH": f"{os.path.dirname(EXECUTABLE)}:{hermes.env['PATH']}", "TERM": "dumb"}


@pytest.mark.parametrize("shell", ["bash", pytest.param("zsh", marks=pytest.mark.real)])
def test_tab_completes_commands_profiles_and_keys(shell_env, shell):
    flags, start = (["--norc"], "") if shell == "bash" else (["-f"], "autoload compinit; compinit -u; ")
    terminal = pexpect.spawn(program(shell), flags, env=shell_env, encoding="utf-8", timeout=60)
    terminal.sendline(f'{start}eval "$(hermes completion {shell})"; echo rea""dy')
    terminal.expect("ready")
    for typed, word in CASES.items():
        terminal.send(f"{typed}\t\x01printf '<%s>' \r")
        terminal.expect_exact(f"<{word}>")
    terminal.close(force=True)


@pytest.mark.real
def test_fish_completes_them_too(shell_env):
    for typed, word in (CASES | {"hermes profile use ": "work"}).items():
        script = f"hermes completion fish | source; complete -C '{typed}'"
        assert word in subprocess.check_output([program("fish"), "-c", script], env=shell_env, text=True).split()


def test_odd_arguments_and_settings_get_an_answer_and_no_crash(hermes):
    for command in ("sessions list", "sessions search x", "cron runs", "audit"):
        hermes.run(*command.split(), "-n", "9" * 30)
    for command in ("trust", "backup -o", "cron create 1h x --workdir"):
        assert "~nobody-here" in hermes.run(*command.split(), "~nobody-here/x", code=1).stderr
    assert "not UTF-8" in hermes.run("kanban", "show", b"a\xff", code=1).stderr
    hermes.write("profile.yaml", "description: [")
    assert "profile.yaml, line 1" in hermes.run("profile", "describe", code=1).stderr
    hermes.write("config.yaml", 'terminal: {cwd: "a\\0"}')
    assert "terminal.cwd has a NUL" in hermes.run("-z", "hi", code=1).stderr


def test_lists_tell_the_time_as_the_profile_does_and_a_partial_backup_says_so(hermes, model):
    hermes.configure(model, timezone="Asia/Kathmandu")
    hermes.run("-z", "hi")
    hermes.write("state.db", "")
    done = hermes.run("sessions", "list")
    assert re.search(r"\d\d-\d\d \d\d:\d\d", hermes.run("-z", "/sessions").stdout)[0] in done.stdout
    assert "migrate" not in done.stderr and "--all" not in hermes.run("backup").stderr
    hermes.write("SOUL.md", "", "work")
    assert "backup --all" in hermes.run("backup").stderr
