"""Jobs, boards, chats and archives."""

import fcntl
import json
import shutil

import msgspec
import pytest
from msgspec.structs import asdict

from hermes.kanban.tasks import Task, opened_board, select
from hermes.profiles.account import current_account
from support.gateway import Gateway, asked, echo, history, with_bot
from support.original_home import State, assistant, board, job, user


def notes(hermes, *arguments, **settings):
    reports = json.loads(hermes.run("migrate", "--json", *arguments, **settings).stdout)
    return " ".join(text for each in reports for kind in ("not_carried", "different", "errors") for text in each[kind])


def test_jobs_keep_their_ids_times_and_state_and_a_doubtful_one_is_paused(hermes, model):
    hermes.configure(model, timezone="Asia/Shanghai")
    jobs = [
        job("daily", "30 8 * * 1-5", repeat={"times": 10, "completed": 3}),
        job("hourly", 60, next_run_at="2020-01-01T00:17:00+00:00"),
        job("once", "2099-03-01T09:00:00"),
        job("off", 60, enabled=False, state="paused"),
        job("spent", "2020-01-01T00:00:00+00:00", repeat={"times": 1, "completed": 1}),
        job("late", "2020-01-01T00:00:00+00:00"),
        job("scriptless", 60, script="gone.py"),
        job("elsewhere", 60, base_url="http://a.test/v1"),
        job("qq", 60, deliver="qqbot"),
        job("broken", "99 * * * *"),
        "nonsense",
        job("../../outside", 60),
        job("quoted", 60, enabled="False"),
    ]
    hermes.write("cron/jobs.json", json.dumps({"jobs": jobs}).encode("utf-16"))
    said = notes(hermes, code=1)
    assert all(
        each in said
        for each in ("Its time has passed", "no script gone.py", "base_url", "qqbot", "Job 10 ", "Job 11 ", "Job 12 ")
    )
    listed = {each["id"]: each for each in hermes.json("cron", "list", "--all")}
    assert len(listed) == 10 and [name for name, each in listed.items() if each["enabled"]] == [
        "daily",
        "hourly",
        "once",
    ]
    assert listed["once"]["next_run_at"] == "2099-03-01T09:00:00+08:00"
    assert listed["daily"]["next_run_at"].endswith("T08:30:00+08:00") and ":17:00" in listed["hourly"]["next_run_at"]
    hermes.run("cron", "remove", "daily", "-y")
    hermes.run("migrate", code=1)
    assert len(hermes.json("cron", "list", "--all")) == 9


def test_a_paired_chat_goes_on_in_its_session_and_gets_its_job(hermes, model, telegram):
    bot, model.script = with_bot(hermes, model, telegram, env=""), echo
    origin = {"platform": "telegram", "chat_id": "555", "chat_type": "dm"}
    state = State(hermes.root)
    state.session("chat", user("Before."), assistant("Yes."), source="telegram")
    state.add("gateway_routing", entry_json=json.dumps({"session_id": "chat", "origin": origin}))
    hermes.write("platforms/pairing/telegram-approved.json", '{"555": {"user_name": "Tester", "approved_at": 1.5}}')
    hermes.write("pairing/telegram-pending.json", '{"ABCD2345": {"user_id": "7"}}')
    targets = job("back", 60, deliver="origin", origin=origin), job("named", 60, deliver="telegram:-100:7")
    hermes.write("cron/jobs.json", json.dumps({"jobs": targets}))
    with open(hermes.write("gateway.lock", "{}")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "The original's gateway serves" in hermes.run("gateway", "run", code=1).stderr
        assert all(each in notes(hermes) for each in ("gateway is running", "nobody has approved"))
    Gateway(hermes).start()
    assert asked(bot, "After.", sender=555) == "echo After." and history(model) == ["Before.", "Yes.", "After."]
    for name in ("back", "named"):
        hermes.run("cron", "run", name)
    assert "Do it." in bot.texts(555)[-1] and "Do it." in bot.texts(-100, 7)[-1]
    hermes.run("pairing", "revoke", "telegram", "555")
    hermes.run("migrate")
    assert hermes.json("pairing", "list") == []


def test_boards_come_with_links_and_comments_and_no_task_runs_again_by_itself(hermes, project):
    main, other = board(hermes.root / "kanban.db"), board(hermes.root / "kanban/boards/ops/kanban.db")
    hermes.write("kanban/boards/ops/board.json", '{"name": "Operations"}')
    for name, status in (("t_1", "ready"), ("t_2", "todo"), ("t_3", "running"), ("t_4", "done")):
        main.add(
            "tasks",
            id=name,
            title=name,
            status=status,
            created_by="user",
            created_at=5,
            completed_at=6 if status == "done" else None,
        )
    main.add("task_links", parent_id="t_1", child_id="t_2")
    main.add("task_comments", task_id="t_1", author="default", body="Mind the step.", created_at=7)
    main.add("task_runs", task_id="t_4", summary="All mapped.")
    other.add(
        "tasks",
        id="t_5",
        title="Five",
        status="ready",
        skills='["a"]',
        workspace_kind="dir",
        workspace_path=str(project),
    )
    assert "t_3 is blocked" in notes(hermes) and "Here already: 5 tasks" in hermes.run("migrate").stdout
    assert hermes.json("kanban", "show", "t_1")["comments"] == [{"author": "default", "body": "Mind the step."}]
    hermes.run("kanban", "complete", "t_1")
    listed = [(each["status"], each["result"]) for each in hermes.json("kanban", "list")][1:]
    assert listed == [("ready", None), ("blocked", None), ("done", "All mapped.")]
    (task,) = hermes.json("kanban", "--board", "ops", "list")
    assert (task["skills"], task["workspace"]) == (["a"], f"dir:{project}")


def test_all_that_is_left_behind_or_differs_is_named(hermes):
    hermes.write("cron/jobs.json", "", "work")
    hermes.write("config.yaml", "model: {provider: deepseek, default: d}\nhoncho: {a: 1}\n", "work")
    hermes.write(".env", "QQ_APP_ID=1\n", "work")
    hermes.write("auth.json", '{"providers": {"openai-codex": {}}}', "work")
    hermes.write("hooks/mine/HOOK.yaml", "", "work")
    hermes.write(
        "webhook_subscriptions.json", '{"fine": {"secret": "s"}, "odd": {"secret": "s", "script": "a"}}', "work"
    )
    (hermes.home / ".local/bin").mkdir(parents=True)
    (hermes.home / ".local/bin/work").write_text('#!/bin/sh\nexec /opt/old/hermes -p work "$@"\n')
    said = notes(hermes, env={"DEEPSEEK_API_KEY": "canary-0123456789"})
    named = (
        "DEEPSEEK_API_KEY",
        "honcho",
        "QQ",
        "openai-codex",
        "hooks/",
        "'odd'",
        "WEBHOOK_HOST",
        "HOME",
        "/opt/old/hermes",
    )
    assert [each for each in named if each not in said] == [] and "canary" not in said


def test_the_originals_archives_import_and_an_export_lets_nobody_in(hermes, project):
    state = State(theirs := project / "acme")
    state.session("s", user("Hi."), assistant("Hello."))
    state.connection.close()
    for path, content in (("cron/jobs.json", {"jobs": [job("j", 60)]}), ("pairing/telegram-approved.json", {"5": {}})):
        (theirs / path).parent.mkdir()
        (theirs / path).write_text(json.dumps(content))
    hermes.run("import", shutil.make_archive(project / "backup", "zip", theirs))
    hermes.run("profile", "import", shutil.make_archive(project / "export", "gztar", project, "acme"))
    for name, is_own in (("default", True), ("acme", False)):
        assert [each["id"] for each in hermes.json("-p", name, "sessions", "list")] == ["s"]
        assert [each["enabled"] for each in hermes.json("-p", name, "cron", "list", "--all")] == [is_own]
        assert len(hermes.json("-p", name, "pairing", "list")) == is_own


@pytest.mark.parametrize("odd", [b"\xff", "../A", 1e300, -1])
def test_an_odd_value_in_any_column_is_reported_or_comes_over_readable(hermes, odd):
    def spoiled(row):
        return (row | {"id": f"t_{at}", column: odd} for at, column in enumerate(row))

    state = State(hermes.root)
    for row in spoiled(dict.fromkeys(["id", "source", "model", "title", "started_at", "input_tokens", "cwd"], 1)):
        state.session(row["id"], user("Hi."), {"role": "tool", "tool_name": odd, "content": odd}, **row)
    task = {"id": "", "title": "T", "status": "done", "assignee": "a", "priority": 0, "created_at": 1, "result": "r"}
    for row in spoiled(task):
        board(hermes.root / f"kanban/boards/b{len([*hermes.root.glob('kanban/boards/*')])}/kanban.db").add(
            "tasks", **row
        )
    hermes.run("migrate", code=None)
    listed = [each["id"] for each in hermes.json("sessions", "list")]
    assert len(listed) >= 5 and "/" not in "".join(listed) and hermes.run("sessions", "export").stdout
    with opened_board(current_account(hermes.env)) as connection:
        tasks = [msgspec.convert(asdict(each), Task) for each in select(connection)]
    assert len(tasks) >= 5 and all(0 < each.created_at < 9e9 and "/" not in each.id for each in tasks)
