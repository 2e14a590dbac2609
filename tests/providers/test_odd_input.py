"""Whatever a server sends ends in a reply that can be stored and sent back, or in a ModelError, and soon."""

import asyncio
import json
import random

import msgspec
import pytest

from hermes.core.entries import Assistant, ToolResult, User
from hermes.core.model import ModelError, Request
from hermes.providers.errors import classify
from hermes.providers.trouble import Refusal
from hermes.providers.wires import calls as wire_calls
from hermes.providers.wires.calls import CallAssembler, make_call
from hermes.providers.wires.draft import Draft
from support.any_format import MODES, stream, thinking
from support.oddly import with_odd_values
from support.scripted_model import call, events, together
from support.wire import READ_FILE, body_for, endpoint_of, receive

JUNK = None, True, -1, 10**30, float("inf"), "\ud83d", [1], {"type": []}
REPLY = thinking(together(call("read_file", path="a")) | {"content": "Hi."})


@pytest.mark.parametrize("mode", MODES)
def test_junk_in_any_field_of_a_stream(mode):
    endpoint, lines = endpoint_of(api_mode=mode), stream(mode, REPLY).body.splitlines()

    async def read_all():
        for each in with_odd_values([json.loads(line[5:]) for line in lines if line.startswith(b"data: {")], JUNK):
            try:
                reply = await receive(endpoint, events(*each).body)
            except ModelError as error:
                str(error).encode()
                continue
            assert msgspec.json.decode(msgspec.json.encode(reply), type=Assistant).calls == reply.calls
            assert all(0 <= count < 10**10 for count in msgspec.structs.astuple(reply.usage))
            results = (ToolResult(made.id, made.name, "") for made in reply.calls)
            body_for(endpoint, Request("", (User("go"), reply, *results)))

    asyncio.run(read_all())


def test_junk_in_any_field_of_an_error():
    body = {"error": {"message": "max_tokens is above 4096", "code": 400, "type": "x", "status_code": 1002}}
    long = [{"message": f"context length {digits * 30_000}"} for digits in ("11", "1,")]
    for each in (*with_odd_values(body, JUNK), *long):
        for status in (200, 400, 429):
            refusal = Refusal(status, {"retry-after": "1 Jan 99999 0:0"}, json.dumps(each).encode(), max_tokens=9000)
            assert "model.test" in (said := str(classify(endpoint_of(), refusal))) or "scripted" in said


def test_calls_are_the_same_however_their_pieces_are_cut_and_mixed():
    chance = random.Random(1)
    for _ in range(300):
        texts = [json.dumps({"a": "".join(chance.choices('{}":x\\', k=9)), "b": {"c": [{}]}}) for _ in range(3)]
        assembler, left = CallAssembler(), dict(enumerate(texts))
        for index in left:
            assembler.add(index, f"id{index}", "f", "")
        while left:
            index, size = chance.choice(list(left)), chance.randint(1, 9)
            assembler.add(index, "", "", left[index][:size])
            left = {at: rest for at, text in left.items() if (rest := text[size * (at == index) :])}
        assert [each.arguments for each in assembler.finish(cut=False)] == texts


@pytest.mark.timeout(60)
def test_a_model_that_repeats_itself_for_long_holds_nothing_up():
    written = '<tool_call>{"name": "read_file", "arguments": {"path": "%s"}}</tool_call>'
    for text, calls in (
        ("<tool_call>" + " " * 300_000, 0),
        (written % ("</tool_call>" * 25_000), 1),
        ("` " + written % "a" + "x" * 300_000, 1),
    ):
        draft = Draft("m", lambda event: None, [READ_FILE])
        for at in range(0, len(text), 8):
            draft.add_text(text[at : at + 8])
        assert len(draft.finish(cut=False).calls) == calls
    assert make_call("id", "f", "{" + "a:b," * 30_000 + "}").fault


@pytest.mark.parametrize(("start", "piece", "end"), [('{"a": "', "{x}", '"}'), ('{"a": [0', ",{}", "]}")])
def test_arguments_are_not_parsed_again_for_each_piece(monkeypatch, start, piece, end):
    parsed, parse = [], wire_calls._object
    monkeypatch.setattr(wire_calls, "_object", lambda text: parsed.append(text) or parse(text))
    assembler, pieces = CallAssembler(), [start, *[piece] * 1000, end]
    for each in (*pieces, *["{}", ""] * 100):
        assembler.add(0, "id", "f", each)
    assert [each.arguments for each in assembler.finish(cut=False)] == ["".join(pieces)] and len(parsed) == 2
