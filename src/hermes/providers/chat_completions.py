"""OpenAI's Chat Completions, and the many servers that speak a dialect of it."""

from typing import Any
from urllib.parse import urlsplit

import msgspec

from hermes.core import limits
from hermes.core.entries import Assistant, ToolResult, ToolSpec, Usage, User
from hermes.core.events import Emit
from hermes.core.model import Message, ModelError, ModelInfo, Request
from hermes.core.profile import Profile
from hermes.core.tool import Json
from hermes.net.http import Http, NetworkError, is_loopback
from hermes.providers.draft import Draft
from hermes.providers.endpoint import Endpoint
from hermes.providers.errors import refusal
from hermes.providers.stream import read_events

_SILENCE_SECONDS = 600
_FAILED_FINISHES = ("error", "error_finish", "aborted", "abort", "insufficient_system_resource")


class ChatCompletions:
    def __init__(self, profile: Profile, endpoint: Endpoint, http: Http) -> None:
        self.info = ModelInfo(endpoint.vendor.id, endpoint.settings.default, endpoint.settings.context_length)
        self._profile = profile
        self._endpoint = endpoint
        self._http = http

    async def reply(self, request: Request, emit: Emit) -> Assistant:
        endpoint = self._endpoint
        parts = urlsplit(endpoint.base_url)
        url = parts._replace(path=f"{parts.path}/chat/completions").geturl()
        headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
        if endpoint.key:
            headers["Authorization"] = f"Bearer {endpoint.key}"
        body = msgspec.json.encode(self._body(request))
        # A model on this machine may need many minutes for its first token.
        silence = None if is_loopback(url) else _SILENCE_SECONDS
        reader = _ChunkReader(endpoint, Draft(self.info.name, emit))
        try:
            async with self._http.stream(self._profile, url, headers, body, silence) as response:
                if response.status != 200:
                    error = await response.read(limits.ERROR_BODY_BYTES)
                    raise refusal(endpoint, response.status, response.headers, error)
                if await read_events(response, endpoint.base_url, reader.add):
                    reader.mark_done()
        except NetworkError as error:
            if not reader.finish_reason:  # Past that, only the token count is lost.
                raise ModelError(str(error), passing=error.passing) from error
        return reader.finish()

    def _body(self, request: Request) -> Json:
        settings = self._endpoint.settings
        body: Json = {
            "model": settings.default,
            "messages": [{"role": "system", "content": request.instructions}, *map(_message, request.messages)],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if settings.max_tokens:
            body["max_tokens"] = settings.max_tokens
        body |= settings.extra_body
        if request.tools:
            body["tools"] = [tool_schema(tool) for tool in request.tools]
            if request.tool_choice != "auto":
                body["tool_choice"] = request.tool_choice
        return body


def tool_schema(tool: ToolSpec) -> Json:
    return {"type": "function", "function": msgspec.structs.asdict(tool)}


def _message(message: Message) -> Json:
    match message:
        case User():
            return {"role": "user", "content": message.text}
        case ToolResult():
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
        case Assistant(calls=()):
            return {"role": "assistant", "content": message.text}
        case Assistant():
            calls = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in message.calls
            ]
            return {"role": "assistant", "content": message.text or None, "tool_calls": calls}


class _ChunkReader:
    def __init__(self, endpoint: Endpoint, draft: Draft) -> None:
        self.finish_reason = ""
        self._endpoint = endpoint
        self._draft = draft
        self._has_begun = False

    def add(self, chunk: Json) -> None:
        if chunk.get("error") or chunk.get("object") == "error":
            raise refusal(self._endpoint, 200, {}, msgspec.json.encode(chunk))
        try:
            if usage := chunk.get("usage"):
                self._draft.usage = _usage(usage)
            for choice in (chunk.get("choices") or [])[:1]:
                self._has_begun = True
                self._add_delta(choice.get("delta") or choice.get("message") or {})
                whole = "stop" if "message" in choice and "delta" not in choice else ""
                self.finish_reason = choice.get("finish_reason") or self.finish_reason or whole
        except (AttributeError, TypeError, ValueError, KeyError) as error:
            where = self._endpoint.base_url
            raise ModelError(f"{where} sent a chunk that is not in the Chat Completions format.") from error

    def mark_done(self) -> None:
        # A few servers never give a finish reason, but proxies also say [DONE] after a stream that broke.
        if not self.finish_reason and self._draft.looks_whole():
            self.finish_reason = "stop"

    def finish(self) -> Assistant:
        where, reason = self._endpoint.base_url, self.finish_reason
        if self._has_begun and (not reason or reason in _FAILED_FINISHES):
            raise ModelError(f"The reply from {where} broke off ({reason or 'no finish reason'}).", passing=True)
        if reason == "content_filter":
            raise ModelError(f"The content filter of {where} stopped the reply. Rephrase, or use another model.")
        return self._draft.finish(cut=reason in ("length", "max_tokens"))

    def _add_delta(self, delta: Json) -> None:
        if reasoning := _text(delta.get("reasoning_content") or delta.get("reasoning")):
            self._draft.add_reasoning(reasoning)
        if text := _text(delta.get("content") or delta.get("refusal")):
            self._draft.add_text(text)
        for call in delta.get("tool_calls") or ():
            function = call.get("function") or {}
            arguments = function.get("arguments") or ""
            if not isinstance(arguments, str):
                arguments = msgspec.json.encode(arguments).decode()
            self._draft.calls.add(call.get("index"), str(call.get("id") or ""), _text(function.get("name")), arguments)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content if isinstance(content, str) else ""


def _usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    cached = int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0)
    return Usage(
        max(0, int(usage.get("prompt_tokens") or 0) - cached), cached, int(usage.get("completion_tokens") or 0)
    )
