import json
import os
import re
import signal
import subprocess
import sys

import pytest

from support.command import EXECUTABLE, is_locked, wait_until
from support.ports import free_port
from support.scripted_model import Raw, call, chunk, error, events, say, text_of


def last_question(model):
    return text_of(model.steps[-1].request["messages"][-1])


def test_the_agent_finds_patches_and_tests_a_bug(hermes, model, project):
    (project / "prices.py").write_text("def total(prices):\n    return sum(prices[1:])\n")
    (project / "check.py").write_text("from prices import total\nassert total([1, 2]) == 3\nprint('passed')\n")
    check = f"{sys.executable} -B check.py"
    model.will(
        call("terminal", command=check),
        call("search_files", pattern="def total"),
        call("read_file", path="prices.py"),
        call("patch", path="prices.py", old_string="prices[1:]", new_string="prices"),
        call("terminal", command=check),
        say("Fixed: it skipped the first price."),
    )
    done = hermes.run("chat", "-q", "The check fails; fix it.")
    failing, found, read, patched, passing = model.results
    assert failing["exit_code"] == 1 and "AssertionError" in failing["output"]
    assert found["matches"] == [{"path": "prices.py", "line": 1, "content": "def total(prices):"}]
    assert "2|    return sum(prices[1:])" in read["content"]
    assert "+    return sum(prices)" in patched["diff"]
    assert passing == {"output": "passed", "exit_code": 0}
    assert done.stdout == "Fixed: it skipped the first price.\n"
    assert "patch prices.py" in done.stderr


@pytest.mark.parametrize("flags", [("-z",), ("chat", "-Q", "-q"), ("-Q", "chat", "-q"), ("--oneshot",)])
def test_quiet_stdout_is_the_answer_alone(hermes, model, flags):
    model.will({**call("terminal", command="echo noise"), "content": "Let me look."}, say("The answer ✓"))
    done = hermes.run(*flags, "question", env={"LANG": "C"})
    assert done.stdout == "The answer ✓\n"
    assert re.fullmatch(r"session_id: \d{8}_\d{6}_[0-9a-f]{6}\n", done.stderr)


def test_json_has_the_answer_the_session_and_the_usage_of_every_step(hermes, model):
    model.will(call("terminal", command="true"), say("yes"))
    printed = hermes.json("-z", "well?")
    assert (printed["answer"], printed["outcome"], printed["usage"]["output_tokens"]) == ("yes", "done", 16)
    assert printed["usage"]["input_tokens"] == sum(each.size // 4 for each in model.steps)
    assert hermes.json("-r", printed["session_id"], "-z", "again")["session_id"] == printed["session_id"]


def test_json_reports_a_failure_as_one(hermes, model):
    model.will(error(401, "bad key"))
    printed = hermes.json("-z", "hi", code=1)
    assert (printed["answer"], printed["outcome"]) == ("", "failed") and "HTTP 401: bad key" in printed["error"]


def test_piped_input_joins_the_question_or_is_the_question(hermes, model):
    hermes.run("-z", "Summarise:", input="line one\r\nline two\n")
    assert last_question(model).startswith("Summarise:\n\nline one\nline two\n\n[Sent ")
    hermes.run(input="only piped")
    assert last_question(model).startswith("only piped\n")


def test_a_slow_pipeline_is_waited_for(hermes, model):
    pipeline = f"(sleep 2.5; echo late data) | {EXECUTABLE} -z question"
    subprocess.run(["sh", "-c", pipeline], env=hermes.env, check=True, capture_output=True)
    assert "late data" in last_question(model)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_pipe_that_the_launcher_left_open_is_not_waited_for(hermes, model):
    process = hermes.start("-z", "question", stdin=subprocess.PIPE)
    assert process.wait() == 0
    assert "Nothing came on stdin" in process.stderr.read()


@pytest.mark.parametrize(
    ("piped", "complaint"), [("x" * (9 << 20), "limit of 8 MB"), ("\0\1\2", "not text")], ids=[1, 2]
)
def test_unusable_piped_input_is_refused(hermes, model, piped, complaint):
    assert complaint in hermes.run("-z", "question", input=piped, code=1).stderr
    assert not model.exchanges


@pytest.mark.parametrize("question", ["-p work means what?", "--version is a flag", os.fsdecode(b"caf\xe9 latte")])
def test_a_question_is_only_ever_text(hermes, model, question):
    hermes.run("-z", question)
    assert last_question(model).startswith(question.replace("\udce9", "\ufffd"))


def test_continuing_by_recency_id_prefix_and_title(hermes, model):
    first = hermes.json("-z", "Plan the Trip")["session_id"]
    second = hermes.json("-z", "something else")["session_id"]
    assert hermes.json("-c", "-z", "more")["session_id"] == second
    assert hermes.json("chat", "-c", "plan the trip", "-q", "more")["session_id"] == first
    assert hermes.json("-c", "-z", "more")["session_id"] == first
    assert hermes.json("-r", second[:-1], "-z", "more")["session_id"] == second
    assert "something else" in text_of(model.steps[-1].request["messages"][1])
    assert "Did you mean 'Plan the Trip'" in hermes.run("-c", "Plan the Trap", "-z", "x", code=1).stderr
    assert "sessions start with" in hermes.run("-r", "2", "-z", "x", code=1).stderr


def test_continuing_nothing_fails(hermes, model):
    assert "no earlier session" in hermes.run("-c", "-z", "x", code=1).stderr
    assert not model.exchanges


def test_each_request_extends_the_last_byte_for_byte_across_restarts(hermes, model):
    model.will(call("terminal", command="echo é"), say("one"), call("read_file", path="absent"), say("two"))
    hermes.run("-z", "first")
    hermes.write("SOUL.md", "A persona that only new sessions get.")
    hermes.run("-c", "-z", "second")
    bodies = [each.body.partition(b'],"stream"') for each in model.steps]
    for (before, _, tools), (after, _, same_tools) in zip(bodies, bodies[1:]):  # noqa: B905, RUF007
        assert after.startswith(before) and tools == same_tools
    assert "the shell is new" in text_of(model.steps[2].request["messages"][-1])


def test_flags_choose_the_model_and_the_toolsets(hermes, model):
    hermes.run("-m", "other", "--provider", "custom", "-t", "File", "-z", "hi")
    request = model.steps[-1].request
    assert request["model"] == "other"
    assert [each["function"]["name"] for each in request["tools"]] == [
        "patch",
        "read_file",
        "search_files",
        "write_file",
    ]
    hermes.run("-t", "none", "-z", "hi")
    assert "tools" not in model.exchanges[-1].request


def test_another_provider_never_gets_this_ones_key(hermes, model):
    hermes.configure(model, model={"api_key": "key-for-custom"})
    hermes.write(".env", f"OPENROUTER_API_KEY=key-for-openrouter\nOPENROUTER_BASE_URL={model.url}\n")
    hermes.run("--provider", "openrouter", "-m", "x/y", "-z", "hi")
    assert model.steps[-1].headers["authorization"] == "Bearer key-for-openrouter"


def test_the_step_limit_asks_for_a_summary_and_fails(hermes, model):
    model.will(call("terminal", command="echo 1"), call("terminal", command="echo 2"), say("Half done."))
    done = hermes.run("--max-turns", "2", "-z", "work", code=1)
    assert done.stdout == "Half done.\n" and "limit of 2 steps" in done.stderr
    assert model.steps[-1].request["tool_choice"] == "none"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--max-turns", "lots", "-z", "x"], "not a whole number"),
        (["-t", "flie", "-z", "x"], "Did you mean 'file'"),
        (["caht"], "Did you mean 'chat'"),
        (["what is this?"], 'hermes -z "QUESTION"'),
        (["-z", "  "], "no question"),
        ([], "no question"),
        (["-z", "a", "-q", "b"], "once"),
        (["--nonsense"], "--nonsense"),
        (["-z", "explain", "backup"], "in quotes"),
        (["chat", "hello"], "hermes chat -q"),
    ],
)
def test_bad_usage_exits_2(hermes, model, arguments, complaint):
    done = hermes.run(*arguments, code=2)
    assert complaint in done.stderr and not done.stdout and not model.exchanges


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (error(401, "Incorrect API key: secret-key-123"), "Check model.api_key in ~/.hermes/config.yaml"),
        (error(404, "The model `scripted` does not exist"), "has no model 'scripted'"),
        (Raw(b"404 page not found", 404), "Check model.base_url"),
        (Raw(b"<!doctype html><p>Sign in</p>", content_type="text/html"), "web page"),
        (Raw(b"", 301, headers=(("Location", "https://elsewhere/v1"),)), "https://elsewhere/v1"),
        (error(429, "no money", type="insufficient_quota"), "out of credit"),
    ],
)
def test_a_refusal_names_what_to_change_and_is_not_retried(hermes, model, reply, complaint):
    hermes.configure(model, model={"api_key": "secret-key-123"})
    model.will(reply)
    done = hermes.run("-z", "hi", code=1)
    assert complaint in done.stderr and "secret-key-123" not in done.stderr
    assert not done.stdout and len(model.exchanges) == 1


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"base_url": "http://127.0.0.1:PORT/v1"}, "connection refused"),
        ({"base_url": "localhost:8080"}, "not an address"),
        ({"base_url": "http://localhost:port/v1"}, "not an address"),
        ({"provider": "openruter"}, "Did you mean 'openrouter'"),
        ({"provider": "openrouter", "base_url": ""}, "OPENROUTER_API_KEY"),
        ({"default": ""}, "No model is named"),
        ({"api_key": "${NOT_SET}"}, "NOT_SET"),
        ({"api_key": "$NOT_SET"}, "NOT_SET"),
        ({"api_key": "sk-…abc"}, "Copy the key again"),
    ],
)
def test_wrong_settings_are_named(hermes, model, settings, complaint):
    settings = json.loads(json.dumps(settings).replace("PORT", str(free_port())))
    hermes.configure(model, model=settings, agent={"api_max_retries": 1})
    assert complaint in hermes.run("-z", "hi", code=1).stderr
    assert not model.exchanges


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_a_signal_ends_the_command_and_leaves_a_session_that_continues(hermes, model, project, number, code):
    model.will(call("terminal", command="flock held sleep 300 | cat"))
    process = hermes.start("--json", "-z", "work")
    wait_until(lambda: is_locked(project / "held"))
    process.send_signal(number)
    assert process.wait() == code and json.load(process.stdout)["outcome"] == "cancelled"
    assert not is_locked(project / "held")
    hermes.run("-c", "-z", "go on")
    assert "cancelled" in model.results[0]["error"]


def test_model_text_cannot_send_codes_to_a_terminal(hermes, model):
    model.will(events(chunk({"content": "safe\x1b"}), chunk({"content": "]0;title\x07\x1b[2J text"}, "stop")))
    screen = hermes.in_terminal("chat", "-q", "hi", env={"NO_COLOR": "1"}).read()
    assert "safe" in screen and "\x1b" not in screen and "\x07" not in screen


def test_version(hermes):
    assert re.fullmatch(r"hermes \d+\.\d+\.\d+\n", hermes.run("--version").stdout)
    assert hermes.run("version").stdout == hermes.run("-V").stdout
    assert not hermes.root.exists()


def test_resuming_with_another_model_or_in_another_folder_says_so(hermes, model, tmp_path):
    hermes.run("-m", "private", "-z", "hi")
    notices = hermes.run("-c", "-z", "more", cwd=tmp_path).stderr
    assert "was with private (custom)" in notices and f"now works in {tmp_path}" in notices
    assert hermes.run("-c", "-z", "more").stderr.count("\n") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_an_answer_that_cannot_be_written_is_a_failure(hermes, model):
    with open("/dev/full", "w") as full:
        complaint = hermes.run("-z", "hi", stdout=full, code=1).stderr
    assert "No space left" in complaint and "Exception" not in complaint
