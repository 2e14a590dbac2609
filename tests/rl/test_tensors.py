import asyncio
import json
import math

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes import AgentResult, HermesAgentLoop, HermesError, RLTensorPipe
from hermes.rl.results import Sampled
from hermes.rl.tensors.sequence import as_sequence
from support.rollouts import write_tokenizer
from support.scripted_model import Raw, call, say, tool_results
from support.site import Reply, Site

END = 9


@pytest.fixture
def tokenizer(project):
    return write_tokenizer(project)


def sequences_in(path):
    arrays = numpy.load(path)
    for start, end in zip(arrays["offsets"], arrays["offsets"][1:], strict=False):
        yield [arrays[name][start:end] for name in ("tokens", "mask", "logprobs")]


def test_without_ids_from_the_server_the_template_gives_just_the_models_own_words(hermes, model, project, tokenizer):
    model.script = lambda request: say("Läuft.") if tool_results(request) else call("set_timer", seconds=45)
    command = ("eval", "tool-calls", "-k", "2", "--tensors", "t.npz", "--out", "out", "--task", "timer")
    assert "Name the model's tokenizer" in hermes.run(*command, code=1).stderr
    summary = hermes.json(*command, "--task", "weather", "--tokenizer", ".", "--resume")
    arrays = numpy.load(project / "t.npz")
    assert sorted(arrays["rewards"]) == [0, 0, 1, 1] and list(arrays["groups"]) == [0, 0, 1, 1] and summary["groups"]
    for tokens, mask, logprobs in sequences_in(project / "t.npz"):
        own, given = (tokenizer.decode(tokens[mask == each].tolist(), False) for each in (1, 0))
        written = '<tool_call>\n{"name": "set_timer", "arguments": {"seconds": 45}}\n</tool_call>'
        assert own == f"{written}<|im_end|>Läuft.<|im_end|>"
        assert '{"started":true}' in given and "<tools>" in given and all(map(math.isnan, logprobs))


def test_a_template_that_knows_no_calls_does_not_lose_them(model, project, tokenizer):
    plain = "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    plain += "{% generation %}{{ m.content }}{% endgeneration %}<|im_end|>{% endfor %}"
    (project / "chat_template.jinja").write_text(
        plain + "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )
    model.will(call("f"), say("Yes."))
    history = [{"role": role, "content": "earlier"} for role in ("user", "assistant", "user")]
    result = asyncio.run(HermesAgentLoop().run(history, [({"name": "f"}, lambda: "ok")]))
    made = RLTensorPipe(tokenizer=project).encode(result)
    own = tokenizer.decode([token for token, is_own in zip(made.tokens, made.mask, strict=True) if is_own])
    assert own == '<tool_call>\n{"name": "f", "arguments": {}}\n</tool_call>Yes.'
    (template := project / "chat_template.jinja").write_text("{# <think> #}" + template.read_text())
    result.messages[-1]["reasoning_content"] = "Hm."
    assert "<think>\nHm.\n</think>\nYes." in tokenizer.decode(RLTensorPipe(tokenizer=project).encode(result).tokens)
    template.write_text("{% if")
    with pytest.raises(HermesError, match="is no Jinja"):
        RLTensorPipe(tokenizer=project)
    with pytest.raises(HermesError, match="is a folder"):
        RLTensorPipe(file=project)
    with pytest.raises(HermesError, match="has no chat template"):
        RLTensorPipe(tokenizer=project, chat_template=project / "absent")


def test_the_servers_own_ids_and_logprobs_need_no_tokenizer(hermes, model, project):
    def as_vllm(message, prompt, ids):
        chosen = [{"token": "x", "logprob": -each / 8} for each in ids]
        choice = {"message": {"role": "assistant", **message}, "token_ids": ids, "logprobs": {"content": chosen}}
        return Raw(
            json.dumps({"prompt_token_ids": prompt, "choices": [choice]}).encode(), content_type="application/json"
        )

    model.will(
        as_vllm(call("set_timer", seconds=45), [1, END, 2], [3, 4, END]),
        as_vllm(say("Ok."), [1, END, 2, 34, END, 5], [6, END]),
    )
    hermes.run("eval", "tool-calls", "--task", "timer", "--tensors", "t.npz")
    ((tokens, mask, logprobs),) = sequences_in(project / "t.npz")
    assert (list(tokens), list(mask)) == ([1, END, 2, 3, 4, END, 5, 6, END], [0, 0, 0, 1, 1, 1, 0, 1, 1])
    assert list(logprobs[mask == 1]) == list(-tokens[mask == 1] / 8) and numpy.isnan(logprobs[mask == 0]).all()
    request = model.steps[0].request
    assert request["return_token_ids"] and request["logprobs"] and "stream_options" not in request


words = st.lists(st.integers(0, END - 1), max_size=4)


@given(st.lists(st.tuples(words, words, words), min_size=1, max_size=5))
def test_replies_stay_as_sampled_however_the_server_tokenizes_them_again(turns):
    history, sampled, expected = [], [], []
    for said, reply, again in turns:
        history += [*said, END, 0]
        sampled.append(Sampled(prompt_ids=list(history), ids=[*reply, END]))
        expected += [(each, 0) for each in (*said, END, 0)] + [(each, 1) for each in (*reply, END)]
        history += [*again, END]
    messages = [{"role": role} for _ in turns for role in ("user", "assistant")]
    made = as_sequence(
        AgentResult(ended="answered", messages=messages, turns_used=len(turns), sampled_per_turn=sampled), None
    )
    assert list(zip(made.tokens, made.mask, strict=True)) == expected


@pytest.mark.parametrize("page", ["{", "{}", '{"batch_size": "8", "max_token_len": 9}', "<html>"])
def test_a_server_that_is_not_atropos_is_named(page):
    async def connect(url):
        async with RLTensorPipe(atropos=url):
            pass

    with Site() as site, pytest.raises(HermesError, match="Is it Atropos"):
        site.pages["/info"] = Reply(page)
        asyncio.run(connect(site.url))
