"""The manual's examples, typed as they stand. Each test is named after its page."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path
from typing import Annotated

import pytest

from hermes.core.context import Context
from hermes.core.tool import Json, read_only
from hermes.library.agent import tool
from support.any_format import AnyFormatModel
from support.board import diligent
from support.command import EXECUTABLE, wait_until
from support.examples import TOP, blocks, run_python
from support.fake_telegram import USERNAME
from support.gateway import asked, echo
from support.original_home import State, user
from support.ports import free_port
from support.reader import Reader
from support.rollouts import write_tokenizer
from support.scripted_model import MODEL, say

WITH_THEIR_FEATURES = {"execute-code", "http-api", "library", "mcp", "plugins", "web"}


@pytest.fixture
def reader(hermes, model, project):
    """In a repository with a change that is not committed, and with answers for `setup`."""
    model.script = echo
    reader = Reader(hermes)
    reader.answers |= {r"Provider.*: ": "custom\r", r"/v1\]?: ": f"{model.url}\r", r"(none|one)\): ": "\r"}
    reader.answers |= {rf"\[{MODEL}\]: ": "\r", "OPENAI_API_KEY.*: ": "sk-typed\r"}
    hermes.env |= {"GIT_CONFIG_GLOBAL": str(hermes.home / "git")}
    (hermes.home / "git").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    subprocess.run(
        "git init -q; echo a >f; git add f; git commit -qm a; echo b >f", shell=True, cwd=project, env=hermes.env
    )
    return reader


@pytest.fixture
def bot(reader, hermes, telegram):
    bot = telegram.new_bot()
    hermes.write(".env", f"TELEGRAM_BASE_URL={telegram.url}\n")
    reader.answers |= {"TELEGRAM_BOT_TOKEN.*: ": f"{bot.token}\r", "ALLOWED_USERS.*: ": "\r"}
    yield bot
    hermes.run("gateway", "stop", "--all")


def test_every_page_with_an_example_has_a_test():
    pages = (each for each in (TOP / "docs").glob("*.md") if blocks(each, "(?:sh|python|console|json|markdown|text)"))
    untested = {each.stem for each in pages if f"test_{each.stem.replace('-', '_')}" not in globals()}
    assert untested == WITH_THEIR_FEATURES


def test_voice(reader, hermes):
    reader.follow(*blocks("voice.md", "sh"))
    assert hermes.run("config", "get", "voice.auto_tts").stdout.strip() == "true"


def test_browser(reader, hermes):
    reader.follow(*blocks("browser.md", "sh"))
    reasons = {each["name"]: each["reason"] for each in hermes.json("tools", "list")}
    assert "disabled_toolsets" in reasons["browser_click"]


def test_readme(reader, hermes, model, project, bot):
    shutil.copytree(TOP / "scripts", project / "scripts")
    reader.type(f"cp {TOP}/{{pyproject.toml,constraints.txt}} .; mkdir -p .venv/bin")
    reader.type("{ pwd; cat pyproject.toml constraints.txt; } | cksum >.venv/installed-plain")  # As if installed.
    for name in ("python", "hermes"):
        (project / ".venv/bin" / name).write_text(f'#!/bin/sh\nexec {Path(EXECUTABLE).with_name(name)} "$@"\n')
        (project / ".venv/bin" / name).chmod(0o755)
    reader.answers["ALLOWED_USERS.*: "] = "1\r"
    first, second, *others = blocks("../README.md", "sh")
    *everyday, job = second.splitlines()
    assert "echo What is the capital of France?" in reader.follow(first, *everyday)[0]
    asked(bot, "/sethome")
    reader.follow(job, *others)
    assert b"+b" in model.steps[-1].body and len(hermes.json("cron", "list")) == 1


def test_acp(reader, hermes, model):
    hermes.configure(model, "work")
    (entry,) = json.loads(blocks("acp.md", "json")[0])["agent_servers"].values()
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}})
    with hermes.start(*entry["args"], stdin=subprocess.PIPE) as agent:
        print(hello, file=agent.stdin, flush=True)
        assert entry["command"] == "hermes" and json.loads(agent.stdout.readline())["result"]["protocolVersion"] == 1


def test_approvals(reader):
    assert json.loads(reader.follow(*blocks("approvals.md", "sh"))[-1]) == []


def test_backends(reader):
    assert reader.follow(*blocks("backends.md", "sh"))


def test_chat(reader, model):
    model.will(say("4"))
    command, shown = blocks("chat.md", "console")[0].removeprefix("$ ").splitlines()
    printed, promised = json.loads(reader.type(command)), json.loads(shown)
    assert (list(printed), list(printed["usage"]), printed["answer"]) == (list(promised), list(promised["usage"]), "4")


def test_cron(reader):
    assert "ok" in reader.follow(*blocks("cron.md", "sh"))[-1]


def test_dashboard(reader):
    reader.instead["9119"] = str(free_port())
    reader.answers[r"\?token=\w+"] = "\x03"
    assert f"127.0.0.1:{reader.instead['9119']}/?token=" in reader.follow(*blocks("dashboard.md", "sh"))[-1]


def test_gateway(reader, hermes, project, bot):
    start, approve, sending, everyone = blocks("gateway.md", "sh")
    reader.follow(start)
    reader.instead["K7MQ2XPA"] = re.search(r"code is (\w{8})", asked(bot, "hello"))[1]
    reader.follow(approve)
    wait_until(lambda: len(bot.sent) == 2)
    assert asked(bot, "hello") == "echo hello"
    asked(bot, "/sethome")
    asked(bot, f"@{USERNAME} hello", chat=-100123, topic=7)
    (project / "Makefile").write_text("report:\n\t@echo All is well; echo x >report.pdf\n")
    reader.follow(sending)
    assert bot.texts()[-1] == "The backup is done" and "All is well" in bot.texts(-100123, 7)
    reader.follow("hermes gateway uninstall", everyone)
    assert asked(bot, "again").startswith("echo again")


def test_isolation(reader):
    assert ", 0 leaked" in reader.follow(*blocks("isolation.md", "sh"))[0]


def test_languages(reader):
    assert "会话" in reader.follow(*blocks("languages.md", "sh"), "hermes sessions --help")[-1]


def test_memory(reader, hermes):
    reader.follow(*blocks("memory.md", "sh"))
    assert hermes.run("config", "get", "session_search.semantic").stdout == "true\n"


def test_migrating(reader, hermes):
    State(hermes.root).session("old", user("Hello."))
    assert all("1 session" in each for each in reader.follow(*blocks("migrating.md", "sh")))


def test_performance(reader):
    assert reader.follow(*blocks("performance.md", "sh"))


def test_profiles(reader, hermes, project):
    first, *others = blocks("profiles.md", "sh")
    assert "work" in reader.follow(first)[-1]
    _write_skill(project / "house-style")
    reader.follow("mkdir -p ~/clients/acme ~/team/skills", *others)
    assert {each["name"] for each in hermes.json("profile", "list")} >= {"work", "acme", "coder", "reviewer"}
    script = blocks("profiles.md", "python")[0] + "print(get_hermes_home())"
    assert run_python(hermes, "-c", script, env={"HERMES_PROFILE": "work"}).stdout == f"{hermes.profile_home('work')}\n"


def test_providers(reader, hermes, model):
    with AnyFormatModel(lambda request: say("from Anthropic")) as anthropic:
        hermes.write(".env", f"ANTHROPIC_BASE_URL={anthropic.url}\n")
        reader.instead = {"http://localhost:8080/v1": model.url, "NAME": MODEL, " ID ": " custom "}
        reader.instead |= {"hermes setup --provider": "echo sk-ant-piped | hermes setup --provider"}
        setting_up, budget, _embedded = blocks("providers.md", "sh")  # That one needs a real model.
        reader.follow(setting_up, budget)
    assert anthropic.exchanges[-1].headers["x-api-key"] == "sk-ant-piped"


def test_rollouts(reader, hermes, model, project):
    hermes.configure(model, "work")
    assert "1 in run/trajectories.jsonl" in reader.follow(*blocks("rollouts.md", "sh"))[-2]
    (project / "tasks.jsonl").write_text(blocks("rollouts.md", "json")[0])
    assert len(hermes.json("eval", "tasks.jsonl", "--check")) == 2


def test_settings(reader, hermes):
    changes, completion = blocks("settings.md", "sh")
    reader.follow(changes, *(each for each in completion.splitlines() if "fish" not in each or shutil.which("fish")))
    assert (hermes.root / ".env").read_text().split() == ["OPENAI_API_KEY=sk-typed", "MODEL_API_KEY=sk-..."]


def test_skills(reader, hermes, project):
    _write_skill(project / "my-skills/monthly-invoice")
    _write_skill(project / "team/finance/ledger")
    reader.type("cd team; git init -q; git add .; git commit -qm skills")
    reader.instead = {"https://example.com/team/skills.git": f"file://{project}/team/.git", "[NAME]": "ledger"}
    reader.instead |= {"uninstall NAME": "uninstall ledger", "NAME": "monthly-invoice", "NUMBER": "2"}
    reader.answers[r"\[y/N\]"] = "y\r"
    assert "ledger" in reader.follow(*blocks("skills.md", "sh"))[-1]


def test_teams(reader, hermes, model):
    for name in ("researcher", "coder"):
        hermes.configure(model, name)
    model.script = diligent
    trust, board = blocks("teams.md", "sh")
    first, second, dispatch, watch = board.splitlines()
    reader.instead["t_1a2b3c4d"] = re.search(r"t_\w+", reader.follow(trust, first)[-1])[0]
    assert reader.follow(second, dispatch)[-1].count("✓") == 2
    reader.answers[r"\w"] = "\x03"
    assert reader.type(watch)


def test_tools(reader):
    reader.follow(*blocks("tools.md", "sh"))
    names = {"tool": tool, "read_only": read_only, "Context": Context, "Json": Json, "Annotated": Annotated}
    exec(blocks("tools.md", "python")[0], names := names | {"random": random})
    assert names["roll"].spec.parameters["properties"]["sides"]["description"] == "From 2 up"


def test_training(reader, hermes, project):
    assert run_python(hermes, "-c", blocks("training.md", "python")[0]).stdout.count("answered 1 echo") == 4
    write_tokenizer(project)
    reader.instead = {"examples/": f"{TOP}/examples/", "HuggingFaceTB/SmolLM2-135M-Instruct": "."}
    assert "12 sent" in reader.follow(*blocks("training.md", "sh"))[-1]


def _write_skill(folder):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(blocks("skills.md", "markdown")[0].replace("monthly-invoice", folder.name))
