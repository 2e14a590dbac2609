"""What the chat puts on the screen, and what each key does."""

import base64
import re
import threading

import pexpect
import pytest

from support.command import EXECUTABLE, is_locked, wait_until
from support.screen import ChatScreen
from support.scripted_model import call, chunk, events, say, text_of, together
from support.tmux import Tmux

UP, DOWN, ESC = "\x1b[A", "\x1b[B", "\x1b"
WAIT = "until [ -e go ]; do sleep 0.02; done; rm go"
CODES = "\x1b]0;pwned\x07\x1b[31;5m\x1b[2J\x1bP+q\x9b2J\x01\x1bc\x02\x0e\u202e"


def heard(model):
    return [text_of(each) for each in model.steps[-1].request["messages"] if each["role"] == "user"]


def typed(model):
    return [each.partition("\n\n[")[0] for each in heard(model)]


def test_markdown_tools_diffs_and_the_status_line(hermes, model, project):
    hermes.configure(model, "work", model={"context_length": 100_000, "price": {"input": 100, "output": 100}})
    (project / "a.py").write_text("keep\nold\n")
    unfinished = "# Plan\n\n- **bold** [docs](https://a.example)\n\n```python\ndef f():\n    return 1"
    model.will(
        call("patch", path="a.py", old_string="old", new_string="new"),
        call("terminal", command="echo oops; exit 3"),
        events(*(chunk({"content": each}) for each in unfinished), stalls=True),
    )
    chat = ChatScreen(hermes, "-p", "work").ready()
    chat.press("go\r", "return 1")
    assert "Plan\n\n• bold docs (https://a.example)\n\n  def f():" in chat.text and "Esc to stop" in chat.text
    assert chat.cell("bold").bold and chat.cell("def f").fg != chat.cell("keep").fg
    assert re.search(r"✓ patch a.py  [\d.]+m?s\n", chat.text) and "│ oops\n  │ exit code 3" in chat.text
    assert (chat.cell("-old").fg, chat.cell("+new").fg) == ("red", "green")
    chat.press(ESC, "Stopped.")
    assert chat.ready().text.count("return 1") == 1
    assert re.search(r"work · scripted · [\d.]+k/100k \(\d%\) · \$0\.[1-9]", chat.text)
    assert chat.cell("work ·").fg == chat.cell("work>").fg != "default"
    chat.press("\x04", "Resume with")
    assert "def f():" in ChatScreen(hermes, "-p", "work", "-c").ready().text


def test_lines_pastes_history_and_completion(hermes, model, project):
    hermes.write("skills/tea/SKILL.md", "---\nname: teapot\ndescription: Brew tea\n---\nBoil water.")
    (project / "deep").mkdir()
    (project / "deep/my notes.txt").write_text("the kettle is blue\n")
    chat = ChatScreen(hermes).ready()
    chat.enter("one\x1b\rtwo\\\rthree\x1b[13;2ufour")
    pasted = "\n".join(f"row {number}" for number in range(50))
    chat.press("see \x1b[200~" + pasted.replace("\n", "\r\n") + "\x1b[201~", "see [Paste 1: 50 lines]")
    chat.enter("")
    assert typed(model) == ["one\ntwo\nthree\nfour", f"see {pasted}"]
    chat.press("\x12THRE", "Search history: THRE")
    chat.enter("\r")
    assert typed(model)[-1] == typed(model)[0]
    chat.press("/tea", "Brew tea")
    chat.enter("\tnow")
    assert "Boil water." in heard(model)[-1]
    chat.press("read @note", "deep/my notes.txt")
    chat.enter("\tfor @someone, and @gone.txt", "@gone.txt is not attached")
    assert "the kettle is blue" in heard(model)[-1] and "@someone is not" not in chat.text
    (project / "rows").write_text("one\ntwo\nthree\n")
    chat.enter("@rows:2-0", "Attached rows:2-0.")
    assert "2|two" in heard(model)[-1] and "three" not in heard(model)[-1]
    chat.enter("and @deep", "Attached deep.")
    assert "my notes.txt" in heard(model)[-1]
    assert (hermes.root / ".hermes_history").stat().st_mode & 0o077 == 0


def test_only_a_sign_that_begins_the_input_line_makes_a_command(hermes, model, project):
    chat = ChatScreen(hermes).ready()
    for first in ("!touch ran", "\n![logo](logo.png)", "/new"):
        pasted = first + "\nrow" * 12
        chat.enter(f"\x1b[200~{pasted}\x1b[201~")
        assert typed(model)[-1].strip() == pasted.strip()
    chat.enter(" /tmp is full")
    chat.press("\x12tmp is", "Search history: tmp is")
    chat.enter("\r")
    assert typed(model)[-2:] == [" /tmp is full"] * 2
    model.will(call("terminal", command=WAIT))
    chat.press("work\r", "terminal until")
    chat.press("!true\rtouch ran\r", "Queued: touch ran")
    chat.press("\x03", "Stopped.")
    chat.ready().enter("")
    assert typed(model)[-1].endswith("!true\ntouch ran") and not (project / "ran").exists()


def test_the_shell_and_attachments_stay_within_isolation_and_limits(hermes, model, project):
    hermes.write(".env", "MY_API_KEY=sk-0123456789abcdefghij\n")
    hermes.write("SOUL.md", "the other one's secret", "other")
    (project / "large.txt").write_text("a line of some length\n" * 500_000)
    (project / "leak.txt").write_text("sk-0123456789abcdefghij")
    chat = ChatScreen(hermes).ready()
    chat.enter("!echo $((6 * 7))x; false", "exit code 1")
    assert "\n42x\n" in chat.text and not model.steps
    others, history = hermes.profile_home("other") / "SOUL.md", hermes.root / ".hermes_history"
    chat.enter(f"@{others} @{history} @large.txt @leak.txt", "Attached the start of large.txt")
    message = heard(model)[-1]
    assert " ".join(chat.text.split()).count("is not attached") == 2 and "42x" in message and len(message) < 70_000
    assert "one's secret" not in message and "sk-0123" not in message


def test_typing_steers_queues_and_is_never_lost(hermes, model, project):
    model.will(call("terminal", command=WAIT), say("Steered."), say("Queued too."), call("terminal", command=WAIT))
    chat = ChatScreen(hermes).ready()
    chat.press("work\r", "terminal until")
    chat.press("use tabs\r", "↳ use tabs")
    chat.press("/queue then this\r/status\r", "Context:")
    chat.press("half a thou", "Queued: /queue then this")
    (project / "go").touch()
    assert "default> half a thou" in chat.ready().text and typed(model) == ["work", "use tabs", "then this"]
    chat.press("ght\r", "Esc to stop")
    chat.press("/q later\r", "Queued: /q later")
    chat.press("\x03", "Stopped.")
    assert "default> /q later" in chat.ready().text


def test_questions_are_menus_that_a_sentence_under_way_cannot_answer(hermes, model, project):
    (project / "junk").mkdir()
    asks = call("clarify", question="Which?", choices=["red", "blue"])
    model.will(call("terminal", command=WAIT), *(call("terminal", command="rm -rf junk") for _ in "12"), asks)
    chat = ChatScreen(hermes).ready()
    chat.press("tidy\r", "terminal until")
    chat.press("an ide", "an ide")
    (project / "go").touch()
    chat.until(lambda: chat.child.send("x\x7f") and "terminal rm -rf" in chat.text)  # Still typing.
    chat.press("a", "❯ 1. No")
    chat.ready().enter("", "→ No")
    assert (project / "junk").exists()
    chat.press(DOWN, "❯ 2. Once")
    chat.enter("", "❯ 1. red")
    chat.enter("green, 绿", "default> an idea")
    assert not (project / "junk").exists() and model.results[-1] == {"user_response": "green, 绿"}


def test_everyday_commands(hermes, model):
    model.will(say("An **answer**."))
    chat = ChatScreen(hermes, rows=70).ready()
    chat.enter("/help", "Ctrl-R")
    listed = set(re.findall(r"(?m)^/([\w-]+)", chat.text))
    assert listed >= {"new", "skin", "clear", "status", "model", "queue", "save", "copy", "reload", "version"}
    chat.enter("/reasoning high", "Reasoning: high")
    chat.enter("hello")
    assert model.steps[-1].request["reasoning_effort"] == "high"
    chat.enter("/copy")
    assert base64.b64encode(b"An **answer**.").decode() in chat.raw
    chat.enter("/save", "Saved as")
    assert "An **answer**." in next(hermes.root.glob("sessions/saved/*.md")).read_text()
    chat.enter("/history")
    assert chat.text.count("An answer.") == 2
    for line, shown in {
        "/undo": "default> hello",
        "\x15/snapshot": "Use /rollback",
        "/config": "config.yaml",
        "/reload": ".env again",
        "/verbose": "Tool progress: verbose",
        "/stop": "Nothing is running",
        "/yolo": "no approvals",
    }.items():
        chat.enter(line, shown)
    chat.enter("/clear")
    assert "Tool progress" not in "".join(chat.screen.display)
    assert "terminal chat" in hermes.run("-z", "/skin", code=1).stderr


def test_skins_and_what_is_wrong_with_them(hermes, model):
    hermes.configure(model, display={"skin": "broken"})
    hermes.write("skins/broken.yaml", "colors: [")
    neon = 'Colors:\n  banner_title: "#F0F"\n  ui_ok: #00ff00\nspinner: 3\nbanner_logo: "[red]LOGO[/nope]"\n'
    neon += 'branding: {agent_name: "Neon\\e[2J", prompt_symbol: "»", goodbye: Bye now}\n'
    hermes.write("skins/Neon.yml", neon.replace("\n", "\r\n").encode("utf-16"))
    chat = ChatScreen(hermes, columns=140).ready()
    assert "broken.yaml cannot be used: line" in chat.text
    chat.enter("/skin noen", "Did you mean 'neon'")
    chat.enter("/skin neon", "line 3: ui_ok is no colour")
    chat.enter("/new", "default »")
    assert chat.cell("Neon 0").fg == "ff00ff" and "LOGO" in chat.text and "\x1b[2J" not in chat.raw
    chat.press("/quit\r", "Bye now")


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}, {"TERM": "dumb"}], ids=["colour", "no-colour", "dumb"])
def test_no_text_sends_codes_to_the_terminal(hermes, model, project, env):
    hermes.configure(model, display={"tool_progress": "verbose", "show_reasoning": True})
    (project / f"f{CODES}").write_text(CODES)
    reply = f"{CODES} &#27;[5m &#x9b;2J [a{CODES}](http://a/{CODES})\n\n```{CODES}\n{CODES}\n```\n|{CODES}|\n|-|\nend"
    model.will(
        together(call("terminal", command=f"cat f*; ls #{CODES}"), call("write_file", path=CODES, content=CODES)),
        call("clarify", question=CODES, choices=[CODES, "fine"]),
        events(chunk({"reasoning_content": CODES}), *(chunk({"content": each}) for each in reply), chunk({}, "stop")),
    )
    chat = ChatScreen(hermes, env={"PROMPT_TOOLKIT_NO_CPR": "", **env})
    chat.shows("default>")
    chat.press("go\n", "2. fine")
    chat.press("1\n", "end")
    chat.press(f"/title \x1b[200~{CODES}\x1b[201~\n" if "TERM" not in env else "/title x\n", "Title:")
    chat.press("/quit\n", "Resume with")
    ours = r"\x1b\[(\d*[ABCD]|[JK]|\?(2004|25|12|7|1)[hl]|0 q|(0|[1-4]|9|3[0-7]|9[0-7]|38;5;\d+|;)*m)"
    assert not re.search(r"[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f\u202e].{0,9}", re.sub(ours, "", chat.raw))
    assert bool(re.search(r"\x1b\[[\d;]*3\d[\d;]*m", chat.raw)) == (not env)
    assert ("\x1b" in chat.raw) == ("TERM" not in env)


def test_a_narrow_window_and_wide_characters_lose_nothing(hermes, model):
    sentence = "宽字符不会被切开也不会丢失" * 3
    model.will(say(f"1. {sentence}\n\n|name|size|kind|\n|-|-|-|\n|alpha|12|file|"))
    chat = ChatScreen(hermes, columns=24, rows=8).ready()
    chat.enter("你好" * 12, "name: alpha\nsize: 12")
    assert sentence in "".join(chat.text.split()) and chat.text.count("default>") == 1
    assert re.search(r"\ndefault · [\d.]+k", chat.text)


def test_lines_from_a_script_run_in_order_and_a_piped_chat_is_plain(hermes, model, project):
    child = hermes.in_terminal("-c", f"{EXECUTABLE} >log", program="sh")
    child.send("one\n/new\ntwo\n/exit\n")
    child.expect(pexpect.EOF)
    assert typed(model) == ["two"] and (log := (project / "log").read_text()).count("done") == 2 and ESC not in log
    child = hermes.in_terminal()
    child.send("three\r/new\nfour\r\n/exit\r")
    child.expect(pexpect.EOF)
    assert typed(model) == ["four"] and child.wait() == 0


def test_closing_the_terminal_ends_the_running_command(hermes, model, project):
    model.will(call("terminal", command="flock held sleep 300"))
    chat = ChatScreen(hermes).ready()
    chat.press("go\r", "flock")
    wait_until(lambda: is_locked(project / "held"))
    chat.child.ptyproc.fileobj.close()
    assert chat.child.wait() in (0, 129) and not is_locked(project / "held")


@pytest.mark.real
def test_resizing_in_tmux_keeps_the_scrollback_and_one_input_area(hermes, model):
    release = threading.Event()
    model.script = lambda _: release.wait(30) and say("\n\n".join(f"Paragraph {number}." for number in range(40)))
    with Tmux(hermes, columns=100, rows=20) as chat:
        chat.shows("default>")
        # Down to the foot of the window. Near its top, tmux itself moves the input line into the scrollback.
        chat.type("!seq -f 'Line %g' 10\r")
        chat.shows("Line 10")
        wait_until(lambda: "Esc to stop" not in chat.text())
        chat.type("go\r")
        wait_until(lambda: "› go" in (shown := chat.text()) and "Esc to stop" in shown)
        for columns in (40, 120, 30):
            chat.run("resize-window", "-x", str(columns))
            wait_until(lambda columns=columns: "─" * (columns - 1) + "\ndefault" in chat.text())
        release.set()
        whole = wait_until(lambda: "Paragraph 39.\n\ndefault>" in (shown := chat.text("-S", "-")) and shown)
        assert re.findall(r"Paragraph (\d+)", whole) == [str(number) for number in range(40)]
        assert re.findall(r"Line (\d+)", whole) == [str(number) for number in range(1, 11)]
        assert whole.count("default>") == 1 and "› go" in whole and "Working" not in whole
