"""The policy, and the file tools that apply it in process."""

import contextlib
import os
import re
import subprocess
import sys
import threading

import pytest

from hermes.core.errors import ToolError
from hermes.core.events import Notice
from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from hermes.sandbox import seatbelt
from hermes.sandbox.denials import DeniedError
from hermes.sandbox.files import GuardedFiles
from hermes.sandbox.levels import build_policy
from hermes.sandbox.policy import Reach
from support import ordinary_user
from support.command import EXECUTABLE
from support.scripted_model import call, say


@pytest.fixture
def load(hermes, isolate):
    isolate()

    def profile_and_policy(name="work", env=None, **granted):
        profile = open_profile(current_account(hermes.env | (env or {})), name)
        return profile, build_policy(profile, str(hermes.project), **granted)

    return profile_and_policy


def reach(policy, path):
    return policy.rule_for(os.path.realpath(path)).reach


@pytest.mark.parametrize("name", ["default", "work"])
def test_the_parts_of_its_own_profile(load, home, name):
    profile, policy = load(name)
    expected = {
        Reach.WRITE: "home/f workspace/f scripts/f",
        Reach.READ: "skills/f memories/f SOUL.md cache/bin/hermes cron/output/f",
        Reach.NONE: ". .env config.yaml sessions.db plugins/p.py cron/jobs.json audit mcp_oauth checkpoints homework",
    }
    for wanted, paths in expected.items():
        assert {reach(policy, profile.home / path) for path in paths.split()} == {wanted}
    assert reach(policy, home / ".ssh/id") == (Reach.WRITE if name == "default" else Reach.NONE)
    assert reach(policy, home / ".hermes-notes") == Reach.WRITE
    assert sys.platform != "linux" or {reach(policy, path) for path in ("/dev/sda", "/dev/mem")} == {Reach.NONE}


def test_with_the_root_on_a_volume_the_usual_root_is_closed_too(load, other, tmp_path):
    (tmp_path / "volume").mkdir()
    _, policy = load("default", {"HERMES_HOME": str(tmp_path / "volume")})
    assert (reach(policy, other), reach(policy, tmp_path / "volume/workspace")) == (Reach.NONE, Reach.WRITE)


def test_further_paths_can_be_granted_but_never_a_profile(load, other, home):
    (home / ".aws").mkdir()
    _, policy = load(read=["~/.aws"], write=[str(other.parent)])
    assert (reach(policy, home / ".aws/config"), reach(policy, other)) == (Reach.READ, Reach.NONE)


@pytest.mark.parametrize("target", [".hermes/profiles/other", ".hermes/profiles/work", ".hermes", ".ssh"])
def test_a_link_planted_behind_the_users_own_opens_nothing(hermes, load, home, target):
    (hermes.profile_home("work") / "workspace").symlink_to(home / "desk")
    (home / "desk").symlink_to(home / target)
    assert reach(load()[1], home / target / ".env") == Reach.NONE


def test_at_strict_a_grant_follows_no_link_that_the_agent_could_have_made(load, isolate, home, project):
    isolate(level="strict")
    (home / "private").mkdir()
    for folder in (project, home):
        (folder / "link").symlink_to(home / "private")
    assert reach(load(read=[f"{project}/link"])[1], home / "private") == Reach.NONE
    assert reach(load(read=["~/link"])[1], home / "private") == Reach.READ


def test_links_to_the_home_folder_or_to_a_shared_file_close_nothing_needed(hermes, load, other, home):
    (other.parent / "home").symlink_to(home)
    (other.parent / "logs").symlink_to(os.devnull)
    for name in ("other", "work"):
        (hermes.profile_home(name) / "SOUL.md").symlink_to(home / "soul")
    _, policy = load()
    assert [reach(policy, path) for path in (home / "f", os.devnull, home / "soul")] == [2, 2, 1]


def test_a_refusal_reaches_the_user_and_does_not_tell_what_exists(agent, isolate, other):
    isolate()
    present, absent = (agent.call("read_file", path=f"{other}{end}")["error"] for end in ("", "-absent"))
    assert present == absent.replace("-absent", "") == agent.seen(Notice)[0].text


def test_a_hard_link_that_the_user_made_is_refused(hermes, agent, isolate, other, project):
    isolate()
    os.link(other, project / "keys")
    os.link(hermes.write("SOUL.md", "soul", "work"), project / "soul")
    assert "another profile" in agent.call("read_file", path="keys")["error"]
    assert agent.call("read_file", path="soul")["content"] == "1|soul"
    assert all("Isolation" in agent.call("write_file", path=name, content="")["error"] for name in ("keys", "soul"))
    assert (other.read_text(), (project / "soul").read_text()) == ("KEY=canary\n", "soul")


def test_our_own_process_is_closed(load):
    with pytest.raises(DeniedError):
        GuardedFiles(*load()).open(f"/proc/{os.getpid()}/environ")


OPERATIONS = {
    "read": lambda files, path: files.open(path).close(),
    "write": lambda files, path: files.write(path, b"changed"),
    "remove": lambda files, path: files.remove(path),
    "move out": lambda files, path: files.move(path, f"{os.path.dirname(path)}-taken"),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_folder_swapped_for_a_link_after_the_check_is_not_followed(load, other, project, monkeypatch, operation):
    files = GuardedFiles(*load())
    (project / "d").mkdir()
    (project / "d/.env").touch()
    beside = files._beside

    def swap_first(*arguments, **options):
        if not (project / "d").is_symlink():
            (project / "d").rename(project / "aside")
            (project / "d").symlink_to(other.parent)
        return beside(*arguments, **options)

    monkeypatch.setattr(files, "_beside", swap_first)
    with pytest.raises(OSError, match=r"d/\.env"):
        OPERATIONS[operation](files, f"{project}/d/.env")
    assert other.read_text() == "KEY=canary\n"


def test_a_file_that_keeps_turning_into_a_link_never_leaks(load, other, project):
    files, done, seen = GuardedFiles(*load()), threading.Event(), set()

    def flip():
        while not done.is_set():
            for make in (lambda path: path.symlink_to(other), lambda path: path.write_text("harmless")):
                make(project / "next")
                (project / "next").replace(project / "f")

    flipper = threading.Thread(target=flip)
    flipper.start()
    try:
        attempts = 0
        while (attempts := attempts + 1) < 300 or not seen:
            with contextlib.suppress(OSError, ToolError), files.open(f"{project}/f") as file:
                seen.add(file.read())
                files.write(f"{project}/f", b"harmless")
    finally:
        done.set()
        flipper.join()
    assert seen == {b"harmless"} and other.read_text() == "KEY=canary\n"


def test_what_holds_a_profile_cannot_be_moved(hermes, load, home, tmp_path):
    hermes.root.symlink_to(hermes.root.rename(tmp_path / "volume"))
    files = GuardedFiles(*load())
    for path in (home, hermes.root, tmp_path / "volume"):
        with pytest.raises(ToolError):
            files.move(str(path), f"{tmp_path}/elsewhere")


def test_a_write_does_not_bring_a_deleted_profile_back(load, tmp_path):
    profile, policy = load()
    profile.home.rename(tmp_path / "deleted")
    with pytest.raises(FileNotFoundError):
        GuardedFiles(profile, policy).write(f"{profile.home}/workspace/f", b"")
    assert not profile.home.exists()


def test_a_second_mount_of_the_home_folder_is_closed_too(hermes, model, isolate, other, mechanism, home, tmp_path):
    if not ordinary_user.is_possible():
        pytest.skip("needs a mount namespace")
    isolate(mechanism=mechanism)
    (tmp_path / "second view").mkdir()
    keys = tmp_path / "second view" / other.relative_to(home)
    model.will(call("read_file", path=str(keys)), call("terminal", command=f"cat '{keys}'"), say("ok"))
    script = f"mount --bind {home} '{tmp_path}/second view' && {EXECUTABLE} -p work -z go"
    subprocess.run(["unshare", "-m", "sh", "-c", script], env=hermes.env, cwd=hermes.project, check=True)
    read, shell = model.results
    assert "another profile" in read["error"] and "another profile" in shell["denied"]


def test_the_seatbelt_profile_orders_its_rules_and_quotes_no_path(hermes, load, level, isolate):
    """Its text only: no Mac has run it."""
    isolate(level=level)
    profile, policy = load()
    _, _, text, *definitions, _ = seatbelt.prefix(policy)
    names = {path: name for name, _, path in (each.removeprefix("-D").partition("=") for each in definitions)}
    own_home = str(profile.home / "home")
    closed = text.index(f'(deny file-read* file-write* (subpath (param "{names[str(hermes.root)]}")))')
    assert closed < text.index(f'(allow file-read* file-write* (subpath (param "{names[own_home]}")))')
    assert set(re.findall(r'param "(\w+)"', text)) == set(names.values())
    assert text.count("(") == text.count(")") and str(hermes.home) not in text


def test_shared_skills_are_readable_unless_the_profile_opts_out(hermes, model, load):
    assert reach(load()[1], hermes.root / "skills/a") == Reach.READ
    hermes.configure(model, "work", skills={"inherit": False})
    assert reach(load()[1], hermes.root / "skills/a") == Reach.NONE
