"""Commands that run while the machine's clock is wrong, and after it is put right. Jobs have tests of their own."""

import json
import os
import threading
import time

import pytest

from hermes.host.slash.table import run_command
from hermes.journal.opening import connected
from hermes.journal.post.addresses import read_hasher
from hermes.journal.post.people import all_people, ask_to_pair
from support.command import wait_until
from support.scripted_model import call, error, say, text_of

YEAR = 365 * 86_400
_SHIFT = """
import os, time
off, real = int(os.environ["CLOCK_OFF_BY"]) * 10**9, time.time_ns
time.time_ns = lambda: real() + off
time.time = lambda: time.time_ns() / 1e9
"""


@pytest.fixture
def off_by(tmp_path):
    """The environment in which a `hermes` has such a clock."""
    (tmp_path / "clock").mkdir()
    (tmp_path / "clock/sitecustomize.py").write_text(_SHIFT)
    return lambda seconds: {"PYTHONPATH": str(tmp_path / "clock"), "CLOCK_OFF_BY": str(seconds)}


def test_sessions_keep_their_order_and_prune_spares_those_that_only_seem_old(hermes, model, off_by):
    for text, seconds in (("old", -YEAR), ("ahead", YEAR), ("right", 0), ("behind", -10 * YEAR)):
        hermes.run("-z", text, env=off_by(seconds))
    assert [each["title"] for each in hermes.json("sessions", "list")] == ["behind", "right", "ahead", "old"]
    hermes.run("-c", "-z", "earlier still", env=off_by(-11 * YEAR))
    said = [text_of(each).partition("\n")[0] for each in model.steps[-1].request["messages"][1:]]
    assert said == ["behind", "done", "earlier still"]
    assert "only seem old" in hermes.run("sessions", "prune", "--older-than", "30", "-y").stderr
    assert [each["title"] for each in hermes.json("sessions", "list")] == ["behind", "right", "ahead"]


def test_what_was_paid_a_year_ahead_uses_up_no_budget_until_then(hermes, model, off_by):
    hermes.configure(model, model={"price": {"input": 1000, "output": 0}}, budget={"daily": 1})
    hermes.run("-z", "dear", env=off_by(YEAR))
    hermes.run("-z", "dear")
    assert "daily budget" in hermes.run("-z", "too dear", code=1).stderr


def test_a_jump_ends_no_worker_and_no_task_waits_for_a_year(hermes, model, off_by):
    def create(title):
        return hermes.json("kanban", "create", title, "--assignee", "default")["id"]

    def status(task):
        return hermes.json("kanban", "show", task)["status"]

    hermes.configure(model, agent={"api_max_retries": 1})
    may_end = threading.Event()
    model.script = lambda request: may_end.wait(60) and error(429, "busy")
    slow = create("Slow")
    hermes.run("kanban", "dispatch")
    wait_until(lambda: model.steps)
    for seconds in (YEAR, -YEAR, YEAR):
        assert hermes.json("kanban", "dispatch", env=off_by(seconds)) == []
    may_end.set()
    wait_until(lambda: "down or busy" in hermes.run("kanban", "dispatch", env=off_by(YEAR)).stderr)
    hermes.run("kanban", "claim", claimed := create("Claimed"), env=off_by(YEAR))
    model.script = lambda request: (
        say("ok") if "success" in json.dumps(request) else call("kanban_complete", result="r")
    )
    hermes.run("kanban", "dispatch", "--wait")
    assert status(slow) == status(claimed) == "done"


def test_edits_are_seen_and_taken_back_whatever_the_files_dates_say(hermes, agent, project):
    async def agree(question):
        return "Yes"

    agent.ask, skill = agree, hermes.write("skills/tea/SKILL.md", "")
    for text, moment in (("one", 2**32), ("two", 2**32), ("six", 0)):
        for path in (skill, project / "f"):
            path.write_text(text)
            os.utime(path, (moment, moment))
        assert agent.call("skills_list", query=text)["skills"][0]["description"] == text
        agent.shell("touch -r f date; printf new > f; touch -r date f")
        agent.drive(run_command(agent.session, "/rollback"))
        assert (project / "f").read_text() == text


def test_a_pairing_code_from_a_year_ahead_has_run_out(hermes, monkeypatch):
    hermes.write("config.yaml", "")
    with connected(hermes.root, print) as connection:
        stranger, now = read_hasher(connection).place("telegram", "1", is_known=False), time.time()
        with monkeypatch.context() as patched:
            patched.setattr(time, "time", lambda: now + YEAR)
            early = ask_to_pair(connection, stranger, stranger)
        assert not all_people(connection) and ask_to_pair(connection, stranger, stranger) not in (None, early)
