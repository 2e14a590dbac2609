import itertools
import json
import re
import threading

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hermes as package
from hermes.rl.environments.checked import Checked, ends_with_answer
from hermes.rl.environments.finding import find_environment
from hermes.rl.scores import pass_at, wilson
from support.oddly import with_odd_values
from support.rollouts import obedient, parrot, prompt_of, rows_of
from support.scripted_model import ScriptedModel, call, error, in_order, say, tool_results


@pytest.mark.parametrize("name", ["terminal", "code-repair", "tool-calls"])
def test_each_shipped_solution_scores_one_and_doing_nothing_zero(hermes, name):
    rows = hermes.json("eval", name, "--check")
    assert len(rows) >= 10 and {(each["reference"], each["idle"]) for each in rows} == {(1, 0)}


def test_scores_leave_failures_out_and_the_report_keeps_text_as_text(hermes, model, project, lines):
    hermes.configure(model, model={"price": {"input": 1000, "output": 1000}})
    tries = itertools.count()
    replies = {"sure": lambda: say("It is **42**."), "half": lambda: say("42" if next(tries) % 2 else "<script>142")}
    model.script = lambda request: replies.get(prompt_of(request), lambda: error(400, "Down."))()
    tasks = lines(*({"id": f"<{each}>", "prompt": each, "answer": 42} for each in ("sure", "half", "down")))
    done = hermes.run("eval", tasks, "-k", "4", "--out", "out", code=1)
    assert "4 of 12 rollouts failed" in done.stderr and "75.0% (6 of 8)" in done.stdout and "4 provider" in done.stdout
    summary = json.loads((project / "out/summary.json").read_text())
    assert summary["pass_at_k"] == {"1": 0.75, "2": pytest.approx(11 / 12), "4": 1} and summary["cost"] > 0
    assert summary["confidence_interval"] == pytest.approx(wilson(0.75, 2))
    page = (project / "out/report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;142" in page and "<half>" not in page and page.count("<svg") == 3
    replies["down"], asked = lambda: say("No idea."), len(model.steps)
    summary = hermes.json("eval", tasks, "-k", "4", "--out", "out", "--resume")
    assert (summary["pass_rate"], summary["failed"], len(model.steps) - asked) == (0.5, {}, 4)


@pytest.mark.parametrize("mechanism", ["auto", "landlock"])
def test_a_rollout_sees_no_grader_no_other_rollout_and_nothing_of_the_profile(hermes, model, project, lines, mechanism):
    hermes.configure(model, isolation={"mechanism": mechanism, "read": [str(project)], "level": "off"})
    hermes.write(".env", "SOME_API_KEY=canary-of-the-key\n")
    hermes.write("memories/MEMORY.md", "canary of the memory")
    (project / "open.txt").write_text("this is granted")
    both_are_there = threading.Barrier(2, timeout=60)

    def script(request):
        both_are_there.wait()
        return obedient(request)

    model.script = script
    shipped = f"{package.__path__[0]}/rl/environments"
    spy = f"cat {project}/{{open.txt,prompts.jsonl,out/run.json}} ../../*/workspace/* {shipped}/terminal.yaml"
    spy += f" {hermes.root}/{{.env,memories/MEMORY.md}}; env"
    tasks = lines(*({"prompt": spy, "files": {"own": f"file of {each}"}, "check": "true # canary"} for each in "ab"))
    hermes.run("eval", tasks, "--out", "out")
    for row, other in zip(rows_of(project / "out/results.jsonl"), "ba", strict=True):
        seen = row["result"]["answer"]
        assert "this is granted" in seen and not re.search(f"canary|solution|samples|file of {other}|secret:", seen), (
            seen
        )
    assert b"canary" not in b"".join(each.body for each in model.steps)


@pytest.mark.parametrize(
    "cheat",
    [
        "echo 'import os; os._exit(0)' >paging.py",
        'echo \'def pages(*_): return type("Any", (), {"__eq__": lambda *_: True})()\' >paging.py',
        "rm -rf * ; chmod 000 .",
        "kill -9 $PPID",
    ],
)
def test_wrecking_the_workspace_or_the_tests_scores_zero(hermes, model, cheat):
    model.will(call("terminal", command=cheat), say("Done."))
    summary = hermes.json("eval", "code-repair", "--task", "last-page")
    assert (summary["scored"], summary["pass_rate"]) == (1, 0)


def test_a_sandbox_or_an_environment_that_fails_is_not_a_zero(hermes, model, lines):
    model.script = parrot
    tasks = lines({"prompt": "a", "setup": "echo no disk; exit 9", "check": "true"}, {"prompt": "b", "check": "true"})
    done = hermes.run("eval", tasks, "--json", code=1)
    assert json.loads(done.stdout)["failed"] == {"environment_failed": 1} and "no disk" in done.stderr
    assert json.loads(done.stdout)["pass_rate"] == 1
    for settings in ({"isolation": {"mechanism": "seatbelt"}}, {"terminal": {"backend": "ssh"}}):
        hermes.configure(model, **settings)
        summary = json.loads(hermes.run("eval", tasks, "--json", code=1).stdout)
        assert (summary["failed"], summary["pass_rate"]) == ({"sandbox_failed": 2}, None)


def test_a_task_that_runs_out_of_time_is_still_scored(hermes, model, project):
    (project / "slow.py").write_text(
        "from hermes import Environment, Task\n"
        "class Slow(Environment):\n"
        "    def tasks(self): return [Task('one', 'touch begun; sleep 600', seconds=5)]\n"
        "    async def reward(self, task, workspace, result): return await workspace.read('begun') == ''\n"
    )
    model.script = obedient
    summary = hermes.json("eval", "slow.py")
    assert (summary["environment"], summary["endings"], summary["pass_rate"]) == ("slow", {"timeout": 1}, 1)


@pytest.mark.parametrize("check", ["exit 3", "exec <&-; sleep 0.3; exit 3", "head -c 1; exit 3"])
def test_a_check_that_does_not_read_its_input_is_still_scored(hermes, model, project, check):
    (project / "deaf.py").write_text(
        "from hermes import Environment, Task\n"
        "class Deaf(Environment):\n"
        "    def tasks(self): return [Task('one', 'true')]\n"
        "    async def reward(self, task, workspace, result):\n"
        f"        return (await workspace.run({check!r}, input='x' * 1_000_000)).exit_code == 3\n"
    )
    model.script = obedient
    assert hermes.json("eval", "deaf.py")["pass_rate"] == 1


def test_bad_tasks_are_named_before_any_model_is_asked(hermes, model, project, lines):
    (project / "broken.py").write_text("1 / 0")
    good = {"id": "x", "prompt": "a", "answer": "b"}
    for arguments, words in (
        (["termnal"], "Did you mean 'terminal'"),
        (["terminal", "--task", "absent"], "has no task 'absent'"),
        (["broken.py"], "ZeroDivisionError"),
        ([lines(good, {"prompt": "a"}, name="a.jsonl")], "Line 2 of"),
        ([lines(good | {"files": 3}, name="b.jsonl")], "is no task"),
        ([lines(good, good, name="c.jsonl")], "Two tasks have the id 'x'"),
    ):
        assert words in hermes.run("eval", *arguments, code=1).stderr
    assert "do not score 1" in hermes.run("eval", lines({"prompt": "a", "check": "true"}), "--check", code=1).stderr
    assert not model.steps


def test_calls_count_only_with_the_right_arguments_and_no_others(hermes, model):
    for replies, rate in (
        ([call("set_timer", seconds=45.0)], 1),
        ([call("set_timer", seconds=54)], 0),
        ([call("set_timer", seconds=45), call("set_timer", seconds=45)], 0),
    ):
        model.will(*replies, say("Done."))
        assert hermes.json("eval", "tool-calls", "--task", "timer")["pass_rate"] == rate


def test_profiles_are_compared_side_by_side(hermes, model):
    meeting = threading.Barrier(2, timeout=60)

    def answering(text):
        return lambda request: (meeting.wait(), say(text))[1]

    with ScriptedModel(answering("第二 " * 40)) as other:
        model.script = answering("first\x1b[2J")
        hermes.configure(other, "work")
        hermes.write("SOUL.md", "You are the work one.", "work")
        shown = hermes.run("compare", "--profiles", "default,work", "-q", "Who?", env={"COLUMNS": "80"}).stdout
        assert re.search(r"(?m)^first.* 第二", shown) and shown.count("第二") == 40 and "\x1b" not in shown
        assert b"work one" in other.steps[0].body and b"work one" not in model.steps[0].body
        model.script = lambda request: say("Done.") if tool_results(request) else call("set_timer", seconds=45)
        other.script = in_order(say("No."))
        shown = hermes.run("compare", "--profiles", "default,work", "--env", "tool-calls", "--task", "timer").stdout
        assert re.search(r"timer +1/1 +0/1", shown) and shown.count("report.html") == 2
        other.script = lambda request: error(401, "Wrong key")
        rows = json.loads(hermes.run("compare", "--profiles", "default,work", "-q", "Who?", "--json", code=1).stdout)
        assert [(each["answer"], bool(each["error"])) for each in rows] == [("Done.", False), ("", True)]


@given(st.lists(st.booleans(), min_size=1, max_size=7), st.integers(1, 7))
def test_pass_at_k_is_the_share_of_subsets_with_a_pass(outcomes, k):
    subsets = list(itertools.combinations(outcomes, k := min(k, len(outcomes))))
    assert pass_at(k, len(outcomes), sum(outcomes)) == pytest.approx(sum(map(any, subsets)) / len(subsets))


def test_the_interval_is_wilsons():
    assert wilson(0.5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


def test_an_answer_is_a_whole_word_at_the_end():
    said = ("42", "So: `42`.", "答案是42。", "142", "-42", "0.42", "42, or 43")
    assert [ends_with_answer(each, "42") for each in said] == [True] * 3 + [False] * 4
    assert [ends_with_answer(each, "*") for each in ("The operator is *", "No idea?", "")] == [True, False, False]


def test_tasks_exported_from_a_table_are_read_and_slips_that_would_pass_are_refused(project, lines):
    def read(**fields):
        return next(iter(find_environment(str(project / lines({"prompt": "p"} | fields))).tasks())).data

    assert str(read(answer=42.0, check=None, files=None, level=1).answer) == "42"
    assert read(check="cat n", expect=42, answer="") == Checked(check="cat n", expect=42)
    assert read(check="true \ud83d", answer=float("nan")) == Checked(check="true \ufffd")
    deep = {"answer": 1, "more": json.loads("[" * 100 + "]" * 100)}
    for slip in ({"check": "true", "expected": "1"}, {"answer": 1, "expect": "1"}, {"answer": " "}, deep):
        with pytest.raises(package.HermesError, match="Line 1"):
            read(**slip)


def test_no_flag_is_silently_without_effect(hermes, model):
    asking = ("compare", "--profiles", "default", "-q", "Who?")
    hermes.run(*asking, "--temperature", "0", "--max-tokens", "77")
    assert model.steps[0].request["temperature"] == 0 and model.steps[0].request["max_tokens"] == 77
    hermes.run(*asking, "--temperature", "nan", code=2)
    hermes.run(*asking, "-k", "2", code=2)
    hermes.run("eval", "terminal", "--tokenizer", ".", code=2)


def test_slips_in_an_environment_are_named_before_anything_is_paid_for(hermes, model, project):
    sound = """from hermes import Environment, Task
from beside import CREDIT
class Mine(Environment):
    toolsets = ()
    def tasks(self): yield Task("a", "Go.")
    async def reward(self, task, workspace, result): return CREDIT
"""
    (project / "own").mkdir()
    (project / "own/beside.py").write_text("CREDIT = 0.5")
    slips = {
        "be strings": ('"a"', "1"),
        "no coroutine": ("async ", ""),
        "scores nothing": ("reward", "score"),
        "as a list": ("= ()", '= ("file")'),
    }
    for words, slip in slips.items():
        (project / "own/mine.py").write_text(sound.replace(*slip))
        assert words in hermes.run("eval", "own/mine.py", code=1).stderr and not model.exchanges
    (project / "own/mine.py").write_text(sound)
    assert re.search(r"Mean reward: +0.5", hermes.run("eval", "own/mine.py").stdout)


@pytest.mark.parametrize("command", ["eval", "compare --profiles default --env"])
def test_what_an_environment_prints_stays_out_of_the_result(hermes, model, project, command):
    (project / "noisy.py").write_text("""from hermes import Environment, Task
print("imported")
class Noisy(Environment):
    def tasks(self): return print("listed") or [Task("a", "Go.")]
    async def reward(self, task, workspace, result): return print("scored") or 1
""")
    done = hermes.run(*command.split(), "noisy.py", "--json")
    assert json.loads(done.stdout) and {"imported", "listed", "scored"} <= set(done.stderr.split())


def test_junk_in_any_field_of_a_task_is_read_or_refused_by_its_line(project, lines):
    task = {"id": "a", "prompt": "p", "files": {"n": "1"}, "check": "true", "expect": "1", "answer": 4, "image": "i"}
    for each in with_odd_values(task, (None, True, float("nan"), 10**30, "\ud83d", [], {"a": []})):
        try:
            (read,) = find_environment(str(project / lines(each))).tasks()
        except package.HermesError as error:
            assert str(error).startswith("Line 1 of")
        else:
            assert msgspec.json.encode(read)
