"""The classifier, on errors in the words that vendors use."""

import asyncio
import json

import pytest

from hermes.core.model import ContextOverflowError, ModelError
from hermes.providers.errors import classify
from hermes.providers.trouble import Refusal, kind_of
from support.any_format import CHAT, MESSAGES, RESPONSES
from support.scripted_model import chunk, events
from support.wire import endpoint_of, receive


def classified(status, message="", *, provider="custom", headers=None, asked=None, **fields):
    body = json.dumps({"error": {"message": message, **fields}}).encode()
    return classify(endpoint_of(provider), Refusal(status, headers or {}, body, "the-secret-key", "THE_KEY", asked))


@pytest.mark.parametrize(
    ("message", "limit"),
    [
        ("This model's maximum context length is 128,000 tokens. However, your messages resulted in 130000", 128_000),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it", 8192),
        ("Range of input length should be [1, 129024]", 129_024),
        ("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", 1_048_576),
        ("Trying to keep the first 5000 tokens, but the model is loaded with context length of only 4096 tokens", 4096),
        ("This model's maximum prompt length is 131072 but the request contains 140000 tokens.", 131_072),
        ("Invalid request: Your request exceeded model token limit: 262144", 262_144),
        ("invalid params, context window exceeds limit (2013)", None),
        ("Your input exceeds the context window of this model.", None),
        (
            "maximum context length is 8192 tokens. You requested 12100 tokens (8100 in the "
            "messages, 4000 in the completion)",
            8192,
        ),
    ],
)
def test_an_overflow_and_its_limit(message, limit):
    failure = classified(400, message, asked=4000)
    assert isinstance(failure, ContextOverflowError) and failure.limit == limit


@pytest.mark.parametrize(
    ("message", "cap"),
    [
        ("max_tokens is too large: 32000. This model supports at most 4096 completion tokens.", 4096),
        (
            "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens "
            "for claude-3-5-haiku-20241022",
            8192,
        ),
        ("Range of max_tokens should be [1, 16384]", 16_384),
        ("`max_completion_tokens` is too large for qwen-72b", 16_000),
        ("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length", 10_000),
        (
            "maximum context length is 8192 tokens. You requested 37000 tokens (5000 in the "
            "messages, 32000 in the completion)",
            3192,
        ),
        (
            "maximum context length is 8192 tokens. You requested about 37200 (5000 of text "
            "input, 200 of tool input, 32000 in the output)",
            2992,
        ),
        (
            "'max_tokens' is too large: 32000. This model's maximum context length is 8192 "
            "tokens and your request has 5000 input tokens",
            3192,
        ),
    ],
)
def test_an_output_cap_is_no_overflow(message, cap):
    failure = classified(400, message, asked=32_000)
    assert (kind_of(failure), failure.cap) == ("output_cap", cap)


@pytest.mark.parametrize(
    ("status", "fields", "kind"),
    [
        (429, {"type": "insufficient_quota"}, "quota"),
        (429, {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}, "quota"),
        (400, {"message": "Your credit balance is too low to access the Anthropic API."}, "quota"),
        (400, {"code": "Arrearage", "provider": "qwen"}, "quota"),
        (429, {"code": "insufficient_quota", "provider": "qwen"}, "rate_limit"),
        (429, {"message": "Free allocated quota exceeded.", "provider": "qwen"}, "quota"),
        (429, {"details": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}, "quota"),
        (429, {"message": "Too many tokens per minute for this context length"}, "rate_limit"),
        (400, {"message": "API key not valid: the-secret-key"}, "key"),
        (404, {"message": "No endpoints found that support tool use."}, "absent"),
        (404, {"type": "not_found_error", "message": "model: claude-9"}, "absent"),
        (400, {"message": "The block is bound to a different conversation"}, "echo"),
        (400, {"message": "property 'reasoning_content' is unsupported"}, "echo"),
        (400, {"message": "The reasoning_content in the thinking mode must be passed back"}, "refused"),
        (400, {"message": "Invalid 'tools[0].name': string too long"}, "refused"),
        (529, {"type": "overloaded_error"}, "passing"),
        (500, {"headers": {"x-should-retry": "false"}}, "refused"),
    ],
)
def test_kinds(status, fields, kind):
    failure = classified(status, **fields)
    assert kind_of(failure) == kind and "the-secret-key" not in str(failure)
    assert ("THE_KEY" in str(failure)) == (kind == "key") and (kind != "quota" or " key" not in str(failure))


@pytest.mark.parametrize(
    ("fields", "seconds"),
    [
        ({"headers": {"retry-after-ms": "1500", "retry-after": "2"}}, 1.5),
        ({"headers": {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}}, 0),
        ({"headers": {"retry-after": "Fri, 01 Jan 2100 00:00:30 GMT", "date": "Fri, 01 Jan 2100 00:00:00 GMT"}}, 30),
        ({"headers": {"retry-after": "nan"}}, None),
        ({"details": [{"retryDelay": "17s"}]}, 17),
    ],
)
def test_how_long_to_wait(fields, seconds):
    assert classified(429, **fields).retry_after == seconds


@pytest.mark.parametrize(
    ("mode", "event", "expected"),
    [
        (CHAT, {"choices": None, "base_resp": {"status_code": 1008, "status_msg": "no"}}, "out of credit"),
        (CHAT, {"choices": None, "base_resp": {"status_code": 1004, "status_msg": "no"}}, "refused the key"),
        (CHAT, chunk({"content": "Range of input length should be [1, 30720]"}, "error_finish"), "too long"),
        (CHAT, {"error": {"code": 400, "metadata": {"error_type": "context_length_exceeded"}}}, "too long"),
        (CHAT, chunk({"content": "a"}, "content_filter"), "content filter"),
        (RESPONSES, {"type": "error", "code": "rate_limit_exceeded", "message": "no"}, "limiting requests"),
        (
            RESPONSES,
            {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}},
            "too long",
        ),
        *(
            (RESPONSES, {"type": "response.failed", "response": {"error": {"code": code, "message": "no"}}}, expected)
            for code, expected in (
                ("bio_policy", "content filter"),
                ("image_content_policy_violation", "content filter"),
                ("image_too_large", "refused the request"),
                ("data_residency_mismatch", "refused the request"),
            )
        ),
        (RESPONSES, {"type": "response.output_item.done"}, "not in the Responses format"),
        (MESSAGES, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}, "Overloaded"),
        (MESSAGES, {"type": "message_delta", "delta": {"stop_reason": "refusal"}}, "content filter"),
        (MESSAGES, {"type": "message_delta", "delta": {"stop_reason": "model_context_window_exceeded"}}, "no room"),
    ],
)
def test_errors_inside_a_200(mode, event, expected):
    with pytest.raises(ModelError, match=expected):
        asyncio.run(receive(endpoint_of(api_mode=mode), events(event).body))
