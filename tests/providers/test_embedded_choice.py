"""Which model is fetched, against a stand-in for the hub. `tests/real` runs the real one."""

import asyncio
from types import SimpleNamespace

import httpx2
import huggingface_hub
import pytest
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import filter_repo_objects

from hermes.core.entries import Assistant, ToolCall, ToolResult, ToolSpec, User
from hermes.core.errors import HermesError
from hermes.core.model import Request
from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from hermes.providers.embedded import weights
from hermes.providers.embedded.catalog import CATALOG, GB
from hermes.providers.embedded.model import plain_messages

BEST, SECOND, SMALL, SMALLEST = (each.repository for each in CATALOG)


@pytest.fixture
def hub(hermes, tmp_path, monkeypatch):
    hub = SimpleNamespace(refuses=set(), memory=16 * GB, questions=[], downloads=[])
    files = {each.repository: {each.gguf or "model.safetensors": each.download} for each in CATALOG}
    files["some/one"] = {"m.gguf": 2 * GB, "mmproj-m.gguf": GB, "small/m.gguf": GB}

    def list_files(self, repository, recursive=False):
        if repository in hub.refuses:
            raise HfHubHTTPError("no", response=httpx2.Response(403, request=httpx2.Request("GET", "http://hub")))
        listed = (SimpleNamespace(path=path, size=size) for path, size in files[repository].items())
        return [each for each in listed if recursive or "/" not in each.path]

    def download(repository, token, **patterns):
        hub.downloads.append(repository)
        for path in filter_repo_objects(files[repository], **patterns):
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).touch()
        return tmp_path

    def choose(answer, name=""):
        async def ask(question):
            hub.questions.append(question.text)
            return answer

        return asyncio.run(weights.find_weights(open_profile(current_account(hermes.env)), name, lambda _: None, ask))

    monkeypatch.setattr(huggingface_hub.HfApi, "list_repo_tree", list_files)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(weights, "machine_memory", lambda: hub.memory)
    hub.choose = choose
    return hub


@pytest.mark.parametrize(("answer", "chosen"), [("Yes", BEST), ("No", SMALL), (None, SMALL)])
def test_gigabytes_are_downloaded_only_after_a_yes(hub, answer, chosen):
    assert hub.choose(answer).uses_tools is (chosen == BEST)
    assert hub.downloads == [chosen] and len(hub.questions) == 1 and "2.5 GB" in hub.questions[0]


def test_the_choice_fits_the_memory_and_steps_down_past_refusals(hub):
    hub.memory = 4 * GB
    assert hub.choose("Yes").name == SECOND
    hub.refuses = {SECOND, SMALL}
    assert hub.choose("Yes").name == SMALLEST
    hub.refuses.add(SMALLEST)
    with pytest.raises(HermesError, match="refused"):
        hub.choose("Yes")


def test_a_named_model_is_never_swapped_for_another(hub, tmp_path):
    hub.refuses = {BEST}
    for name, complaint in ((BEST, "refused"), ("./absent", "not found"), (str(tmp_path), "holds no model")):
        with pytest.raises(HermesError, match=complaint):
            hub.choose("Yes", name)
    assert not hub.downloads


@pytest.mark.parametrize(("file", "size"), [("m.gguf", "2.0 GB"), ("small/m.gguf", "1.0 GB")])
def test_a_named_file_alone_is_measured_and_fetched_from_any_folder(hub, tmp_path, file, size):
    assert hub.choose("Yes", f"some/one/{file}").path == tmp_path / file and size in hub.questions[0]


def test_tools_calls_and_results_reach_the_engine_as_alternating_text():
    calls = ToolCall("1", "run", '{"x": 1}'), ToolCall("2", "run")
    messages = User("go"), Assistant(calls=calls), ToolResult("1", "run", "one"), ToolResult("2", "run", "two")
    sent = plain_messages(Request("Be brief.", messages, (ToolSpec("run", "Runs.", {}),)))
    assert [each["role"] for each in sent] == ["system", "user", "assistant", "user"]
    assert '"name":"run"' in sent[0]["content"] and sent[3]["content"].count("<tool_response>") == 2
    assert sent[2]["content"].startswith('<tool_call>\n{"name": "run", "arguments": {"x": 1}}\n</tool_call>')


def test_a_profile_with_a_key_does_not_get_the_embedded_model(hermes):
    hermes.write(".env", "OPENROUTER_API_KEY=k\n")
    assert "No model is named for the provider 'openrouter'" in hermes.run("-z", "hi", code=1).stderr
