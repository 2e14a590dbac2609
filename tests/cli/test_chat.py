"""The interactive chat, in a real terminal."""

import pexpect

from support.command import is_locked, wait_until
from support.scripted_model import call, chunk, events, say, text_of

PROMPT_IS_READING = "\x1b\\[\\?2004h"


def enter(chat, text):
    chat.expect(PROMPT_IS_READING)
    chat.send(text + "\r")


def leave(chat):
    enter(chat, "/quit")
    chat.expect(pexpect.EOF)
    chat.close()
    assert chat.exitstatus == 0 and "Traceback" not in chat.before


def said(model):
    return [text_of(each).partition("\n\n[Sent")[0] for each in model.steps[-1].request["messages"][1:]]


def test_a_conversation_with_history_and_a_new_session(hermes, model):
    model.will(say("first answer"), say("second answer"), say("third answer"))
    chat = hermes.in_terminal()
    enter(chat, "hello 你好")
    chat.expect("first answer")
    enter(chat, "/usr/bin is a folder")
    chat.expect("second answer")
    assert said(model) == ["hello 你好", "first answer", "/usr/bin is a folder"]
    enter(chat, "/nwe")
    chat.expect("Did you mean '/new'")
    enter(chat, "/new")
    enter(chat, "again")
    chat.expect("third answer")
    assert said(model) == ["again"]
    leave(chat)

    chat = hermes.in_terminal()
    chat.expect(PROMPT_IS_READING)
    chat.send("\x1b[A")
    chat.expect("/quit")
    chat.send("\x1b[A\r")
    chat.expect("done")
    assert said(model) == ["again"]


def test_ctrl_c_stops_the_turn_and_not_the_chat(hermes, model, project):
    model.will(events(chunk({"content": "Once upon"}), stalls=True), call("terminal", command="flock held sleep 300"))
    chat = hermes.in_terminal()
    enter(chat, "a story")
    chat.expect("Once upon")
    chat.sendintr()
    enter(chat, "sleep")
    wait_until(lambda: is_locked(project / "held"))
    chat.sendintr()
    chat.expect("Stopped")
    assert not is_locked(project / "held")
    chat.expect(PROMPT_IS_READING)
    chat.sendintr()
    enter(chat, "still there?")
    chat.expect("done")
    assert said(model)[:3] == ["a story", "Once upon", "sleep"]
    leave(chat)


def test_clarify_asks_the_user(hermes, model):
    model.will(call("clarify", question="Which colour?", choices=["red", "blue"]), say("Blue it is."))
    chat = hermes.in_terminal()
    enter(chat, "paint it")
    chat.expect("2. blue")
    enter(chat, "2")
    chat.expect("Blue it is")
    assert model.results == [{"user_response": "blue"}]
    leave(chat)


def test_a_finished_background_job_wakes_the_agent(hermes, model, project):
    command = "until [ -e go ]; do sleep 0.02; done; echo built"
    model.will(
        call("terminal", command=command, background=True, notify_on_complete=True), say("Started."), say("Built!")
    )
    chat = hermes.in_terminal()
    enter(chat, "build")
    chat.expect("Started")
    chat.expect(PROMPT_IS_READING)
    (project / "go").touch()
    chat.expect("Built!")
    assert "ended with exit code 0" in said(model)[-1]
    leave(chat)
