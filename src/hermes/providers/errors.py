"""The one classifier: what a provider's refusal means, in words that name the setting to change.

It goes by the body before the status, as an empty account arrives as a 400, a 402, a 429 or inside a 200.
"""

import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from hermes.core.model import ContextOverflowError, ModelError
from hermes.core.text import one_line
from hermes.providers.endpoint import Endpoint
from hermes.providers.trouble import Refusal, TroubleError

_NO_MONEY = (
    *("insufficient_quota", "credit_balance", "credit balance", "spend_limit", "billing_error", "payment_required"),
    *("insufficient balance", "insufficient_balance", "arrearage", "free allocated quota", "exceeded_current_quota"),
    *("specified api usage limits", "perday", "usage_limit_reached", "usage limit exceeded"),
)
_OVERFLOW = (
    *("context_length_exceeded", "exceed_context_size", "context length", "context window", "context size"),
    *("prompt is too long", "input is too long", "prompt too long", "range of input length", "context limit"),
    *("exceeds the maximum number of tokens", "maximum prompt length", "model token limit", "exceeds max length"),
)
_BAD_KEY = ("api key not valid", "invalid_api_key", "incorrect api key", "authentication_error")
_BAD_ECHO = ("signature", "different conversation", "encrypted content", "encrypted_content", "`thinking`")
_UNWANTED = ("unsupported", "not supported", "not support", "not permitted", "not allowed", "unknown", "unrecognized")
_NO_SUCH = ("not found", "not_found", "not exist", "unknown model", "invalid model", "not a valid model", "no such")
# Errors inside a 200 have no status of their own, only a name or a vendor's number.
_STATUS_BY_NAME = {"rate_limit": 429, "invalid_request": 400, "invalid_prompt": 400, "permission_error": 403}
_STATUS_BY_NAME |= {"_policy": 451, "image": 400, "data_residency": 400}
_MINIMAX_STATUS = {1002: 429, 1004: 401, 1008: 402, 1027: 451, 1039: 429, 2013: 400, 2056: 402}

_NUMBER = r"(\d[\d,]{0,14}\d)"
_WINDOW = (
    rf'"n_ctx":\s*{_NUMBER}',
    rf"(?:context|prompt) (?:length|size|window)(?: is| of)?(?: only)? [(\[]?{_NUMBER}",
    rf"> {_NUMBER}(?: maximum|,|$)",
    rf"input length should be \[\d+, {_NUMBER}",
    rf"(?:tokens allowed \(|token limit:? ){_NUMBER}",
)
_PROMPT = rf"{_NUMBER} (?:in the messages|of text input|of tool input|of image input|input tokens)|limit: {_NUMBER} \+"
_SHORTEST_USEFUL_REPLY = 512


def classify(endpoint: Endpoint, refusal: Refusal) -> ModelError:
    said, status = _read_body(refusal.body, refusal.status)
    said = said.replace(refusal.key, "[key]") if len(refusal.key) > 7 else said
    text = refusal.body.decode(errors="replace").lower()
    where, model = endpoint.place, endpoint.model
    quoted = f"(HTTP {status}: {one_line(said, 400)})" if said else f"(HTTP {status})"
    is_invalid = status in (400, 404, 413, 422)
    if status == 402 or _is_out_of_money(endpoint, text):
        return TroubleError("quota", f"The account at {where} is out of credit or quota {quoted}. Top it up.")
    if status == 451 or _has(text, "misalignment_policy_violation", "content_filter", "data_inspection_failed"):
        return TroubleError("filtered", f"The content filter of {where} stopped the request {quoted}. Rephrase.")
    if status in (401, 403) or _has(text, *_BAD_KEY):
        if not refusal.key:
            return TroubleError("key", f"{where} refused the request {quoted}. No key was sent.")
        return TroubleError("key", f"{where} refused the key {quoted}. Check {refusal.key_source}.")
    if status == 429:
        wait = _retry_after(refusal.headers, text)
        return TroubleError("rate_limit", f"{where} is limiting requests {quoted}.", retry_after=wait)
    if is_invalid and (cap := _output_cap(said.lower(), text, refusal.max_tokens)):
        return TroubleError("output_cap", f"{model} cannot write that much {quoted}. Lower model.max_tokens.", cap=cap)
    if status == 413 or _has(text, *_OVERFLOW):
        message = f"The conversation is too long for {model} {quoted}. Start a new session."
        return ContextOverflowError(message, _window(said.lower(), text))
    if is_invalid and (
        _has(text, *_BAD_ECHO) or (_has(text, "reasoning_content", "'reasoning'") and _has(text, *_UNWANTED))
    ):
        return TroubleError("echo", f"{where} refused the model's earlier reasoning {quoted}.")
    if (is_invalid or status == 500) and "image" in text and _has(text, *_UNWANTED, "no endpoints", "multimodal"):
        return TroubleError("images", f"{model} does not take images {quoted}. Use a model that does.")
    if is_invalid and "no endpoints" in text:
        advice = "It may lack tool calling, or your data policy may rule it out."
        return TroubleError("absent", f"{where} has nobody to serve '{model}' {quoted}. {advice}")
    if is_invalid and "model" in said.lower() and _has(text, *_NO_SUCH):
        return TroubleError("absent", f"{where} has no model '{model}' {quoted}. Check model.default, or pass -m.")
    if status in (404, 405) or 300 <= status < 400:
        moved = refusal.headers.get("location")
        hint = f"It points to {moved}" if moved else "It usually ends in /v1"
        return TroubleError("absent", f"There is no chat API at {where} {quoted}. Check model.base_url. {hint}.")
    if (status in (200, 408, 409) or status >= 500) and refusal.headers.get("x-should-retry") != "false":
        return TroubleError("passing", f"{where} failed {quoted}.", retry_after=_retry_after(refusal.headers, text))
    return TroubleError("refused", f"{where} refused the request {quoted}.")


def _has(text: str, *signs: str) -> bool:
    return any(sign in text for sign in signs)


def _is_out_of_money(endpoint: Endpoint, text: str) -> bool:
    if endpoint.vendor.id.startswith("alibaba"):  # There, this is also the name of a limit for each minute.
        text = text.replace("insufficient_quota", "")
    return _has(text, *_NO_MONEY)


def _window(said: str, text: str) -> int | None:
    matches = (re.search(pattern, source) for pattern in _WINDOW for source in (said, text))
    return next((_number(match[1]) for match in matches if match), None)


def _output_cap(said: str, text: str, asked: int | None) -> int | None:
    """A lower output limit with which the same request would pass, if that is all that is wrong."""
    if not asked:
        return None
    if _has(text, *_OVERFLOW):
        window = _window(said, text)
        prompt = sum(_number(one or other) for one, other in dict.fromkeys(re.findall(_PROMPT, said)))
        room = window - prompt if window and prompt else 0
        return room if _SHORTEST_USEFUL_REPLY <= room < asked else None
    if not re.search(r"max_?(completion_?|output_?|new_?)?tokens", said) or "unsupported parameter" in said:
        return None
    named = [_number(each) for each in re.findall(rf"(?<![\w.-]){_NUMBER}(?![\w-])", said)]
    if lower := [each for each in named if 16 <= each < asked]:
        return max(lower)
    return asked // 2 if _has(said, "too large", "too high", "exceed") else None


def _number(digits: str) -> int:
    return int(digits.replace(",", "")[:12])


def _read_body(body: bytes, status: int) -> tuple[str, int]:
    """What the provider said, and the status that it meant."""
    try:
        error: Any = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        text = body.decode(errors="replace").strip()
        return ("a web page" if text.startswith("<") else text), status
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error.get("base_resp") or error
    if not isinstance(error, dict):
        return str(error), status
    said = str(error.get("message") or error.get("detail") or error.get("status_msg") or error or "")
    code, own = error.get("code"), error.get("status_code")
    if status != 200:
        return said, status
    if isinstance(code, int) and 400 <= code < 600:
        return said, code
    if isinstance(own, int):
        return said, _MINIMAX_STATUS.get(own, status)
    names = f"{code} {error.get('type')}"
    return said, next((meant for name, meant in _STATUS_BY_NAME.items() if name in names), status)


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    in_body = re.search(r'"retrydelay":\s*"([\d.]+)s"', text)
    hints = ((headers.get("retry-after-ms"), 1000), (headers.get("retry-after"), 1), (in_body and in_body[1], 1))
    for hint, unit in hints:
        if hint and re.fullmatch(r"\d+(\.\d+)?", hint):
            return float(hint) / unit
    from email.utils import mktime_tz, parsedate_tz

    try:
        date, now = (parsedate_tz(headers.get(name, "")) for name in ("retry-after", "date"))
        return max(0.0, mktime_tz(date) - (mktime_tz(now) if now else time.time())) if date else None
    except (ValueError, OverflowError):
        return None
