import asyncio
import base64
import io
import json
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import types
from PIL import Image

from hermes.agent.arguments import fit_arguments
from hermes.core.entries import ToolResult
from hermes.core.errors import HermesError
from hermes.core.text import well_formed, well_formed_json
from hermes.host.slash.table import Send, run_command
from hermes.mcp.http import _WellFormed
from hermes.mcp.listing import lenient
from hermes.mcp.results import mended_result, output_of
from support.mcp_server import OPEN, stdio, text
from support.oddly import with_odd_values
from support.scripted_model import say


def test_every_part_of_a_result_reaches_the_model(agent, remote):
    def reply(**result):
        return agent.call("mcp__s__reply", result=result)

    remote.brain.tools = [{"name": "reply", "inputSchema": OPEN, "outputSchema": {"type": "object", "required": ["x"]}}]
    assert reply(**text("Done"), structuredContent={"n": 3}) == {"result": "Done", "structuredContent": {"n": 3}}
    assert reply(**text({"n": 3}), structuredContent={"n": 3}) == {"result": '{"n": 3}'}
    failed = reply(**text("No"), structuredContent={"why": "quota"}, isError=True)
    assert failed == {"error": "No", "structuredContent": {"why": "quota"}} and agent.seen(ToolResult)[-1].failed
    odd = reply(content=["bare", {"type": "video", "at": "here"}, {"type": "text"}], structuredContent=[1, 2])
    assert all(part in odd["result"] for part in ("bare", '"at":"here"', "[1,2]"))
    assert reply(structuredContent={"only": 1})["structuredContent"] == {"only": 1}

    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    parts = [("image", "image/jpeg", picture.getvalue()), ("image", "image/png", b"junk"), ("audio", "audio/x", b"la")]
    content = [{"type": kind, "mimeType": mime, "data": base64.b64encode(data).decode()} for kind, mime, data in parts]
    said = reply(content=content)["result"]
    assert [each.media_type for each in agent.seen(ToolResult)[-1].images] == ["image/png"]
    assert Path(said.rpartition("saved as ")[2][:-1]).read_bytes() == b"la"


def test_an_answer_that_the_sdk_cannot_read_ends_its_call_at_once(hermes, model, agent):
    hermes.configure(model, mcp_servers={"s": stdio({"timeout": 20})})
    assert agent.call("mcp__s__reply", written=json.dumps(text("cut \ud83d"))) == {"result": "cut \ufffd"}
    for written in ('"text"', "[1]", '{"content": ' + "[" * 300 + "]" * 300 + "}"):
        assert "is not JSON-RPC" in agent.call("mcp__s__reply", written=written)["error"]


def test_half_a_character_over_http_costs_no_call(agent, remote):
    assert agent.call("mcp__s__reply", written=json.dumps(text("cut \ud83d"))) == {"result": "cut \ufffd"}
    assert agent.call("mcp__s__reply", written='"text"')["error"]
    assert agent.call("mcp__s__reply", result=text("next")) == {"result": "next"} and remote.count("initialize") == 1


def test_an_event_is_mended_and_passed_on_at_once_wherever_it_is_split():
    event = 'data: ["é \\ud83d\\ude00 \\\\ud83d \\ud83d"]\n\n'.encode()

    async def heard(at):
        async def chunks():
            yield event[:at]
            yield event[at:]
            assert b"".join(passed) == event.replace(b'\\ud83d"', '\ufffd"'.encode())

        passed = []
        async for each in _WellFormed(chunks()):
            passed.append(each)

    for at in range(len(event)):
        asyncio.run(heard(at))


def test_resources_and_prompts(agent, remote):
    assert agent.call("mcp__s__list_resources")["resources"] == [{"uri": "note://a", "name": "A"}]
    assert agent.call("mcp__s__read_resource", uri="note://a") == {"result": "All of note://a"}
    assert agent.call("mcp__s__list_prompts")["prompts"][0]["required"] == ["file"]
    assert agent.call("mcp__s__get_prompt", name="review", arguments={"file": 7}) == {"result": "Review {'file': '7'}"}


def test_the_user_can_send_a_prompt_and_reload(hermes, model, agent, remote, offered):
    def slash(line):
        return agent.drive(run_command(agent.drive(agent.open()), line))

    assert slash('/mcp s review tone=kind "a b.py"') == Send("Review {'tone': 'kind', 'file': 'a b.py'}")
    assert "/mcp s review file=… [tone=…]" in slash("/mcp")
    for line, complaint in [
        ("s review", "Write it as"),
        ("s revew", "Did you mean"),
        ("x", "no MCP server"),
        ("'", "quote"),
    ]:
        with pytest.raises(HermesError, match=complaint):
            slash(f"/mcp {line}")
    hermes.configure(model, mcp_servers={"other": stdio()})
    assert slash("/reload-mcp") == "other: 9 tools, connected" and not remote.sessions
    agent.turn(say("ok"))
    assert "mcp__other__echo" in offered() and "mcp__s__echo" not in offered()


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["Yes", "many", "4", None], {"action": "accept", "content": {"count": 4, "colour": "red"}}),
        (["No"], {"action": "decline"}),
        ([None], {"action": "cancel"}),
    ],
)
def test_a_servers_question_goes_to_the_user(hermes, model, agent, answers, expected):
    async def ask(question):
        return answers.pop(0)

    agent.ask = ask
    hermes.configure(model, mcp_servers={"s": stdio()})
    fields = {"count": {"type": "integer"}, "colour": {"type": "string", "default": "red"}}
    form = {"type": "object", "properties": fields, "required": ["count"]}
    assert json.loads(agent.call("mcp__s__question", message="How many?", requestedSchema=form)["result"]) == expected


def test_a_server_that_knows_only_the_protocol_of_2026(hermes, model, agent):
    hermes.configure(model, mcp_servers={"s": stdio(modern=True)})
    assert "echo" in agent.call("mcp__s__echo")["result"]


def test_null_reaches_a_tool_that_takes_it_and_no_other():
    properties = {"a": {"type": ["string", "null"]}, "b": {"anyOf": [{"type": "null"}]}, "c": {"type": "string"}}
    assert fit_arguments(dict.fromkeys("abc"), {"properties": properties, "required": ["a"]}) == {"a": None, "b": None}


def test_junk_in_any_field_of_a_result_or_a_list(agent, remote):
    async def listed(answer):
        return await lenient(SimpleNamespace(method="tools/list"), lambda _: asyncio.sleep(0, answer))

    parts = [
        {"type": "image", "mimeType": "image/png", "data": "AA=="},
        {"type": "resource_link", "uri": "a:b", "name": "n"},
    ]
    parts += [{"type": "resource", "resource": {"uri": "a:b", "blob": "AA==", "mimeType": "text/plain"}}]
    ctx, junk = agent.drive(agent.open())._context(), (None, 1e300, "é\0", [[]], {"type": 1})
    for each in with_odd_values({"content": parts, "structuredContent": {"a": 1}, "isError": False}, junk):
        result = types.CallToolResult.model_validate(mended_result(each))
        assert json.dumps(output_of(ctx, result.content, result.structured_content, result.is_error).data)
    tool = {"name": "a", "description": "b", "inputSchema": OPEN, "annotations": {"readOnlyHint": True}}
    for each in with_odd_values([tool, {"name": "sound"}], junk):
        assert types.ListToolsResult.model_validate(agent.drive(listed({"tools": each}))).tools


@given(st.lists(st.sampled_from(["\\", "ud83d", "😀", "\udc00", "\ud83d"])).map("".join))
def test_half_a_character_is_replaced_in_json_as_in_text(said):
    assert msgspec.json.decode(well_formed_json(json.dumps(said))) == well_formed(said)
