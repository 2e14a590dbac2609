"""The ways in which real servers bend the format."""

import json
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes.core.entries import Assistant, Usage
from hermes.core.events import Delta, Restart
from hermes.net.sse import EventParser
from hermes.providers.wires.text_calls import TextCallSplitter
from hermes.providers.wires.thinking import ThinkingSplitter
from support.scripted_model import Raw, chunk, error, events, say

A, B = '{"path": "a"}', '{"path": "b"}'


def piece(index=None, id=None, name=None, arguments=None):
    fields = {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}
    return {key: value for key, value in fields.items() if value is not None}


def stream_of(*chunks, finish="tool_calls"):
    return events(
        *(chunk({"tool_calls": each if isinstance(each, list) else [each]}) for each in chunks), chunk({}, finish)
    )


def cut_anywhere(text):
    cuts = st.lists(st.integers(0, len(text))).map(lambda points: [0, *sorted(points), len(text)])
    return cuts.map(lambda points: [text[start:end] for start, end in zip(points, points[1:])])  # noqa: B905, RUF007


STREAMS = {
    "whole calls, all at index 0": (
        [piece(0, "x", "read_file", A), piece(0, "y", "read_file", B), piece(0, "z", "read_file", A)],
        "aba",
    ),
    "two pieces in one chunk": ([[piece(0, "x", "read_file", A[:5]), piece(0, arguments=A[5:])]], "a"),
    "index only at first": ([piece(0, "x", "read_file", A[:5]), piece(arguments=A[5:])], "a"),
    "id only later": ([piece(0, None, "read_file", A[:5]), piece(0, "x", arguments=A[5:])], "a"),
    "no index": (
        [piece(None, "x", "read_file", A), piece(None, "y", "read_file", B[:3]), piece(arguments=B[3:])],
        "ab",
    ),
    "interleaved": (
        [
            piece(0, "x", "read_file", A[:4]),
            piece(1, "y", "read_file", B[:4]),
            piece(0, arguments=A[4:]),
            piece(1, arguments=B[4:]),
        ],
        "ab",
    ),
    "name in every piece": (
        [piece(0, "x", "read_file", A[:5]), piece(0, "x", "read_file", A[5:]), piece(0, "x", "read_file", "")],
        "a",
    ),
    "name in pieces": ([piece(0, "x", "read"), piece(0, None, "_file", A)], "a"),
    "arguments resent": ([piece(0, "x", "read_file", A), piece(0, "x", "read_file", A), piece(0, arguments=A)], "a"),
    "arguments grow": ([piece(0, "x", "read_file", A[:5]), piece(0, arguments=A[:11]), piece(0, arguments=A)], "a"),
    "braces first": ([piece(0, "x", "read_file", "{}"), piece(0, arguments=A[:5]), piece(0, arguments=A[5:])], "a"),
    "no id at all": ([piece(0, None, "read_file", A), piece(0, None, "read_file", B)], "ab"),
    "one id for all": ([piece(0, "x", "read_file", A), piece(1, "x", "read_file", B)], "ab"),
    "a new id in each piece": ([piece(0, "x", "read_file", A[:5]), piece(0, "y", arguments=A[5:])], "a"),
    "arguments as an object": ([piece(0, "x", "read_file", {"path": "a"})], "a"),
    "slips of the pen": (
        [piece(0, "x", "read_file", "{'path': 'a',}"), piece(1, "y", "read_file", json.dumps(B))],
        "ab",
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_calls_are_put_together(agent, name):
    chunks, paths = STREAMS[name]
    agent.turn(stream_of(*chunks, finish="stop"))
    calls = agent.seen(Assistant)[0].calls
    assert [(each.name, json.loads(each.arguments)) for each in calls] == [("read_file", {"path": p}) for p in paths]


@pytest.mark.parametrize(
    ("arguments", "finish"),
    [
        ('{"command": "touch ran', "tool_calls"),
        ('{"command": "touch ran"', "tool_calls"),
        ('{"command": "touch ran; echo ${x}', "tool_calls"),
        ('{"command": "touch ran",}', "length"),
        ('["touch ran"]', "tool_calls"),
        ('{"command": "touch ran", "x": ' + "[" * 5000 + "]" * 5000 + "}", "tool_calls"),
        ("", "length"),
    ],
    ids=range(7),
)
def test_broken_arguments_are_never_run(agent, model, project, arguments, finish):
    assert agent.turn(stream_of(piece(0, "x", "terminal", arguments), finish=finish)).outcome == "done"
    assert model.results[0]["error"].startswith("Not run") and not (project / "ran").exists()


def test_empty_arguments_are_an_empty_object(agent, model):
    agent.turn(stream_of(piece(0, "x", "read_file", "")))
    assert model.results == [{"error": "Missing argument: path."}]


FAILURES = {
    "no bytes": Raw(b""),
    "null choices": Raw(b'{"choices": null}', content_type="application/json"),
    "blank": events(chunk({"content": " \n"}, "stop")),
    "only reasoning": events(chunk({"reasoning_content": "hmm"}, "stop")),
    "unclosed thinking": events(chunk({"content": "<think>hmm"}, "stop")),
    "cut off": events(chunk({"content": "The answer is"}), done=False),
    "cut off behind a proxy": events(chunk({"content": "The answer is"})),
    "cut inside an event": Raw(b'data: {"choices": [{"delta": {"cont'),
    "aborted": events(chunk({"content": "The answer is"}, "aborted")),
    "error in the stream": events(chunk({"content": "The"}), {"error": {"message": "overloaded", "code": 502}}),
    "server error": error(503, "busy"),
    "rate limit": error(429, "slow down", (("Retry-After", "0"),)),
    "rate limit with a date": error(429, "slow down", (("Retry-After", formatdate(time.time() - 5, usegmt=True)),)),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failed_reply_is_asked_for_again_and_never_passes_for_an_answer(agent, model, name):
    assert agent.turn(FAILURES[name], say("whole")).answer == "whole"
    assert len(agent.seen(Restart)) == 1
    result = agent.turn(*[FAILURES[name]] * 4)
    assert (result.outcome, result.answer, len(model.steps)) == ("failed", "", 2 + 3)


@pytest.mark.parametrize(
    "reply",
    [
        Raw(b'{"choices": [{"message": {"content": "Hi \\ud83d\\ude00"}}]}', content_type="application/json"),
        events(chunk({"content": "Hi \ud83d"}), chunk({"content": "\ude00"}, "stop")),
        events(chunk({"content": [{"type": "text", "text": "Hi 😀"}]}, "stop"), done=False),
        events(chunk({"content": "\n<thi"}), chunk({"content": "nk>hmm</think>\n\nHi 😀"}, "stop")),
        events(chunk({"content": "Hi 😀"}), {"choices": [], "usage": {"completion_tokens": 2}}),
        Raw(b": keep-alive\r\n\r\n" + events(chunk({"content": "Hi 😀"}, "stop")).body.replace(b"\n", b"\r\n")),
        Raw(events(chunk({"content": "Hi 😀"}, "stop")).body, stalls=True),
    ],
)
def test_odd_but_whole_replies_are_accepted(agent, reply):
    assert agent.turn(reply).answer == "Hi 😀" and not agent.seen(Restart)


def test_usage_tells_cached_tokens_from_fresh_ones(agent):
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}}
    reply = events(chunk({"content": "hi"}, "stop"), {"choices": [], "usage": usage})
    assert agent.turn(reply).usage == Usage(input=40, cached=60, output=7)


def test_cookies_are_never_sent_back(agent, model):
    agent.turn(Raw(events(chunk({"content": "hi"}, "stop")).body, headers=(("Set-Cookie", "who=me"),)))
    agent.turn(say("again"))
    assert "cookie" not in model.steps[-1].headers


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ("\n<think>x</think>Hi", "Hi", "x"),
        ("<THOUGHT>a </b> c</Thought>\n\n Hi <think>", "Hi <think>", "a </b> c"),
        ("<think>a</think> <thinking>b</thinking>Hi", "Hi", "ab"),
        ("<think>never closed</thi", "", "never closed</thi"),
        ("Use <think> and </think> tags.", "Use <think> and </think> tags.", ""),
        (" <thin ice", " <thin ice", ""),
        ("<", "<", ""),
    ],
)
@given(data=st.data())
def test_thinking_is_split_off_however_the_text_is_cut(text, answer, reasoning, data):
    splitter = ThinkingSplitter()
    deltas: list[Delta] = [delta for part in data.draw(cut_anywhere(text)) for delta in splitter.feed(part)]
    deltas += splitter.finish()
    assert ["".join(each.text for each in deltas if each.reasoning is kind) for kind in (False, True)] == [
        answer,
        reasoning,
    ]


@given(cut_anywhere("\ufeffdata: é\r\n\r\n: comment\n\nevent: x\ndata:a\ndata: b\n\ndata: c\r\rdata: last".encode()))
def test_events_are_the_same_however_the_bytes_are_cut(parts):
    parser = EventParser()
    assert [data for part in parts for data in parser.feed(part)] + parser.finish() == [
        "é".encode(),
        b"a\nb",
        b"c",
        b"last",
    ]


BLOCK = '<tool_call>\n{"name": "run", "arguments": {"x": "</tool_call>"}}\n</tool_call>'


@pytest.mark.parametrize(
    ("text", "shown", "count"),
    [
        (f"Sure.\n{BLOCK}{BLOCK} Done <", "Sure.\n Done <", 2),
        (BLOCK.removesuffix("</tool_call>"), "", 1),
        (f"```\n{BLOCK}\n```\n{BLOCK}", f"```\n{BLOCK}\n```\n", 1),
        (f"Write `{BLOCK}` to call.", None, 0),
        (BLOCK.replace("run", "not_offered"), None, 0),
        ("<tool_call> is a tag", None, 0),
        *((f"Like so:\n\n{mark}{BLOCK}\n", None, 0) for mark in ("    ", "\t", "> ", ">> It said ", "- > ")),
        (f"> Quoted.\n\n{BLOCK}    {BLOCK}", "> Quoted.\n\n    ", 2),
        (f"A stray ` here. {BLOCK}", "A stray ` here. ", 1),
        (f"A stray ` here. {BLOCK}\nAnd `code`.", "A stray ` here. \nAnd `code`.", 1),
        (f"The `<tool_call>` tag: {BLOCK}", "The `<tool_call>` tag: ", 1),
        (f"Write ``{BLOCK}`` to call.", None, 0),
        (f"A stray ` and `{BLOCK}`", None, 0),
        (f"Write `{BLOCK.removesuffix('</tool_call>')}` to call.", None, 0),
    ],
)
@given(data=st.data())
def test_calls_written_as_text_are_found_however_it_is_cut(text, shown, count, data):
    splitter = TextCallSplitter({"run"})
    assert "".join(map(splitter.feed, data.draw(cut_anywhere(text)))) + splitter.finish() == (
        text if shown is None else shown
    )
    assert splitter.calls == [("run", '{"x":"</tool_call>"}')] * count
