import contextlib
import itertools
import json
import re
import sqlite3
import sys
import threading
import time
from datetime import datetime

import pytest

from hermes.core.errors import HermesError
from hermes.host.jobs.script import run_script
from hermes.journal.opening import connected
from hermes.journal.post.inbox import forget_old
from support.command import is_locked, wait_until
from support.fake_telegram import USERNAME, RefusalError
from support.gateway import Gateway, asked, echo, last_words, with_bot
from support.scripted_model import call, error, say, text_of


@pytest.fixture
def bot(hermes, model, telegram):
    model.script = echo
    return with_bot(hermes, model, telegram, env="TELEGRAM_ALLOWED_USERS=1\nTELEGRAM_HOME_CHANNEL=1")


def create(hermes, *arguments):
    return hermes.json("cron", "create", *arguments)["id"]


def rewrite(hermes, job, **fields):
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db", timeout=30)) as connection, connection:
        body = json.loads(connection.execute("SELECT body FROM jobs WHERE id = ?", (job,)).fetchone()[0])
        connection.execute("UPDATE jobs SET body = ? WHERE id = ?", (json.dumps(body | fields), job))


def make_due(hermes, job):
    rewrite(hermes, job, next_at=time.time() - 1)


def shown(hermes, job):
    return hermes.json("cron", "show", job)


def test_a_job_from_creation_to_removal(hermes, model):
    model.script = echo
    made = hermes.run("cron", "create", "weekdays at 08:30", "the digest", "--name", "Digest", "--repeat", "2")
    job = re.match(r"Created job: ([0-9a-f]{12})\n", made.stdout)[1]
    assert "recurring, at 08:30 on Monday through Friday" in made.stdout and "gateway start" in made.stderr
    assert f"{job} [active]\n  Name:      Digest" in hermes.run("cron", "list").stdout
    assert not hermes.json("cron", "status")["will_fire"]
    hermes.run("cron", "tick")
    assert not model.steps and hermes.json("cron", "status")["will_fire"]
    make_due(hermes, job)
    hermes.run("cron", "edit", "digest", "--prompt", "the new digest")
    assert hermes.run("cron", "tick").stdout == ""
    (run,) = hermes.json("cron", "runs")
    assert (run["status"], run["delivery"]) == ("ok", "local")
    assert next(hermes.root.glob(f"cron/output/{job}/*.md")).read_text() == "echo the new digest\n"
    assert re.fullmatch(rf"cron_{job}_\d{{8}}_\d{{6}}", hermes.json("sessions", "list")[0]["id"])
    hermes.run("cron", "pause", job[:6])
    assert hermes.json("cron", "list") == [] and not hermes.json("cron", "list", "--all")[0]["enabled"]
    assert hermes.run("cron", "run", job).stdout == "echo the new digest\n"
    hermes.run("cron", "resume", job)
    make_due(hermes, job)
    hermes.run("cron", "tick")
    assert (
        shown(hermes, job)["state"] == "completed"
        and [len(each.request["messages"]) for each in model.steps] == [2] * 3
    )
    hermes.run("cron", "rm", job)
    assert "There is no job" in hermes.run("cron", "remove", job, code=1).stderr


@pytest.mark.parametrize(
    "arguments, reason",
    [
        (("30m", "work", "--repeat", "5"), "is once"),
        (("30m",), "nothing to do"),
        (("30m", "work", "--deliver", "telegram"), "not set up"),
        (("30m", "work", "--deliver", "origin"), "no origin"),
        (("30m", "work", "--skill", "nope"), "no skill"),
        (("30m", "work", "--script", "../config.yaml"), "no script"),
        (("30m", "--no-agent"), "needs a script"),
        (("30m", "work", "--workdir", "nowhere"), "does not exist"),
        (("30m", "work", "--provider", "opnai"), "openai"),
        (("30m", "work", "--name", "TAKEN"), "already"),
    ],
)
def test_what_cannot_work_is_refused_at_creation(hermes, model, arguments, reason):
    assert "once, " in hermes.run("cron", "create", "1h", "work", "--name", "taken").stdout
    assert reason in hermes.run("cron", "create", *arguments, code=1).stderr


def test_a_job_made_in_a_topic_reports_there_after_a_restart_and_a_reply_is_understood(hermes, bot, model):
    gateway = Gateway(hermes).start()
    model.will(call("cronjob", action="create", schedule="weekdays at 8", prompt="digest", name="News"), say("set"))
    assert asked(bot, f"@{USERNAME} every weekday at 8, a digest", chat=-5, topic=7) == "set"
    made = model.results[0]
    assert made["deliver"] == "origin" and len(made["next_runs"]) == 3 and "warning" not in made
    gateway.kill_between_sends()
    make_due(hermes, made["job_id"])
    model.will(say("Item 1: **tides**"))
    gateway.start()
    wait_until(lambda: bot.texts(-5, 7)[1:] == ["⏰ News\n\nItem 1: tides"])
    tools = {each["function"]["name"] for each in model.steps[-1].request["tools"]}
    assert "terminal" in tools and not tools & {"cronjob", "clarify", "send_message"}
    for _ in range(2):
        asked(bot, f"@{USERNAME} more on the first", chat=-5, topic=7)
    seen = "".join(map(text_of, model.steps[-1].request["messages"]))
    assert seen.count("Item 1: **tides**") == 1 and "every weekday" in seen
    assert shown(hermes, made["job_id"])["last_delivery"] == "sent"


def test_the_gateway_fires_each_profiles_jobs_and_a_slow_one_holds_up_none(hermes, bot, model):
    release = threading.Event()
    model.script = lambda request: (last_words(request) != "slow" or release.wait(60)) and echo(request)
    hermes.configure(model, "b")
    gateway = Gateway(hermes).start()
    assert "will not fire" in hermes.run("-p", "b", "cron", "create", "every 1s", "of b", "--repeat", "1").stderr
    slow = create(hermes, "every 1s", "slow")
    create(hermes, "every 1s", "quick", "--repeat", "3", "--deliver", "telegram")
    wait_until(lambda: len(bot.texts()) == 3)
    assert sorted(last_words(each.request) for each in model.steps) == ["quick"] * 3 + ["slow"]
    assert "never overlaps" in hermes.run("cron", "run", slow, code=1).stderr
    gateway.kill()
    assert shown(hermes, slow)["last_status"] == "interrupted"
    hermes.run("cron", "pause", slow)
    gateway.start("--all")
    wait_until(lambda: "stopped in the middle of the run" in bot.texts()[-1])
    wait_until(lambda: last_words(model.steps[-1].request) == "of b")
    release.set()


def test_four_processes_tick_at_once_and_the_job_runs_once(hermes):
    hermes.write("scripts/count.sh", b"\xef\xbb\xbfecho ran >> count\r\nsleep 0.5\r\n")
    make_due(hermes, job := create(hermes, "every 1d", "--script", "count.sh", "--no-agent"))
    assert [each.wait() for each in [hermes.start("cron", "tick") for _ in range(4)]] == [0] * 4
    assert (hermes.root / "workspace/count").read_text() == "ran\n" and shown(hermes, job)["last_delivery"] == "silent"


@pytest.mark.parametrize("env", ["TELEGRAM_HOME_CHANNEL=1", "TELEGRAM_ALLOWED_USERS=1"])
def test_the_owner_hears_of_the_first_failure_and_of_the_pause(hermes, model, telegram, env):
    bot = with_bot(hermes, model, telegram, env=env, cron={"pause_after_failures": 3})
    model.script = lambda request: error(400, "no such model")
    job = create(hermes, "every 1d", "work")
    for _ in range(3):
        make_due(hermes, job)
        assert "no such model" in hermes.run("cron", "tick", code=1).stderr
    first, last = bot.texts()
    assert "no such model" in first and f"cron resume {job}" in last
    assert (shown(hermes, job)["state"], shown(hermes, job)["last_status"]) == ("paused", "error")


def test_a_failed_send_is_recorded_apart_and_only_the_send_is_tried_again(hermes, bot, model):
    job = create(hermes, "every 1d", "work", "--deliver", "local,telegram:1")
    bot.faults["sendMessage"].append(RefusalError(403, "Forbidden: blocked"))
    assert "was not delivered" in hermes.run("cron", "run", job, code=1).stderr
    with connected(hermes.root, print) as connection:  # Also once it is tidied away, after a month.
        connection.execute("UPDATE outbox SET created_at = 1")
        assert len(forget_old(connection)) == 1 and not forget_old(connection)
    status = shown(hermes, job)
    assert status["last_status"] == "ok" and "blocked" in status["last_delivery_error"]
    assert status["deliver"] == "local,telegram:1"
    bot.faults["sendMessage"] += [RefusalError(502, "Bad Gateway")] * 100
    running = hermes.start("cron", "run", job)
    wait_until(lambda: bot.count("sendMessage") > 1)
    running.kill()
    assert shown(hermes, job)["last_delivery"] == "waiting"
    bot.faults.clear()
    hermes.run("cron", "tick")
    assert bot.texts() == ["⏰ work\n\necho work"] and len(model.steps) == 2


@pytest.mark.parametrize(
    "answer, flags, is_sent",
    [(" **[SILENT]**\n", (), False), ("It said [SILENT] twice.", (), True), ("[SILENT]", ("--always-send",), True)],
)
def test_silence(hermes, bot, model, answer, flags, is_sent):
    model.will(say(answer))
    hermes.run("cron", "run", create(hermes, "1h", "look", "--deliver", "telegram", *flags))
    assert bool(bot.sent) == is_sent and (b"[SILENT]" in model.steps[0].body) != bool(flags)


def test_a_run_has_its_script_skill_model_folder_and_earlier_results(hermes, model, project):
    hermes.configure(model, auxiliary={"cron": {"model": "for-jobs"}})
    hermes.write(".env", "SOME_API_KEY=very-secret-value")
    hermes.write("skills/brief/SKILL.md", "---\nname: brief\ndescription: Briefs.\n---\nUse three bullets.")
    hermes.write("scripts/look.py", "import os; print('in', os.getcwd(), os.getenv('SOME_API_KEY'))")
    model.will(say("first result"), call("terminal", command="rm -rf victim"), say("second"))
    hermes.run("cron", "run", first := create(hermes, "1h", "one"))
    flags = "--script", "look.py", "--skill", "brief", "--workdir", ".", "--model", "own", "--context-from", first
    (project / "victim").mkdir()
    hermes.run("cron", "run", create(hermes, "1h", "two", *flags))
    assert [each.request["model"] for each in model.steps] == ["for-jobs", "own", "own"]
    assert all(
        each in model.steps[-1].body.decode() for each in (f"in {project} None", "three bullets", "first result")
    )
    assert (project / "victim").exists() and "needs approval" in model.results[0]["error"]


def test_a_script_is_confined_and_its_failure_is_the_runs(hermes, tmp_path):
    secret = hermes.write("memories/MEMORY.md", "private", "other")
    hermes.write("config.yaml", "cron: {script_timeout_seconds: 2}")
    hermes.write("scripts/peek.sh", f"cat {secret}")
    hermes.write("scripts/hang.sh", f"flock {tmp_path}/lock sleep 100")
    said = hermes.run("cron", "run", create(hermes, "1h", "--script", "peek.sh", "--no-agent"), code=1).stderr
    assert "exit code 1" in said and "another profile" in said
    said = hermes.run("cron", "run", create(hermes, "1h", "--script", "hang.sh", "--no-agent"), code=1).stderr
    assert "stopped after 2 seconds" in said and not is_locked(tmp_path / "lock")


def test_a_job_cannot_make_jobs_even_without_isolation(hermes, model):
    hermes.configure(model, isolation={"level": "off"})
    model.will(call("terminal", command="hermes cron create 1h more"), say("tried"))
    hermes.run("cron", "run", create(hermes, "1h", "multiply"))
    assert "cannot make or change jobs" in model.results[0]["output"] and len(hermes.json("cron", "list")) == 1


def test_the_agent_manages_jobs_and_gains_nothing_by_them(hermes, model, agent):
    hermes.configure(model, platform_toolsets={"cli": ["cronjob", "todo"]}, isolation={"level": "strict"})
    hermes.write("scripts/a.sh", "echo")
    for more, reason in (
        ({"script": "a.sh"}, "cannot run commands"),
        ({"enabled_toolsets": ["terminal"]}, "that you lack"),
        ({"workdir": str(hermes.home)}, "Isolation"),
    ):
        assert reason in agent.call("cronjob", action="create", schedule="1h", prompt="work", **more)["error"]
    made = agent.call("cronjob", action="create", schedule="1h", prompt="work", name="mine")
    assert "will not fire" in made["warning"]
    assert agent.call("cronjob", action="update", job_id="mine", schedule="every 2h")["understood"].endswith("2 hours")
    agent.turn(call("cronjob", action="run", job_id="mine"), say("from the job"), say("ok"))
    assert model.results[-1]["result"] == "from the job"
    assert [each["function"]["name"] for each in model.steps[-2].request["tools"]] == ["todo"]
    agent.call("cronjob", action="pause", job_id="mine")
    assert agent.call("cronjob", action="list")["jobs"][0]["state"] == "paused"
    agent.call("cronjob", action="remove", job_id=made["job_id"])
    assert hermes.json("cron", "list", "--all") == []


def test_one_bad_record_spoils_no_other(hermes, model):
    broken = "every 1d", {"kind": "interval", "seconds": 0, "start": 0}, {"kind": "cron", "expressions": ["9 * *"]}
    changes = [{"deliver": None, "repeat": None}, *({"schedule": each} for each in broken), {"next_at": 1e300}, {}]
    jobs = [create(hermes, "every 1d", "work") for _ in changes]
    for job, fields in zip(jobs, changes, strict=True):
        make_due(hermes, job)
        rewrite(hermes, job, **fields)
    hermes.run("cron", "tick")
    assert [each["last_status"] or each["state"] for each in hermes.json("cron", "list")] == [
        "ok",
        *["damaged"] * 4,
        "ok",
    ]
    assert "cannot be read" in hermes.run("cron", "list").stdout
    hermes.run("cron", "remove", jobs[1])


def test_copies_of_a_profile_have_its_jobs_paused(hermes, model):
    create(hermes, "every 1d", "work")
    hermes.run("profile", "create", "clone", "--clone-all", "--no-alias")
    hermes.run("profile", "export", "default")
    hermes.run("profile", "import", "default.tar.gz", "--name", "imported")
    for name in ("clone", "imported"):
        assert [each["state"] for each in hermes.json("-p", name, "cron", "list", "--all")] == ["paused"]
    assert hermes.json("cron", "list")[0]["enabled"]


def test_a_job_stops_at_its_profiles_budget(hermes, model):
    hermes.configure(model, model={"price": {"input": 1000, "output": 0}}, budget={"daily": 1})
    job = create(hermes, "every 1d", "work")
    hermes.run("cron", "run", job)
    assert "daily budget" in hermes.run("cron", "run", job, code=1).stderr and len(model.steps) == 1


def test_the_command_and_the_gateway_agree_on_a_new_zone(hermes, model):
    hermes.configure(model, timezone="Europe/Berlin")
    job = create(hermes, "0 9 1 7 *", "work")
    Gateway(hermes).start(wait=False)
    wait_until(lambda: hermes.json("gateway", "status")["running"])
    hermes.run("config", "set", "timezone", "Asia/Tokyo")
    said = shown(hermes, job)["next_run_at"]
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db", timeout=30)) as connection:
        sql = "SELECT json_extract(body, '$.next_at') FROM jobs WHERE json_extract(body, '$.zone') = 'Asia/Tokyo'"
        ((planned,),) = wait_until(lambda: connection.execute(sql).fetchall())
    assert said.endswith("07-01T09:00:00+09:00") and planned == datetime.fromisoformat(said).timestamp()


def test_one_tick_serves_all_profiles_past_a_broken_one(hermes, model):
    hermes.write("config.yaml", "model: [", "broken")
    make_due(hermes, job := create(hermes, "every 1d", "work"))
    assert "broken: " in hermes.run("-p", "broken", "cron", "tick", "--all", code=1).stderr
    assert shown(hermes, job)["last_status"] == "ok"


def test_a_script_runs_however_it_was_saved(hermes, agent):
    scripts = {
        "sh": 'cat "$(dirname "${BASH_SOURCE[0]}")/word" - <<E\n é\nE\n',
        "py": "import helper, pathlib\nprint(pathlib.Path(__file__).with_name(helper.NAME).read_text(), 'é')\n",
        "run": '#!/usr/bin/env sh\necho "$(cat "${0%/*}/word")" \\\né\n',
    }
    hermes.write("scripts/word", "found"), hermes.write("scripts/helper.py", "NAME = 'word'")
    profile = agent.drive(agent.open()).profile

    def output_of(name, content):
        hermes.write(f"scripts/{name}", content).chmod(0o700)
        return agent.drive(run_script(profile, name, str(hermes.project), print))

    forms = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("cp1252", "\r\n")]
    for (kind, text), (encoding, ending) in itertools.product(scripts.items(), forms):
        assert output_of(f"a.{kind}", text.replace("\n", ending).encode(encoding)) == "found é", (kind, encoding)
    assert output_of("a.py", "# coding: gbk\nprint('你好')".encode("gbk")) == "你好"
    with pytest.raises(HermesError, match=r"scripts/a\.sh: line 2"):
        output_of("a.sh", "true\r\nnonsense\r\n".encode("utf-16"))
    assert not list(hermes.root.glob("scripts/.*"))
    (hermes.root / "scripts/link.sh").symlink_to(hermes.write(".env", "echo private\r\n", "other"))
    with pytest.raises(HermesError, match="another profile"):
        agent.drive(run_script(profile, "link.sh", str(hermes.project), print))


def test_a_script_gets_nothing_of_ours_and_a_child_that_holds_its_pipe_holds_up_nothing(hermes):
    hermes.write("scripts/env.sh", "sleep 300 & env")
    ours = {"VIRTUAL_ENV": sys.prefix, "PYTHONPATH": "/ours", "OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "http://a.test"}
    seen = hermes.run("cron", "run", create(hermes, "1h", "--script", "env.sh", "--no-agent"), env=ours).stdout
    assert "HERMES_PROFILE=default" in seen and not [name for name in ours if name in seen]
