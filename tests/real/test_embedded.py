import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.servers import CACHE

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("local models"), pytest.mark.timeout(900)]

REPOSITORY = Path(__file__).parents[2]
SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"
NETWORK = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("HF_HUB_", "PIP_", "SSL_")) or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))
}


def test_a_fresh_clone_with_a_new_home_answers_without_a_key(hermes, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(REPOSITORY, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    env = hermes.env | NETWORK | {"PYTHON": os.path.realpath(REPOSITORY / ".venv/bin/python")}
    env |= {"PIP_CACHE_DIR": str(CACHE / "pip"), "PIP_COMPILE": "0"}  # Most of what is installed is never imported.
    done = subprocess.run(
        [clone / "scripts/run", QUESTION], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Paris" in done.stdout and "INFO" not in done.stdout
    assert "Answering with HuggingFaceTB/SmolLM2" in done.stderr and "too small to use tools" in done.stderr
    shutil.rmtree(clone)
    shutil.rmtree(hermes.home / ".cache")


def test_a_model_is_downloaded_once_and_can_be_named_by_its_folder(hermes):
    assert "Downloading" in hermes.run("--provider", "embedded", "-m", SMALLEST, "-z", QUESTION, env=NETWORK).stderr
    offline = {"HF_HUB_OFFLINE": "1"}
    printed = hermes.json("-z", QUESTION, env=offline)
    assert "Paris" in printed["answer"] and printed["model"] == SMALLEST and printed["usage"]["input_tokens"] < 100
    (folder,) = hermes.home.glob(".cache/huggingface/hub/*/snapshots/*")
    assert "Paris" in hermes.run("--provider", "embedded", "-m", str(folder), "-z", QUESTION, env=offline).stdout
    hermes.write("config.yaml", "model: {context_length: 600, max_tokens: 8}")
    overlong = hermes.run("--json", "--max-turns", "1", "-z", "a b " * 9000, env=offline, code=None)
    assert "longer than the model's window" in overlong.stderr and json.loads(overlong.stdout)["usage"]["output_tokens"]


def test_a_gguf_file_answers(hermes):
    assert "Paris" in hermes.run("--provider", "embedded", "-m", str(CACHE / "smollm2.gguf"), "-z", QUESTION).stdout
