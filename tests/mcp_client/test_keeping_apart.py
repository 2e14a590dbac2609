import json
import ssl
import tarfile
import time

import trustme

from hermes.core.events import Notice
from support.agent import Agent
from support.mcp_server import OverHttp, browser, stdio
from support.ports import free_port
from support.scripted_model import call, say


def test_a_stdio_server_is_confined_and_has_only_its_own_variables(hermes, model, agent, project):
    secret = hermes.write(".env", "OTHER_KEY=of-the-default-profile")
    own = hermes.write(".env", "GIVEN=g\nKEPT=k\nFOR_TERMINAL=t\nHTTPS_PROXY=http://127.0.0.1:1", "work")
    servers = {"s": stdio({"env": {"ITS": "${GIVEN}", "PORT": 80}})}
    hermes.configure(model, "work", mcp_servers=servers, terminal={"env_passthrough": ["FOR_TERMINAL"]})
    agent.profile, agent.env = "work", {"FROM_SHELL": "s"}
    env = json.loads(agent.call("mcp__s__variables")["result"])
    assert (env["ITS"], env["PORT"], env["HERMES_PROFILE"], env["https_proxy"]) == (
        "g",
        "80",
        "work",
        "http://127.0.0.1:1",
    )
    assert not env.keys() & {"GIVEN", "KEPT", "FOR_TERMINAL", "FROM_SHELL", "OTHER_KEY"}
    (project / "open.txt").write_text("open")
    assert agent.call("mcp__s__read", path="open.txt") == {"result": "open"}
    for closed in (secret, own):
        assert "error" in agent.call("mcp__s__read", path=str(closed))


def test_a_login_is_kept_renewed_and_shared_with_no_other_profile(hermes, model, agent, project):
    with OverHttp(oauth=True) as server:
        hermes.configure(model, "work")
        assert "mcp login s" in hermes.run("-p", "work", "mcp", "add", "s", "--url", server.url).stdout
        hermes.run("-p", "work", "mcp", "login", "s", env={"BROWSER": browser(project)})
        saved = hermes.profile_home("work") / "mcp_oauth/s.json"
        assert (saved.stat().st_mode & 0o777, saved.parent.stat().st_mode & 0o777) == (0o600, 0o700)

        server.tokens.clear()
        agent.profile = "work"
        assert "result" in agent.call("mcp__s__echo") and server.grants == ["authorization_code", "refresh_token"]
        (token,), before = server.tokens, len(server.requests)

        hermes.run("profile", "create", "copy", "--clone-all", "--clone-from", "work")
        with Agent(hermes, model) as other:
            other.profile = "copy"
            other.turn(say("ok"))
            assert "hermes -p copy mcp login s" in other.seen(Notice)[0].text
        assert not any(each.headers["authorization"] or each.headers["cookie"] for each in server.requests[before:])
        agent.close()

    hermes.write("memories/MEMORY.md", f"I once saw {token}", "work")
    hermes.run("profile", "export", "work")
    with tarfile.open(project / "work.tar.gz") as archive:
        assert not [each for each in archive if each.isfile() and token.encode() in archive.extractfile(each).read()]
    hermes.run("-p", "work", "mcp", "remove", "s", "-y")
    assert not saved.exists()


def test_a_login_outlasts_a_clock_that_jumps(hermes, model, agent, project, monkeypatch):
    now = time.time
    with OverHttp(oauth=True) as server:
        hermes.configure(model, mcp_servers={"s": {"url": server.url}})
        hermes.run("mcp", "login", "s", env={"BROWSER": browser(project)})
        monkeypatch.setattr(time, "time", lambda: now() + 10**8)
        assert "result" in agent.call("mcp__s__echo") and server.grants[1:] == ["refresh_token"]

        server.tokens.clear()
        server.grants_tokens = False  # The SDK notes when it may ask again: by this clock, in three years.
        assert "error" in agent.call("mcp__s__echo")
        server.grants_tokens, shift = True, [0]
        monkeypatch.setattr(time, "time", lambda: now() + shift[0])
        agent.call("mcp__s__echo")
        shift[0] = 60
        assert "result" in agent.call("mcp__s__echo")
        agent.close()


def test_the_profiles_authority_is_trusted(hermes, model, agent, project):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(project / "ca.pem")
    with OverHttp(context=context) as server:
        hermes.configure(model, mcp_servers={"s": {"url": server.url}})
        with Agent(hermes, model) as doubting:
            doubting.turn(say("ok"))
            assert "SSL_CERT_FILE" in doubting.seen(Notice)[0].text
        hermes.write(".env", f"SSL_CERT_FILE={project}/ca.pem")
        assert "result" in agent.call("mcp__s__echo")
        agent.close()


def test_the_profiles_proxy_is_used(hermes, model, agent, remote, monkeypatch):
    monkeypatch.setattr("hermes.net.proxy.is_loopback", lambda url: url.startswith(model.url))
    url = f"http://127.0.0.1:{free_port()}/mcp"
    hermes.configure(model, mcp_servers={"s": {"url": url}})
    hermes.write(".env", f"HTTP_PROXY={remote.origin}")
    agent.turn(call("mcp__s__echo"), say("ok"))
    assert "result" in model.results[0] and {each.path for each in remote.requests} == {url}
