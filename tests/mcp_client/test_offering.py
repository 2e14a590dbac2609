import json
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes.mcp.schemas import mended_parameters
from support.mcp_server import OPEN, stdio
from support.scripted_model import call, say, together

BAD_SCHEMAS = [
    {"type": "object"},
    {"type": "object", "properties": {"a": {"type": "array"}, "b": {"type": "object"}, "c": True, "d": "string"}},
    {"type": "object", "properties": {}, "additionalProperties": "object", "required": ["gone"]},
    {"properties": {"a": {"type": "int", "required": True, "exclusiveMinimum": True}, "b": {"$ref": "#/$defs/gone"}}},
    {"anyOf": [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"type": ["array", "null"]}}}]},
    {"type": "string"},
    {"properties": {"a": {"multipleOf": 0, "minimum": "1"}, "b": {"$ref": "#/properties/a/minimum/0"}}},
    None,
    "object",
]


def check_as_a_provider_would(schema):
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}

    def check(node):
        assert "array" not in node.get("type", ()) or isinstance(node["items"], dict)
        assert "object" not in node.get("type", ()) or set(node.get("required", ())) <= node["properties"].keys()
        for child in (*node.get("properties", {}).values(), *node.get("anyOf", ()), *filter(None, [node.get("items")])):
            check(child)

    check(schema)


def test_bad_schemas_are_mended_and_a_bad_tool_costs_no_other(hermes, model, agent, offered):
    tools = [{"name": f"t{number}", "inputSchema": each} for number, each in enumerate(BAD_SCHEMAS)]
    junk = [{"description": "no name"}, 7, {"name": "odd", "description": 5, "annotations": "x", "outputSchema": []}]
    hermes.configure(model, mcp_servers={"s": stdio(tools=tools + junk)})
    assert json.loads(agent.call("mcp__s__t4", a="x")["result"]) == {"called": "t4", "a": "x"}
    assert len(offered()) == len(tools) + 1
    for tool in offered().values():
        check_as_a_provider_would(tool["parameters"])


KEYWORDS = "type properties items required anyOf allOf enum $ref $defs additionalProperties multipleOf description a"
LEAVES = st.none() | st.booleans() | st.integers() | st.sampled_from(["object", "array", "a", "#", "#/$defs/a"])
ANY_JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner)
)


@given(ANY_JSON)
def test_anything_is_mended_into_a_valid_schema(schema):
    check_as_a_provider_would(mended_parameters(schema))
    check_as_a_provider_would(mended_parameters({"properties": {"x": schema}}))


def test_a_sound_schema_is_left_alone():
    node = {"type": "object", "properties": {"type": {"$ref": "#/$defs/Node"}, "id": {"default": None}}}
    properties = {
        "root": {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}]},
        "n": {"type": "integer", "minimum": 0},
    }
    schema = {"type": "object", "properties": properties, "required": ["root"], "$defs": {"Node": node}}
    assert mended_parameters(schema) == schema


def test_each_of_many_alternatives_is_kept():
    actions = [{"const": f"action {number}"} for number in range(50)]
    branches = [{"properties": {"action": each, "id": {"type": "string"}}} for each in actions]
    assert mended_parameters({"oneOf": branches})["properties"] == {
        "action": {"anyOf": actions},
        "id": {"type": "string"},
    }


def test_names_are_safe_and_unique_and_each_reaches_its_own_tool(hermes, model, agent, offered):
    names = ["a.b", "a_b", "a b", "x" * 90 + "1", "x" * 90 + "2", "查", "找", "b__c"]
    tools = [{"name": name, "inputSchema": OPEN} for name in names]
    hermes.configure(model, mcp_servers={"s": stdio(tools=tools), "s__b": stdio(tools=[{"name": "c"}])})
    assert "a_b" in agent.call("mcp__s__a_b")["result"]
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in offered())
    agent.turn(together(*map(call, offered())), say("ok"))
    assert sorted(json.loads(each["result"])["called"] for each in model.results[1:]) == sorted([*names, "c"])


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ({"include": ["echo", "RE*"], "exclude": "read", "resources": False, "prompts": False}, {"echo", "reply"}),
        ({"include": [], "prompts": False, "exclude": ["list_*"]}, {"read_resource"}),
    ],
)
def test_include_and_exclude(hermes, model, agent, remote, offered, tools, expected):
    hermes.configure(model, mcp_servers={"s": {"url": remote.url, "tools": tools}})
    assert "There is no tool" in agent.call("mcp__s__nap")["error"]
    assert set(offered()) == {f"mcp__s__{name}" for name in expected}


def test_a_server_that_is_switched_off_is_never_asked(hermes, model, agent, remote, offered):
    servers = {"off": {"url": remote.url, "enabled": False}, "s": {"url": remote.url}}
    hermes.configure(model, mcp_servers=servers, agent={"disabled_toolsets": ["mcp-s"]})
    agent.turn(say("ok"))
    assert not offered() and not remote.requests


def test_later_starts_neither_connect_nor_import_the_sdk(hermes, model, remote, offered):
    hermes.run("-z", "hi")
    first, asked = offered(), len(remote.requests)
    report = hermes.run("-z", "hi", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert offered() == first and "mcp__s__echo" in first and len(remote.requests) == asked
    assert not re.search(r"\| +(mcp|pydantic|httpx2|hermes\.sandbox)$", report, re.MULTILINE)


@pytest.mark.parametrize("change", ["settings", "damage"])
def test_a_stale_or_damaged_cache_is_fetched_again(hermes, model, agent, remote, offered, change):
    agent.turn(say("ok"))
    agent.close()
    agent.session, remote.brain.tools = None, [{"name": "new"}]
    if change == "damage":
        hermes.write("cache/mcp/s.json", b'{"origin": \xff')
    else:
        hermes.configure(model, mcp_servers={"s": {"url": remote.url, "headers": {"X-Toolsets": "new"}}})
    agent.turn(say("ok"))
    assert "mcp__s__new" in offered() and "mcp__s__echo" not in offered()


def test_a_changed_list_is_offered_from_the_next_turn(hermes, model, agent, offered):
    hermes.configure(model, mcp_servers={"s": stdio()})
    agent.turn(call("mcp__s__grow"), call("mcp__s__echo"), say("ok"))
    assert len({json.dumps(step.request["tools"]) for step in model.steps}) == 1
    assert "grown" in agent.call("mcp__s__grown")["result"]


def test_two_hundred_tools_are_found_through_search(hermes, model, agent, offered):
    hermes.run("-z", "go")
    subjects = ("issue", "invoice", "calendar", "photo", "recipe")
    servers = {f"s{at}": stdio({"tools": {"exclude": ["*part0"]}}, many=[each, 45]) for at, each in enumerate(subjects)}
    hermes.configure(model, mcp_servers=servers)
    found = agent.call("mcp_search", query="deleting invoices part3")["tools"][0]
    assert model.steps[1].size - model.steps[0].size <= 2000
    assert set(offered()) == {"mcp_search", "mcp_call"} and "invoice" in offered()["mcp_search"]["description"]
    assert found["name"] == "mcp__s1__delete_invoice_part3" and found["parameters"]["required"] == ["id"]
    assert '"id": "7"' in agent.call("mcp_call", name=found["name"], arguments='{"id": 7}')["result"]
    assert "Missing argument: id" in agent.call("mcp_call", name=found["name"])["error"]
    assert "There is no MCP tool" in agent.call("mcp_call", name="mcp__s1__get_invoice_part0")["error"]
    assert agent.call("mcp_search")["total"] == 200 and agent.call("mcp_search", server="s2", query="zz")["total"] == 40
