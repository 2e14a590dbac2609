"""SmolLM2 on llama-server, through `hermes eval`, to Atropos and back."""

import json
import os
import urllib.request

import pytest
from tokenizers import Tokenizer

from support.examples import TOP
from support.ports import free_port
from support.rollouts import rows_of
from support.servers import CACHE, answers, llama_server, running

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("local models"), pytest.mark.timeout(600)]
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
NETWORK = {name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "SSL_"))}


def ask(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"content-type": "application/json"})
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))


def test_the_masked_tokens_of_a_batch_are_the_models_own_text(hermes, project, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    argv = [
        CACHE / "atropos/bin/python",
        "-m",
        "uvicorn",
        "atroposlib.api:app",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with (
        llama_server(tmp_path, flash_attention="off") as server,
        running(argv, lambda: answers(f"{url}/info"), tmp_path / "log", env=hermes.env),
    ):
        trainer = {
            "batch_size": 4,
            "max_token_len": 4096,
            "starting_step": 0,
            "num_steps": 1,
            "save_checkpoint_interval": 1,
        }
        ask(f"{url}/register", trainer | dict.fromkeys(("wandb_group", "wandb_project", "checkpoint_dir"), "none"))
        ask(f"{url}/batch")
        hermes.configure(server, model={"max_tokens": 16})  # One task's reply fits; the other's is cut and continued.
        summary = hermes.json(
            *("eval", "tool-calls", "--task", "timer", "--task", "no-tool-fits", "-k", "2", "--max-turns", "2"),
            *("--out", "out", "--concurrency", "1", "--atropos", url, "--tokenizer", SMOLLM),
            *("--chat-template", TOP / "tests/support/chatml_with_tools.jinja"),
            env=NETWORK,
        )
        batch = ask(f"{url}/batch")["batch"]
    assert (summary["scored"], summary["groups"]) == (4, {"sent": 2})
    rows = rows_of(project / "out/results.jsonl")
    assert {row["result"]["output_tokens"] > 16 for row in rows} == {True, False}
    tokenizer = Tokenizer.from_file(str(next(hermes.home.rglob("snapshots/*/tokenizer.json"))))
    sent = [
        each
        for group in batch
        for each in zip(group["tokens"], group["masks"], group["inference_logprobs"], group["scores"], strict=True)
    ]
    for (tokens, mask, logprobs, score), row in zip(sent, rows, strict=True):
        result, own = row["result"], [each for each in mask if each != -100]
        replies = [each["content"] for each in result["messages"] if each["role"] == "assistant"]
        assert (
            tokenizer.decode(own) == "".join(replies) and len(own) == result["output_tokens"] and score == row["reward"]
        )
        assert all((value <= 0) == (token != -100) for value, token in zip(logprobs, mask, strict=True))
        assert result["messages"][1]["content"] in tokenizer.decode(tokens[: mask.index(own[0])])
