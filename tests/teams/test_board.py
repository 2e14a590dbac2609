import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from hermes.kanban.tasks import opened_board, select
from hermes.profiles.account import current_account
from support.board import diligent, live_workers, run_under_fire
from support.command import EXECUTABLE, wait_until
from support.fake_telegram import FakeTelegram
from support.gateway import Gateway, asked, with_bot
from support.scripted_model import call, error, say, tool_results

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture(autouse=True)
def coder(hermes, model):
    hermes.configure(model, "coder")
    model.script = diligent
    yield
    for groups in live_workers(hermes.root).values():
        for group in groups:
            os.killpg(group, signal.SIGKILL)


def create(hermes, title, *flags, assignee="coder"):
    return hermes.json("kanban", "create", title, "--assignee", assignee, *flags)["id"]


def shown(hermes, task):
    return hermes.json("kanban", "show", task)


def test_the_verbs_by_hand(hermes):
    made = hermes.run("kanban", "create", "First", "--assignee", "Coder", "--idempotency-key", "k").stdout
    first = re.fullmatch(r"Created (t_[0-9a-f]{8})  \(ready, assignee=coder\)\n", made)[1]
    assert create(hermes, "Again", "--idempotency-key", "k") == first
    second, urgent = (
        create(hermes, "Second", "--parent", first),
        create(hermes, "Urgent", "--priority", "5", "--triage"),
    )
    listed = [(each["id"], each["status"]) for each in hermes.json("kanban", "list")]
    assert listed == [(urgent, "triage"), (first, "ready"), (second, "todo")]
    assert "cycle" in hermes.run("kanban", "link", second, first, code=1).stderr
    assert "Did you mean 'coder'" in hermes.run("kanban", "assign", first, "codr", code=1).stderr
    assert "There is no task" in hermes.run("kanban", "show", "t_0", code=1).stderr
    hermes.run("kanban", "claim", first)
    assert "is running" in hermes.run("kanban", "claim", first, code=1).stderr
    assert hermes.json("kanban", "dispatch") == []
    hermes.run("kanban", "comment", first, "on", "it")
    hermes.run("kanban", "complete", first, "--result", "by hand")
    assert (
        shown(hermes, second)["parents"][0]["result"] == "by hand"
        and "user: on it" in hermes.run("kanban", "show", first).stdout
    )
    hermes.run("kanban", "link", dropped := create(hermes, "Dropped"), second)
    remedy = hermes.run("kanban", "archive", dropped).stderr.rpartition("hermes ")[2]
    hermes.run(*remedy.split())
    hermes.run("kanban", "unblock", urgent)
    hermes.run("kanban", "archive", first)
    assert [each["id"] for each in hermes.json("kanban", "dispatch", "--dry-run")] == [urgent, second]
    assert hermes.json("kanban", "stats")["by_status"]["ready"] == 2


def test_boards_keep_their_tasks_apart(hermes):
    here = create(hermes, "Here")
    hermes.run("kanban", "boards", "create", "other")
    there = hermes.json("kanban", "--board", "other", "create", "There")["id"]
    assert "on the board" in hermes.run("kanban", "link", here, there, code=1).stderr
    hermes.run("kanban", "boards", "switch", "other")
    assert [each["id"] for each in hermes.json("kanban", "list")] == [there]
    assert "Archive those first" in hermes.run("kanban", "boards", "rm", "other", code=1).stderr
    hermes.run("kanban", "archive", there)
    hermes.run("kanban", "boards", "rm", "other")
    assert hermes.json("kanban", "boards") == [{"slug": "default", "name": "Default", "current": True, "tasks": 1}]


def test_the_team_example_keeps_each_profile_to_its_own_key_memory_and_skills(hermes, model):
    team = "researcher", "coder", "reviewer"
    for name in team:
        hermes.configure(model, name, model={"api_key": f"key-of-{name}"})
        hermes.write("memories/MEMORY.md", f"memory-of-{name}", name)
    env = hermes.env | {"PATH": f"{Path(EXECUTABLE).parent}:{hermes.env['PATH']}"}
    script = Path(__file__).parents[2] / "examples/team/run.sh"
    done = subprocess.run([script, "a parser"], env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert "did Review after [did Implement after [did Research]]" in done.stdout, done.stderr
    owners = [each.headers["authorization"].removeprefix("Bearer key-of-") for each in model.exchanges]
    assert owners == [name for name in team for _ in range(3)]
    for owner, exchange in zip(owners, model.exchanges, strict=True):
        found = set(re.findall(r"memory-of-\w+|\b(?:researcher|coder|reviewer)-role", exchange.body.decode()))
        assert found == {f"memory-of-{owner}", f"{owner}-role"}


@pytest.mark.parametrize("kind", ["scratch", "dir", "worktree"])
def test_a_worker_has_its_workspace_its_own_home_and_nothing_of_the_dispatchers(hermes, model, project, kind):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", "-C", project]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "start"], check=True)
    hermes.configure(model, "coder", terminal={"cwd": "/", "env_passthrough": ["OF_THE_SHELL"]})
    other = hermes.write("tasks/t_00000000/notes", "another task's")
    look = f'echo "$PWD $HOME [$OF_THE_SHELL] $HERMES_KANBAN_TASK"; touch made; git log -1 --decorate; cat {other}'
    model.will(call("terminal", command=look), call("kanban_complete", summary="looked"), say("ok"))
    task = create(hermes, "Look", "--workspace", "dir:." if kind == "dir" else kind)
    if kind == "worktree":  # As an earlier attempt leaves it, once its folder is deleted.
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "earlier work"], check=True)
        for words in (["branch", f"kanban/{task}"], ["reset", "-q", "HEAD~"]):
            subprocess.run([*git, *words], check=True)
    hermes.run("kanban", "dispatch", "--wait", env={"OF_THE_SHELL": "leaked"})
    folder, output = project if kind == "dir" else hermes.root / "tasks" / task, model.results[0]["output"]
    assert output.startswith(f"{folder} {hermes.profile_home('coder')}/home [] {task}") and (folder / "made").exists()
    assert (f"kanban/{task}" in output) == (kind == "worktree") and "another task's" not in output
    assert ("earlier work" in output) == (kind == "worktree") and not list(hermes.root.glob("locks/task-*"))


def test_without_a_verdict_attempts_are_capped_and_only_a_person_unblocks(hermes, model):
    model.script = lambda request: say("I think it is fine.")
    task = create(hermes, "Vague")
    assert "without a verdict" in hermes.run("kanban", "dispatch", "--wait", code=1).stderr
    hermes.run("kanban", "dispatch", "--wait")
    assert len(model.steps) == 2 and "I think it is fine" in hermes.run("kanban", "log", task).stdout
    hermes.run("kanban", "unblock", task)
    model.will(call("kanban_block", reason="Which database?"), call("kanban_unblock", task_id=task), say("ok"))
    hermes.run("kanban", "dispatch", "--wait", code=1)
    assert shown(hermes, task)["reason"] == "Which database?" and "Only the user" in model.results[1]["error"]


def test_a_busy_provider_costs_no_attempt(hermes, model):
    hermes.configure(model, "coder", agent={"api_max_retries": 1})
    model.script = lambda request: diligent(request) if len(model.steps) > 1 else error(429, "slow down")
    task = create(hermes, "Patient")
    hermes.run("kanban", "dispatch", "--wait", "--failure-limit", "1")
    assert shown(hermes, task)["status"] == "done"


@on_linux
def test_a_live_worker_keeps_its_task_a_dead_one_frees_it_and_archiving_ends_it(hermes, model):
    never = threading.Event()
    model.script = lambda request: never.wait(60) and say("late")
    task = create(hermes, "Slow")
    hermes.run("kanban", "dispatch")
    wait_until(lambda: model.steps)
    assert hermes.json("kanban", "dispatch") == []
    (group,) = live_workers(hermes.root)[task]
    os.killpg(group, signal.SIGKILL)
    wait_until(lambda: not live_workers(hermes.root))
    assert "was killed" in hermes.run("kanban", "dispatch").stderr
    wait_until(lambda: len(model.steps) == 2)
    hermes.run("kanban", "archive", task)
    wait_until(lambda: not live_workers(hermes.root))
    limited = create(hermes, "Limited", "--max-runtime", "1s")
    hermes.run("kanban", "dispatch", "--wait", "--failure-limit", "1", code=1)
    assert "time ran out" in shown(hermes, limited)["reason"]
    never.set()


def test_an_agent_assigns_only_where_it_is_welcome_and_sees_only_its_own(hermes, model, agent):
    hermes.configure(model, "lead")
    hermes.write(".env", "SOME_API_KEY=very-secret-value", "lead")
    hermes.run("-p", "lead", "tools", "enable", "kanban")
    agent.profile = "lead"
    foreign, parent = create(hermes, "Foreign"), create(hermes, "Parent", "--body", "private")
    held = create(hermes, "Held", "--parent", parent, assignee="lead")
    refusals = [
        agent.call("kanban_create", title="x", assignee=name)["error"].replace(name, "") for name in ("coder", "nobody")
    ]
    assert refusals[0] == refusals[1] and "delegation.accept_from" in refusals[0]
    assert {each["id"] for each in agent.call("kanban_list")["tasks"]} == {parent, held}
    assert "body" not in agent.call("kanban_show", task_id=parent)
    for tool, arguments in (
        ("kanban_show", {"task_id": foreign}),
        ("kanban_comment", {"task_id": parent, "body": "x"}),
        ("kanban_complete", {"task_id": parent, "result": "x"}),
        ("kanban_link", {"parent_id": foreign, "child_id": held}),
    ):
        assert "error" in agent.call(tool, **arguments)
    assert "closed" in agent.shell("hermes kanban list")["output"]
    hermes.configure(model, "coder", delegation={"accept_from": "Lead"})
    made = agent.call("kanban_create", title="Mine", assignee="coder", body="with very-secret-value")["task_id"]
    assert "very-secret" not in shown(hermes, made)["body"]
    hermes.run("kanban", "complete", made, "--result", "it works")
    agent.drive(agent.session.inbox.filled.wait())
    assert "it works" in agent.session.inbox.take()[0]


def test_the_gateway_dispatches_and_tells_the_chat_in_which_a_task_was_made(hermes, model):
    with FakeTelegram() as telegram:
        bot = with_bot(
            hermes, model, telegram, toolsets=["hermes-cli", "kanban"], kanban={"dispatch_interval_seconds": 0.2}
        )
        hermes.configure(model, "coder", delegation={"accept_from": ["default"]})

        def script(request):
            if "Work on the task" in json.dumps(request):
                return diligent(request)
            return say("asked") if tool_results(request) else call("kanban_create", title="Fix", assignee="coder")

        model.script = script
        watching = hermes.start("kanban", "watch")
        Gateway(hermes).start()
        assert asked(bot, "have it fixed") == "asked"
        assert wait_until(lambda: bot.texts()[1:])[0].endswith("(Fix) is done.\n\ndid Fix")
        assert any("done" in line for line in iter(watching.stdout.readline, ""))


def test_tasks_follow_a_rename_and_a_new_profile_of_an_old_name_inherits_none(hermes, model):
    task = create(hermes, "Moving")
    hermes.run("profile", "rename", "coder", "builder")
    assert shown(hermes, task)["assignee"] == "builder"
    hermes.run("-p", "builder", "kanban", "create", "Own")
    assert "no assignee" in hermes.run("profile", "delete", "builder", "-y").stdout
    hermes.configure(model, "builder")
    assert "only what 'builder' made" in hermes.run("-p", "builder", "kanban", "stats").stderr
    assert hermes.json("-p", "builder", "kanban", "list") == [] and len(hermes.json("kanban", "list")) == 2


@on_linux
@pytest.mark.timeout(300)
def test_each_task_is_done_once_through_kills_of_workers_and_dispatchers(hermes, model):
    tally = run_under_fire(hermes, model, 15, seconds_between_kills=0.7)
    assert (tally["done once"], tally["overlaps"], tally["started early"]) == (15, 0, 0)
    assert tally["workers killed"] + tally["dispatchers killed"]


def test_a_heartbeat_renews_the_lease(hermes, model):
    hermes.configure(model, kanban={"lease_seconds": 60})
    model.will(call("kanban_heartbeat"), call("kanban_complete", result="done"), say("ok"))
    create(hermes, "Long")
    hermes.run("kanban", "dispatch", "--wait")
    with opened_board(current_account(hermes.env)) as connection:
        (task,) = select(connection)
    assert task.lease_seconds == 3600  # The worker's own.
