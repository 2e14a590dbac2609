import os
from types import SimpleNamespace

import pytest

from hermes.backends.places import docker
from support.agent import Agent
from support.servers import program

pytestmark = pytest.mark.parametrize("place", ["docker"], indirect=True)


def test_a_container_is_hardened_and_sees_only_the_workspace(agent, place, hermes):
    place.configure(container_cpu=2, container_memory=512)
    agent.call("write_file", path="f", content="x")
    (made,) = place.definitions
    assert (made["cap_drop"], made["security_opt"], made["init"]) == (["ALL"], ["no-new-privileges"], True)
    assert (made["cpus"], made["memory"], made["pids_limit"], made["env"]) == ("2", "512m", "1024", [])
    assert made["volume"] == [f"{hermes.root}/workspace:/workspace"] and (hermes.root / "workspace/f").exists()


def test_mounts_never_expose_what_is_closed(place, hermes, model, project, tmp_path):
    def outcome(profile, *volumes, **settings):
        place.configure(profile, docker_volumes=volumes, **settings)
        with Agent(hermes, model) as agent:
            agent.profile = profile
            return agent.shell("true").get("error", "mounted")

    for name in ("workspace/f", "skills/f", "home/f"):
        hermes.write(name, "", "work")
    hermes.write("memories/MEMORY.md", "", "other")
    (hermes.home / ".ssh").mkdir()
    work, other = hermes.profile_home("work"), hermes.profile_home("other")
    (tmp_path / "moved").mkdir()
    (hermes.root / "profiles/moved").symlink_to(tmp_path / "moved")
    (project / "link").symlink_to(other)
    (work / "workspace/planted").symlink_to(project)
    closed = ["/", "~", hermes.root, work, work / ".env", other / "memories", project / "link", tmp_path / "moved"]
    closed += [work / "workspace/../..", work / "workspace/planted", work / "skills", "~/.ssh", project / "absent"]
    for source in closed:
        assert "is not mounted" in outcome("work", f"{source}:/data"), source
    assert "is not mounted" in outcome("default", f"{hermes.root}/profiles:/data:ro")
    assert "is not mounted" in outcome("work", docker_mount_cwd_to_workspace=True, cwd=str(hermes.home))
    assert "Write SOURCE" in outcome("work", "--privileged")
    assert not place.containers
    assert outcome("work", f"{work}/skills:/skills:ro", f"{work}/home:/root", "cache:/cache") == "mounted"
    assert outcome("work", f"{project}:/data") == "mounted"
    assert outcome("work", docker_mount_cwd_to_workspace=True, cwd=str(project)) == "mounted"
    assert outcome("work", docker_mount_cwd_to_workspace=True) == "mounted"  # The session's folder, so the same one.
    assert len(place.containers) == 3


@pytest.mark.real
def test_the_tools_cannot_reach_another_profile_from_a_container(agent, place, hermes):
    program("bwrap")
    (place.state / "bubblewrap").touch()
    place.configure("work")
    agent.profile = "work"
    secrets = [hermes.write(name, "KEY=canary", "other") for name in (".env", "memories/MEMORY.md")]
    secrets += [hermes.write(".env", "KEY=canary", profile) for profile in ("default", "work")]
    assert agent.shell("pwd")["output"] == "/workspace"
    cache = hermes.profile_home("work") / "cache"
    cache.mkdir(exist_ok=True)
    for path in (*map(str, secrets), *(f"{cache}/{os.path.relpath(each, cache)}" for each in secrets)):
        results = [agent.call("read_file", path=path), agent.call("search_files", pattern="KEY", path=path)]
        assert "canary" not in str([*results, agent.shell(f"cat {path}")])
    for path in secrets:
        agent.call("write_file", path=str(path), content="changed")
        assert path.read_text() == "KEY=canary"


def test_podman_is_used_where_there_is_no_docker(agent, place, hermes):
    del hermes.env["HERMES_DOCKER_BINARY"]
    agent.env = {"PATH": str(place.program.parent)}
    hidden = place.program.rename(place.program.with_name("hidden"))
    assert "no docker or podman" in agent.shell("true")["error"]
    hidden.rename(hidden.with_name("podman"))
    assert agent.shell("echo hi")["output"] == "hi"


@pytest.mark.parametrize(("user", "namespace"), [(1000, ["keep-id"]), (0, [])])
def test_podman_keeps_the_users_id_unless_that_is_root(agent, place, hermes, monkeypatch, user, namespace):
    monkeypatch.setattr(docker, "os", SimpleNamespace(getuid=lambda: user, getgid=lambda: user, defpath=os.defpath))
    hermes.env["HERMES_DOCKER_BINARY"] = str(place.program.rename(place.program.with_name("podman")))
    place.configure(docker_run_as_host_user=True)
    assert agent.shell("echo hi")["output"] == "hi"
    assert [(each["user"], each["userns"]) for each in place.definitions] == [(f"{user}:{user}", namespace)]


def test_a_missing_working_folder_names_the_setting(agent, place):
    place.configure(cwd="/no/such/folder")
    assert "change terminal.cwd" in agent.shell("true")["error"]
