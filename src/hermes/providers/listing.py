"""What a server says about its models."""

import asyncio
import contextlib
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.net.http import Http
from hermes.providers.endpoint import Endpoint

_LIST_SECONDS, _WINDOW_SECONDS = 15, 3
_LARGEST_LIST = 16 * limits.MB
_ILL_FORMED = AttributeError, LookupError, TypeError, ValueError, RecursionError
# llama.cpp, vLLM, Anthropic, OpenRouter and most others, Groq, Mistral.
_WINDOW_FIELDS = (
    "n_ctx",
    "max_model_len",
    "max_input_tokens",
    "context_length",
    "context_window",
    "max_context_length",
)


async def list_models(
    profile: Profile, endpoint: Endpoint, http: Http, headers: Mapping[str, str]
) -> dict[str, int | None]:
    """Each model's name, with its window where the server gives it."""
    url = endpoint.url("models") + ("?limit=1000" if endpoint.vendor.id == "anthropic" and endpoint.is_official else "")
    try:
        listed = await _get(profile, http, url, headers)
        entries = listed["data"] if isinstance(listed, dict) else listed
        return {str(each["id"]).removeprefix("models/"): _window_of(each) for each in entries or ()}
    except _ILL_FORMED:
        advice = _missing_version(url) or "Check its address."
        raise HermesError(f"{endpoint.place} did not answer with a list of models. {advice}") from None


async def ask_window(profile: Profile, endpoint: Endpoint, http: Http, headers: Mapping[str, str]) -> int | None:
    with contextlib.suppress(HermesError, TimeoutError, *_ILL_FORMED):
        async with asyncio.timeout(_WINDOW_SECONDS):
            return await _ask_window(profile, endpoint, http, headers)
    return None


async def _ask_window(profile: Profile, endpoint: Endpoint, http: Http, headers: Mapping[str, str]) -> int | None:
    # These two load a model with less than its own maximum, and say so only outside the OpenAI API.
    root, port, name = endpoint.place.removesuffix("/v1"), urlsplit(endpoint.base_url).port, endpoint.model
    if endpoint.vendor.id == "ollama" or port == 11434:
        running = (await _get(profile, http, f"{root}/api/ps", headers))["models"]
        return next((_window_of(each) for each in running if each["name"] in (name, f"{name}:latest")), None)
    if endpoint.vendor.id == "lmstudio" or port == 1234:
        models = (await _get(profile, http, f"{root}/api/v1/models", headers))["models"]
        loaded = (each for model in models for each in model["loaded_instances"] if name in (model["key"], each["id"]))
        return next((_window_of(each["config"]) for each in loaded), None)
    windows = await list_models(profile, endpoint, http, headers)
    # A server with one model, such as llama.cpp, answers to any name.
    return next(iter(windows.values())) if len(windows) == 1 else windows.get(name)


def _window_of(model: dict[str, Any]) -> int | None:
    fields = model | (model.get("meta") or {})
    return next((size for name in _WINDOW_FIELDS if type(size := fields.get(name)) is int and size > 0), None)


def _missing_version(url: str) -> str:
    base = url.partition("?")[0].removesuffix("/models")
    return "" if re.search(r"/v\d", urlsplit(base).path) else f"The address usually ends in /v1: try {base}/v1."


async def _get(profile: Profile, http: Http, url: str, headers: Mapping[str, str]) -> Any:
    async with http.stream(profile, url, headers, silence=_LIST_SECONDS) as response:
        body = await response.read(_LARGEST_LIST)
    if response.status != 200:
        otherwise = _missing_version(url) or "Name the model yourself."
        advice = "Check the key." if response.status in (401, 403) else otherwise
        raise HermesError(f"{url.partition('?')[0]} gave no list of models (HTTP {response.status}). {advice}")
    return msgspec.json.decode(body)
