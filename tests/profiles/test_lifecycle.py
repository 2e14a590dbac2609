import os
import stat
import subprocess
import time

import pexpect
import pytest

from hermes.cli.main import main
from support.scripted_model import call
from support.servers import program


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and path.stat().st_size)


def wrapper_says(hermes, alias):
    command = [hermes.home / ".local/bin" / alias, "profile", "current"]
    return subprocess.check_output(command, env=hermes.env, text=True).split()[0]


def test_a_new_profile_is_private_has_a_command_and_says_what_comes_next(hermes):
    done = hermes.run("profile", "create", "Acme2", "--display-name", "艾克米", "--description", "Client: 甲 #1")
    home = hermes.profile_home("acme2")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (hermes.root, home, home / ".env")] == [0o700, 0o700, 0o600]
    assert "hermes -p acme2 setup" in done.stdout and "not on PATH" in done.stderr
    assert wrapper_says(hermes, "acme2") == "acme2"
    shown = hermes.json("profile", "show", "acme2")
    assert (shown["display_name"], shown["description"], shown["aliases"]) == ("艾克米", "Client: 甲 #1", ["acme2"])
    assert "exists already" in hermes.run("profile", "create", "acme2", code=1).stderr


@pytest.mark.parametrize("name", ["default", "root", "客户", "a b", "../up", "_x", "x" * 65, "work\nx"])
def test_bad_names_are_refused(hermes, name):
    hermes.run("profile", "create", name, code=1)
    assert not hermes.root.exists()


def test_the_list_shows_every_profile_even_broken_ones(hermes):
    hermes.write("config.yaml", "model: plain\n")
    hermes.write("config.yaml", "x: 1\r\nmodel:\r\n  # note\r\n  default: 3.5\r\ny: 2".encode("utf-16"), "a")
    hermes.write("config.yaml", "model: [1,", "b")
    hermes.write("config.yaml", '{"Model": {"name": "from-json"}}', "c")
    listed = hermes.json("-p", "a", "profile", "list")
    assert [(each["name"], each["model"], each["active"]) for each in listed] == [
        ("default", "plain", False),
        ("a", "3.5", True),
        ("b", "(broken config)", False),
        ("c", "from-json", False),
    ]
    assert listed[1]["path"] == str(hermes.profile_home("a")) and listed[1]["gateway"] == "stopped"
    assert "◆default" in hermes.run("profile", "list").stdout


SETTINGS = [".env", "SOUL.md", "config.yaml"]
MEMORIES = ["memories/MEMORY.md", "memories/USER.md"]
LIBRARY = ["home/.gitconfig", "personalities/p.md", "plugins/p/plugin.yaml", "skills/s/SKILL.md", "skins/s.yaml"]
NEVER = ["sessions.db", "auth.json", "mcp_oauth/t", "gateway.pid", "processes.json", "logs/a.log", "profiles/x/.env"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--clone"], SETTINGS + MEMORIES),
        (["--clone-config", "--no-memory"], SETTINGS),
        (["--clone-all"], SETTINGS + MEMORIES + LIBRARY),
    ],
)
def test_a_clone_copies_what_it_says_and_no_run_state(hermes, flags, expected):
    for name in SETTINGS + MEMORIES + LIBRARY + NEVER:
        hermes.write(name, "# content\n")
    hermes.write(".env", "TELEGRAM_BOT_TOKEN=1:a\n")
    done = hermes.run("profile", "create", "copy", *flags)
    assert files_in(hermes.profile_home("copy")) == sorted(expected)
    assert ("memories/" in done.stdout) == (MEMORIES[0] in expected) and "TELEGRAM_BOT_TOKEN" in done.stderr


def test_a_clone_of_linked_files_is_a_thing_of_its_own(hermes, tmp_path):
    (tmp_path / "dotfile").write_text("model: shared\n")
    hermes.write("home/data", "the source's", "source")
    source = hermes.profile_home("source")
    (source / "config.yaml").symlink_to(tmp_path / "dotfile")
    (source / "memories").mkdir()
    (source / "memories/MEMORY.md").symlink_to(tmp_path / "dotfile")
    (source / "home/link").symlink_to(source / "home/data")
    hermes.run("profile", "create", "copy", "--clone-all", "--clone-from", "source")
    hermes.run("-p", "copy", "config", "set", "model.default", "own")
    hermes.run("-p", "copy", "memory", "add", "of the copy alone")
    assert (tmp_path / "dotfile").read_text() == "model: shared\n"
    assert (hermes.profile_home("copy") / "home/link").resolve() == hermes.profile_home("copy") / "home/data"


def test_no_wrapper_hides_a_program_a_command_or_a_file_of_the_users(hermes):
    mine = hermes.home / ".local/bin/mine"
    mine.parent.mkdir(parents=True)
    mine.write_text("#!/bin/sh\necho my own\n")
    for name, reason in (("ls", "already a program"), ("chat", "own commands"), ("mine", "not a wrapper of ours")):
        assert reason in hermes.run("profile", "create", name).stderr
    hermes.run("profile", "delete", "mine", "-y")
    assert os.listdir(mine.parent) == ["mine"] and "my own" in mine.read_text()
    hermes.run("profile", "alias", "ls", "--name", "l2")
    assert "already starts" in hermes.run("profile", "alias", "chat", "--name", "l2", code=1).stderr
    hermes.run("profile", "alias", "ls", "--remove")
    assert os.listdir(mine.parent) == ["mine"]


def test_rename_delete_and_restore_follow_through(hermes):
    hermes.run("profile", "create", "bolt")
    hermes.write("memories/MEMORY.md", "precious", "bolt")
    commands = hermes.home / ".local/bin"
    (commands / "b").write_text('#!/bin/sh\nexec hermes -p bolt "$@"\n')  # As the original writes one.
    (commands / "b").chmod(0o755)
    hermes.run("profile", "use", "bolt")

    hermes.run("profile", "rename", "bolt", "volt")
    assert {name: wrapper_says(hermes, name) for name in os.listdir(commands)} == {"b": "volt", "volt": "volt"}
    assert hermes.json("profile", "current")["name"] == "volt"

    assert "--yes" in hermes.run("profile", "delete", "volt", code=2).stderr
    hermes.run("profile", "delete", "volt", "-y")
    assert not os.listdir(commands) and [each["active"] for each in hermes.json("profile", "list")] == [True]
    assert [each["name"] for each in hermes.json("profile", "restore")] == ["volt"]

    hermes.run("profile", "restore", "volt")
    assert files_in(hermes.profile_home("volt")) == ["memories/MEMORY.md"] and wrapper_says(hermes, "b") == "volt"
    hermes.run("profile", "delete", "volt", "-y", "--purge")
    assert not list(hermes.root.rglob("MEMORY.md"))
    for arguments in (["delete", "default", "-y"], ["rename", "default", "x"], ["restore", "volt"]):
        hermes.run("profile", *arguments, code=1)


def test_delete_asks_and_enter_means_no(hermes):
    hermes.run("profile", "create", "work")
    for answer, remains in (("", True), ("y", False)):
        terminal = hermes.in_terminal("profile", "delete", "work")
        terminal.expect_exact("[y/N]")
        terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
        assert hermes.profile_home("work").exists() == remains


def test_the_bin_is_emptied_of_old_profiles_but_not_by_a_clock_that_jumps(hermes, monkeypatch):
    old, tool = hermes.write("bin/old.20200101T000000Z.000000000/.env", "K=v"), hermes.write("bin/tirith", "a program")

    def is_kept_after(days):
        monkeypatch.setattr(time, "time", lambda: 1577836800 + days * 86400)
        assert main(["profile", "restore"]) == 0
        return old.exists()

    assert all(map(is_kept_after, (1, 400, 400.5, 2, 9000, -9000, 29, 31, 31.5)))
    assert not is_kept_after(32.5) and tool.exists()


@pytest.mark.parametrize("change", [["delete", "work", "-y"], ["rename", "work", "play"]])
def test_nothing_brings_back_a_profile_that_went_while_it_was_in_use(hermes, model, change):
    hermes.configure(model, "work")
    hermes.write("profile.yaml", "display_name: 工作", "work")
    model.will(call("terminal", command="seq 100000"))
    chat = hermes.in_terminal("-p", "work")
    chat.expect_exact("profile work (工作)")
    chat.expect_exact("work>")
    chat.send("go\r")
    chat.expect("done")
    chat.expect_exact("work>")
    hermes.run("profile", *change)
    chat.send("again\r")
    chat.expect("deleted or renamed")
    chat.send("/quit\r")
    chat.expect(pexpect.EOF)
    hermes.run("-z", "hi", env={"HERMES_HOME": str(hermes.profile_home("work"))}, code=1)
    assert not hermes.profile_home("work").exists()


def test_diff_shows_what_differs_without_the_secrets(hermes):
    for name, turns in (("a", 5), ("b", 90)):
        hermes.write("config.yaml", f"model: {{api_key: secret-of-{name}}}\nagent: {{max_turns: {turns}}}", name)
        hermes.write(".env", f"SAME_KEY=the-same\nX_TOKEN=token-of-{name}\n", name)
    assert hermes.json("profile", "diff", "a", "b") == [
        {"key": "model.api_key", "a": "***", "b": "***"},
        {"key": "agent.max_turns", "a": 5, "b": 90},
        {"key": "X_TOKEN", "a": "***", "b": "***"},
    ]


def test_each_named_profile_has_a_home_of_its_own(hermes, model):
    (hermes.home / ".gitconfig").write_text("[user]\nname = Real\n")

    def run(profile, command, **terminal):
        hermes.configure(model, profile, terminal=terminal)
        model.will(call("terminal", command=command))
        hermes.run("-p", profile, "-z", "go", env={"SSH_AUTH_SOCK": "/agent"})
        return model.results[0]["output"]

    who = "git config --global user.name; echo $HERMES_REAL_HOME $SSH_AUTH_SOCK"
    assert run("a", f"git config --global user.name A; {who}") == f"A\n{hermes.home}"
    assert run("b", who) == str(hermes.home)
    assert run("b", who, home_mode="real") == run("default", who) == f"Real\n{hermes.home} /agent"


@pytest.mark.real
def test_ssh_and_git_over_ssh_use_the_profiles_keys_and_config(hermes, model):
    program("ssh")
    hermes.configure(model, "work")
    hermes.write("home/.ssh/config", "Include more\r\nHost box\r\n  IdentityFile=~/.ssh/for-box # note\r\n", "work")
    hermes.write("home/.ssh/more", "Host box\n  User me\n  ProxyCommand sh -c 'echo the-profiles-proxy >&2'\n", "work")
    model.will(call("terminal", command="ssh -G box"), call("terminal", command="git ls-remote box:x; scp box:x ."))
    hermes.run("-p", "work", "-z", "go")
    settings, folder = model.results[0]["output"].splitlines(), hermes.profile_home("work") / "home/.ssh"
    assert {"user me", f"userknownhostsfile {folder}/known_hosts"} <= set(settings)
    keys = [line.split()[1] for line in settings if line.startswith("identityfile")]
    assert keys == [f"{folder}/for-box", f"{folder}/id_ed25519"]
    assert model.results[1]["output"].count("the-profiles-proxy") == 2
