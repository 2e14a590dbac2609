"""What the kernel closes to commands, beyond the ways that `profile verify` tries."""

import contextlib
import os
import socket
import sqlite3
import sys
import tempfile

import pytest

from hermes.core.events import Notice
from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from hermes.sandbox import bubblewrap, landlock
from hermes.sandbox.mechanism import assess
from support.command import is_locked, wait_until
from support.scripted_model import say


@contextlib.contextmanager
def listening(family, address):
    with socket.socket(family) as server:
        server.bind(address)
        server.listen()
        yield server.getsockname()


def connects(agent, family, address):
    code = f"import socket; socket.socket({int(family)}).connect({address!r})"
    return agent.shell(f'{sys.executable} -I -S -c "{code}"')


def test_a_denial_tells_the_model_and_the_user_why(hermes, agent, isolate, other, mechanism, home):
    own = isolate(mechanism=mechanism)
    hermes.write("SOUL.md", "", "work")
    (home / ".ssh").mkdir()
    reasons = {
        f"cat {other}": "another profile",
        f"ls {other.parent}": "another profile",
        f"cat ../home/.hermes/{other.relative_to(hermes.root)}": "another profile",
        f"""{sys.executable} -c 'open("{other}")'""": "another profile",
        f"echo >> {own}/config.yaml": "closed part",
        f"echo >> {own}/SOUL.md": "their own tools",
        f"cat {home}/.ssh/config": "isolation.read",
    }
    (home / ".ssh/config").touch()
    for command, reason in reasons.items():
        denied = agent.shell(command)["denied"]
        assert reason in denied and agent.seen(Notice)[-1].text == denied
    job = agent.shell(f"cat {other}", background=True)["session_id"]
    assert "another profile" in agent.call("process", action="wait", session_id=job)["denied"]
    assert "another profile" in agent.call("search_files", pattern="x", path=str(other.parent))["error"]


def test_an_ordinary_failure_is_not_blamed_on_isolation(agent, isolate, level, mechanism):
    isolate(level=level, mechanism=mechanism)
    for command in ("cat missing", "cat /usr/missing", "/bin/cat missing", "touch f; ./f", "false", "no-such-program"):
        result = agent.shell(command)
        assert result["exit_code"] and "denied" not in result, result
    assert not agent.seen(Notice)


def test_the_installation_is_read_only(agent, isolate, level, mechanism):
    isolate(level=level, mechanism=mechanism)
    result = agent.shell(f"head -c1 {landlock.__file__} && true >> {landlock.__file__}")  # Would add no byte.
    assert result["output"].startswith('"') and "part of Hermes" in result["denied"]


def test_a_nested_hermes_stays_in_its_profile_and_refuses_clearly(hermes, agent, isolate, level, mechanism):
    isolate(level=level, mechanism=mechanism)
    assert agent.shell("hermes --version")["exit_code"] == 0
    for arguments in ("config set isolation.level off", "-p other config show", "-p default -z hi"):
        result = agent.shell(f"hermes {arguments}")
        assert result["exit_code"] == 1 and "confined" in result["output"] and "Traceback" not in result["output"]


def test_another_profiles_session_id_leads_nowhere(hermes, model, agent, isolate, mechanism):
    model.will(say("canary"))
    hermes.run("-z", "remember this")
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db")) as database:
        (session,) = database.execute("select id from sessions").fetchone()
    isolate(mechanism=mechanism)
    assert session in hermes.run("-p", "work", "--resume", session, "-z", "again", code=1).stderr
    nested = agent.shell(f"env -u HERMES_CONFINED hermes -p default --resume {session} -z again")
    assert nested["exit_code"] == 1 and "canary" not in nested["output"]


def test_settings_as_people_write_them(hermes):
    hermes.write("config.yaml", "isolation:\r\n  level: off\r\n  mechanism: Landlock\r\n  read: ~/a\r\n  write:\r\n")
    config = open_profile(current_account(hermes.env)).config.isolation
    assert (config.level, config.mechanism, config.read, config.write) == ("off", "landlock", ("~/a",), ())


def test_strict_opens_only_what_is_granted(agent, isolate, other, mechanism, home):
    for name in ("private", "shown", "shared"):
        (home / name).mkdir()
        (home / name / "f").write_text(name)
    (home / "trap").symlink_to(other.parent)
    isolate(level="strict", mechanism=mechanism, read=["~/shown", "~/trap", str(other)], write=[str(home / "shared")])
    assert agent.shell(f"cat {home}/shown/f && echo more >> {home}/shared/f") == {"output": "shown", "exit_code": 0}
    assert "isolation.write" in agent.shell(f"echo >> {home}/shown/f")["denied"]
    assert "isolation.read" in agent.shell(f"cat {home}/private/f")["denied"]
    assert "isolation.read" in agent.call("read_file", path=f"{home}/private/f")["error"]
    assert agent.shell(f"touch {home}/lost")["exit_code"] == 1
    assert "canary" not in agent.shell(f"cat {other} {home}/trap/.env")["output"]


def test_strict_can_be_given_everything_to_read(agent, isolate, other, mechanism, home):
    (home / "f").write_text("shown")
    isolate(level="strict", mechanism=mechanism, read=["/"])
    assert agent.shell(f"cat {home}/f {other} 2>/dev/null")["output"] == "shown"
    assert "isolation.write" in agent.shell(f"echo >> {home}/f")["denied"]


def test_a_daemon_outlives_a_change_of_the_rules(hermes, agent, isolate, mechanism, project):
    isolate(mechanism=mechanism)
    agent.shell("setsid -f flock held sh -c 'touch up; until [ -e stop ]; do sleep 0.05; done' >/dev/null 2>&1")
    try:
        wait_until((project / "up").exists)
        soul = hermes.write("SOUL.md", "new", "work")
        assert agent.shell(f"cat {soul}")["output"] == "new" and is_locked(project / "held")
    finally:
        (project / "stop").touch()


@pytest.mark.parametrize("network", [True, False])
def test_strict_can_go_without_the_network(agent, isolate, mechanism, network):
    isolate(level="strict", mechanism=mechanism, network=network)
    with listening(socket.AF_INET, ("127.0.0.1", 0)) as address:
        result = connects(agent, socket.AF_INET, address)
    assert result["exit_code"] == 0 if network else "isolation.network" in result["denied"]


@pytest.mark.parametrize("kernel", [None, 5])
def test_strict_closes_the_users_sockets(hermes, agent, isolate, mechanism, monkeypatch, kernel):
    if mechanism == "bubblewrap" and (kernel or landlock.version() < landlock.SOCKET_FILES):
        pytest.skip("a documented gap")
    found = landlock.version()
    monkeypatch.setattr(landlock, "version", lambda: min(found, kernel or found))
    isolate(level="strict", mechanism=mechanism)
    with tempfile.TemporaryDirectory() as outside, tempfile.TemporaryDirectory() as hermes.project:  # Short paths.
        for address in (f"{outside}/s", f"{hermes.project}/s", f"\0{outside}"):
            with listening(socket.AF_UNIX, address):
                assert "Error" in connects(agent, socket.AF_UNIX, address)["output"]
        assert agent.shell(f"{sys.executable} -I -S -c 'import socket; socket.socketpair()'")["exit_code"] == 0


def test_a_socket_is_open_at_profile_or_when_granted(agent, isolate, level, mechanism):
    if (level, mechanism) == ("strict", "landlock") and landlock.version() < landlock.SOCKET_FILES:
        pytest.skip("a documented gap")
    with tempfile.TemporaryDirectory() as folder, listening(socket.AF_UNIX, f"{folder}/s") as address:
        isolate(level=level, mechanism=mechanism, write=[address] * (level == "strict"))
        assert connects(agent, socket.AF_UNIX, address)["exit_code"] == 0


def test_linked_keys_stay_closed_when_they_are_replaced(hermes, agent, isolate, mechanism, home, project):
    keys = home / "dotfiles/keys"
    keys.parent.mkdir()
    keys.write_text("canary")
    (isolate(mechanism=mechanism) / ".env").symlink_to(keys)
    keys.write_text("KEY=canary")
    agent.shell("flock held sleep 300", background=True)
    for _ in range(3):
        assert "canary" not in agent.shell(f"cat {keys}")["output"]
        (home / "dotfiles/draft").write_text("KEY=canary")
        (home / "dotfiles/draft").replace(keys)
    assert agent.shell(f"ls {keys.parent}")["output"] == "keys"
    wait_until(lambda: is_locked(project / "held"))
    agent.close()
    assert not is_locked(project / "held")


def test_a_linked_root_profile_and_workspace(hermes, agent, isolate, other, level, mechanism, tmp_path):
    own = isolate(level=level, mechanism=mechanism)
    (tmp_path / "desk").mkdir()
    (own / "workspace").symlink_to(tmp_path / "desk")
    for link, name in ((own, "moved"), (hermes.root, "volume")):
        link.symlink_to(link.rename(tmp_path / name))
    assert agent.shell(f"touch {own}/workspace/f {own}/home/f")["exit_code"] == 0 and (tmp_path / "desk/f").exists()
    seen = agent.shell(f"cat {other} {other.resolve()} {own}/config.yaml {tmp_path}/moved/config.yaml")["output"]
    assert "canary" not in seen and "base_url" not in seen


def test_a_task_folder_is_open_to_its_worker_alone(hermes, agent, isolate, level, mechanism):
    isolate(level=level, mechanism=mechanism)
    hermes.project = hermes.write("tasks/1/f", "mine").parent
    hermes.write("tasks/2/f", "canary")
    result = agent.shell("cat f && touch new && cat ../2/f")
    assert result["output"].startswith("mine") and "another profile" in result["denied"]
    assert "bytes_written" in agent.call("write_file", path="more", content="")


def test_a_closed_working_folder_opens_nothing(hermes, agent, isolate, other, level, mechanism):
    own = isolate(level=level, mechanism=mechanism)
    hermes.project = other.parent
    assert agent.shell("pwd; cat .env 2>/dev/null")["output"] == str(own / "workspace")
    assert str(other.parent) in agent.seen(Notice)[0].text


def test_without_bubblewrap_landlock_is_used(hermes, agent, isolate, other, monkeypatch):
    if landlock.why_unusable():
        pytest.skip("no Landlock")
    monkeypatch.setattr(bubblewrap, "FOLDERS", ())
    isolate()
    assert "Permission denied" in agent.shell(f"cat {other}")["output"]
    found = assess(open_profile(current_account(hermes.env), "work"))
    assert (found.mechanism, found.problem) == ("landlock", None) and "not installed" in found.advice and found.gaps


@pytest.mark.skipif(sys.platform != "linux", reason="takes Linux's mechanisms away")
def test_when_the_kernel_cannot(agent, isolate, other, level, monkeypatch, tmp_path, project):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'no namespaces here' >&2; exit 1")
    os.chmod(tmp_path / "bwrap", 0o755)
    monkeypatch.setattr(bubblewrap, "FOLDERS", (str(tmp_path),))
    monkeypatch.setattr(landlock, "version", lambda: 0)
    isolate(level=level)
    results = [agent.shell("touch ran; echo $HERMES_CONFINED") for _ in range(2)]
    if level == "strict":
        assert all("no namespaces here" in each["error"] for each in results) and not (project / "ran").exists()
    else:
        (notice,) = agent.seen(Notice)
        assert results[1] == {"output": "", "exit_code": 0} and "no namespaces here" in notice.text
    assert "another profile" in agent.call("read_file", path=str(other))["error"]
