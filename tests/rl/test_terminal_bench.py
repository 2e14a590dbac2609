"""Tasks of our own in Terminal-Bench's two layouts, here and on each remote back end."""

import json

import pytest

from support.rollouts import obedient, rows_of

NEW = {
    "task.toml": "\ufeff[agent]\r\ntimeout_sec = 60.0\r\n",
    "instruction.md": "cat /app/data/in.txt /tests/* /solution/*",
    "environment/Dockerfile": 'FROM debian\n# Made up.\nWORKDIR /app\nENV WORD="two words"\n'
    "COPY stuff/ /app/data\nRUN echo made \\\n  >>data/in.txt\n",
    "environment/stuff/in.txt": "given\n",
    "solution/solve.sh": 'echo "$WORD" | cat /app/data/in.txt - >/app/out.txt\r\n',
    "tests/wanted": "given\nmade\ntwo words\n",
    "tests/test.sh": "cmp out.txt /tests/wanted; echo $((! $?)) >/logs/verifier/reward.txt",
}
OLD = {
    "task.yaml": "instruction: |\n  ls -R /app\n",
    "Dockerfile": "FROM debian\nCOPY . /app/\n",
    "solution.sh": "touch /app/done",
    "tests/name": "done",
    "run-tests.sh": 'test -e "/app/$(cat "$TEST_DIR"/name)" && echo PASSED test_it || echo FAILED test_it',
}


@pytest.fixture
def tasks(project):
    def write(**folders):
        for name, files in folders.items():
            for path, text in files.items():
                (file := project / "tasks" / name / path).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())
        return "tasks"

    return write


def test_both_layouts_are_laid_out_solved_and_graded_out_of_sight(hermes, model, project, tasks):
    rows = hermes.json("eval", tasks(new=NEW, old=OLD), "--check")
    assert [(each["task"], each["reference"], each["idle"]) for each in rows] == [("new", 1, 0), ("old", 1, 0)]
    model.script = obedient
    assert hermes.json("eval", "tasks", "--out", "out")["scored"] == 2
    new, old = (each["result"]["answer"] for each in rows_of(project / "out/results.jsonl"))
    assert "given\\nmade" in new and "two words" not in new and "Dockerfile" in old and "solution" not in old


def test_what_cannot_be_built_or_gives_no_verdict_is_not_scored(hermes, model, tasks):
    model.script = obedient
    forged = {"instruction.md": "mkdir -p /logs/verifier; echo 1 >/logs/verifier/reward.txt", "tests/test.sh": "exit 7"}
    unready = NEW | {"tests/test.sh": "PATH=/absent uvx pytest || echo 0 >/logs/verifier/reward.txt"}
    folder = tasks(staged=NEW | {"environment/Dockerfile": "COPY --from=build /a /b"}, silent=NEW | forged, no=unready)
    done = hermes.run("eval", folder, "--json", code=1)
    assert json.loads(done.stdout)["failed"] == {"environment_failed": 3}
    assert "needs a real build" in done.stderr and "no verdict (exit code 7)" in done.stderr


def test_the_habits_of_real_tasks(hermes, tasks):
    new = NEW | {
        "task.toml": '[environment]\nworkdir = "/app/w"\nenv = {A = \'a "b"\'}\n[verifier.env]\nB = "${UNSET:-b}"',
        "environment/Dockerfile": "FROM debian\nENV TO=/app/to\nWORKDIR $TO\nCOPY stuff/in.txt ${TO}\n\f\n"
        'RUN [ "$TO" ] && [ -f in.txt ]',
        "solution/solve.sh": 'test -f /app/to/in.txt && echo "$A$B" >out',
        "tests/test.sh": 'test "$(cat /app/w/out)$B" = \'a "b"b\'; echo $((! $?)) >/logs/verifier/reward.txt',
    }
    noise = "echo ERROR logged; echo == short test summary info ==; echo 'SKIPPED [1] a'\n"
    old = OLD | {
        "Dockerfile": "FROM debian\nCOPY solution_stub.py /app",
        "solution_stub.py": "",
        "run-tests.sh": noise + OLD["run-tests.sh"],
    }
    assert [each["sound"] for each in hermes.json("eval", tasks(new=new, old=old), "--check")] == [True, True]
