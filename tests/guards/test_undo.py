import os
import subprocess

import pytest

from hermes.core.errors import HermesError
from hermes.core.events import Notice
from hermes.host.slash.table import run_command
from support.command import wait_until
from support.scripted_model import call, say, text_of


@pytest.fixture
def slash(agent):
    async def agree(question):
        run.questions.append(question.text)
        return run.answer

    def run(text):
        return agent.drive(run_command(agent.drive(agent.open()), text))

    run.questions, run.answer, agent.ask = [], "Yes", agree
    return run


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {
        path: (path.lstat().st_mode, os.readlink(path) if path.is_symlink() else path.read_bytes()) for path in files
    }


def test_undo_takes_turns_out_of_the_prompt_and_hands_back_the_message(agent, model, slash):
    for text in ("one", "two", "three"):
        agent.turn(call("terminal", command="true"), say(f"answer {text}"), text=text)
    assert [slash("/undo").text for _ in range(2)] == ["three", "two"]
    agent.turn(say("ok"), text="four")
    said = [text_of(each)[:10] for each in model.steps[-1].request["messages"] if each["role"] in ("user", "assistant")]
    assert said == ["one\n\n[Sent", "", "answer one", "four\n\n[Sen"]
    slash("/undo"), slash("/undo")
    with pytest.raises(HermesError, match="no turn"):
        slash("/undo")


def test_rollback_puts_back_what_tools_and_commands_did_and_leaves_git_alone(agent, model, project, tmp_path, slash):
    for name in ("patched", "edited", "sub/deleted", "run.sh", "../outside"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(f"old {name}\n")
    (project / "run.sh").chmod(0o755)
    (project / "link").symlink_to("edited")
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    before = tree(project) | {"outside": (tmp_path / "outside").read_text()}
    agent.turn(
        call("patch", path="patched", old_string="old", new_string="new"),
        call("terminal", command="echo more >> edited; echo twice >> patched; rm sub/deleted link run.sh; rmdir sub"),
        call("terminal", command="mkdir -p new/deep; cd new; echo x > deep/file"),
        call("write_file", path="deep/file", content="y"),
        call("write_file", path=str(tmp_path / "outside"), content="new"),
    )
    changed = tree(project)
    assert "-more" in slash("/rollback diff") and not slash.questions
    slash.answer = "No"
    slash("/rollback")
    assert tree(project) == changed and "+old patched" in slash.questions[0]
    slash.answer = "Yes"
    assert slash("/rollback") == "Put back 7 file(s)."
    assert tree(project) | {"outside": (tmp_path / "outside").read_text()} == before
    agent.turn(say("ok"))
    assert "took back your changes" in text_of(model.steps[-1].request["messages"][-2])


def test_rollback_goes_turn_by_turn_and_spares_later_edits(agent, project, slash):
    agent.shell("echo 1 > a; echo 1 > b")
    agent.shell("echo 2 > a; echo 2 > b")
    agent.shell("make --version")
    (project / "b").write_text("the user's own")
    (project / "c").write_text("the user's own")
    assert "changed since: b" in slash("/rollback") and (project / "a").read_text() == "1\n"
    slash("/rollback")
    assert sorted(os.listdir(project)) == ["b", "c"] and "No turn" in slash("/rollback")


def test_the_diff_names_its_turn_and_shows_no_secret(hermes, agent, project, slash):
    hermes.write(".env", "MY_KEY=a-key-of-the-profile\n")
    (project / ".env").write_text("K=a-key-of-the-profile\n")
    agent.turn(call("terminal", command="echo K=2 > .env"), text="change the key")
    agent.turn(call("terminal", command="touch ../elsewhere"), text="a later turn")
    shown = slash("/rollback diff")
    assert "“change the key”" in shown and "+K=[secret:MY_KEY]" in shown and "outside the working folder" in shown


def test_a_turn_that_was_killed_can_be_rolled_back(hermes, model, project):
    (project / "f").write_text("old")
    model.will(call("terminal", command="echo new > f; sleep 300"))
    process = hermes.start("-z", "work")
    wait_until(lambda: (project / "f").read_text() == "new\n")
    process.kill()
    chat = hermes.in_terminal("-c")
    for typed in ("/rollback", "y"):
        chat.expect_exact("\x1b[?2004h")
        chat.send(typed + "\r")
    chat.expect("Put back 1")
    assert (project / "f").read_text() == "old"


def test_time_and_space_are_bounded_and_what_is_missed_is_said(hermes, agent, model, project, slash):
    hermes.configure(model, checkpoints={"max_file_size_mb": 1, "max_total_size_mb": 2, "max_snapshots": 3})
    (project / "large").write_bytes(bytes(2 << 20))
    for _ in range(6):
        agent.shell("head -c 500000 /dev/urandom > random; echo x >> large")
    assert "too large to keep: large" in slash("/rollback")
    for name in "abcdef":
        (project / name).write_bytes(os.urandom(900_000))
    agent.shell("touch x")
    assert "too large to checkpoint" in agent.seen(Notice)[-1].text
    agent.close()
    assert (hermes.root / "checkpoints/files.db").stat().st_size < 4 << 20


def test_a_session_in_the_home_folder_keeps_nothing_of_any_profile(hermes, agent, model, slash):
    hermes.configure(model, terminal={"cwd": "~"}, isolation={"level": "off"})
    other = hermes.write("SOUL.md", "before", "other")
    agent.shell(f"echo x > note; echo after > {other}")
    assert slash("/rollback") == "Put back 1 file(s)." and other.read_text() == "after\n"
