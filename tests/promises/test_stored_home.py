"""`home/` was written by Hermes at format 5 of `sessions.db` and 1 of the others. It is never written again."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from hermes.guards.checkpoints import store as checkpoints
from hermes.journal import schema as journal
from hermes.kanban import schema as board
from hermes.storage.database import connect
from support.command import wait_until
from support.gateway import Gateway, echo, history, with_bot


@pytest.fixture(autouse=True)
def stored_home(hermes):
    shutil.copytree(Path(__file__).with_name("home"), hermes.root, dirs_exist_ok=True)
    for dump in hermes.root.rglob("*.sql"):
        with contextlib.closing(sqlite3.connect(dump.with_suffix(".db"))) as connection:
            connection.executescript(dump.read_text())


@pytest.mark.parametrize("name, module", [("sessions", journal), ("board", board), ("checkpoints/files", checkpoints)])
def test_once_migrated_it_is_laid_out_as_a_new_one(hermes, tmp_path, name, module):
    def layout(path):
        with contextlib.closing(connect(path, module.MIGRATIONS, print)) as connection:
            return {" ".join(sql.split()) for (sql,) in connection.execute("SELECT sql FROM sqlite_master") if sql}

    assert layout(hermes.root / f"{name}.db") == layout(tmp_path / "new.db"), "Append a migration instead."


def test_all_that_it_holds_is_there_and_goes_on(hermes, model, telegram):
    bot, model.script = with_bot(hermes, model, telegram, env=""), echo
    sessions = [(each["source"], each["messages"]) for each in hermes.json("sessions", "list")]
    assert sessions == [("telegram", 2), ("cron", 2), ("cli", 18)]
    assert all(hermes.json("sessions", "search", each) for each in ("marmalade", "damsons"))
    hermes.run("-z", "Next.", "-c", "Jam")
    sent = " ".join(history(model))
    assert "They spoke of jam." in sent and "The last word." in sent and "damsons" not in sent
    assert hermes.json("usage", "--days", "36500")["total"]["requests"] == 13
    assert "Fridays" in hermes.run("memory", "history").stdout
    hermes.run("skills", "undo")
    assert "Steep 3" in hermes.run("skills", "show", "tea").stdout
    assert "/home/user/project/tea" in hermes.run("skills", "update", code=1).stderr
    jobs = [(each["name"], each["enabled"], each["last_status"]) for each in hermes.json("cron", "list", "--all")]
    assert jobs == [("Digest", False, "ok"), ("Watch", False, None), ("Later", True, None)]
    first, second = (hermes.json("kanban", "show", each["id"]) for each in hermes.json("kanban", "list"))
    assert (first["result"], first["comments"][0]["body"], first["children"]) == (
        "Done well.",
        "Mind the step.",
        [second["id"]],
    )
    assert [each["status"] for each in hermes.json("pairing", "list")] == ["owner"]
    bot.say("/status")  # The fake sends only to chats that it knows.
    Gateway(hermes).start()
    wait_until(lambda: {"This was waiting.", "echo Unanswered."} <= set(bot.texts()))
    assert history(model) == ["From the phone.", "echo From the phone.", "Unanswered."]
