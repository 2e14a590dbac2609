"""Chinese: the catalogue against the source, and what users really see."""

import json
import random
import re
import shlex

import polib
import pytest

from hermes.cli.main import main
from hermes.cli.parser import build_parser
from hermes.core.language import plain_answer, translated
from hermes.core.layout import cell_width
from hermes.locale.catalogue import FIELD, catalogue, catalogue_path
from hermes.profiles.account import current_account
from support.messages import brought_up_to_date, english_in
from support.scripted_model import call, error, say

CHINESE = {"LANG": "zh_CN.UTF-8"}
HOW = "Run `.venv/bin/python scripts/update-catalogue`, then fill in each empty msgstr. See docs/languages.md."


@pytest.fixture(scope="module")
def entries():
    return polib.pofile(str(catalogue_path("zh_CN")))


def test_the_catalogue_has_every_text_and_no_other(entries):
    wanted = brought_up_to_date(entries)
    assert not [each.msgid for each in wanted if not each.translated()], f"These are not translated. {HOW}"
    assert not {each.msgid for each in entries} - {each.msgid for each in wanted}, f"These are gone. {HOW}"


def test_a_translation_has_the_fields_of_its_original_and_is_found(entries):
    for entry in entries:
        english, chinese = (set(re.findall(r"\{(\w+)(?::t)?\}", each)) for each in (entry.msgid, entry.msgstr))
        assert english == chinese, f"Give the msgstr of {entry.msgid!r} the same {{fields}}."
        if entry.msgctxt:
            assert catalogue("zh_CN").page.get(entry.msgid, entry.msgid) == entry.msgstr
        elif entry.msgstr != entry.msgid:
            text = FIELD.sub(r"<\1>", entry.msgid)
            shown = translated(text, "zh_CN")
            assert shown != text and re.findall(r"<\d>", text) == sorted(re.findall(r"<\d>", shown)), entry.msgid


def test_data_is_kept_and_any_text_passes():
    for english, chinese in {
        "Title: Stopped. Done.": "标题：Stopped. Done.",
        "Removed running.": "已删除 running。",
        "Error: There is no job 'a. B'. Give the id.": "错误：没有定时任务“a. B”。请给出 ID。",
        "the cat sat on the mat": "the cat sat on the mat",
    }.items():
        assert translated(english, "zh_CN") == chinese
    chance, parts = random.Random(1), ["Error: ", "{0}", ". ", "\n", "  ", "; ", "failed: ", "'", "Done.", "\\1", "，"]
    for _ in range(300):
        text = "".join(chance.choices(parts, k=40))
        assert translated(text, "zh_CN").count("\n") == text.count("\n") and translated(text, "") == text
    assert translated("Error: " * 20_000, "zh_CN")


def test_a_translated_choice_means_its_original():
    for choice in ("No", "Yes", "Once", "For this session", "Always"):
        assert plain_answer(translated(choice, "zh_CN")) == choice.lower()
    assert plain_answer("同意。") == plain_answer(translated("Yes, this once", "zh_CN")) == "yes"


@pytest.mark.parametrize(
    ("setting", "variables", "is_chinese"),
    [
        *((each, {}, True) for each in ("zh", "zh-CN", "ZH_hans", "zh-Hans-CN")),
        *((each, CHINESE, False) for each in ("en", "ja", "zh-TW")),
        ("", CHINESE, True),
        ("", CHINESE | {"LC_MESSAGES": "en_GB"}, False),
        ("", {"LC_MESSAGES": "en_GB", "LC_ALL": "zh_SG.utf8"}, True),
        ("", {"LANG": "en_US", "LANGUAGE": "fr:zh_CN:en"}, True),
        ("", {"LC_ALL": "C", "LANGUAGE": "zh"}, False),
    ],
)
def test_the_setting_decides_and_then_the_locale(hermes, setting, variables, is_chinese):
    assert bool(current_account(hermes.env | variables).language(setting)) == is_chinese


def test_all_help_is_chinese(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh")
    monkeypatch.delenv("LC_ALL", raising=False)
    waiting, left = [build_parser()], []
    while waiting:
        (parser := waiting.pop()).load()
        usage, _, rest = parser.format_help().partition("\n\n")
        assert usage.startswith("用法")
        left += english_in(rest)
        waiting += {
            each for action in parser._actions if isinstance(action.choices, dict) for each in action.choices.values()
        }
    assert not left


COMMANDS = """
profile create work; profile create work; profile create 'a b'; profile list; profile show; profile; profile use wrok
profile describe work; profile diff default work; profile export work; profile rename work shop; profile delete shop
profile delete shop -y; profile restore; profile restore shop; profile delete default -y; -p nobody status; stauts
status; doctor; config check; config set agent.max_turns 5; config set agent.max_turns many; config set agent.max_turn 1
config unset agent.max_turns; config get; config set display.tool_progress loud; config show --nothing; usage --by year
usage --days 0; model; auth list; auth add deepseek --api-key sk-0123456789abcdef; auth list; auth remove deepseek 9
auth add deepsek; fallback; fallback remove 1; setup; usage; sessions list; sessions stats; sessions show x
sessions search zebra; memory add tea; memory; memory history; memory undo; memory remove x
prompt --sizes; skills show x; skills install nowhere; skills update; skills history
tools disable web; tools enable web; tools enable wbe; mcp list
mcp test x; plugins list; plugins enable x; cron list; cron create 'every 2h' tea --name t; cron list; cron show t
cron pause t; cron resume t; cron runs; cron status; cron create whenever tea; cron create 2001-01-01T08:00 tea
cron remove t; kanban create tea --assignee shop; kanban list; kanban stats; kanban show x; kanban boards
kanban boards create 'a b'; gateway status; gateway list; gateway platforms; gateway stop; gateway setup telegram
pairing list; pairing approve telegram X; webhook list; webhook subscribe hook; webhook list; webhook remove hok
send hello; send --list; send -t telegram hello; logs; audit; backup; import nothing.zip; trust nothing; eval nothing
batch nothing --out o; compare; migrate; update; chat -q a -z b; -r
"""


def test_commands_and_their_errors_leave_no_english(hermes, model, monkeypatch, capfd):
    hermes.configure(model)
    for name, value in (hermes.env | CHINESE).items():
        monkeypatch.setenv(name, value)
    for name in ("LC_ALL", "LC_MESSAGES", "LANGUAGE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(hermes.home)
    left = {}
    for command in re.split("; |\n", COMMANDS.strip()):
        main(shlex.split(command))
        shown = "".join(capfd.readouterr())
        assert "意外" not in shown, shown
        if english := english_in(shown):
            left[command] = english
    assert not left, json.dumps(left, indent=1, ensure_ascii=False)


def test_the_profile_decides_and_data_json_and_the_model_keep_their_words(hermes, model):
    hermes.configure(model, "work", display={"language": "zh"})
    assert "用法" in hermes.run("--help", "-p", "work").stdout and "usage" in hermes.run("--help").stdout
    model.will(call("read_file", path="nothing"), say("Stopped."), error(401, "Zzz"))
    assert hermes.run("-p", "work", "-z", "Done.").stdout == "Stopped.\n"
    assert not re.search("[一-鿿]", str(model.steps[-1].request["messages"]))
    failure = hermes.run("-p", "work", "-z", "again", code=1).stderr
    assert "错误：" in failure and "\nsession_id: " in failure and not english_in(failure), failure

    hermes.run("-p", "work", "memory", "add", "Nothing was changed.")
    for command in (["memory"], ["-z", "/memory"]):
        assert "Nothing was changed." in hermes.run("-p", "work", *command).stdout
    assert hermes.json("-p", "work", "-z", "/memory")["answer"] == "memory: Nothing was changed."
    assert hermes.json("-p", "work", "status")["gateway"] == "stopped"
    head, rule, *rows = hermes.run("-p", "work", "profile", "list").stdout.splitlines()
    assert len({cell_width(re.split("网关|已停止", each)[0]) for each in (head, *rows)}) == 1 and "─" in rule


def test_the_terminal_chat_asks_in_chinese_and_takes_a_chinese_answer(hermes, model):
    hermes.configure(model, display={"language": "zh"})
    (victim := hermes.home / "old").mkdir()
    model.will(call("terminal", command=f"rm -rf {victim}"), say("Nothing is running."))
    chat = hermes.in_terminal()
    for awaited, typed in [
        ("/ 命令", "/help"),
        ("Tab 补全", "tidy"),
        ("始终允许", "同意"),
        ("Nothing is running", "/quit"),
    ]:
        chat.expect_exact(awaited)
        chat.send(typed + "\r")
    chat.expect_exact("继续此会话")
    assert not victim.exists()
