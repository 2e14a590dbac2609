"""OpenAI's Chat Completions, and the many servers that speak a dialect of it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from hermes.core.entries import Assistant, Image, ToolResult, Usage, User
from hermes.core.events import Emit, Tokens
from hermes.core.model import Request
from hermes.core.tool import Json
from hermes.providers import families
from hermes.providers.endpoint import Endpoint
from hermes.providers.vendors import QWEN_PORTAL
from hermes.providers.wires.draft import token_count
from hermes.providers.wires.exchange import Exchange, Terms
from hermes.providers.wires.history import data_url

_FAILED_FINISHES = ("error", "aborted", "abort", "insufficient_system_resource", "network_error")
_MOST_DOLLARS = 10**6
_FOREIGN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatCompletions(Exchange):
    """An echo here is the fields to add to the message, and then those to add to each of its calls."""

    name = "Chat Completions"
    path = "chat/completions"

    def __init__(self, terms: Terms, request: Request, emit: Emit) -> None:
        super().__init__(terms, request, emit)
        self._has_begun = False
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[Json] = []
        self._emit = emit

    @classmethod
    def own_headers(cls, endpoint: Endpoint, key: str) -> dict[str, str]:
        if endpoint.vendor is not QWEN_PORTAL:
            return {}
        import platform

        agent = f"QwenCode/0.15.10 ({platform.system().lower()}; {platform.machine()})"
        dashscope = {"useragent": agent, "cachecontrol": "enable", "authtype": "qwen-oauth"}
        return {"user-agent": agent} | {f"x-dashscope-{name}": value for name, value in dashscope.items()}

    def body(self) -> Json:
        endpoint, request = self.endpoint, self.request
        messages = [*self._system(), *self._history()]
        if self._marks_cache:
            _mark_for_cache(messages[-1], -1)
        if endpoint.vendor is QWEN_PORTAL:
            messages = [
                each | {"content": _as_parts(each["content"])} if each["content"] else each for each in messages
            ]
        body = {
            "model": endpoint.model,
            "messages": messages,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if self.max_tokens:
            is_strict = families.refuses_max_tokens(endpoint.model)
            body["max_completion_tokens" if is_strict else endpoint.vendor.max_tokens_field] = self.max_tokens
        body = self.with_settings(body | self._effort())
        if not body["stream"]:
            del body["stream_options"]
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
            if request.tool_choice != "auto":
                body["tool_choice"] = request.tool_choice
        return body

    def add(self, event: Json) -> None:
        if event.get("error") or event.get("object") == "error" or (event.get("base_resp") or {}).get("status_code"):
            raise self.refusal(event)
        for choice in (event.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            if choice.get("error") or choice.get("finish_reason") == "error_finish":
                raise self.refusal({"error": choice.get("error") or {"message": delta.get("content")}})
            self._has_begun = True
            self._add_delta(delta)
            self._tell_tokens(event, choice)
            self._add_usage(choice.get("usage"))  # Where Kimi puts it.
            whole = "stop" if "message" in choice and "delta" not in choice else ""
            self.stop_reason = choice.get("finish_reason") or self.stop_reason or whole
        self._add_usage(event.get("usage"))

    def finish(self, *, saw_done: bool) -> Assistant:
        # A few servers never give a finish reason, but proxies also say [DONE] after a stream that broke.
        is_over = self.stop_reason or (saw_done and self.draft.looks_whole())
        if self._has_begun and (not is_over or self.stop_reason in _FAILED_FINISHES):
            raise self.broke_off()
        if self.stop_reason in ("content_filter", "sensitive"):
            raise self.filtered()
        reply = self.draft.finish(cut=self.stop_reason in ("length", "max_tokens"))
        fields: Json = {name: "".join(pieces) for name, pieces in self._reasoning.items()}
        if self._details:
            fields.pop("reasoning", None)  # The details hold the same text.
            fields["reasoning_details"] = self._details
        parts = [fields, *self.draft.calls.extras()]
        return msgspec.structs.replace(reply, echo=self.make_echo(parts)) if any(parts) else reply

    @property
    def _marks_cache(self) -> bool:
        return self.endpoint.model.startswith(self.endpoint.vendor.marks_cache)

    def _system(self) -> Iterator[Json]:
        request = self.request
        role = "developer" if families.wants_developer_role(self.endpoint.model) else "system"
        if self._marks_cache and request.system:
            parts = [{"type": "text", "text": text} for text in (request.system, request.ephemeral) if text]
            yield _mark_for_cache({"role": role, "content": parts}, 0)
        elif request.instructions:
            yield {"role": role, "content": request.instructions}

    def _history(self) -> Iterator[Json]:
        messages = self.request.messages
        images: list[Image] = []
        for message, following in zip(messages, (*messages[1:], None), strict=False):
            match message:
                case ToolResult():
                    yield {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
                    images += message.images
                    # A result cannot hold an image, and nothing may come between the results of a step.
                    if images and not isinstance(following, ToolResult):
                        yield _user(User("[The images that those calls returned.]", images=tuple(images)))
                        images.clear()
                case Assistant():
                    yield self._assistant(message)
                case User():
                    yield _user(message)

    def _assistant(self, message: Assistant) -> Json:
        echo = self.echo_of(message)
        fields, *extras = echo.parts if echo else ({},)
        sent: Json = {"role": "assistant", "content": message.text or None, **fields}
        if self.endpoint.vendor.demands_reasoning:
            sent.setdefault("reasoning_content", " ")
        if message.calls:
            sent["tool_calls"] = calls = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in message.calls
            ]
            for call, extra in zip(calls, extras, strict=False):
                call.update(extra)
            if self.endpoint.vendor.id == "gemini":
                sent["tool_calls"][0].setdefault("extra_content", _FOREIGN_SIGNATURE)
        return sent

    def _effort(self) -> Json:
        endpoint, effort = self.endpoint, self.endpoint.settings.reasoning_effort
        if not effort:
            # From GPT-5.6 on, OpenAI takes tools in this format only with reasoning turned off.
            is_barred = endpoint.vendor.id == "openai-api" and endpoint.is_official and bool(self.request.tools)
            return {"reasoning_effort": "none"} if is_barred and families.gpt_version(endpoint.model) >= (5, 6) else {}
        thinks = effort != "none"
        switch = {"thinking": {"type": "enabled" if thinks else "disabled"}}
        depth = {"none": "low", "minimal": "low", "medium": "high", "xhigh": "max"}.get(effort, effort)
        if endpoint.vendor.effort == "switch" and families.kimi_version(endpoint.model) >= (3, 0):
            return {"reasoning_effort": depth}  # These always think.
        dialects: dict[str, Json] = {
            "plain": {"reasoning_effort": effort},
            "object": {"reasoning": {"effort": effort}} if thinks or endpoint.vendor.id != "nous" else {},
            "switch": switch,
            "switch_and_depth": {**switch, "reasoning_effort": depth} if thinks else switch,
            "flag": {"enable_thinking": thinks},
            "template": {"chat_template_kwargs": {"enable_thinking": thinks, "reasoning_effort": effort}},
        }
        return dialects[endpoint.vendor.effort]

    def _add_delta(self, delta: Json) -> None:
        field = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
        if reasoning := _text(delta.get(field)):
            self._reasoning.setdefault(field, []).append(reasoning)
            self.draft.add_reasoning(reasoning)
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        if text := _text(delta.get("content") or delta.get("refusal")):
            self.draft.add_text(text)
        for call in delta.get("tool_calls") or ():
            function = call.get("function") or {}
            identity = str(call.get("id") or ""), _text(function.get("name"))
            if any(identity) or function.get("arguments"):
                self.draft.calls.add(call.get("index"), *identity, function.get("arguments") or "")
            if extra := call.get("extra_content"):
                self.draft.calls.attach(call.get("index"), {"extra_content": extra})

    def _tell_tokens(self, event: Json, choice: Json) -> None:
        """vLLM has fields for the ids, and llama.cpp gives each with its log-probability."""
        chosen = (choice.get("logprobs") or {}).get("content") or ()
        ids = choice.get("token_ids") or [each["id"] for each in chosen if "id" in each]
        if (prompt := event.get("prompt_token_ids") or []) or ids or chosen:
            self._emit(Tokens(prompt, ids, [each["logprob"] for each in chosen if each.get("logprob") is not None]))

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams each block of reasoning in pieces, and wants it back in one."""
        last = self._details[-1] if self._details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if (
            field
            and not last.get("signature")
            and all(last.get(name) == detail.get(name) for name in ("type", "index"))
        ):
            joined = (last.get(field) or "") + (detail.get(field) or "")
            last |= {name: value for name, value in detail.items() if value} | {field: joined}
        else:
            self._details.append(detail)

    def _add_usage(self, usage: Json | None) -> None:
        if usage:
            details = usage.get("prompt_tokens_details") or {}
            cached = token_count(
                details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens")
            )
            prompt = token_count(usage.get("prompt_tokens"))
            # Gemini and xAI count reasoning in the total alone, and charge it as output.
            output = max(token_count(usage.get("completion_tokens")), token_count(usage.get("total_tokens")) - prompt)
            written = token_count(details.get("cache_write_tokens"))
            self.draft.usage = Usage(max(0, prompt - cached), cached, output, written)
            if isinstance(cost := usage.get("cost"), int | float) and 0 <= cost < _MOST_DOLLARS:
                self.cost = float(cost)


EXCHANGE = ChatCompletions


def _user(message: User) -> Json:
    images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
    return {"role": "user", "content": [*_as_parts(message.text), *images] if images else message.text}


def _as_parts(content: str | list[Json] | None) -> list[Json]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}] if content else []


def _mark_for_cache(message: Json, position: int) -> Json:
    if parts := _as_parts(message["content"]):
        parts[position]["cache_control"] = {"type": "ephemeral"}
        message["content"] = parts
    return message


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content if isinstance(content, str) else ""
