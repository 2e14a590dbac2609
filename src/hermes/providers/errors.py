"""What a provider's refusal means, in words that name the setting to change."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from hermes.core.model import ContextOverflowError, ModelError
from hermes.core.text import one_line
from hermes.providers.endpoint import Endpoint

_NO_MONEY = ("insufficient_quota", "credit_balance", "spend_limit", "billing_error", "insufficient balance")
_OVERFLOW = ("context_length_exceeded", "exceed_context_size", "context length", "context window", "too long")


def refusal(endpoint: Endpoint, status: int, headers: Mapping[str, str], body: bytes) -> ModelError:
    """For an HTTP error, or for an error inside a 200, which may carry a status of its own."""
    said, code = _read_body(body)
    if endpoint.key:
        said = said.replace(endpoint.key, "[key]") if len(endpoint.key) > 7 else said
    status = code if status == 200 and code else status
    everything = body.decode(errors="replace").lower()
    where, model = endpoint.base_url, endpoint.settings.default
    quoted = f"(HTTP {status}: {one_line(said, 400)})" if said else f"(HTTP {status})"
    if status == 402 or any(sign in everything for sign in _NO_MONEY):
        return ModelError(f"The account at {where} is out of credit or quota {quoted}. Top it up.")
    if status in (401, 403):
        action = "Check" if endpoint.key else "No key was sent: set"
        return ModelError(f"{where} refused the key {quoted}. {action} {endpoint.key_source}.")
    if status in (400, 413) and any(sign in everything for sign in _OVERFLOW):
        return ContextOverflowError(f"The conversation is too long for {model} {quoted}. Start a new session.")
    if status in (400, 404, 422) and "model" in said.lower() and _says_unknown(said):
        return ModelError(f"{where} has no model '{model}' {quoted}. Check model.default, or pass -m.")
    if status in (404, 405) or 300 <= status < 400:
        hint = f"It points to {headers['location']}" if "location" in headers else "It usually ends in /v1"
        return ModelError(f"There is no chat API at {where} {quoted}. Check model.base_url. {hint}.")
    if status in (200, 408, 409, 429) or status >= 500:
        trouble = "is limiting requests" if status == 429 else "failed"
        return ModelError(f"{where} {trouble} {quoted}.", passing=True, retry_after=_retry_after(headers))
    return ModelError(f"{where} refused the request {quoted}.")


def _says_unknown(said: str) -> bool:
    signs = ("not found", "not exist", "unknown", "invalid model", "not a valid", "no such")
    return any(sign in said.lower() for sign in signs)


def _read_body(body: bytes) -> tuple[str, int | None]:
    try:
        error: Any = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        text = body.decode(errors="replace").strip()
        return ("a web page" if text.startswith("<") else text), None
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error
    if not isinstance(error, dict):
        return str(error), None
    code = error.get("code")
    status = code if isinstance(code, int) and 400 <= code < 600 else None
    return str(error.get("message") or error.get("detail") or error or ""), status


def _retry_after(headers: Mapping[str, str]) -> float | None:
    hint = headers.get("retry-after", "")
    try:
        return max(0.0, float(hint))
    except ValueError:
        from email.utils import mktime_tz, parsedate_tz

        date = parsedate_tz(hint)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
