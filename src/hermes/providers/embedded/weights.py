"""Finding a model's files: in a folder that the user names, in the cache, or on Hugging Face."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from hermes.core.errors import HermesError
from hermes.core.events import Ask, Emit, Notice, Question
from hermes.core.language import plain_answer
from hermes.core.profile import Profile
from hermes.core.text import one_line
from hermes.net.hub import download_files
from hermes.providers.embedded.catalog import CATALOG, GB, Candidate, candidate_named, machine_memory
from hermes.providers.embedded.threads import in_daemon_thread

T = TypeVar("T")

_SAFETENSORS_FILES = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
# Below about 1.5 billion parameters, models mostly garble their calls.
_TOOL_USING_BYTES = {".gguf": 1 * GB, ".safetensors": 3 * GB}


class Weights(Struct, frozen=True):
    name: str
    path: Path
    """A GGUF file, or a folder of safetensors."""
    uses_tools: bool


class _RefusedError(HermesError):
    """The hub answered, and the answer was no."""


async def find_weights(profile: Profile, name: str, emit: Emit, ask: Ask) -> Weights:
    if not name:
        return await _best_available(profile, emit, ask)
    if local := local_weights(profile, name):
        return local
    candidate = candidate_named(name)
    if cached := _cached(candidate):
        return cached
    size = await _download_size(profile, candidate)
    # Naming a model is consent enough for a script, which cannot be asked.
    if size >= GB and await _agrees(ask, candidate, size) is False:
        raise HermesError(f"{name} was not downloaded. Name a smaller model, or leave out -m.")
    return await _download(profile, candidate, size, emit)


def local_weights(profile: Profile, name: str) -> Weights | None:
    """None if the name is a repository's."""
    path = Path(str(profile.account.home) + name[1:] if name.startswith("~/") else name)
    if path.exists():
        return _weights(path.name, path.absolute())
    if name.startswith(("/", ".", "~")) or "/" not in name:
        raise HermesError(
            f"The embedded model '{name}' was not found. Name a folder of safetensors, a GGUF file, or a "
            f"Hugging Face repository such as {CATALOG[-1].repository}."
        )
    return None


async def _best_available(profile: Profile, emit: Emit, ask: Ask) -> Weights:
    fitting = [candidate for candidate in CATALOG if candidate.memory <= machine_memory() * 1.1]
    if cached := next(filter(None, map(_cached, fitting)), None):
        return cached
    may_be_large = True
    for candidate in fitting:
        if candidate.download >= GB and not may_be_large:
            continue
        try:
            size = await _download_size(profile, candidate)
            if size < GB or (may_be_large := bool(await _agrees(ask, candidate, size))):
                return await _download(profile, candidate, size, emit)
        except _RefusedError as refusal:
            if candidate is fitting[-1]:
                raise
            emit(Notice(f"{refusal.args[0].partition('. ')[0]}; trying a smaller model."))
    raise HermesError("No embedded model was downloaded. Name one with --provider embedded -m NAME.")


async def _agrees(ask: Ask, candidate: Candidate, size: int) -> bool | None:
    text = f"Download {candidate.repository} ({size / GB:.1f} GB) from Hugging Face, to run on this machine?"
    answer = await ask(Question(text, ("Yes", "No")))
    return None if answer is None else plain_answer(answer) in ("y", "yes")


def _cached(candidate: Candidate) -> Weights | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(candidate.repository, candidate.gguf or "config.json")
    except ValueError:  # Not a repository's name; the hub's own error says so.
        return None
    if not isinstance(found, str):
        return None
    path = Path(found) if candidate.gguf else Path(found).parent
    return _weights(candidate.repository, path, candidate.uses_tools) if _is_complete(path) else None


def _is_complete(path: Path) -> bool:
    """An interrupted download leaves some of the files, each of them whole."""
    if path.is_file():
        return True
    shards = [file.stem for file in path.glob("*.safetensors")]
    count = shards[0].rpartition("-of-")[2] if shards and "-of-" in shards[0] else ""
    expected = int(count) if count.isdecimal() else 1
    return len(shards) >= expected and all(
        (path / name).exists() for name in ("tokenizer.json", "tokenizer_config.json")
    )


async def _download_size(profile: Profile, candidate: Candidate) -> int:
    from huggingface_hub import HfApi

    def measure() -> int:
        files = HfApi(token=_token(profile)).list_repo_tree(candidate.repository, recursive="/" in candidate.gguf)
        wanted = candidate.gguf or "*.safetensors"
        return sum(getattr(file, "size", 0) for file in files if fnmatchcase(file.path, wanted))

    if size := await _from_hub(profile, candidate, measure):
        return size
    raise _RefusedError(
        f"{candidate.repository} has no {candidate.gguf or 'safetensors'}. "
        "For GGUF, name the file too: OWNER/REPOSITORY/FILE.gguf."
    )


async def _download(profile: Profile, candidate: Candidate, size: int, emit: Emit) -> Weights:
    def fetch() -> Path:
        files = [candidate.gguf] if candidate.gguf else _SAFETENSORS_FILES
        return download_files(candidate.repository, files, _token(profile))

    emit(Notice(f"Downloading {candidate.repository} ({size / GB:.1f} GB) from Hugging Face, once."))
    folder = await _from_hub(profile, candidate, fetch)
    return _weights(candidate.repository, folder / candidate.gguf, candidate.uses_tools)


async def _from_hub(profile: Profile, candidate: Candidate, request: Callable[[], T]) -> T:
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    try:
        return await in_daemon_thread(request)
    except (HfHubHTTPError, HFValidationError) as error:
        status = f"HTTP {error.response.status_code}" if isinstance(error, HfHubHTTPError) else "not a valid name"
        raise _RefusedError(
            f"Hugging Face refused {candidate.repository} ({status}). Check the name; a gated model needs "
            f"HF_TOKEN in {profile.show('.env')}."
        ) from error
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the disk's errors.
        raise HermesError(
            f"Could not download {candidate.repository} ({one_line(str(error), 200)}). Check the network, "
            "or name a local copy: --provider embedded -m FOLDER."
        ) from error


def _token(profile: Profile) -> str | bool:
    return profile.secrets.get("HF_TOKEN") or False


def _weights(name: str, path: Path, uses_tools: bool | None = None) -> Weights:
    files = [path] if path.is_file() else sorted(path.glob("*.safetensors")) or sorted(path.glob("*.gguf"))[:1]
    if not files or files[0].suffix not in _TOOL_USING_BYTES:
        raise HermesError(f"{path} holds no model. Name a folder of safetensors, or a GGUF file.")
    if uses_tools is None:
        uses_tools = sum(map(os.path.getsize, files)) >= _TOOL_USING_BYTES[files[0].suffix]
    return Weights(name, files[0] if files[0].suffix == ".gguf" else files[0].parent, uses_tools)
