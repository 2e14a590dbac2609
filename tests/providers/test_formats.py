"""What holds in all three wire formats."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from hermes.core.entries import Assistant, Image, ToolCall, ToolResult, Usage, User
from hermes.core.events import Delta, Notice, Restart
from hermes.core.model import ContextOverflowError, ModelError, Request
from hermes.host.titles import improve_title
from hermes.providers.choice import using
from support.any_format import CACHED, CHAT, FRESH, MESSAGES, MODES, OUTPUT, RESPONSES, named_events, stream, thinking
from support.scripted_model import Raw, call, error, say, together
from support.wire import READ_FILE, endpoint_of, receive

TWO_CALLS = together(call("read_file", path="é.txt"), call("read_file", path='a "b"\n😀')) | {"content": "Looking… 😀"}
SAMPLES = {"text": say("Héllo, 世界\n\ndata: x"), "calls": TWO_CALLS, "thought": thinking(TWO_CALLS, "Hmm, ça va.")}
PICTURE = Image("image/png", b"\x89PNG not really")


def ask(agent, request):
    return agent.drive(agent.drive(agent.open()).model.reply(request, agent.events.append))


def switch(agent, **settings):
    profile = agent.session.profile
    agent.drive(agent.session.reconfigure(using(profile, replace(profile.config.model, **settings))))


def test_a_conversation_with_parallel_calls(agent, model, project, mode):
    (project / "é.txt").write_text("the first file")
    result = agent.turn(thinking(TWO_CALLS), say("Both read."))
    assert result.answer == "Both read." and replace(result.usage, written=0) == Usage(
        2 * FRESH, 2 * CACHED, 2 * OUTPUT
    )
    assert b"the first file" in model.steps[1].body and len(agent.seen(ToolResult)) == 2
    assert "".join(each.text for each in agent.seen(Delta) if each.reasoning) == "Let me think."
    assert "".join(each.text for each in agent.seen(Delta) if not each.reasoning) == "Looking… 😀Both read."


def parsed_by_the_sdk(mode, url):
    import anthropic
    import openai

    asked = [{"role": "user", "content": [{"type": "text", "text": "go"}]}]
    if mode == MESSAGES:
        client = anthropic.Anthropic(api_key="k", base_url=url.removesuffix("/v1"))
        with client, client.messages.stream(model="m", max_tokens=9, messages=asked) as events:
            message = events.get_final_message()
        blocks, usage = [block.to_dict() for block in message.content], message.usage
        calls = [(each["id"], each["name"], each["input"]) for each in blocks if each["type"] == "tool_use"]
        tokens = (
            usage.input_tokens + usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
            usage.output_tokens,
        )
        opaque = [each for each in blocks if each["type"] == "thinking"]
        return "".join(each.get("text", "") for each in blocks), calls, tokens, opaque
    with openai.OpenAI(api_key="k", base_url=url) as client:
        if mode == RESPONSES:
            with client.responses.stream(model="m", input=[{"role": "user", "content": "go"}]) as events:
                response = events.get_final_response()
            items, usage = [item.to_dict() for item in response.output], response.usage
            calls = [
                (each["call_id"], each["name"], json.loads(each["arguments"])) for each in items if "call_id" in each
            ]
            cached, opaque = usage.input_tokens_details.cached_tokens, [each for each in items if "summary" in each]
            return response.output_text, calls, (usage.input_tokens - cached, cached, usage.output_tokens), opaque
        with client.chat.completions.stream(model="m", messages=asked) as events:
            completion = events.get_final_completion()
    message, usage = completion.choices[0].message, completion.usage
    calls = [(each.id, each.function.name, json.loads(each.function.arguments)) for each in message.tool_calls or ()]
    opaque = [each.model_extra for each in (message, *(message.tool_calls or ()))]
    opaque = [kept for each in opaque if (kept := {name: each[name] for name in each if name != "index"})]
    cached = usage.prompt_tokens_details.cached_tokens
    return message.content, calls, (usage.prompt_tokens - cached, cached, usage.completion_tokens), opaque


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_official_sdk_reads_the_same_bytes_as_the_same_message(model, mode, sample):
    raw = stream(mode, SAMPLES[sample])
    model.script = lambda request: raw
    ours = asyncio.run(receive(endpoint_of(api_mode=mode), raw.body))
    calls = [(each.id, each.name, json.loads(each.arguments)) for each in ours.calls]
    opaque = [
        part for part in (ours.echo.parts if ours.echo else ()) if part and part.get("type") not in ("text", "call")
    ]
    tokens = ours.usage.input, ours.usage.cached, ours.usage.output
    assert (ours.text, calls, tokens, opaque) == parsed_by_the_sdk(mode, model.url)
    assert bool(opaque) == (sample == "thought")


@pytest.mark.parametrize("mode", MODES)
def test_a_stream_split_at_any_byte_is_the_same_and_one_that_ends_there_never_passes_for_whole(mode):
    body, endpoint = stream(mode, SAMPLES["thought"]).body, endpoint_of(api_mode=mode)

    async def try_every_byte():
        whole, refused = await receive(endpoint, body), 0
        assert await receive(endpoint, *(bytes([byte]) for byte in body)) == whole
        for point in range(len(body)):
            assert await receive(endpoint, body[:point], body[point:]) == whole
            try:
                assert replace(await receive(endpoint, body[:point]), usage=whole.usage) == whole
            except ModelError as failure:
                assert failure.passing, failure
                refused += 1
        return refused

    assert asyncio.run(try_every_byte()) > 0.9 * len(body)


def test_signed_reasoning_goes_back_to_its_maker_after_a_restart_and_to_nobody_else(hermes, model, mode):
    model.will(thinking(call("read_file", path="a"), "A secret plan."), say("one"))
    hermes.run("-z", "go")
    hermes.run("-c", "-z", "again")
    hermes.run("-c", "-m", "another", "-z", "and you?")
    has_it = [(b"signed-" in step.body, b"A secret plan." in step.body) for step in model.steps]
    assert has_it == [(False, False), (True, True), (True, True), (False, False)]


def test_refused_reasoning_is_left_out_once_and_for_all(agent, model, mode):
    refusal = error(400, "Invalid `signature` in `thinking` block")
    assert (
        agent.turn(thinking(call("read_file", path="a"), "Old."), refusal, thinking(say("ok"), "New.")).answer == "ok"
    )
    assert agent.turn(refusal, refusal).outcome == "failed"
    sent = [(b"Old." in step.body, b"New." in step.body) for step in model.steps[1:]]
    assert sent == [(True, False), (False, False), (False, True), (False, False)]


def test_thinking_is_dropped_where_its_history_has_changed(hermes, agent, model):
    hermes.configure(model, model={"api_mode": MESSAGES, "default": "claude-opus-5-5"})
    model.script = lambda request: thinking(say("ok"))
    request = Request("Be brief.", (User("one"),))
    for text in ("two", "three"):
        request = replace(request, messages=(*request.messages, ask(agent, request), User(text)))
    late_edit = replace(request, messages=(*request.messages[:2], User("edited"), *request.messages[3:]))
    for each in (request, late_edit, replace(request, system="Other."), replace(request, ephemeral="For now.")):
        ask(agent, each)
    # The server refuses any block whose history differs, so these are all that could be kept.
    assert [each.body.count(b"signed-") for each in model.exchanges] == [0, 1, 2, 1, 0, 0]


def test_a_session_changes_format_in_mid_conversation(agent, model):
    odd = call("read_file", path="a")
    odd["tool_calls"][0]["id"] = "functions.read_file:0"
    agent.turn(thinking(odd), odd, say("first"))
    for number, mode in enumerate((MESSAGES, RESPONSES, CHAT, MESSAGES)):
        switch(agent, api_mode=mode, default=f"model-{number}")
        assert agent.turn(thinking(call("read_file", path=f"file-{number}")), say("ok")).outcome == "done"
        assert b"signed-" not in model.steps[-2].body and model.steps[-1].body.count(b"signed-") == 1
    assert all(text in model.steps[-1].body for text in (b"first", b"file-0", b"file-1", b"file-2"))


def test_images_and_ephemeral_text_are_sent(agent, model, mode):
    calls = ToolCall("a", "read_file"), ToolCall("b", "read_file")
    results = ToolResult("a", "read_file", "one", images=(PICTURE,)), ToolResult("b", "read_file", "two")
    messages = User("look", images=(PICTURE,)), Assistant(calls=calls), *results
    request = Request("Stored.", messages, (READ_FILE,), ephemeral="Fleeting.")
    ask(agent, request)
    body = model.steps[0].body
    assert body.count(b"iVBORyBub3QgcmVhbGx5") == 2 and body.index(b"Stored.") < body.index(b"Fleeting.")
    model.will(error(400, "This model does not support image input"), say("I cannot see it."))
    assert ask(agent, request).text == "I cannot see it." and "does not take images" in agent.seen(Notice)[0].text
    assert b"iVBOR" not in model.steps[-1].body and b"image was left out" in model.steps[-1].body


@pytest.mark.parametrize("effort", ["none", "minimal", "high", "max"])
def test_reasoning_effort_is_sent_only_when_it_is_set(agent, model, mode, effort):
    agent.turn(say("ok"))
    switch(agent, reasoning_effort=effort)
    agent.turn(say("ok"))
    fields = {"reasoning_effort", "reasoning", "thinking", "temperature", "tool_choice"}
    assert [len(fields & set(step.request)) for step in model.steps] == [0, 1]


def test_the_last_step_may_call_no_tool(hermes, agent, model, mode):
    hermes.configure(model, model={"api_mode": mode}, agent={"max_turns": 1})
    assert agent.turn(thinking(call("read_file", path="a")), say("So far.")).answer == "So far."
    assert model.steps[-1].request["tool_choice"] in ("none", {"type": "none"})


@pytest.mark.parametrize(
    ("arguments", "cut"), [('{"command": "touch ran', False), ("[1]", False), ('{"command": "touch ran",}', True)]
)
def test_broken_arguments_are_never_run(agent, project, mode, arguments, cut):
    broken = call("terminal")
    broken["tool_calls"][0]["function"]["arguments"] = arguments
    assert agent.turn(stream(mode, broken, cut=cut)).outcome == "done"
    assert "Not run" in agent.seen(ToolResult)[0].text and not (project / "ran").exists()


def test_calls_without_ids_or_arguments_and_with_loose_types(agent, project, mode):
    (project / "a").write_text("one\ntwo\n")
    calls = together(call("read_file", path="a", limit="1"), call("read_file"))
    for each in calls["tool_calls"]:
        each["id"] = ""
    calls["tool_calls"][1]["function"]["arguments"] = ""
    agent.turn(calls)
    read, missing = sorted(agent.seen(ToolResult), key=lambda result: result.failed)
    assert "one" in read.text and "two" not in read.text and "Missing argument" in missing.text


def test_think_tags_are_no_part_of_the_answer(hermes, agent, model, mode):
    assert agent.turn(say("\n<think>private words</think>Hi")).answer == "Hi"
    agent.turn(say("ok"))
    assert b"private" not in model.steps[-1].body
    model.script = lambda request: say("<think>private words</think>A greeting")
    agent.drive(improve_title(agent.session, "go", "Hi"))
    assert hermes.json("sessions", "list")[0]["title"] == "A greeting"


def test_a_reply_that_hits_the_output_limit_is_continued(agent, mode):
    assert (
        agent.turn(stream(mode, say("The first half, "), cut=True), say("and the rest.")).answer
        == "The first half, and the rest."
    )


def test_empty_and_broken_replies_are_asked_for_again(agent, mode):
    whole = stream(mode, say("The answer is cut")).body
    halved = whole[: whole.rindex(b"\n\n", 0, whole.rindex(b"cut")) + 2]
    for failure in (
        Raw(b""),
        stream(mode, thinking(say(""))),
        Raw(halved),
        Raw(halved + b'data: {"error": {"message": "busy"}}\n\n'),
    ):
        assert agent.turn(failure, say("whole")).answer == "whole"
        assert agent.turn(*[failure] * 3).outcome == "failed"


def test_an_overflow_gives_the_model_its_window_for_later_sessions_too(agent, model, mode):
    model.script = lambda request: error(400, "too big", type="exceed_context_size_error", n_ctx=8192)
    with pytest.raises(ContextOverflowError) as raised:
        ask(agent, Request("", (User("go"),)))
    reopened = agent.drive(agent.session.models.open(agent.session.caller))
    assert raised.value.limit == agent.session.model.info.context_length == reopened.info.context_length == 8192
    assert len(model.exchanges) == 1


def test_an_output_cap_is_lowered_and_the_history_left_alone(hermes, agent, model, mode):
    hermes.configure(model, model={"api_mode": mode, "max_tokens": 9000})
    crowded = error(400, "input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000")
    agent.turn(error(400, "max_tokens is too large: 9000. This model supports at most 4096."), crowded, say("ok"))
    agent.turn(say("ok"))
    requests = [dict(step.request) for step in model.steps]
    limits = [each.pop("max_output_tokens" if mode == RESPONSES else "max_tokens") for each in requests]
    assert limits == [9000, 4096, 1000, 4096] and requests[0] == requests[1] == requests[2]


BLOCK = '<tool_call>\n{"name": "terminal", "arguments": {"command": "echo x >> ran"}}\n</tool_call>'


@pytest.mark.parametrize(
    ("reply", "runs"),
    [
        (say(f"On it.\n{BLOCK}\n{BLOCK}"), 2),
        (say(f"<think>{BLOCK}</think>{BLOCK}".replace('ran"}', 'ran",}')), 1),
        (say(f"Like so:\n```\n{BLOCK}\n```"), 0),
        (call("read_file", path="a") | {"content": BLOCK}, 0),
    ],
)
def test_calls_written_as_text(agent, project, mode, reply, runs):
    (project / "ran").touch()
    assert agent.turn(reply).outcome == "done" and (project / "ran").read_text() == "x\n" * runs
    assert not runs or "tool_call" not in "".join(each.text for each in agent.seen(Delta) if not each.reasoning)


def test_a_written_call_that_is_cut_off_or_not_wanted_does_not_run(agent, project, mode):
    agent.turn(stream(mode, say(BLOCK[:70]), cut=True))
    assert "cut off" in agent.seen(ToolResult)[0].text
    switch(agent, text_tool_calls=False)
    assert agent.turn(say(BLOCK)).answer == BLOCK and not (project / "ran").exists()


MESSAGE = {"type": "message", "id": "m", "content": [{"type": "output_text", "text": "Hi"}]}
DONE = {"type": "response.completed", "response": {"status": "completed", "output": []}}


@pytest.mark.parametrize(
    ("mode", "reply"),
    [
        (RESPONSES, named_events({"type": "response.output_item.done", "item": MESSAGE}, DONE)),
        (RESPONSES, named_events({"type": "response.output_text.delta", "delta": "Hi"}, DONE)),
        (
            RESPONSES,
            named_events(
                {"type": "response.output_text.delta", "delta": "Hi", "item_id": "other"},
                DONE | {"response": {"output": [MESSAGE]}},
            ),
        ),
        (RESPONSES, Raw(json.dumps({"object": "response", "output": [MESSAGE]}).encode())),
        (MESSAGES, Raw(json.dumps({"type": "message", "content": [{"type": "text", "text": "Hi"}]}).encode())),
        *((mode, Raw(stream(mode, say("Hi")).body, stalls=True)) for mode in MODES),
    ],
    indirect=["mode"],
)
def test_odd_but_whole_replies_are_accepted(agent, mode, reply):
    assert agent.turn(reply).answer == "Hi" and not agent.seen(Restart)


def test_whole_calls_that_share_an_index_stay_apart():
    items = [{"type": "function_call", "call_id": name, "name": "read_file", "arguments": "{}"} for name in "abc"]
    done = [{"type": "response.output_item.done", "output_index": 0, "item": item} for item in items]
    blocks = [{"type": "tool_use", "id": name, "name": "read_file", "input": {"path": name}} for name in "abc"]
    starts = [{"type": "content_block_start", "index": 0, "content_block": block} for block in blocks]
    stop = {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
    for mode, raw in (
        (RESPONSES, named_events(*done, DONE | {"response": {"output": items}})),
        (MESSAGES, named_events(*starts, stop)),
    ):
        assert [each.id for each in asyncio.run(receive(endpoint_of(api_mode=mode), raw.body)).calls] == [*"abc"]
