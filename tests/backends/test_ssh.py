import getpass
import os
import shutil
import stat
import subprocess
from socket import create_server

import pytest

from hermes.host import checkup
from hermes.profiles.account import current_account
from support.command import wait_until
from support.servers import program

pytestmark = [pytest.mark.real, pytest.mark.parametrize("place", ["ssh"], indirect=True)]
NAME = "a-client-whose-name-makes-the-path-far-too-long-for-a-socket"


@pytest.fixture
def keys(agent, place, hermes):
    """A named profile's own `.ssh`, able to log in. So is the user's."""
    place.configure(NAME)
    agent.profile = NAME
    return place.give_keys(hermes.profile_home(NAME) / "home")


def test_one_connection_serves_all_through_a_socket_in_the_closed_part(agent, place, hermes, keys):
    agent.call("write_file", path="f", content="x")
    assert agent.shell("cat f; echo $HERMES_PROFILE")["output"] == f"x{NAME}"
    closed = hermes.profile_home(NAME) / "backends"
    (socket,) = closed.glob("*/socket")
    assert place.logins == 1 and stat.S_ISSOCK(socket.stat().st_mode)
    agent.close()
    assert not list(closed.iterdir())


def test_more_jobs_than_one_connection_may_carry_still_run(agent):
    for _ in range(11):
        agent.shell("sleep 300", background=True)
    assert agent.shell("echo fine") == {"output": "fine", "exit_code": 0}


def test_an_unknown_or_changed_host_key_is_refused(agent, place, hermes):
    known = hermes.home / ".ssh/known_hosts"
    for content in ("", f"[127.0.0.1]:{place.port} {(place.folder / 'id.pub').read_text()}"):
        known.write_text(content)
        error = agent.shell("true")["error"]
        assert "Host key verification failed" in error and "To trust a new host" in error
    assert place.logins == 0


def test_a_named_profile_gets_neither_the_users_keys_nor_their_agent(agent, place, hermes, keys, tmp_path_factory):
    (keys / "id_ed25519").unlink()
    socket = tmp_path_factory.mktemp("agent") / "s"
    with subprocess.Popen([program("ssh-agent"), "-D", "-a", socket], stdout=subprocess.DEVNULL) as key_agent:
        try:
            wait_until(socket.exists)
            agent.env = {"SSH_AUTH_SOCK": str(socket)}
            subprocess.run([program("ssh-add"), "-q", place.folder / "id"], env=agent.env, check=True)
            (keys / "config").write_text(f"IdentityAgent {socket}\nIdentitiesOnly no\n")
            assert "Permission denied" in agent.shell("true")["error"]
        finally:
            key_agent.terminate()


def test_a_profiles_files_cannot_lead_to_other_keys(agent, place, hermes, keys):
    theirs, ours = place.give_keys(hermes.profile_home("other") / "home") / "id_ed25519", keys / "id_ed25519"
    for link in (os.symlink, os.link):
        ours.unlink()
        link(theirs, ours)
        assert "only plain files" in agent.shell("true")["error"]
    ours.unlink()
    for path in (theirs, "~/../../other/home/.ssh/id_ed25519"):
        (keys / "config").write_text(f"IdentityFile {path}\n")
        assert "only plain files" in agent.shell("true")["error"]
    shutil.rmtree(keys)
    keys.symlink_to(theirs.parent)
    assert "only plain files" in agent.shell("true")["error"]
    assert place.logins == 0


def test_a_profiles_config_runs_nothing_here(agent, keys, project):
    touch = f"touch {project}/ran"
    for line in (f"ProxyCommand={touch}", f'match exec "{touch}"', "Include other", f'ProxyJump "$({touch})"'):
        (keys / "config").write_text(f"# Mine\n{line}\n")
        assert "line 2" in agent.shell("true")["error"]
    (keys / "config").write_text(f"PermitLocalCommand yes\nLocalCommand {touch}\nKnownHostsCommand /bin/{touch}\n")
    assert agent.shell("true")["exit_code"] == 0 and not (project / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_aliases_keys_and_jump_hosts_come_from_the_profiles_config(agent, place, keys, encoding):
    (keys / "id_ed25519").rename(keys / "my key")
    config = f"""Host target # the server
      ProxyJump gate
    HOST target gate
      HostName=127.0.0.1
      Port {place.port}
      User {getpass.getuser()}
      IdentityFile "~/.ssh/my key"
      UseKeychain yes
    """
    (keys / "config").write_bytes(config.replace("\n", "\r\n").encode(encoding))
    place.configure(NAME, ssh_host="target", ssh_port=None, ssh_user=None)
    assert agent.shell("echo hi")["output"] == "hi" and place.logins == 2


def test_doctor_logs_in_or_says_why_it_cannot(place, hermes, monkeypatch):
    assert f"SSH: 127.0.0.1:{place.folder}/home\n" in hermes.run("doctor").stdout and place.logins == 1
    hermes.run("config", "check")
    assert place.logins == 1 and not list((hermes.root / "backends").iterdir())

    def problem(**terminal):
        place.configure(**terminal)
        (hermes.root / ".env").chmod(0o600)
        (found,) = checkup.check_profile(current_account(hermes.env), "default").problems
        return found.text

    assert "has no folder /nowhere" in problem(cwd="/nowhere")
    assert "needs terminal.ssh_host" in problem(ssh_host="")
    (hermes.home / ".ssh/known_hosts").write_text("")
    assert "To trust a new host" in problem()
    place.go_down()
    assert "Connection refused" in problem()
    monkeypatch.setattr(checkup, "_SSH_SECONDS", 0.3)
    with create_server(("127.0.0.1", 0)) as silent:
        assert "no answer within 0.3 s" in problem(ssh_port=silent.getsockname()[1])
