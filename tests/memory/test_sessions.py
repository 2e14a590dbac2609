import contextlib
import itertools
import json
import os
import sqlite3
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hermes.journal.catalog import copy_session
from hermes.journal.opening import connected
from hermes.journal.search.search import Wanted, search_sessions
from hermes.journal.sessions import SessionRecord
from support.command import wait_until
from support.scripted_model import call, in_order, say, text_of

TEXTS = {
    "chinese": "请检查redis配置文件",
    "split": "分配，置换",
    "japanese": "明日は東京タワーへ行きます。",
    "signs": 'run x.py --a-b, in C++ at 100% with my_var and a " mark',
    "words": "run x py a b in c at 100 with my var",
    "prose": "We are deploying the Café service on Friday",
}


def found(agent, query):
    session = agent.session
    hits = agent.drive(search_sessions(session.profile, session.caller.store, Wanted(query, 20), print))
    return {name for name, text in TEXTS.items() if any(hit.snippet == text for hit in hits)}


def sql(hermes, *statements):
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db")) as connection, connection:
        return [connection.execute(each).fetchall() for each in statements][-1]


def test_words_of_any_script_and_punctuation_are_found_as_typed(agent):
    for text in TEXTS.values():
        agent.turn(say("ok"), text=text)
    expected = {
        "chinese": ["配置", "redis", "REDIS配置", "检查 文件"],
        "japanese": ["東京", "タワー"],
        "signs": ["a-b", "x.py", "c++", '"', "%", "100%", "my_var", "_"],
        "prose": ["deploy cafe", "Friday?", "deplo*", '"on friday"', "nowhere OR friday"],
    }
    for name, queries in expected.items():
        assert [found(agent, query) for query in queries] == [{name}] * len(queries), queries
    assert found(agent, "friday OR %") == {"prose", "signs"} and found(agent, "\udcff") == set()
    assert found(agent, '"friday on"') == found(agent, "friday nowhere") == found(agent, "1%0") == set()


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*'"*():^-+ \0{}配é', "OR ", "AND ", "NEAR(", "NOT ", "text:", "redis"])).map("".join))
def test_no_query_is_a_syntax_error(agent, query):
    if not agent.session:
        agent.turn(say("ok"), text=TEXTS["chinese"])
    assert found(agent, query) <= {"chinese"}


def test_the_tool_ranks_shows_the_text_around_a_hit_and_stays_in_its_profile(hermes, agent, model):
    hermes.configure(model, "other")
    foreign = hermes.json("-p", "other", "-z", "the walrus of another client")["session_id"]
    hermes.run("-z", f"{'padding ' * 300} the walrus lives in the harbour {'padding ' * 300}")
    model.will(call("terminal", command="printf 'one\\nwalrus walrus\\n'"))
    hermes.run("-z", "run it")
    results = agent.call("session_search", query="walrus", role_filter="user,tool")["results"]
    assert [each["role"] for each in results] == ["tool", "user"]
    assert "walrus lives in the harbour" in results[1]["snippet"] and len(results[1]["snippet"]) < 600
    assert (
        "harbour"
        in agent.call("session_search", query="where does the walrus live these days")["results"][0]["snippet"]
    )
    around = agent.call("session_search", around_message_id=results[1]["message_id"])["messages"]
    assert [(each["role"], len(each["text"]) > 4000) for each in around] == [("user", True), ("assistant", False)]
    assert len(agent.call("session_search")["sessions"]) == 3
    assert "No session" in agent.call("session_search", session_id=foreign)["error"]


@pytest.mark.parametrize(
    "damage",
    ["UPDATE search_data SET block = x'ff00ff00ff' WHERE id > 1", "DROP TABLE search_config", "DROP TABLE search"],
)
def test_a_damaged_index_is_rebuilt(hermes, model, damage):
    hermes.run("-z", "a needle")
    assert len(hermes.json("sessions", "search", "needle")) == 1
    sql(hermes, damage)
    assert [each["snippet"] for each in hermes.json("sessions", "search", "needle")] == ["a needle"]


def test_sessions_are_listed_shown_renamed_and_exported(hermes, model, project):
    model.will(call("terminal", command="echo '```'"), say("Done 好"))
    first = hermes.json("-z", "Tidy up\nplease")["session_id"]
    second = hermes.json("-z", "Another")["session_id"]
    hermes.run("sessions", "rename", first, "Spring", "cleaning")
    listed = [
        [each[name] for name in ("id", "title", "source", "messages")] for each in hermes.json("sessions", "list")
    ]
    assert listed == [[second, "Another", "cli", 2], [first, "Spring cleaning", "cli", 4]]
    assert "````\n```" in hermes.run("sessions", "show", "spring cleaning").stdout
    hermes.run("sessions", "export", "all.jsonl")
    exported = [json.loads(line) for line in (project / "all.jsonl").read_text().splitlines()]
    assert [each["role"] for each in exported[0]["messages"]] == ["user", "assistant", "tool", "assistant"]
    assert exported[0] == hermes.json("sessions", "show", first) and len(exported) == 2
    hermes.run("sessions", "export", "one.md", "--session-id", first)
    assert (project / "one.md").read_text().startswith("# Spring cleaning")
    assert (hermes.json("sessions", "stats")["messages"], hermes.json("sessions", "list", "--source", "cron")) == (
        6,
        [],
    )
    hermes.run("sessions", "show", "absent", code=1)


def test_deleting_leaves_no_trace_in_the_database_its_index_or_its_files(hermes, model):
    model.will(call("terminal", command="seq 100000"))
    doomed = hermes.json("-z", "the word xylophone")["session_id"]
    hermes.run("-z", "the word that stays")
    assert len(hermes.json("sessions", "search", "word")) == 2
    hermes.run("sessions", "delete", doomed, code=2)
    hermes.run("sessions", "delete", doomed, "-y")
    assert len(hermes.json("sessions", "search", "word")) == 1 and not os.listdir(hermes.root / "cache/results")
    assert not any(b"xylophon" in path.read_bytes() for path in hermes.root.glob("sessions.db*"))


def test_an_unclear_name_deletes_nothing(hermes, model):
    for name in ("", "hi"):
        hermes.run("-z", "hi")
        hermes.run("sessions", "delete", name, "-y", code=1)
    assert len(hermes.json("sessions", "list")) == 2


def test_branch_retry_title_and_resume_and_a_branch_outlives_its_pruned_origin(hermes, model):
    def enter(text, expected):
        chat.expect_exact("\x1b[?2004h")
        chat.send(text + "\r")
        chat.expect(expected)

    def said():
        return [text_of(each).partition("\n")[0] for each in model.steps[-1].request["messages"][1:]]

    model.will(say("first try"), say("second try"), say("in the branch"), say("in the origin"))
    chat = hermes.in_terminal()
    enter("/title Origin", "Title: Origin")
    enter("question", "first try")
    enter("/retry", "second try")
    enter("/branch Other way", "Continuing: Other way")
    enter("go left", "in the branch")
    assert said() == ["question", "second try", "go left"]
    enter("/resume origin", "Continuing: Origin")
    enter("go right", "in the origin")
    assert said() == ["question", "second try", "go right"]
    enter("/quit", "Resume with")

    sql(hermes, "DROP TRIGGER entries_never_change", "UPDATE entries SET created_at = 1")
    hermes.run("-c", "Other way", "-z", "lately")
    hermes.run("sessions", "prune", "--older-than", "30", "-y")
    assert [each["title"] for each in hermes.json("sessions", "list")] == ["Other way"]
    hermes.run("-c", "-z", "onward")
    assert said() == ["question", "second try", "go left", "in the branch", "lately", "done", "onward"]


def test_a_title_is_found_in_the_background_and_never_delays_an_answer(hermes, model):
    released, answers = threading.Event(), in_order(say("one"), say("two"))
    model.script = lambda request: (
        answers(request) if request.get("tools") else released.wait() and say('"A Better Name"')
    )
    chat = hermes.in_terminal()
    for question, answer in (("hello there", "one"), ("and again", "two")):
        chat.expect_exact("\x1b[?2004h")
        chat.send(question + "\r")
        chat.expect(answer)
    assert sql(hermes, "SELECT title FROM sessions") == [("hello there",)]
    released.set()
    wait_until(lambda: sql(hermes, "SELECT title FROM sessions") == [("A Better Name",)])


@pytest.mark.real
def test_search_by_meaning_finds_what_shares_no_word(hermes, model):
    hermes.configure(model, session_search={"semantic": True})
    for text in (
        "My car will not start, the battery is flat",
        "Bake the bread for forty minutes",
        "The invoice is overdue",
    ):
        hermes.run("-z", text)
    network = {name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "SSL_"))}
    assert "battery" in hermes.json("sessions", "search", "vehicle engine trouble", env=network)[0]["snippet"]
    assert "invoice" in hermes.json("sessions", "search", "unpaid bill", env={"HF_HUB_OFFLINE": "1"})[0]["snippet"]


def test_the_originals_parameters_that_are_not_here_are_refused_by_name(hermes, agent):
    for tool, arguments, named in (
        ("memory", {"operations": [{"action": "add", "content": "x"}], "content": "y"}, "'operations'"),
        ("session_search", {"query": "go", "sort": "oldest"}, "'sort'"),
        ("session_search", {"query": "go", "profile": "other"}, "'profile'"),
        ("session_search", {"query": "go", "role_filter": "human"}, "'human'"),
    ):
        assert named in agent.call(tool, **arguments)["error"]
    assert not (hermes.root / "memories/MEMORY.md").exists()
    assert agent.call("session_search", query="go", session_id="", around_message_id=0, sort=None)["results"]


def test_retry_sends_all_that_the_user_said_in_the_turn_again(hermes, model, project):
    Image.new("RGB", (8, 8), "red").save(project / "red.png")
    hermes.run("-z", "What is this?", "--image", "red.png")
    hermes.run("-c", "-z", "/retry")
    first, again = (each.request["messages"][1:] for each in model.steps)
    assert [each["content"][-1] for each in again] == [first[0]["content"][-1]] and "What is" in text_of(again[0])


def test_pruning_the_head_of_a_chain_takes_its_files_and_leaves_the_rest_under_the_ids_that_are_listed(hermes, model):
    model.will(call("terminal", command="seq 100000"))
    chain = [hermes.json("-z", "begin")["session_id"], "cron_0123456789ab_20300101_090000", "of-the-original-24-0"]
    sql(hermes, "DROP TRIGGER entries_never_change", "UPDATE entries SET created_at = 1")
    with connected(hermes.root, print) as connection:
        for source, name in itertools.pairwise(chain):
            copy_session(connection, source, SessionRecord(name, "cli", "A branch", "/"))
    assert os.listdir(hermes.root / "cache/results") == chain[:1]
    hermes.run("sessions", "prune", "-y")
    listed = [line.split()[0] for line in hermes.run("sessions", "list").stdout.splitlines()[2:]]
    assert listed == chain[:0:-1] and not os.listdir(hermes.root / "cache/results")
    assert [hermes.json("sessions", "show", each)["message_count"] for each in listed] == [4, 4]
