"""`setup`, `model`, `auth` and `fallback`, through the installed command, and `/model`."""

import subprocess

import pexpect
import pytest
import yaml

from hermes.core.errors import HermesError
from hermes.host.slash.table import run_command
from support.scripted_model import ScriptedModel, error, say

KEY = "sk-0123456789abcdefghij"


@pytest.fixture
def server():
    """No profile knows of it yet, and it refuses any key with `bad` in it."""
    with ScriptedModel(lambda _: error(401, "no") if "bad" in last_key(server) else say("OK")) as server:
        yield server


def last_key(server):
    return server.exchanges[-1].headers.get("authorization", "").removeprefix("Bearer ")


def config(hermes, profile="default"):
    return yaml.safe_load((hermes.profile_home(profile) / "config.yaml").read_text())


def test_setup_by_flags_keeps_a_custom_endpoints_key_in_env(hermes, server):
    done = hermes.run("setup", "--base-url", server.url, "--api-key", "-", input=f"\ufeff{KEY}\r\n")
    assert "now uses scripted (custom)" in done.stdout and KEY not in done.stdout + done.stderr
    env = hermes.root / ".env"
    assert KEY in env.read_text() and env.stat().st_mode & 0o777 == 0o600 and KEY not in str(config(hermes))
    assert hermes.run("-z", "hi").stdout == "OK\n" and last_key(server) == KEY


def test_setup_writes_nothing_that_does_not_work_unless_told_to(hermes, server):
    before = hermes.write("config.yaml", "# Mine.\nmodel: old\n", "work").read_text()
    arguments = "-p", "work", "setup", "--provider", "deepseek", "--base-url", server.url, "--api-key", "bad-key"
    assert "Nothing was saved" in hermes.run(*arguments, code=1).stderr
    home = hermes.profile_home("work")
    assert (home / "config.yaml").read_text() == before and not (home / ".env").exists()
    hermes.run(*arguments, "--no-check")
    assert (home / ".env").read_text() == "DEEPSEEK_API_KEY=bad-key\n" and len(server.exchanges) == 1
    assert config(hermes, "work")["model"] == {
        "default": "deepseek-v4-pro",
        "provider": "deepseek",
        "base_url": server.url,
    }
    assert "# Mine." in (home / "config.yaml").read_text() and not (hermes.root / "config.yaml").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (["setup"], 2, "--provider ID"),
        (["setup", "--provider", "antropic"], 1, "Did you mean 'anthropic'"),
        (["setup", "--provider", "anthropic"], 1, "ANTHROPIC_API_KEY"),
        (["setup", "--provider", "custom"], 2, "--base-url"),
        (["setup", "--base-url", "nowhere"], 1, "not an address"),
        (["setup", "--provider", "xai", "--api-key", "xai-…abc"], 1, "Copy the key again"),
        (["auth", "add", "openrouter"], 2, "--api-key"),
        (["auth", "test"], 1, "no key to test"),
        (["fallback", "add"], 2, "--provider ID"),
        (["fallback", "remove", "1"], 1, "No fallback"),
    ],
)
def test_without_a_terminal_nothing_waits_and_what_is_missing_is_named(hermes, arguments, code, complaint):
    nowhere = {f"{vendor}_BASE_URL": "http://127.0.0.1:9/v1" for vendor in ("ANTHROPIC", "XAI", "OPENROUTER")}
    process = hermes.start(*arguments, stdin=subprocess.PIPE, env=nowhere)
    assert process.wait() == code and complaint in process.communicate()[1]
    assert not (hermes.root / "config.yaml").exists()


def test_the_wizard(hermes, server):
    server.pages["/v1/models"]["data"].append({"id": "second", "context_length": 9000})
    child = hermes.in_terminal("setup")
    for prompt, answer in (("Provider: ", "custom"), ("/v1: ", server.url), ("none): ", KEY), ("[scripted]: ", "1")):
        child.expect_exact(prompt)
        assert KEY not in child.before
        child.sendline(answer)
    child.expect_exact("now uses scripted (custom)")
    child = hermes.in_terminal("model")
    for prompt, answer in (("[custom]: ", ""), ("/v1]: ", ""), ("present one): ", ""), ("[scripted]: ", "second")):
        child.expect_exact(prompt)
        child.sendline(answer)
    child.expect_exact("now uses second (custom)")
    assert last_key(server) == KEY and "9000" in (hermes.root / "cache/context_lengths.json").read_text()
    child = hermes.in_terminal("setup")
    child.expect_exact("[custom]: ")
    child.sendintr()
    child.expect(pexpect.EOF)
    assert child.wait() == 130 and config(hermes)["model"]["default"] == "second"


def test_another_address_gets_no_earlier_key_and_that_key_is_not_lost(hermes, server):
    hermes.write("config.yaml", f"model: {{default: m, base_url: 'http://old.test/v1', api_key: {KEY}}}\n")
    hermes.run("setup", "--base-url", server.url)
    assert last_key(server) == "" and (hermes.root / ".env").read_text() == f"CUSTOM_OLD_TEST_API_KEY={KEY}\n"
    hermes.run("setup", "--provider", "embedded")
    assert config(hermes) == {"model": {"provider": "embedded"}}


def test_setup_hands_no_new_endpoint_the_openai_key(hermes, server):
    hermes.write(".env", f"OPENAI_API_KEY={KEY}\n")
    hermes.run("setup", "--base-url", server.url)
    hermes.run("-z", "hi")
    assert [each.headers.get("authorization") for each in server.exchanges] == [None, None]
    hermes.run("setup", "--api-key", "its-own")
    assert last_key(server) == "its-own" and "api_key" not in config(hermes)["model"]


def test_model_lists_sets_and_shows(hermes, server):
    hermes.write(
        "config.yaml", "model:\n  default: scripted\n  base_url: ${WHERE}  # Mine.\nauxiliary: {vision: sees}\n"
    )
    hermes.write(".env", f"WHERE={server.url}\nGEMINI_API_KEY=k\n")
    server.pages["/v1/models"]["data"].append({"id": "large", "max_model_len": 9000})
    assert hermes.json("model", "list") == [
        {"name": "large", "context_length": 9000, "active": False},
        {"name": "scripted", "context_length": None, "active": True},
    ]
    hermes.run("model", "set", "large")
    assert "${WHERE}  # Mine." in (hermes.root / "config.yaml").read_text()
    shown = [line.split()[:3] for line in hermes.run("model").stdout.splitlines()]
    assert shown == [["Model:", "large", "(custom)"], ["For", "vision:", "sees"]]
    assert [each["id"] for each in hermes.json("model", "providers") if each["has_key"]] == ["gemini"]


def test_auth_adds_lists_tests_and_removes(hermes, server):
    hermes.write(".env", f"DEEPSEEK_BASE_URL={server.url}\n")
    for key in (KEY, "bad-0123456789abcdefghij", KEY):
        hermes.run("auth", "add", "deepseek", "--api-key", key)
    listed = hermes.run("auth", "list", env={"XAI_API_KEY": "k"}).stdout
    assert KEY not in listed and "DEEPSEEK_API_KEY_2" in listed and "_3" not in listed and "the shell" in listed
    assert [each["works"] for each in hermes.json("auth", "test", "deepseek", code=1)] == [True, False]
    assert "more than one" in hermes.run("auth", "remove", "deepseek", "-y", code=1).stderr
    assert "--yes" in hermes.run("auth", "remove", "deepseek", "2", code=2).stderr
    hermes.run("auth", "remove", "deepseek", "2", "-y")
    assert "works" in hermes.run("auth", "test").stdout


def test_only_the_key_that_is_sent_is_fetched_from_a_password_manager(hermes, server, project):
    commands = {
        name: f"touch {project / name}; echo {KEY}" for name in ("OPENAI_API_KEY", "OPENAI_API_KEY_2", "XAI_API_KEY")
    }
    fallback = {"provider": "xai", "model": "m", "base_url": server.url}
    hermes.configure(server, secrets={"commands": commands}, fallback_providers=[fallback])
    for arguments in (("auth", "list"), ("model", "show"), ("fallback", "list")):
        hermes.run(*arguments)
    assert not list(project.iterdir())
    hermes.run("-z", "hi")
    assert [each.name for each in project.iterdir()] == ["OPENAI_API_KEY"] and last_key(server) == KEY


def test_fallback_adds_lists_and_removes_and_keeps_what_was_written(hermes, model, server):
    old = {"provider": "deepseek", "model": "old", "api_key": "${UNSET}", "note": "mine"}
    hermes.configure(model, model={"api_key": "main-key"}, fallback_model=old, fallback_providers=[{}])
    hermes.run("fallback", "add", "--base-url", server.url, "--api-key", KEY)
    hermes.run("fallback", "add", "smaller")
    assert last_key(model) == "main-key"
    assert "already" in hermes.run("fallback", "add", "smaller", code=1).stderr
    entries = config(hermes)["fallback_providers"]
    assert entries[0] == old and entries[2] == {"provider": "main", "model": "smaller"} and KEY not in str(entries)
    assert [each["model"] for each in hermes.json("fallback", "list")] == ["old", "scripted", "smaller"]
    hermes.run("fallback", "remove", "old")
    model.will(error(402, "empty"))
    done = hermes.run("-z", "hi")
    assert done.stdout == "OK\n" and "in place of" in done.stderr and last_key(server) == KEY
    hermes.run("fallback", "clear", "-y")
    assert set(config(hermes)) == {"model"}


def test_slash_model_changes_the_session_or_the_profile_too(hermes, agent, model, server):
    hermes.configure(model, providers={"mine": {"base_url": server.url}})
    session = agent.drive(agent.open())

    def slash(argument):
        return agent.drive(run_command(session, f"/model {argument}"))

    assert "Model: scripted (custom)" in slash("")
    assert "llama3:8b (custom:mine)" in slash("custom:mine:llama3:8b") and agent.turn().answer == "OK"
    for mistake, complaint in (
        ("deepseek:x", "DEEPSEEK_API_KEY"),
        ("a b", "Write it as"),
        ("x --provider nosuch", "Unknown"),
    ):
        with pytest.raises(HermesError, match=complaint):
            slash(mistake)
    assert (
        "qwen:7b (custom:mine)" in slash("qwen:7b --provider mine") and config(hermes)["model"]["default"] == "scripted"
    )
    slash("custom:back --global")
    assert agent.turn(say("Home.")).answer == "Home." and model.steps[-1].request["model"] == "back"
    assert config(hermes)["model"] == {"provider": "custom", "default": "back", "base_url": model.url}
