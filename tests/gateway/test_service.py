import os
import plistlib
import re
import signal
import subprocess
import tarfile

import pytest

from hermes.gateway.service.definition import Service
from hermes.gateway.service.managers import Launchd
from hermes.profiles.account import current_account
from hermes.profiles.load import load_profile
from support.command import is_locked, wait_until
from support.gateway import asked, echo, with_bot
from support.ports import free_port
from support.scripted_model import call, say
from support.servers import program

# Starts a unit as systemd would: its command, with its environment and nothing else.
SYSTEMCTL = """#!/usr/bin/env python3
import os, shlex, subprocess, sys
open(os.path.expanduser("~/systemctl.log"), "a").write(" ".join(sys.argv[1:]) + "\\n")
if sys.argv[2] == "start":
    unit = open(os.path.expanduser("~/.config/systemd/user/" + sys.argv[3]))
    lines = [each.split("=", 1) for each in unit if "=" in each]
    env = dict(shlex.split(value)[0].split("=", 1) for key, value in lines if key == "Environment")
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen(shlex.split(dict(lines)["ExecStart"]), env=env, cwd="/", start_new_session=True, **quiet)
"""


@pytest.fixture(autouse=True)
def systemctl(hermes, tmp_path):
    """One that is out of reach, until a test writes another. Afterwards, no detached gateway is left."""
    (tmp_path / "bin").mkdir()
    (path := tmp_path / "bin/systemctl").write_text("#!/bin/sh\nexit 1\n")
    path.chmod(0o755)
    hermes.env["PATH"] = f"{path.parent}:{hermes.env['PATH']}"
    yield path
    for pid_file in hermes.root.rglob("gateway.pid"):
        if is_locked(pid_file):
            os.kill(int(pid_file.read_text()), signal.SIGKILL)


def status(hermes, profile="default"):
    return hermes.json("-p", profile, "gateway", "status")


def test_start_detaches_and_stop_and_restart_mean_what_they_say(hermes, bot):
    assert "was not running" in hermes.run("gateway", "stop").stdout
    assert "telegram: connected" in hermes.run("gateway", "start").stderr
    first = status(hermes)
    assert first["platforms"]["telegram"]["state"] == "connected" and asked(bot, "hello") == "echo hello"
    assert "running already" in hermes.run("gateway", "start").stdout
    hermes.run("gateway", "restart")
    assert status(hermes)["pid"] != first["pid"] and hermes.json("profile", "list")[0]["gateway"] == "running"
    assert "connected" in hermes.run("logs", "gateway").stdout
    replacing = hermes.start("gateway", "run", "--replace")
    wait_until(lambda: status(hermes)["pid"] == replacing.pid)
    hermes.run("gateway", "stop")
    assert replacing.wait(30) == 0 and not status(hermes)["running"]


def test_a_start_that_fails_says_why(hermes, bot):
    hermes.write(".env", "TELEGRAM_BOT_TOKEN=1:wrong-but-well-formed")
    assert "Check TELEGRAM_BOT_TOKEN" in hermes.run("gateway", "start", code=1).stderr
    hermes.write("config.yaml", "model: [")
    assert "config.yaml" in hermes.run("gateway", "start", code=1).stderr


def test_after_a_kill_a_stranger_with_the_same_pid_is_left_alone(hermes, bot, gateway):
    gateway.start().kill()
    with subprocess.Popen(["sleep", "60"]) as stranger:
        for name in ("gateway.pid", "gateway_state.json"):
            hermes.write(name, (hermes.root / name).read_text().replace(str(gateway.process.pid), str(stranger.pid)))
        assert "was not running" in hermes.run("gateway", "stop").stdout
        hermes.run("gateway", "start")
        assert stranger.poll() is None and len(list(hermes.root.glob("locks/gateway-*"))) == 1
        stranger.kill()


def test_one_profile_leaves_and_rejoins_the_process_that_serves_all(hermes, bot, model, telegram):
    other = with_bot(hermes, model, telegram, "b")
    hermes.run("gateway", "start", "--all")
    assert asked(other, "one") == "echo one"
    assert "already serves all" in hermes.run("gateway", "run", "--all", code=1).stderr
    hermes.run("-p", "b", "gateway", "stop")
    assert [each["running"] for each in hermes.json("gateway", "list")] == [True, False]
    assert asked(bot, "two") == "echo two"
    hermes.run("-p", "b", "gateway", "start")
    assert status(hermes, "b")["pid"] == status(hermes)["pid"]
    hermes.run("profile", "rename", "b", "c")
    assert "Profile: c" in asked(other, "/status")
    hermes.run("profile", "delete", "c", "-y")
    assert asked(bot, "three") == "echo three" and not hermes.profile_home("c").exists()
    hermes.run("gateway", "stop", "--all")
    assert not status(hermes)["running"]


@pytest.mark.parametrize("first", [(), ("--all",)])
def test_stopping_all_leaves_no_gateway_however_each_was_started(hermes, bot, model, telegram, first):
    with_bot(hermes, model, telegram, "b")
    hermes.run("-p", "b", "gateway", "start")
    hermes.run("gateway", "start", *first)
    hermes.run("gateway", "stop", "--all", "--shard", "1/2")
    assert [each["running"] for each in hermes.json("gateway", "list")] == [True, True]
    assert "'b' has stopped" in hermes.run("gateway", "stop", "--all").stdout
    assert [each["running"] for each in hermes.json("gateway", "list")] == [False, False]


def test_the_service_follows_a_rename_and_goes_with_a_delete(hermes, model, telegram, systemctl):
    systemctl.write_text(SYSTEMCTL)
    bot, units = with_bot(hermes, model, telegram, "work"), hermes.home / ".config/systemd/user"
    hermes.run("-p", "work", "gateway", "install")
    assert "hermes-gateway-work.service" in hermes.run("-p", "work", "gateway", "start").stdout
    hermes.run("profile", "rename", "work", "job")
    assert {path.name for path in units.rglob("*.service")} == {"hermes-gateway-job.service"}
    assert "Profile: job" in asked(bot, "/status")
    pid = status(hermes, "job")["pid"]
    hermes.run("profile", "delete", "job", "-y")
    assert (
        not list(units.rglob("*.service"))
        and "disable hermes-gateway-job" in (hermes.home / "systemctl.log").read_text()
    )
    wait_until(lambda: not os.path.exists(f"/proc/{pid}/cwd"))


def test_install_says_what_a_service_will_lack_and_leaves_another_roots_alone(hermes, bot, tmp_path):
    said = hermes.run("gateway", "install", env={"OPENROUTER_API_KEY": "from-the-shell"}).stderr
    assert "lacks OPENROUTER_API_KEY" in said and "nothing starts it" in said
    elsewhere = {"HERMES_HOME": str(tmp_path / "volume")}
    assert "another installation" in hermes.run("gateway", "install", env=elsewhere, code=1).stderr
    assert "No service" in hermes.run("gateway", "uninstall", env=elsewhere).stdout
    assert "Removed" in hermes.run("gateway", "uninstall").stdout


@pytest.mark.real
@pytest.mark.parametrize("flags", [(), ("--all", "--shard", "1/2")])
def test_systemd_accepts_the_unit(hermes, tmp_path, flags):
    hermes.run("gateway", "install", *flags, env={"HERMES_HOME": str(tmp_path / '100% "odd" $root')})
    (unit,) = hermes.home.glob(".config/systemd/user/*.service")
    checked = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0 and unit.name not in checked.stderr, checked.stderr


def test_launchd_gets_the_same_command(hermes):
    hermes.write("config.yaml", "", "work")
    manager = Launchd(Service(current_account(hermes.env), "work"))
    manager.install()
    agent = plistlib.loads(manager.path.read_bytes())
    assert agent["ProgramArguments"][-4:] == ["-p", "work", "gateway", "run"] and manager.is_installed


def test_setup_asks_for_what_platforms_says_is_missing_and_tries_it(hermes, telegram):
    def listed():
        return next(each for each in hermes.json("gateway", "platforms") if each["name"] == "telegram")

    def set_up(token):
        terminal = hermes.in_terminal("gateway", "setup")
        for prompt, answer in (("Platform", "telegram"), ("TELEGRAM_BOT_TOKEN.*:", token)):
            terminal.expect(prompt)
            terminal.sendline(answer)
        return terminal

    assert listed() == {"name": "telegram", "configured": False, "missing": ["TELEGRAM_BOT_TOKEN"]}
    assert "config set TELEGRAM_BOT_TOKEN" in hermes.run("gateway", "setup", "telegram", code=2).stderr
    hermes.run("config", "set", "platforms.telegram.extra.base_url", telegram.url)
    set_up("1:wrong").expect("Check TELEGRAM_BOT_TOKEN.*Nothing was saved")
    assert not listed()["configured"]
    terminal = set_up(f" {(token := telegram.new_bot().token)} ")
    terminal.expect("accepts the credentials of @hermes_test_bot(?s:.*)ALLOWED_USERS")
    terminal.sendline("5")
    terminal.expect("gateway start")
    assert (hermes.root / ".env").read_text() == f"TELEGRAM_BOT_TOKEN={token}\nTELEGRAM_ALLOWED_USERS=5\n"
    hermes.run("config", "set", "platforms.telegram.extra.base_url", f"http://127.0.0.1:{free_port()}")
    terminal = set_up("2:offline")
    terminal.expect("could not be tried(?s:.*)ALLOWED_USERS")
    terminal.sendline("")
    terminal.expect("gateway start")
    assert "2:offline" in (hermes.root / ".env").read_text() and listed()["configured"]
    hermes.run("config", "set", "platforms.telegram.enabled", "false")
    assert not listed()["configured"]


def test_commands_see_the_terminal_and_auxiliary_settings_but_no_key(hermes, model, telegram, gateway, project):
    vision = {"provider": "custom", "model": "eyes", "base_url": model.url, "api_key": "key-of-the-eyes"}
    bot = with_bot(hermes, model, telegram, terminal={"cwd": str(project), "timeout": 77}, auxiliary={"vision": vision})
    model.will(call("terminal", command="pwd; env | grep -E 'TERMINAL_[CET]|^AUX' | sort"), say("ok"))
    gateway.start("--all")
    asked(bot, "go")
    assert [each for each in model.results[0]["output"].split() if "PASSED_ON" not in each] == [
        str(project),
        *("AUXILIARY_VISION_MODEL=eyes", "AUXILIARY_VISION_PROVIDER=custom"),
        *(f"TERMINAL_CWD={project}", "TERMINAL_ENV=local", "TERMINAL_TIMEOUT=77"),
    ]


def test_an_export_carries_no_people_and_a_deleted_session_no_files(hermes, model, telegram, gateway, project):
    bot = with_bot(hermes, model, telegram, env="")
    gateway.start()
    hermes.run("pairing", "approve", "telegram", re.search(r"is (\w{8})", asked(bot, "hi", sender=918273645))[1])
    wait_until(lambda: len(bot.sent) == 2)
    asked(bot, "keep", sender=918273645, file=("document", {}, b"words"))
    hermes.run("profile", "export", "default")
    with tarfile.open(project / "default.tar.gz") as archive:
        assert b"918273645" not in archive.extractfile("default/sessions.db").read()
    assert list(hermes.root.glob("cache/attachments/*/*"))
    hermes.run("sessions", "delete", hermes.json("sessions", "list")[0]["id"], "-y")
    assert not list(hermes.root.glob("cache/attachments/*"))
    assert asked(bot, "afresh", sender=918273645) == "done"


PLUGIN = """
import asyncio
from hermes.platforms.base import Adapter, Address, Inbound, Manifest

class Notes(Adapter):
    async def listen(self):
        self.link.connected()
        await self.link.accept(Inbound("1", Address("desk"), "me", "from a plugin"))
        await asyncio.Future()

    def fits(self, text):
        return True

    async def send(self, to, message):
        (self.link.profile.home / "said").write_text(message.text[0].text)
        return ""

def register(ctx):
    ctx.register_platform(Manifest("notes", "Notes", Notes, needs=("ALLOWED_USERS",)))
"""


def test_a_plugin_brings_a_platform(hermes, model, gateway):
    model.script = echo
    hermes.write("plugins/notes/plugin.yaml", "name: notes")
    hermes.write("plugins/notes/__init__.py", PLUGIN)
    hermes.write(".env", "NOTES_ALLOWED_USERS=me")
    hermes.run("plugins", "enable", "notes")
    gateway.start()
    wait_until(lambda: (said := hermes.root / "said").exists() and said.read_text() == "echo from a plugin")


def test_a_restart_onto_broken_settings_is_refused_and_a_useless_allow_list_is_named(hermes, model, telegram):
    with_bot(hermes, model, telegram, env="TELEGRAM_ALLOWED_USERS=@me")
    assert "not a user's id" in hermes.run("gateway", "start").stderr
    hermes.write("config.yaml", "timezone: [")
    for verb in (["restart"], ["run", "--replace"]):
        assert "left running" in hermes.run("gateway", *verb, code=1).stderr
    assert status(hermes)["running"]


def test_routes_and_trust_follow_a_rename_and_trust_ends_with_a_deletion(hermes, model):
    routes = [{"chat": "-5", "thread": "8", "profile": "Acme"}]
    hermes.configure(model, gateway={"routes": routes}, delegation={"accept_from": ["acme", "other"]})
    hermes.configure(model, "acme")
    assert "no longer name 'acme'" in hermes.run("profile", "rename", "acme", "beta").stdout
    hermes.run("profile", "delete", "beta", "-y")
    config = load_profile(current_account(hermes.env), "default").config
    assert (config.gateway.routes[0].profile, config.gateway.routes[0].thread) == ("beta", "8")
    assert config.delegation.accept_from == ("other",)
