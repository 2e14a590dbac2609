import contextlib
import functools
import random
import sqlite3
import stat
import time

import pytest

from hermes.storage import database
from support.command import is_locked, wait_until
from support.gateway import Gateway
from support.scripted_model import call, chunk, events, say, text_of, together, tool_results


def query(hermes, sql):
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db")) as connection, connection:
        return connection.execute(sql).fetchall()


def test_a_kill_during_a_command_ends_it_and_reports_its_outcome_as_unknown(hermes, model, project):
    first, cut = (
        call("terminal", command="echo one >> ran"),
        call("terminal", command="echo two >> ran; flock held sleep 300"),
    )
    model.will(together(first, cut, call("terminal", command="echo three >> ran")))
    process = hermes.start("-z", "work")
    wait_until(lambda: is_locked(project / "held"))
    process.kill()
    wait_until(lambda: not is_locked(project / "held"))

    assert "interrupted" in hermes.run("-c", "-z", "go on").stderr
    assert model.results[0]["exit_code"] == 0 and "Outcome unknown" in model.results[1]["error"]
    assert (project / "ran").read_text() == "one\ntwo\n"


def test_a_kill_during_a_reply_keeps_the_question(hermes, model):
    model.will(events(chunk({"content": "Half"}), stalls=True))
    process = hermes.start("-z", "remember this")
    wait_until(lambda: model.exchanges)
    process.kill()
    hermes.run("-c", "-z", "well?")
    assert [each["role"] for each in model.steps[-1].request["messages"]] == ["system", "user", "assistant", "user"]
    assert "remember this" in text_of(model.steps[-1].request["messages"][1])


def test_kills_at_random_moments_repeat_no_command_and_lose_no_result(hermes, model, project):
    numbers, moments = iter(range(10**6)), random.Random(7)
    hermes.run("-z", "begin")
    model.script = lambda request: together(*(call("terminal", command=f"echo {next(numbers)} >> ran") for _ in "ab"))
    for attempt in range(15):
        sent = len(model.exchanges) + attempt % 2  # Every other time, let a step finish first.
        process = hermes.start("-c", "-z", "work")
        wait_until(lambda: len(model.exchanges) > sent)  # noqa: B023
        time.sleep(moments.uniform(0, 0.08))
        process.kill()
        process.wait()
    model.will(say("finished"))
    hermes.run("-c", "-z", "finish")

    ran = (project / "ran").read_text().split()
    assert len(ran) == len(set(ran))
    final = model.steps[-1].request
    for exchange in model.steps:
        assert tool_results(final)[: len(tool_results(exchange.request))] == tool_results(exchange.request)
    assert all(f"echo {number} " in model.steps[-1].body.decode() for number in ran)


def test_many_processes_create_one_database_together(hermes, model):
    gateway = Gateway(hermes).start(wait=False)
    commands = [("cron", "create", "in 1s", "a job"), ("cron", "tick"), *(("-z", f"question {at}") for at in range(8))]
    assert [process.wait() for process in [hermes.start(*each) for each in commands]] == [0] * 10
    wait_until(lambda: query(hermes, "SELECT status FROM runs") == [("ok",)])
    wait_until(lambda: hermes.json("gateway", "status")["running"])
    gateway.stop()
    assert query(hermes, "SELECT count(*) FROM sessions") == [(9,)] and not (hermes.root / "logs/errors.log").exists()
    assert query(hermes, "SELECT count(*) FROM entries WHERE kind = 'assistant'") == [(9,)]
    assert stat.S_IMODE((hermes.root / "sessions.db").stat().st_mode) == 0o600


def test_a_second_writer_waits_for_the_turn_and_then_sees_it(hermes, model, project):
    model.will(call("terminal", command="touch began; until [ -e go ]; do sleep 0.02; done"), say("one"), say("two"))
    first = hermes.start("-z", "slow")
    wait_until((project / "began").exists)
    second = hermes.start("-c", "-z", "eager")
    assert "Waiting" in second.stderr.readline()
    (project / "go").touch()
    assert (first.communicate()[0], second.communicate()[0]) == ("one\n", "two\n")
    assert text_of(model.steps[-1].request["messages"][-2]) == "one"


def test_entries_cannot_be_changed(hermes, model):
    hermes.run("-z", "hi")
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        query(hermes, "UPDATE entries SET body = ''")


def test_a_newer_or_damaged_database_is_refused_untouched(hermes, model):
    hermes.run("-z", "hi")
    query(hermes, "PRAGMA user_version = 999")
    path = hermes.root / "sessions.db"
    for content, complaint in ((path.read_bytes(), "newer Hermes"), (b"not a database" * 100, "damaged")):
        path.write_bytes(content)
        assert complaint in hermes.run("-z", "hi", code=1).stderr
        assert path.read_bytes() == content
    assert len(model.exchanges) == 1


def test_damage_inside_the_file_stops_all_writing_and_a_copy_is_kept(hermes, model):
    hermes.run("-z", "hi")
    ((page, size),) = query(
        hermes, "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'entries'"
    )
    with open(hermes.root / "sessions.db", "r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    damaged = (hermes.root / "sessions.db").read_bytes()
    assert "A copy is in sessions.damaged" in hermes.run("-z", "hi", code=1).stderr
    assert (hermes.root / "sessions.db").read_bytes() == (hermes.root / "sessions.damaged").read_bytes() == damaged


def test_a_failed_migration_changes_nothing(tmp_path):
    path, first = tmp_path / "x.db", ("CREATE TABLE a (x)",)
    database.connect(path, [first], print).close()
    with pytest.raises(sqlite3.OperationalError):
        database.connect(path, [first, ("CREATE TABLE b (x)", "NONSENSE")], print)
    with contextlib.closing(database.connect(path, [first, ("CREATE TABLE b (x)",)], print)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_network_file_system_gets_a_rollback_journal_and_one_notice(tmp_path, monkeypatch):
    mounts = "/dev/a / ext4 rw 0 0\nhost:/x /my\\040home nfs4 rw 0 0\n/dev/b /my\\040home/fast xfs rw 0 0"
    kinds = [database.file_system(path, mounts) for path in ("/my home/a.db", "/my home/fast/a.db", "/my homes/a.db")]
    assert kinds == ["nfs4", "xfs", "ext4"]
    monkeypatch.setattr(database, "_is_remote", lambda path: True)
    notices = []
    for _ in range(2):
        with contextlib.closing(database.connect(tmp_path / "x.db", [("CREATE TABLE a (x)",)], notices.append)) as db:
            assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert len(notices) == 1


def test_a_refused_log_gives_a_rollback_journal_and_a_live_one_is_never_removed(tmp_path, monkeypatch):
    class WithoutSharedMemory(sqlite3.Connection):
        def execute(self, sql, *values):
            if sql == "PRAGMA journal_mode = wal":
                refusal = sqlite3.OperationalError("disk I/O error")
                refusal.sqlite_errorname = "SQLITE_IOERR_SHMMAP"
                raise refusal
            return super().execute(sql, *values)

    def opened(name):
        return contextlib.closing(database.connect(tmp_path / name, [("CREATE TABLE a (x)",)], notices.append))

    notices = []
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.1)
    with opened("live.db") as live:
        live.execute("INSERT INTO a VALUES ('only in the log')")
        log = (tmp_path / "live.db-wal").stat()
        monkeypatch.setattr(sqlite3, "connect", functools.partial(sqlite3.connect, factory=WithoutSharedMemory))
        with opened("live.db") as second:
            assert second.execute("SELECT x FROM a").fetchall() == [("only in the log",)]
        assert (tmp_path / "live.db-wal").stat().st_ino == log.st_ino and not notices
    for _ in range(2):
        with opened("new.db") as connection:
            assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",) and len(notices) == 1
