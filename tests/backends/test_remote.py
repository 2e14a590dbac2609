"""What the remote back ends add to the contract: failing honestly, leaving nothing behind, and keeping apart."""

import asyncio
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes.backends.remote.marks import MarkedStream
from hermes.core.events import Notice
from support.agent import Agent
from support.command import Hermes, is_locked, wait_until
from support.places import command_lines
from support.scripted_model import call, say, together

SSH = pytest.param("ssh", marks=pytest.mark.real)
SANDBOXES = ("docker", "modal", "daytona")


def on(*places):
    return pytest.mark.parametrize("place", places, indirect=True)


def let_run_until(agent, condition):
    async def watch():
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.02)

    agent.drive(watch())


@on(SSH, *SANDBOXES)
def test_a_place_that_is_down_is_an_error_and_nothing_runs_here(agent, place, project):
    (project / "here").write_text("local")
    place.go_down()
    results = [
        agent.shell(f"touch {project}/ran"),
        agent.shell(f"touch {project}/ran", background=True),
        agent.call("write_file", path=f"{project}/ran", content=""),
        agent.call("read_file", path=f"{project}/here"),
        agent.call("search_files", pattern="local", path=str(project)),
    ]
    assert all(f"The {place.terminal['backend']} back end failed" in each["error"] for each in results)
    assert [each.name for each in project.iterdir()] == ["here"]


@on(SSH, *SANDBOXES)
def test_nothing_outlives_the_session_and_no_value_is_in_a_command_line(agent, place, project):
    place.secrets["WANTED"] = f"secret-{project.parent.name}"
    place.configure(env_passthrough=["WANTED"])
    agent.shell(f"export MADE=$WANTED.2; flock {project}/stray sleep 300 &")
    agent.shell(f"flock {project}/job sleep 300", background=True, pty=True)
    wait_until(lambda: is_locked(project / "stray") and is_locked(project / "job"))
    assert not [line for line in command_lines() if place.secrets["WANTED"] in line]
    assert not {"HERMES_HOME", "HERMES_REAL_HOME"} & set(agent.shell("compgen -e")["output"].split())
    agent.close()
    assert not is_locked(project / "stray") and not is_locked(project / "job")
    assert not getattr(place, "running", 0)


@on(SSH, "docker")
def test_killing_hermes_ends_its_commands_and_its_container(hermes, model, place, project):
    place.configure(lifetime_seconds=2)
    model.will(call("terminal", command=f"flock {project}/held sleep 300"), say("ok"))
    process = hermes.start("-z", "go")
    wait_until(lambda: is_locked(project / "held"))
    process.kill()
    wait_until(lambda: not is_locked(project / "held") and not getattr(place, "running", 0))


@on("modal", "daytona")
def test_commands_end_when_hermes_falls_silent(agent, place, project, monkeypatch):
    """These services do not pass on that their client has gone. Between calls, the test's Hermes stands still."""
    monkeypatch.setattr("hermes.backends.remote.process.PATIENCE_SECONDS", 3)
    agent.shell(f"flock {project}/held sleep 300", background=True)
    wait_until(lambda: is_locked(project / "held"))
    wait_until(lambda: not is_locked(project / "held"))
    (definition,) = place.definitions
    is_modal = place.terminal["backend"] == "modal"
    assert (definition.idle_timeout_secs if is_modal else definition["lifecycle_policy"]["idle_expiry_seconds"]) == 360


@on(*SANDBOXES)
def test_an_idle_sandbox_stops_and_comes_back_with_its_files(agent, place, project):
    place.configure(lifetime_seconds=1)
    agent.shell("mkdir d; cd d; export KEPT=yes; echo saved >f")
    job = agent.shell("sleep 2; echo not idle", background=True)["session_id"]
    assert agent.call("process", action="wait", session_id=job)["output"] == "not idle"
    let_run_until(agent, lambda: not place.running)
    assert agent.shell("cat f; echo $KEPT")["output"] == "saved\nyes"
    assert place.terminal["backend"] != "daytona" or place.fake.idle_resets


@on(*SANDBOXES)
def test_sessions_share_a_sandbox_and_the_last_one_stops_it(agent, place, hermes, model):
    agent.shell("echo shared >~/f")
    with Agent(hermes, model) as second:
        assert second.shell("cat ~/f")["output"] == "shared"
    assert place.running == 1 and agent.shell("cat ~/f")["output"] == "shared"
    agent.close()
    assert (place.running, len(place.definitions)) == (0, 1)


@on(*SANDBOXES)
def test_no_other_profile_root_or_settings_reuse_a_sandbox(place, hermes, model, tmp_path):
    def finds_file(profile=None, **env):
        with Agent(hermes, model) as agent:
            agent.profile, agent.env = profile, env
            return agent.shell("[ -e ~/f ]; found=$?; touch ~/f; exit $found")["exit_code"] == 0

    assert [finds_file(), finds_file()] == [False, True]
    place.configure("work")
    assert not finds_file("work")
    elsewhere = Hermes(tmp_path / "elsewhere", hermes.project)
    for name in ("config.yaml", ".env"):
        elsewhere.write(name, (hermes.root / name).read_text())
    assert not finds_file(HERMES_HOME=str(elsewhere.root))
    place.configure(**{f"{place.terminal['backend']}_image": "another"})
    assert not finds_file()
    if place.terminal["backend"] == "docker":
        place.configure(docker_volumes=["cache:/cache"])
        assert not finds_file()
    place.configure(container_persistent=False)
    assert [finds_file(), finds_file()] == [False, False]


@on("modal", "daytona")
def test_a_sandbox_that_dies_mid_command_is_reported_and_replaced(agent, place):
    job = agent.shell("sleep 300", background=True)["session_id"]
    for machine in place.fake.machines.values():
        machine.halt()
    result = agent.call("process", action="wait", session_id=job)
    assert result["exit_code"] == 255 and "outcome is unknown" in result["output"]
    wait_until(lambda: agent.shell("echo back").get("output") == "back")


@on(SSH, *SANDBOXES)
def test_strict_without_network_is_asked_for_or_refused(agent, place, hermes, model):
    hermes.configure(model, terminal=place.terminal, isolation={"level": "strict", "network": False})
    result = agent.shell("true")
    match place.terminal["backend"]:
        case "ssh":
            assert "isolation.network" in result["error"]
        case "docker":
            assert place.definitions[0]["network"] == "none"
        case "modal":
            access = place.definitions[0].network_access
            assert access.network_access_type == access.BLOCKED
        case "daytona":
            assert place.definitions[0]["network_policy"] == {"block_all": True}


@on("docker")
def test_edits_of_one_file_under_two_names_take_turns(agent, model):
    agent.shell("echo a b >f; ln -s f link")
    edits = [call("patch", path=path, old_string=old, new_string="x") for path, old in (("f", "a"), ("link", "b"))]
    agent.turn(together(*edits), say("ok"))
    assert agent.shell("cat f")["output"] == "x x"


@on("modal")
def test_a_modal_sandbox_is_not_ended_without_its_snapshot(agent, place):
    agent.shell("touch precious")
    place.fake.snapshots_fail = True
    agent.close()
    assert place.running == 1 and "no room for a snapshot" in agent.seen(Notice)[-1].text


@on("daytona")
def test_a_cut_stream_is_picked_up_where_it_ended(agent, place):
    place.fake.cuts_streams = True
    assert agent.shell("for n in 1 2 3; do echo $n; sleep 0.05; done")["output"] == "1\n2\n3"


@on("modal", "daytona")
def test_tokens_are_the_profiles_own(place, hermes, model, monkeypatch):
    def outcome(**secrets):
        place.secrets = secrets
        place.configure("work")
        with Agent(hermes, model) as agent:
            agent.profile, agent.env = "work", right
            return agent.shell("true")["error"]

    right = dict(place.secrets)
    for name, value in right.items():
        monkeypatch.setenv(name, value)
    assert f"needs {next(iter(right))} in ~/.hermes/profiles/work/.env" in outcome()
    assert "back end failed" in outcome(**dict.fromkeys(right, "wrong"))
    assert not place.definitions


@on("modal", "daytona")
def test_a_missing_sdk_names_the_install_command(agent, place, monkeypatch):
    name = place.terminal["backend"]
    monkeypatch.setitem(sys.modules, name, None)
    assert f"{sys.executable} -m pip install {name}" in agent.shell("true")["error"]


@on("docker")
def test_bash_and_coreutils_are_enough_and_grep_and_find_can_search(agent, place):
    def install(*names):
        for name in names:
            (place.state / "programs" / name).symlink_to(shutil.which(name))

    (place.state / "programs").mkdir()
    install("bash", "base64", "cat", "cp", "head", "ls", "mkdir", "mv", "rm", "sleep", "tail", "timeout", "wc")
    agent.call("write_file", path="d/f", content="hay\nold\n")
    assert agent.call("patch", path="d/f", old_string="old", new_string="needle")["success"]
    assert agent.shell(": >empty; sleep 300 | cat", timeout=0.5)["exit_code"] == 124
    assert "script" in agent.shell("true", pty=True)["error"]
    assert "needs ripgrep" in agent.call("search_files", pattern="needle")["error"]
    install("grep", "find")
    (match,) = agent.call("search_files", pattern=r"ne+dl\w", context=1)["matches"]
    assert match == {"path": "d/f", "line": 2, "content": "needle", "before": ["hay"]}
    assert agent.call("search_files", pattern="needle", output_mode="count")["counts"] == {"d/f": 1}
    assert agent.call("search_files", pattern="emp", target="files")["files"] == ["empty"]


@given(st.lists(st.binary(max_size=6) | st.sampled_from([b"\x1f", b"\x1fma", b"\n"]), max_size=8), st.data())
def test_news_and_output_are_told_apart_however_they_are_cut(pieces, data):
    output, news = bytearray(), []
    stream = MarkedStream(b"\x1fmark ", output.extend, lambda *words: news.append(words))
    rest = b"hello\x1fmark begin\n" + b"".join(piece + b"\x1fmark exit 3\n" for piece in pieces)
    while rest:
        size = data.draw(st.integers(1, 12))
        stream.feed(rest[:size])
        rest = rest[size:]
    assert (stream.preamble, output) == (b"hello", b"".join(pieces))
    assert news == [("begin", ""), *[("exit", "3")] * len(pieces)]
