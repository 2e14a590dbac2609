import json
import subprocess
import sys

import pytest

from support.command import wait_until
from support.scripted_model import ScriptedModel, call, say


@pytest.fixture
def several(hermes):
    for name in ("flag", "variable", "folder", "sticky"):
        hermes.write("SOUL.md", f"You are {name}.", name)
    return hermes


def current(hermes, *flags, **env):
    printed = hermes.json(*flags, "profile", "current", env=env)
    return printed["name"], printed["rule"]


def test_the_first_rule_that_names_a_profile_wins(several):
    folder = str(several.profile_home("folder"))
    assert current(several) == ("default", "default")
    several.run("profile", "use", "Sticky")
    assert current(several) == ("sticky", "active_profile")
    assert current(several, HERMES_HOME=folder + "/") == ("folder", "HERMES_HOME")
    assert current(several, HERMES_HOME="~/.hermes") == ("default", "HERMES_HOME")
    assert current(several, HERMES_HOME=str(several.root), HERMES_PROFILE="variable") == ("variable", "HERMES_PROFILE")
    both = {"HERMES_HOME": folder, "HERMES_PROFILE": "variable"}
    assert current(several, "-p", "FLAG", **both) == ("flag", "flag")
    conflict = several.run("profile", "current", env=both, code=1).stderr
    assert "'variable'" in conflict and "'folder'" in conflict
    several.run("profile", "use", "default")
    assert not (several.root / "active_profile").exists()


@pytest.mark.parametrize(
    "arguments",
    [["-p", "flag", "config", "path"], ["config", "--profile", "flag", "path"], ["config", "path", "--profile=flag"]],
)
def test_the_flag_works_in_any_position(several, arguments):
    assert several.run(*arguments).stdout == f"{several.profile_home('flag')}/config.yaml\n"


def test_the_flag_is_not_taken_from_another_value(several):
    several.run("config", "set", "--", "model.default", "--profile=flag")
    assert several.run("config", "get", "model.default").stdout == "--profile=flag\n"
    several.run("mcp", "add", "x", "--no-test", "--command", "tool", "--args", "run", "--profile", "flag")
    assert several.json("config", "get", "mcp_servers.x.args") == ["run", "--profile", "flag"]
    assert not (several.profile_home("flag") / "config.yaml").exists()


@pytest.mark.parametrize("name", ["stiky", "../profiles/flag", "", "."])
def test_an_unknown_profile_is_an_error_and_creates_nothing(several, name):
    before = sorted(several.home.rglob("*"))
    for command in (["-z", "hi"], ["config", "set", "agent.max_turns", "3"], ["doctor"]):
        complaint = several.run("-p", name, *command, code=1).stderr
        assert "There is no profile" in complaint and ("Did you mean 'sticky'" in complaint) == (name == "stiky")
    assert sorted(several.home.rglob("*")) == before


@pytest.mark.parametrize("content", [b"sticky", b"\xef\xbb\xbfSticky \r\n", "sticky\r\n".encode("utf-16")])
def test_the_sticky_file_is_read_however_it_was_saved(several, content):
    several.write("active_profile", content)
    assert current(several)[0] == "sticky"


def test_a_stale_sticky_choice_does_not_lock_the_door(several):
    several.write("active_profile", "gone")
    assert "hermes profile use default" in several.run("-z", "hi", code=1).stderr
    assert not any(each["active"] for each in several.json("profile", "list"))
    several.run("profile", "use", "sticky")
    assert current(several)[0] == "sticky"


def test_a_root_on_a_volume(hermes, tmp_path):
    volume = {"HERMES_HOME": str(tmp_path / "data")}
    hermes.run("profile", "create", "work", env=volume)
    hermes.run("profile", "use", "work", env=volume)
    assert current(hermes, **volume) == ("work", "active_profile")
    inside = {"HERMES_HOME": str(tmp_path / "data/profiles/work")}
    assert [each["name"] for each in hermes.json("profile", "list", env=inside)] == ["default", "work"]
    by_wrapper = subprocess.check_output([hermes.home / ".local/bin/work", "config", "path"], env=hermes.env, text=True)
    assert by_wrapper == f"{tmp_path}/data/profiles/work/config.yaml\n"
    assert not hermes.root.exists()


def test_flag_wrapper_and_sticky_choice_all_reach_the_profile(hermes, model):
    hermes.run("profile", "create", "work")
    hermes.configure(model, "work")
    hermes.write("SOUL.md", "You are the one for work.", "work")
    hermes.run("chat", "-p", "work", "-q", "by flag")
    subprocess.run([hermes.home / ".local/bin/work", "-z", "by wrapper"], env=hermes.env, input=b"", check=True)
    hermes.run("profile", "use", "work")
    hermes.run("-z", "by sticky choice")
    assert [each.request["messages"][0]["content"][:25] for each in model.steps] == ["You are the one for work."] * 3
    assert hermes.json("status")["sessions"] == 3 and not (hermes.root / "sessions.db").exists()


def test_two_profiles_chat_at_once_each_with_only_its_own(hermes):
    def script(request):
        wait_until(lambda: len(server.exchanges) % 2 == 0)  # Neither is answered until both have asked.
        return say("ok")

    with ScriptedModel(script) as server:
        for name in ("acme", "bolt"):
            hermes.configure(server, name)
            hermes.write(".env", f"OPENAI_API_KEY=key-of-{name}\n", name)
            hermes.write("SOUL.md", f"You work for {name}.", name)
        for flags in ([], ["-c"]):
            chats = [hermes.start("-p", name, *flags, "-z", f"a secret of {name}") for name in ("acme", "bolt")]
            assert [chat.wait() for chat in chats] == [0, 0]
    for exchange in server.exchanges:
        own = exchange.headers["authorization"].removeprefix("Bearer key-of-")
        assert f"work for {own}".encode() in exchange.body
        assert {"acme": b"bolt", "bolt": b"acme"}[own] not in exchange.body
    assert [each.body.count(b"a secret of") for each in server.exchanges] == [1, 1, 2, 2]


def test_a_named_profile_takes_no_key_that_is_not_its_own(hermes, model, project):
    hermes.write(".env", "OPENROUTER_API_KEY=of-default\n")
    (project / ".env").write_text("OPENROUTER_API_KEY=of-the-folder\n")
    hermes.configure(model, "work", model={"provider": "openrouter"})
    shell = {"OPENROUTER_API_KEY": "of-the-shell"}
    complaint = hermes.run("-p", "work", "-z", "hi", env=shell, code=1).stderr
    assert "hermes -p work config set secrets.inherit true" in complaint and not model.exchanges
    hermes.run("-p", "work", "config", "set", "secrets.inherit", "true")
    hermes.run("-p", "work", "-z", "hi", env=shell)
    assert model.steps[0].headers["authorization"] == "Bearer of-the-shell"


def test_what_a_profile_hands_to_a_command_does_not_reach_another_profile(hermes, model):
    hermes.configure(model, "work", terminal={"env_passthrough": ["CLIENT_TOKEN"]}, isolation={"level": "off"})
    hermes.write(".env", "CLIENT_TOKEN=handed-down\nOTHER_TOKEN=kept\n", "work")
    nested = (
        "echo ${#CLIENT_TOKEN}; hermes -p default config get CLIENT_TOKEN; hermes -p default config get OTHER_TOKEN"
    )
    model.will(call("terminal", command=nested))
    hermes.run("-p", "work", "-z", "go")
    assert model.results[0]["output"].startswith("11\n") and model.results[0]["output"].count("is not set") == 2


def test_a_nested_hermes_stays_in_its_parents_profile(hermes, model):
    hermes.configure(model, "work")
    hermes.write("SOUL.md", "", "other")
    hermes.write("active_profile", "other")
    model.will(call("terminal", command="hermes profile current --json"))
    hermes.run("-p", "work", "-z", "go")
    assert json.loads(model.results[0]["output"])["path"] == str(hermes.profile_home("work"))


SCRIPT = """
import hermes, hermes_constants as c
assert hermes.get_hermes_home is c.get_hermes_home
print(c.get_hermes_home(), c.get_default_hermes_root(), c.display_hermes_home(), c.get_subprocess_home())
"""


def test_scripts_find_their_profile_and_do_not_drift_with_the_sticky_one(several):
    def run(**env):
        return subprocess.run([sys.executable, "-c", SCRIPT], env=several.env | env, capture_output=True, text=True)

    several.write("active_profile", "sticky")
    home, told = several.profile_home("variable"), run(HERMES_PROFILE="variable")
    assert told.stdout.split() == [str(home), str(several.root), "~/.hermes/profiles/variable", f"{home}/home"]
    untold = run()
    assert untold.stdout.split() == [str(several.root), str(several.root), "~/.hermes", "None"]
    assert not told.stderr and untold.stderr.count("\n") == 1
    assert "'sticky'" in untold.stderr and "~/.hermes" in untold.stderr


def test_inside_third_party_code_the_helpers_mean_the_calling_profile(several):
    import hermes
    from hermes.profiles.account import current_account
    from hermes.profiles.ambient import acting_as
    from hermes.profiles.load import load_profile

    with acting_as(load_profile(current_account(), "folder")):
        assert hermes.get_hermes_home() == several.profile_home("folder")
    assert hermes.get_hermes_home() == several.root
