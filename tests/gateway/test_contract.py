"""What every chat platform must do, through a real gateway. A new one adds a module to `support/counterparts`."""

import contextlib
import io
import re
import shutil
import sqlite3
import threading
import time

import pytest
from PIL import Image

from hermes.delivery.catalog import built_in_platforms
from support.command import wait_until
from support.counterparts.every import COUNTERPARTS
from support.examples import blocks, run_commands
from support.gateway import history, last_words
from support.scripted_model import call, say, text_of

BINARY = bytes(range(256)) * 40 + b"\r\n.\r\n\n"


def case(kind):
    marks = [pytest.mark.real, pytest.mark.xdist_group(kind.platform)] if kind.is_real else []
    return pytest.param(kind, id=kind.platform, marks=marks)


@pytest.fixture(params=map(case, COUNTERPARTS))
def platform(request, meet, hermes, gateway):
    """Whatever the case, the ids of the owner and the chat end up nowhere but among the addresses."""
    if reason := request.param.not_applicable.get(request.node.originalname.removeprefix("test_")):
        pytest.skip(reason)
    counterpart = meet(request.param)
    yield counterpart
    with database(hermes) as connection:
        kept = [line for line in connection.iterdump() if not re.match('INSERT INTO "(addresses|arrivals)"', line)]
    kept += [path.read_text() for path in (*hermes.root.glob("logs/*"), *hermes.root.glob("audit/*"))]
    assert not [line for line in (*kept, gateway.output) if any(each in line for each in counterpart.owner.private)]


@pytest.fixture
def chat(platform):
    return platform.owner


@contextlib.contextmanager
def database(hermes):
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db", timeout=30)) as connection, connection:
        yield connection


def said(model):
    """What the model has been told in this session. A platform may put something before it, such as a subject."""
    return [each.rpartition("\n")[2] for each in history(model)[::2]]


@pytest.fixture(autouse=True)
def short_echo(meet, model, platform):
    model.script = lambda request: say("echo " + last_words(request).rpartition("\n")[2])


def test_a_reply(platform, chat, gateway, model):
    gateway.start()
    assert chat.asked("grüß 你好 👋") == "echo grüß 你好 👋"
    hint = built_in_platforms()[platform.platform].hint
    assert hint and hint in text_of(model.steps[0].request["messages"][0])
    platform.slow_down()
    assert chat.asked("**two**") == "echo two"
    assert said(model) == ["grüß 你好 👋", "**two**"]
    assert chat.asked("/new") == "This is a new session."
    chat.asked("three")
    assert said(model) == ["three"] and len(chat.texts()) == 4


def test_strangers(platform, chat, gateway, model):
    gateway.start()
    stranger = platform.stranger()
    stranger.say("let me in")
    chat.asked("one")
    chat.asked("two")
    assert stranger.all_texts() == [] and len(model.steps) == 2


def test_pairing(platform, hermes, gateway, model):
    platform.set_up(hermes, **{name: "" for name in platform.variables() if name.endswith("_ALLOWED_USERS")})
    gateway.start()
    stranger = platform.stranger()
    code = re.search(r"code is (\w{8})", stranger.asked("let me in"))[1]
    hermes.run("pairing", "approve", platform.platform, code)
    wait_until(lambda: len(stranger.texts()) == 2)
    assert stranger.asked("hello") == "echo hello" and len(model.steps) == 1


def test_sent_while_down(chat, hermes, gateway, model):
    hermes.configure(model, gateway={"when_busy": "queue"})
    gateway.start()
    chat.asked("before")
    gateway.stop()
    for number in range(3):
        chat.say(f"down {number}")
    gateway.start()
    wait_until(lambda: len(chat.texts()) == 4)
    assert chat.texts()[1:] == ["echo down 0", "echo down 1", "echo down 2"]


def test_redelivery(chat, hermes, gateway, model):
    gateway.start()
    chat.asked("first")
    with database(hermes) as connection:
        cursors = connection.execute("SELECT * FROM bookmarks").fetchall()
    chat.asked("second")
    gateway.stop()
    with database(hermes) as connection:
        connection.executemany("REPLACE INTO bookmarks VALUES (?, ?, ?)", cursors)
    chat.redeliver()
    gateway.start()
    assert chat.asked("third") == "echo third"
    assert chat.texts() == ["echo first", "echo second", "echo third"] and len(model.steps) == 3


def test_stopped_before_a_reply_is_confirmed(platform, chat, gateway):
    """At its second try, where the platform can refuse the first."""
    gateway.start()
    platform.slow_down()
    platform.answer_late(0.3)
    chat.asked("first")
    gateway.stop()
    platform.answer_late(0)
    gateway.start()
    chat.say("second")
    wait_until(lambda: "echo second" in chat.texts())
    assert chat.texts() == ["echo first", "echo second"]


def test_killed_during_a_turn(chat, gateway, model):
    is_restarted, answer = threading.Event(), model.script
    model.script = lambda request: is_restarted.wait(60) and answer(request)
    gateway.start()
    chat.say("slow")
    wait_until(lambda: model.steps)
    gateway.kill()
    is_restarted.set()
    gateway.start()
    wait_until(chat.texts)
    chat.asked("after")
    assert chat.texts() == ["echo slow", "echo after"]


def test_two_profiles_in_one_process(platform, meet, hermes, gateway, model):
    """Through a kill, and beside a third that has the first one's bot."""
    is_restarted, answer = threading.Event(), model.script
    hermes.configure(model, "work", model={"api_key": "key-of-work"})
    other = meet(type(platform), "work")
    model.script = lambda request: is_restarted.wait(60) and answer(request)
    gateway.start("--all").wait_for("work")
    platform.owner.say("at home")
    other.owner.say("at work")
    wait_until(lambda: len(model.steps) == 2)
    gateway.kill()
    is_restarted.set()
    gateway.start("--all").wait_for("work")
    wait_until(lambda: platform.owner.texts() and other.owner.texts())
    assert other.owner.asked("more") == "echo more"
    assert (platform.owner.texts(), other.owner.texts()) == (["echo at home"], ["echo at work", "echo more"])
    assert all(("key-of-work" in str(step.headers)) != ("at home" in str(step.request)) for step in model.steps)
    hermes.write(".env", (hermes.profile_home("work") / ".env").read_text(), "twin")
    refusal = wait_until(lambda: gateway.platforms("twin").get(platform.platform, {}).get("error"))
    assert "InUseError" in refusal and "'work'" in refusal


def test_long_and_awkward_text(platform, chat, gateway, model):
    size = platform.longest
    awkward = "<b>tag</b> &amp; a_b_c 2*3 @room @everyone \\x (1/2)\n.\nFrom here"
    code = "x=1;" * (size // 4)
    model.will(say(f"{'😀' * size}\n\n{'!' * size}\n\n```py\n{code}\n```\n\n```\n{awkward}\n```\n\nThe end."))
    gateway.start()
    chat.say("go")
    wait_until(lambda: any("The end." in each for each in chat.texts()[-1:]))
    parts = chat.texts()
    shown = "".join(re.sub(rf"\n\(\d+/{len(parts)}\)$", "", each) for each in parts)
    assert "".join(shown.split()) == "".join(f"{'😀' * size}{'!' * size}{code}{awkward}The end.".split())


def test_threads(chat, gateway, model):
    gateway.start()
    chat.asked("outside")
    one, two = chat.new_thread(), chat.new_thread()
    assert one.asked("one") == "echo one"
    assert two.asked("two") == "echo two" and said(model) == ["two"]
    assert two.asked("/new") == "This is a new session."
    one.asked("one more")
    assert said(model) == ["one", "one more"]
    assert [len(each.texts()) for each in (chat, one, two)] == [1, 2, 2]


def test_files(chat, hermes, gateway, model):
    report = hermes.write("workspace/Bericht-März.bin", BINARY[::-1])
    model.will(say(f"Here.\nMEDIA:{report}"))
    gateway.start()
    chat.say("look at this", ("données.bin", BINARY))
    assert wait_until(chat.files) == [(report.name, BINARY[::-1])] and chat.texts() == ["Here."]
    path = re.search(r"look at this\n\[Attached: (.*/données.bin)\]", last_words(model.steps[0].request))[1]
    assert (hermes.root / path).read_bytes() == BINARY


def test_pictures(chat, hermes, gateway, model):
    Image.new("RGB", (40, 30), "teal").save(picture := io.BytesIO(), "PNG")
    model.will(say(f"MEDIA:{hermes.write('workspace/chart.png', picture.getvalue())}"))
    gateway.start()
    chat.say("what is this?", ("photo.png", picture.getvalue()))
    assert [data for _, data in wait_until(chat.files)] == [picture.getvalue()]
    assert any("data:image/png;base64," in str(step.request) for step in model.steps)


def test_approvals(chat, hermes, gateway, model):
    gateway.start()
    for name, answer, runs in (
        ("one", lambda: chat.say("/deny"), False),
        ("two", lambda: chat.say("yes"), True),
        ("three", lambda: chat.press("Once") or chat.say("/approve"), True),
    ):
        victim = hermes.write(f"workspace/{name}/file", "").parent
        model.will(call("terminal", command=f"rm -rf {name}"), say(ending := f"finished {name}"))
        chat.say("tidy up")
        wait_until(lambda: any(f"rm -rf {victim.name}" in each and "Allow" in each for each in chat.texts()))  # noqa: B023
        assert victim.exists()
        answer()
        wait_until(lambda: ending in chat.texts())
        assert victim.exists() != runs


def test_send(platform, chat, hermes, gateway):
    target = f"{platform.platform}:{chat.target}"
    gateway.start()
    chat.asked("hello")
    hermes.run("send", "-t", target, "through the **gateway**")
    gateway.stop()
    hermes.run("send", "-t", target, "without it")
    wait_until(lambda: chat.all_texts() == ["echo hello", "through the gateway", "without it"])
    hermes.write("scripts/job.sh", "echo from a job")
    job = hermes.run("cron", "create", "every 1d", "--script", "job.sh", "--no-agent", "--deliver", target).stdout
    hermes.run("cron", "run", job.split()[2])
    wait_until(lambda: "from a job" in chat.all_texts()[-1])
    unknown = f"{platform.platform}:{platform.stranger().target}"
    assert "not a known chat" in hermes.run("send", "-t", unknown, "hi", code=1).stderr


def test_set_up_as_its_page_says(platform, hermes, chat):
    if platform.platform in ("telegram", "webhook"):
        pytest.skip("Its page's examples have a test of their own.")
    try:
        run_commands(hermes, blocks(f"platforms/{platform.platform}.md", "sh")[0])
        assert "echo hello" in chat.asked("hello")
    finally:
        hermes.run("gateway", "stop")


def test_bad_credentials(platform, hermes, gateway):
    assert "accepts the credentials" in hermes.run("gateway", "setup", platform.platform).stdout
    shutil.rmtree(hermes.root / "logins", ignore_errors=True)  # A login outlasts its password.
    wrong = platform.wrong_credentials()
    platform.set_up(hermes, **wrong)
    for command in (("setup", platform.platform), ("run",)):
        error = hermes.run("gateway", *command, code=1).stderr
        assert any(name in error for name in wrong) and not any(value in error for value in wrong.values())
    gateway.start("--all", wait=False).wait_for(state="failed")
    time.sleep(0.2)
    traffic = platform.bytes_carried
    time.sleep(1)  # Two tries' worth.
    assert platform.bytes_carried == traffic


def test_outage(platform, chat, gateway, model):
    is_down, answer = threading.Event(), model.script
    model.script = lambda request: is_down.wait(60) and answer(request)
    gateway.start()
    chat.say("before")
    wait_until(lambda: model.steps)
    with platform.outage():
        gateway.wait_for(state="retrying")
        is_down.set()
        if is_kept := "sent_while_down" not in platform.not_applicable:
            chat.say("more")
        time.sleep(0.5)
        assert chat.texts() == []
    gateway.wait_for()
    if not is_kept:
        wait_until(chat.texts)
        chat.say("more")
    wait_until(lambda: len(chat.texts()) == 2)
    assert chat.texts() == ["echo before", "echo more"]
