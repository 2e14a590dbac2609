"""What each vendor is sent. None of this goes anywhere: the requests are only built."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from hermes.core.entries import Assistant, ToolCall, ToolResult, User
from hermes.core.errors import HermesError
from hermes.providers.choice import with_model
from hermes.providers.endpoint import resolve_endpoint
from hermes.providers.remote import exchange_type
from hermes.providers.vendors import CUSTOM, VENDORS
from support.any_format import CHAT, MESSAGES, RESPONSES, stream, type_fault
from support.scripted_model import chunk, events, say
from support.wire import REQUEST, body_for, endpoint_of, receive

AFTER_A_CALL = replace(
    REQUEST, messages=(User("go"), Assistant(calls=(ToolCall("a", "f"),)), ToolResult("a", "f", "x"))
)
MODE_OF = {"chat_completions": CHAT, "responses": RESPONSES, "messages": MESSAGES}


@pytest.mark.parametrize("vendor", [each for each in VENDORS if each is not CUSTOM], ids=lambda each: each.id)
def test_each_vendor_is_reached_by_its_variables_with_a_valid_request(hermes, load, vendor):
    hermes.write("config.yaml", f"model: {{provider: {vendor.id}, default: {vendor.example or 'm'}, max_tokens: 9000}}")
    if vendor.needs_key:
        with pytest.raises(HermesError, match=vendor.key_variables[0]):
            resolve_endpoint(load(), load().config.model)
    profile = load(**dict.fromkeys(vendor.key_variables[-1:], "its-key"))
    endpoint = resolve_endpoint(profile, profile.config.model)
    headers = exchange_type(endpoint).headers(endpoint, endpoint.keys[0].read(profile))
    assert headers.get("authorization") == ("Bearer its-key" if vendor.key_variables else None)
    assert endpoint.wire == vendor.wire and endpoint.url("x").startswith(vendor.base_url)
    for effort in ("", "none", "high"):
        body = body_for(replace(endpoint, settings=replace(endpoint.settings, reasoning_effort=effort)), AFTER_A_CALL)
        assert type_fault(MODE_OF[endpoint.wire], body) is None


@pytest.mark.parametrize(
    ("provider", "settings", "url"),
    [
        ("openai", {}, "https://api.openai.com/v1/responses"),
        ("openai", {"base_url": "https://proxy.test/v1"}, "https://proxy.test/v1/chat/completions"),
        ("claude", {"base_url": "https://proxy.test/"}, "https://proxy.test/v1/messages"),
        ("minimax-cn", {}, "https://api.minimaxi.com/anthropic/v1/messages"),
        ("minimax", {"base_url": "https://api.minimax.io/v1"}, "https://api.minimax.io/v1/chat/completions"),
        ("auto", {"base_url": "https://api.deepseek.com/anthropic"}, "https://api.deepseek.com/anthropic/v1/messages"),
        (
            "custom",
            {"base_url": "https://a.test/v1?api-version=2", "api_mode": "Codex-Responses"},
            "https://a.test/v1/responses?api-version=2",
        ),
    ],
)
def test_where_a_request_goes(provider, settings, url):
    endpoint = endpoint_of(provider, **settings)
    assert endpoint.url(exchange_type(endpoint).path) == url


@pytest.mark.parametrize(
    ("name", "role", "field"),
    [
        ("gpt-5.6-sol", "developer", "max_completion_tokens"),
        ("openai/gpt-6-luna", "developer", "max_completion_tokens"),
        ("codex-mini", "developer", "max_completion_tokens"),
        ("o4-mini", "system", "max_completion_tokens"),
        *((name, "system", "max_tokens") for name in ("gpt-4o", "gpt-35-turbo", "gpt-oss-120b", "qwen3.8-max")),
    ],
)
def test_the_role_and_the_limits_name_follow_the_family(name, role, field):
    body = body_for(endpoint_of(name=name, max_tokens=99))
    assert body["messages"][0]["role"] == role and body[field] == 99


@pytest.mark.parametrize(
    ("provider", "name", "effort", "expected"),
    [
        (
            "openai",
            "gpt-6.2-sol",
            "high",
            {"reasoning": {"effort": "high", "summary": "auto"}, "store": False, "prompt_cache_key": "session-1"},
        ),
        ("anthropic", "claude-opus-5-5", "max", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}}),
        ("anthropic", "claude-opus-5-5", "off", {"thinking": None, "output_config": {"effort": "low"}}),
        ("anthropic", "claude-opus-4-20250514", "low", {"thinking": {"type": "enabled", "budget_tokens": 4000}}),
        ("deepseek", "deepseek-flash", "medium", {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}),
        ("kimi", "kimi-k2.6", "none", {"thinking": {"type": "disabled"}, "reasoning_effort": None}),
        ("kimi", "kimi-k3", "none", {"thinking": None, "reasoning_effort": "low"}),
        ("kimi-cn", "kimi-k3.1-pro", "medium", {"thinking": None, "reasoning_effort": "high"}),
        ("zai", "glm-5.3", "low", {"thinking": {"type": "enabled"}, "reasoning_effort": "low"}),
        ("xai", "grok", "max", {"reasoning": {"effort": "xhigh", "summary": "auto"}, "prompt_cache_key": "session-1"}),
        ("xai", "grok", "minimal", {"reasoning": {"effort": "low", "summary": "auto"}}),
        ("openrouter", "a/b", "low", {"reasoning": {"effort": "low"}, "session_id": "session-1"}),
        ("nous", "a/b", "none", {"reasoning": None}),
        ("qwen", "qwen3.8-max", "none", {"enable_thinking": False}),
    ],
)
def test_effort_in_each_vendors_words(provider, name, effort, expected):
    body = body_for(endpoint_of(provider, name, reasoning_effort=effort))
    assert {field: body.get(field) for field in expected} == expected


@pytest.mark.parametrize(
    ("provider", "name", "marks"),
    [
        ("anthropic", "claude-sonnet-5-5", 3),
        ("openrouter", "anthropic/claude-sonnet-5", 2),
        ("openrouter", "openai/x", 0),
    ],
)
def test_the_cache_is_marked_where_it_has_to_be_and_never_on_ephemeral_text(provider, name, marks):
    body = json.dumps(body_for(endpoint_of(provider, name), replace(AFTER_A_CALL, ephemeral="Now.")))
    assert body.count("cache_control") == marks and 'Now.", "cache_control' not in body


def test_another_models_replies_get_the_placeholders_that_a_vendor_demands():
    assert body_for(endpoint_of("deepseek"), AFTER_A_CALL)["messages"][2]["reasoning_content"] == " "
    assert "skip_thought_signature_validator" in json.dumps(body_for(endpoint_of("gemini"), AFTER_A_CALL))


def test_openrouters_reasoning_details_go_back_in_one_piece():
    pieces = [{"text": "One \ud83d"}, {"text": "\ude00 two."}, {"signature": "sig"}]
    details = [{"type": "reasoning.text", "index": 0, **each} for each in pieces] + [
        {"type": "reasoning.encrypted", "data": "x"}
    ]
    deltas = [chunk({"reasoning": each.get("text"), "reasoning_details": [each]}) for each in details]
    endpoint = endpoint_of("openrouter")
    reply = asyncio.run(receive(endpoint, events(*deltas, chunk({"content": "Hi"}, "stop")).body))
    whole = {"type": "reasoning.text", "index": 0, "text": "One 😀 two.", "signature": "sig"}
    sent = body_for(endpoint, replace(REQUEST, messages=(User("go"), reply, User("more"))))["messages"][2]
    assert sent == {"role": "assistant", "content": "Hi", "reasoning_details": [whole, details[-1]]}


def test_qwen_portal_takes_a_token_and_says_that_its_sign_in_is_gone(hermes, model):
    hermes.configure(model, model={"provider": "qwen-oauth"})
    assert "discontinued" in hermes.run("-z", "hi", code=1).stderr
    hermes.run("-z", "hi", env={"QWEN_PORTAL_TOKEN": "token"})
    (step,) = model.steps
    assert step.headers["x-dashscope-authtype"] == "qwen-oauth" and step.headers["x-dashscope-cachecontrol"] == "enable"
    assert step.headers["user-agent"] == step.headers["x-dashscope-useragent"]
    assert all(isinstance(each["content"], list) for each in step.request["messages"])


def test_settings_as_the_original_leaves_them(hermes, load):
    def resolved(**settings):
        hermes.write("config.yaml", json.dumps({"model": settings}))
        profile = load(ANTHROPIC_API_KEY="a", OPENAI_API_KEY="b", DASHSCOPE_API_KEY="c")
        return resolve_endpoint(profile, profile.config.model)

    assert resolved(provider="anthropic", default="anthropic/claude-opus-4.6").model == "claude-opus-4-6"
    custom = resolved(provider="custom", default="m", base_url="https://api.deepseek.com")
    assert (custom.vendor.id, custom.keys[0].source) == ("deepseek", "OPENAI_API_KEY")
    assert resolved(provider="alibaba", default="m", base_url="https://dashscope.aliyuncs.com/compatible-mode/v1").keys
    with pytest.raises(HermesError, match="base_url is OpenRouter's"):
        resolved(provider="anthropic", default="m", base_url="https://openrouter.ai/api/v1")


OWN_PROVIDERS = """
custom_providers:
  - {name: My Box, base_url: "http://box.test/v1", key_env: BOX_KEY, models: {big: {context_length: 9000}}}
  - {name: open, base_url: "http://open.test/v1", model: theirs, extra_headers: {X-Team: blue}}
providers:
  work: {api: "https://work.test", transport: anthropic_messages, default_model: house, api_key_env: BOX_KEY}
  deepseek: {request_timeout_seconds: 7}
"""


def test_the_users_own_providers_in_both_of_the_originals_forms(hermes, load):
    hermes.write("config.yaml", OWN_PROVIDERS)
    hermes.write(".env", "BOX_KEY=box\nOPENAI_API_KEY=not-for-them\nDEEPSEEK_API_KEY=k\n")

    def resolved(provider, name=None):
        profile = with_model(load(), provider, name)
        endpoint = resolve_endpoint(profile, profile.config.model)
        return endpoint, exchange_type(endpoint).headers(endpoint, endpoint.keys[0].read(profile))

    box, headers = resolved("custom:my-box", "big")
    assert (box.place, box.settings.context_length, headers) == (
        "http://box.test/v1",
        9000,
        {"authorization": "Bearer box"},
    )
    assert resolved("open")[1] == {"x-team": "blue"}
    work, headers = resolved("Work")
    assert (work.wire, work.model, headers["x-api-key"]) == ("messages", "house", "box")
    assert resolved("deepseek", "m")[0].settings.timeout == 7


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"api_mode": "bedrock_converse"}, "must be one of chat_completions"),
        ({"reasoning_effort": "lots"}, "must be one of none"),
        ({"key_env": "ABSENT_KEY"}, "Put ABSENT_KEY"),
        ({"key_env": "sk-the-secret"}, "name of a variable"),
        ({"extra_headers": {"X-Key": "${ABSENT}"}}, "variable ABSENT"),
        ({"price": {"input": 1}}, "needs both"),
        ({"provider": "openai-codex"}, "another product's sign-in"),
    ],
)
def test_settings_that_cannot_work_are_named(hermes, agent, model, settings, complaint):
    hermes.configure(model, model=settings)
    with pytest.raises(HermesError, match=complaint) as raised:
        agent.turn()
    assert "the-secret" not in str(raised.value).lower()


@pytest.mark.parametrize(
    ("provider", "path", "page"),
    [
        ("llamacpp", "/v1/models", {"data": [{"id": "a.gguf", "meta": {"n_ctx": 8192, "n_ctx_train": 99999}}]}),
        ("vllm", "/v1/models", {"data": [{"id": "other"}, {"id": "scripted", "max_model_len": 8192}]}),
        ("ollama", "/api/ps", {"models": [{"name": "scripted:latest", "context_length": 8192}]}),
        (
            "lmstudio",
            "/api/v1/models",
            {"models": [{"key": "scripted", "loaded_instances": [{"id": "x", "config": {"context_length": 8192}}]}]},
        ),
    ],
)
def test_the_server_is_asked_for_its_window_once_and_only_when_that_matters(hermes, agent, model, provider, path, page):
    hermes.configure(model, model={"provider": provider})
    model.pages[path] = page
    agent.turn(say("short"))
    agent.turn(events(chunk({"content": "long"}, "stop", usage={"prompt_tokens": 3500})))
    assert not model.looked_up and agent.session.model.info.context_length is None
    agent.turn(stream(CHAT, say("ok")))
    agent.drive(agent.session.reconfigure(agent.session.profile))
    assert model.looked_up == [path] and agent.session.model.info.context_length == 8192


@pytest.mark.parametrize(
    ("name", "setting", "window"),
    [("claude-haiku-4-5-20251001", None, 200_000), ("claude-haiku-4-5", 9000, 9000), ("unheard-of", 9000, 9000)],
)
def test_without_the_server_the_window_comes_from_the_list_or_the_config(hermes, agent, model, name, setting, window):
    hermes.configure(model, model={"provider": "anthropic", "api_key": "k", "default": name, "context_length": setting})
    assert agent.drive(agent.open()).model.info.context_length == window
