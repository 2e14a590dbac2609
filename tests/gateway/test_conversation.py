import contextlib
import io
import json
import re
import sqlite3
import threading
import time

import pytest
from PIL import Image

from support.command import is_locked, wait_until
from support.fake_telegram import USERNAME, RefusalError
from support.gateway import asked, echo, history, last_words, with_bot
from support.scripted_model import call, error, say, text_of, tool_results
from support.slow_reply import HALF, WHOLE, answer_after, stall_halfway

RISKY = "rm -rf victim"


@pytest.fixture
def held(model):
    """The model answers "slow" only once this is set."""
    release = threading.Event()
    model.script = lambda request: (last_words(request) != "slow" or release.wait(60)) and echo(request)
    yield release
    release.set()


def test_a_chat_is_one_session_that_outlives_the_process_until_new(bot, gateway, model):
    answer_after(model, lambda: bot.count("sendChatAction"))
    gateway.start()
    assert asked(bot, "**one**") == "echo one" and bot.sent[0].fields["text"] == "echo <b>one</b>"
    gateway.stop()
    gateway.start()
    asked(bot, "two", reply_to_message={"message_id": 1, "text": "said before"})
    assert history(model) == ["**one**", "echo **one**", "> said before\n\ntwo"]
    assert asked(bot, "/new") == "This is a new session."
    asked(bot, "three")
    assert history(model) == ["three"]


@pytest.mark.parametrize("when_busy", ["steer", "queue"])
def test_messages_during_a_turn_are_all_answered_in_order(hermes, model, telegram, gateway, held, when_busy):
    bot = with_bot(hermes, model, telegram, gateway={"when_busy": when_busy})
    gateway.start()
    bot.say("slow")
    wait_until(lambda: model.steps)
    bot.say("second")
    bot.say("/queue third")
    assert "State: working" in asked(bot, "/status")
    held.set()
    wait_until(lambda: len(bot.texts()) == 4)
    assert bot.texts()[1:] == ["echo slow", "echo second", "echo third"]


def test_stop_ends_a_running_command_and_drops_what_waits(bot, gateway, model, tmp_path):
    model.will(call("terminal", command=f"flock {tmp_path}/lock sleep 100"), say("never"))
    gateway.start()
    bot.say("work")
    wait_until(lambda: is_locked(tmp_path / "lock"))
    bot.say("/queue later")
    bot.say("/stop")
    wait_until(lambda: "Stopped. Dropped: 1 waiting message." in bot.texts())
    wait_until(lambda: not is_locked(tmp_path / "lock"))
    model.script = echo
    assert asked(bot, "again") == "echo again"
    assert asked(bot, "/stop") == "Nothing is running."


@pytest.mark.parametrize("command", ["/stop", "/new"])
def test_a_message_that_comes_while_a_turn_is_being_stopped_gets_a_turn_of_its_own(
    bot, gateway, model, tmp_path, command
):
    model.will(call("terminal", command=f"trap '' TERM; flock {tmp_path}/lock sleep 100"))
    gateway.start()
    bot.say("work")
    wait_until(lambda: is_locked(tmp_path / "lock"))
    model.script = echo
    bot.say(command)
    bot.say("again")
    wait_until(lambda: "echo again" in bot.texts())


def test_new_gets_through_a_hung_model_and_a_silent_turn_times_out(hermes, model, telegram, gateway, held):
    bot = with_bot(hermes, model, telegram, agent={"gateway_timeout": 2})
    gateway.start()
    assert "agent.gateway_timeout" in asked(bot, "slow")
    bot.say("slow")
    wait_until(lambda: len(model.steps) == 2)
    bot.say("/new")
    wait_until(lambda: bot.texts()[1:] == ["Stopped.", "This is a new session."])


def test_each_topic_has_its_session_and_all_stays_in_it(bot, gateway, model):
    gateway.start()
    bot.say("not for the bot", chat=-5, topic=7)
    bot.say("/new@another_bot", chat=-5, topic=7)
    assert asked(bot, f"@{USERNAME} seven", chat=-5, topic=7) == "echo seven"
    assert "in the group 'Team'" in text_of(model.steps[-1].request["messages"][-1])
    asked(bot, "eight", chat=-5, topic=8, reply_to_message={"message_id": 1, "from": bot.me})
    assert history(model) == ["eight"]
    assert asked(bot, f"/new@{USERNAME}", chat=-5, topic=8) == "This is a new session."
    asked(bot, f"more @{USERNAME}", chat=-5, topic=7)
    assert history(model)[0] == "seven" and len(model.steps) == 3
    assert {fields.get("message_thread_id") for name, fields in bot.calls if name.startswith("send")} == {7, 8}


@pytest.mark.parametrize(
    "answer, runs", [("button", True), ("/approve", True), ("yes", True), ("2", True), ("/deny", False), ("hm?", False)]
)
def test_a_risky_command_waits_for_the_owner(hermes, bot, gateway, model, answer, runs):
    victim = hermes.write("workspace/victim/file", "").parent
    model.will(call("terminal", command=RISKY), say("finished"))
    gateway.start()
    assert RISKY in asked(bot, "tidy up")
    question = bot.sent[0]
    bot.press(question, "Once", sender=99)
    assert victim.exists()
    bot.press(question, "Once") if answer == "button" else bot.say(answer)
    wait_until(lambda: "finished" in bot.texts())
    assert victim.exists() != runs
    bot.press(question, "Always")
    wait_until(lambda: bot.texts()[-1] == "No question is waiting for that answer from you.")


def test_clarify_takes_the_next_message_and_interim_words_arrive(bot, gateway, model):
    model.will(call("clarify", question="Which?", choices=["Red", "Blue"]) | {"content": "One moment."}, say("ok"))
    gateway.start()
    bot.say("paint")
    wait_until(lambda: len(bot.texts()) == 2)
    bot.say("2")
    wait_until(lambda: "ok" in bot.texts())
    assert model.results == [{"user_response": "Blue"}]
    assert bot.texts() == ["One moment.", "Which?\n1. Red\n2. Blue", "ok"]


@pytest.mark.parametrize("fault", [None, "no id", "edit fails", "killed"])
def test_a_streamed_reply_ends_up_there_once(hermes, bot, gateway, model, fault):
    if fault == "no id":
        bot.faults["sendMessage"].append(lambda result: True)
    release = stall_halfway(model)
    gateway.start()
    assert asked(bot, "go") == HALF
    if fault == "edit fails":
        bot.faults["editMessageText"].append(RefusalError(400, "Bad Request: message can't be edited"))
    if fault == "killed":
        asked(bot, "/status")
        del bot.sent[1]
        gateway.kill_between_sends()
        gateway.start()
    release.set()
    wait_until(lambda: WHOLE in bot.texts())
    gateway.stop()
    assert [each for each in bot.texts() if "Profile" not in each] == [HALF] * (fault == "no id") + [WHOLE]


def test_a_long_turn_shows_its_tools_without_their_secrets(hermes, model, telegram, gateway, tmp_path):
    bot = with_bot(hermes, model, telegram, env="TELEGRAM_ALLOWED_USERS=1\nMY_API_KEY=very-secret-value")
    model.will(
        call("terminal", command=f": very-secret-value; until [ -e {tmp_path}/go ]; do sleep 0.1; done"), say("ok")
    )
    gateway.start()
    assert asked(bot, "work", topic=7).startswith("⚙ terminal : [secret:MY_API_KEY]")
    assert bot.sent[0].fields["disable_notification"]
    (tmp_path / "go").touch()
    wait_until(lambda: bot.texts(1, 7)[-1] == "ok")


def test_retries_stay_in_the_log_and_a_failure_is_told(hermes, bot, gateway, model):
    model.will(error(500, "hiccup", (("Retry-After", "0"),)), say("fine"), error(400, "no such model"))
    gateway.start()
    assert asked(bot, "one") == "fine"
    assert "no such model" in asked(bot, "two")
    assert len(bot.texts()) == 2 and "hiccup" in (hermes.root / "logs/agent.log").read_text()


def test_compression_is_not_told_in_the_chat(hermes, model, telegram, gateway):
    bot = with_bot(hermes, model, telegram, model={"context_length": 16_000})
    model.script = lambda request: say("noted") if request.get("tools") else error(400, "no summaries")
    gateway.start()
    for _ in range(6):
        asked(bot, "word " * 1500)
    assert bot.texts() == ["noted"] * 6 and "No summary could be" in (hermes.root / "logs/agent.log").read_text()


def test_two_chats_and_a_job_at_once_keep_their_folders_approvals_and_targets(
    hermes, model, telegram, gateway, project, tmp_path
):
    def script(request):
        name, results = re.search(r"I am (\w+)", last_words(request))[1], tool_results(request)
        folder = "" if name == "job" else f"cd {name}; "
        meet = (
            f"{folder}touch {tmp_path}/here-{name}; until [ $(ls {tmp_path}/here-* | wc -l) = 3 ]; do sleep 0.1; done"
        )
        steps = call("terminal", command=meet), call("terminal", command="pwd"), call("terminal", command=RISKY)
        return steps[len(results)] if len(results) < 3 else say(f"{name} in {json.loads(results[1])['output'].strip()}")

    bot, model.script = with_bot(hermes, model, telegram, env="TELEGRAM_ALLOWED_USERS=1,2,3"), script
    victims = [hermes.write(f"workspace/{name}/victim/file", "") for name in ("one", "two")]
    (project / "victim").mkdir()
    job = hermes.json("cron", "create", "every 1d", "I am job", "--workdir", ".", "--deliver", "telegram:3")["id"]
    gateway.start()
    asked(bot, "/yolo")
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db", timeout=30)) as connection, connection:
        connection.execute("UPDATE jobs SET body = json_set(body, '$.next_at', ?) WHERE id = ?", (time.time(), job))
    hermes.run("send", "-t", "telegram:3", "This wakes the gateway.")
    bot.say("I am one")
    assert RISKY in asked(bot, "I am two", sender=2)
    bot.say("/deny", sender=2)
    for chat, name, folder in (
        (1, "one", victims[0].parents[1]),
        (2, "two", victims[1].parents[1]),
        (3, "job", project),
    ):
        (answer,) = wait_until(lambda chat=chat: [each for each in bot.texts(chat) if " in /" in each])
        assert f"{name} in {folder}" in answer and (folder / "victim").exists() == (name != "one")


def test_files_go_both_ways_within_the_isolation(hermes, bot, gateway, model):
    Image.new("RGB", (8, 8), "red").save(photo := io.BytesIO(), "JPEG")
    other = hermes.write("memories/MEMORY.md", "private", "other")
    gateway.start()
    asked(bot, "look", file=("photo", {}, photo.getvalue()))
    assert model.steps[-1].request["messages"][-1]["content"][-1]["type"] == "image_url"
    path = asked(bot, "", file=("document", {"file_name": "../../a b.txt"}, b"words")).split()[-1][:-1]
    model.will(call("read_file", path=last_words(model.steps[-1].request)[11:-1]), say("read"))
    asked(bot, "read it")
    assert path.endswith("/a_b.txt") and "words" in tool_results(model.steps[-1].request)[-1]
    assert "over the limit of 20 MB" in asked(bot, "", file=("document", {"file_size": 21 << 20}, b""))
    report = hermes.write("workspace/report.txt", "figures")
    model.will(say(f"Here.\nMEDIA:{report}\nMEDIA:{other}\nMEDIA:{hermes.root}/.env"))
    assert asked(bot, "send them") == "Here."
    wait_until(lambda: bot.texts()[-1].count("could not be sent") == 2)
    assert [each.file for each in bot.sent if each.file] == [("report.txt", b"figures")]
    wait_until(lambda: not any((hermes.root / "outbox").iterdir()))


def test_a_background_job_reports_to_its_chat(bot, gateway, model, tmp_path):
    job = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo built"
    model.will(
        call("terminal", command=job, background=True, notify_on_complete=True), say("started"), say("It is done.")
    )
    gateway.start()
    assert asked(bot, "build") == "started"
    (tmp_path / "go").touch()
    wait_until(lambda: bot.texts() == ["started", "It is done."])
    assert "built" in last_words(model.steps[-1].request)


def test_a_session_moves_from_the_terminal_to_the_phone_and_back(hermes, bot, gateway, model):
    session = hermes.json("-z", "at the desk")["session_id"]
    gateway.start()
    assert session in asked(bot, "/resume")
    assert asked(bot, f"/resume {session}") == "Continuing: at the desk"
    asked(bot, "on the phone")
    assert str(hermes.project) in model.steps[-1].request["messages"][0]["content"]
    hermes.run("-c", "-z", "back")
    asked(bot, "and away")
    assert history(model)[::2] == ["at the desk", "on the phone", "back", "and away"]


def test_the_terminals_commands_work_and_a_chosen_model_lasts(bot, gateway, model):
    gateway.start()
    listed = asked(bot, "/help")
    assert all(f"/{each} " in listed for each in ("stop", "model", "new", "sethome")) and "/quit" not in listed
    assert "Did you mean '/model'" in asked(bot, "/modle")
    asked(bot, "/model another")
    asked(bot, "hello")
    assert asked(bot, "/retry") == "echo hello"
    gateway.stop()
    gateway.start()
    asked(bot, "still?")
    assert model.steps[-1].request["model"] == "another" and history(model) == ["hello", "echo hello", "still?"]


def test_an_idle_chat_begins_anew_if_the_settings_say_so(hermes, model, telegram, gateway):
    bot = with_bot(hermes, model, telegram, session_reset={"mode": "idle", "idle_minutes": 5})
    gateway.start()
    asked(bot, "one")
    asked(bot, "two")
    assert len(history(model)) == 3
    with sqlite3.connect(hermes.root / "sessions.db") as connection:
        connection.execute("DROP TRIGGER entries_never_change")
        connection.execute("UPDATE entries SET created_at = ?", (time.time() - 301,))
    asked(bot, "three")
    assert history(model) == ["three"]


def test_a_file_goes_with_the_last_session_that_has_it(hermes, bot, gateway):
    gateway.start()
    asked(bot, "keep this", file=("document", {"file_name": "a.txt"}, b"words"))
    assert "Continuing" in asked(bot, "/branch")
    gateway.stop()
    for session, left in zip(hermes.json("sessions", "list"), (1, 0), strict=True):
        hermes.run("sessions", "delete", session["id"], "-y")
        assert len([*hermes.root.glob("cache/attachments/*/a.txt")]) == left
