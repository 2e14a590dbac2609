"""A scripted model that speaks all three wire formats, and holds each request to the official SDK's types.

Scripts give replies as for `ScriptedModel`; `thinking(reply)` adds signed reasoning in the format's own way.
"""

import functools
import hashlib
import json
import re
from collections.abc import Iterator

from support.scripted_model import MODEL, Raw, ScriptedModel, chunk, events, transcript_fault

CHAT, RESPONSES, MESSAGES = MODES = ("chat_completions", "codex_responses", "anthropic_messages")
PATHS = dict(zip(("/v1/chat/completions", "/v1/responses", "/v1/messages"), MODES, strict=True))
FRESH, CACHED, OUTPUT = 40, 60, 8
# What other vendors add to Chat Completions.
DIALECT = {"reasoning_content", "reasoning_details", "extra_content", "cache_control", "reasoning", "thinking"}
DIALECT |= {"enable_thinking", "chat_template_kwargs", "session_id"}


def thinking(reply, thought="Let me think."):
    return {**reply, "reasoning_content": thought}


class AnyFormatModel(ScriptedModel):
    paths = tuple(PATHS)

    def fault(self, exchange):
        mode, request = PATHS[exchange.path], exchange.request
        if fault := type_fault(mode, request):
            return fault
        if mode == CHAT:
            return transcript_fault(request["messages"])
        if mode == RESPONSES:
            return transcript_fault(_responses_as_chat(request))
        return _messages_fault(exchange) or transcript_fault(_messages_as_chat(request))

    def encode(self, message, exchange):
        return stream(PATHS[exchange.path], message, _signature(exchange.request, exchange.request.get("messages", [])))


@functools.cache
def _adapter(mode):
    from pydantic import TypeAdapter

    if mode == CHAT:
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as Params
    elif mode == RESPONSES:
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as Params
    else:
        from anthropic.types.message_create_params import MessageCreateParamsStreaming as Params
    return TypeAdapter(Params)


def type_fault(mode, request):
    """Validation drops the fields that a type does not have, so what is left must be what was sent."""
    from pydantic import ValidationError

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items() if mode != CHAT or key not in DIALECT}
        return [plain(each) for each in value] if isinstance(value, list | Iterator) else value

    try:
        known = plain(_adapter(mode).validate_python(request))
    except ValidationError as error:
        return str(error)[:3000]
    return None if known == plain(request) else f"fields that the SDK does not know: {plain(request)} != {known}"


def _responses_as_chat(request):
    messages = []
    for item in request["input"]:
        if item.get("type") == "function_call":
            if "tool_calls" not in messages[-1]:
                messages.append({"role": "assistant", "tool_calls": []})
            messages[-1]["tool_calls"].append({"id": item["call_id"], "function": item})
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"]})
        elif item.get("type") != "reasoning":
            messages.append(item)
    return messages


def _messages_as_chat(request):
    messages = []
    for turn in request["messages"]:
        uses = [block for block in turn["content"] if block["type"] == "tool_use"]
        if uses:
            calls = [{"id": use["id"], "function": {"arguments": json.dumps(use["input"])}} for use in uses]
            messages.append({"role": "assistant", "tool_calls": calls})
        for block in () if uses else turn["content"]:
            is_result = block["type"] == "tool_result"
            messages.append({"role": "tool", "tool_call_id": block["tool_use_id"]} if is_result else turn)
    return messages


def _messages_fault(exchange):
    request, turns = exchange.request, exchange.request["messages"]
    blocks = [(position, block) for position, turn in enumerate(turns) for block in turn["content"]]
    ids = [block["id"] for _, block in blocks if block["type"] == "tool_use"]
    signed = [(position, block["signature"]) for position, block in blocks if block["type"] == "thinking"]
    faults = {
        "no version": "anthropic-version" not in exchange.headers,
        "roles must alternate": [turn["role"] for turn in turns]
        != ["user", "assistant"] * (len(turns) // 2) + ["user"],
        "more than 4 cache marks": exchange.body.count(b'"cache_control"') > 4,
        "blank text": any(block["type"] == "text" and not block["text"].strip() for _, block in blocks),
        "bad or repeated ids": len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]+", each) for each in ids),
        "bound to a different conversation": any(mark != _signature(request, turns[:at]) for at, mark in signed),
    }
    return next((fault for fault, found in faults.items() if found), None)


def _signature(request, turns):
    """From Claude 5.1 on, thinking holds only after the very request that led to it."""
    bound = [request.get("system"), request.get("tools"), turns] if request["model"].startswith("claude") else []
    text = json.dumps([request["model"], bound]).replace(', "cache_control": {"type": "ephemeral"}', "")
    return "signed-" + hashlib.sha1(text.encode()).hexdigest()


def stream(mode, message, signature="signed", *, cut=False):
    """A reply as the format's maker streams it, a few characters at a time."""
    parts = message.get("reasoning_content"), message.get("content"), message.get("tool_calls") or []
    if mode == CHAT:
        return events(*_chat_events(*parts, signature, cut))
    return named_events(*(_responses_events if mode == RESPONSES else _messages_events)(*parts, signature, cut))


def named_events(*each, stalls=False):
    lines = (f"event: {event['type']}\ndata: {json.dumps(event, ensure_ascii=False)}\n\n" for event in each)
    return Raw("".join(lines).encode(), stalls=stalls)


def _pieces(text):
    return re.findall(r".{1,7}", text or "", re.DOTALL)


def _chat_events(thought, text, calls, signature, cut):
    yield chunk({"role": "assistant"})
    yield from (chunk({"reasoning_content": piece}) for piece in _pieces(thought))
    yield from (chunk({"content": piece}) for piece in _pieces(text))
    for index, call in enumerate(calls):
        yield chunk({"tool_calls": [{"index": index, **call, "function": call["function"] | {"arguments": ""}}]})
        for piece in _pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    if calls and thought:
        yield chunk(
            {
                "tool_calls": [
                    {"index": 0, "function": {}, "extra_content": {"google": {"thought_signature": signature}}}
                ]
            }
        )
    yield chunk({}, "length" if cut else "tool_calls" if calls else "stop")
    usage = {"prompt_tokens": FRESH + CACHED, "completion_tokens": OUTPUT, "total_tokens": FRESH + CACHED + OUTPUT}
    yield chunk({}, usage=usage | {"prompt_tokens_details": {"cached_tokens": CACHED}}) | {"choices": []}


def _responses_events(thought, text, calls, signature, cut):
    items = []
    if thought:
        summary = [{"type": "summary_text", "text": thought}]
        items.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": signature})
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        phase = {"phase": "commentary" if calls else "final_answer"} if thought else {}
        items.append(
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content} | phase
        )
    items += (
        {"type": "function_call", "id": f"fc_{at}", "call_id": call["id"], **call["function"]}
        for at, call in enumerate(calls)
    )
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": MODEL, "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"]}
        blank, name, whole = {
            "reasoning": ({"summary": [], "encrypted_content": "partial"}, "reasoning_summary_text", thought),
            "message": ({"content": []}, "output_text", text),
            "function_call": ({"arguments": ""}, "function_call_arguments", item.get("arguments")),
        }[item["type"]]
        yield {"type": "response.output_item.added", "output_index": index, "item": item | blank}
        if item["type"] == "message":
            at["content_index"] = 0
            yield {"type": "response.content_part.added", "part": item["content"][0] | {"text": ""}, **at}
            at["logprobs"] = []
        for piece in _pieces(whole):
            yield {"type": f"response.{name}.delta", "delta": piece, "sequence_number": 0, **at}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": FRESH + CACHED, "output_tokens": OUTPUT, "input_tokens_details": {"cached_tokens": CACHED}}
    ending = (
        {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        if cut
        else {"status": "completed"}
    )
    yield {"type": f"response.{ending['status']}", "response": response | ending | {"output": items, "usage": usage}}


def _messages_events(thought, text, calls, signature, cut):
    blocks = []
    if thought:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(thought)]
        deltas.append({"type": "signature_delta", "signature": signature})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if text:
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in _pieces(text)])
        )
    for call in calls:
        deltas = [
            {"type": "input_json_delta", "partial_json": each} for each in ["", *_pieces(call["function"]["arguments"])]
        ]
        blocks.append(({"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": {}}, deltas))
    usage = {"input_tokens": FRESH - 10, "cache_creation_input_tokens": 10, "cache_read_input_tokens": CACHED}
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    yield {"type": "message_start", "message": start | {"usage": usage | {"output_tokens": 1}}}
    yield {"type": "ping"}
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "max_tokens" if cut else "tool_use" if calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT}}
    yield {"type": "message_stop"}
