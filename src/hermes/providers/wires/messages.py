"""Anthropic's Messages, which MiniMax and some local servers speak too."""

import zlib

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from hermes.core.entries import Assistant, ToolCall, ToolResult, Usage, User
from hermes.core.events import Emit
from hermes.core.model import ContextOverflowError, Request
from hermes.core.tool import Json
from hermes.providers.endpoint import Endpoint
from hermes.providers.families import claude_version
from hermes.providers.wires.draft import token_count
from hermes.providers.wires.exchange import Exchange, Terms
from hermes.providers.wires.history import CALL_SLOT, in_base64, in_order, text_slot

_CURRENT_VERSION, _COMMON_VERSION = "2026-10-21", "2023-06-01"
_MAX_TOKENS = 32_000
"""This format demands a limit. A model whose own is lower says so, and is asked again."""
_BUDGETS = {"minimal": 1024, "low": 4000, "medium": 8000, "high": 16_000, "xhigh": 24_000, "max": 30_000}
_CACHED = {"cache_control": {"type": "ephemeral"}}
_CUT_SHORT = ("max_tokens", "pause_turn", "model_context_window_exceeded")
_STREAMED_FIELD = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


class _Block(Struct):
    fields: Json
    pieces: list[str] = field(default_factory=list)


class Messages(Exchange):
    name = "Messages"
    path = "messages"
    last_events = ("message_stop",)

    def __init__(self, terms: Terms, request: Request, emit: Emit) -> None:
        super().__init__(terms, request, emit)
        self.max_tokens = terms.max_tokens or _MAX_TOKENS
        self._version = claude_version(self.endpoint.model)
        self._digest = 0
        self._blocks: list[_Block] = []
        self._by_index: dict[int | None, _Block] = {}
        self._counts: dict[str, int] = {}

    @classmethod
    def own_headers(cls, endpoint: Endpoint, key: str) -> dict[str, str]:
        if endpoint.vendor.id == "anthropic" and endpoint.is_official:
            return {"anthropic-version": _CURRENT_VERSION}
        return {"anthropic-version": _COMMON_VERSION} | ({"x-api-key": key} if key else {})

    def body(self) -> Json:
        request = self.request
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        self._absorb([request.system, request.ephemeral, tools])
        body: Json = {
            "model": self.endpoint.model,
            "max_tokens": self.max_tokens,
            "messages": self._turns(),
            "stream": True,
        }
        system = [_text(request.system) | _CACHED, _text(request.ephemeral)]
        if system := [block for block in system if block["text"].strip()]:
            body["system"] = system
        body = self.with_settings(body | self._thinking())
        if tools:
            body["tools"] = tools
            if request.tool_choice != "auto":
                body["tool_choice"] = {"type": request.tool_choice}
        return body

    def add(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._add_usage(event["message"].get("usage"))
            case "content_block_start":
                self._start(event.get("index"), event["content_block"])
            case "content_block_delta":
                self._extend(self._by_index.get(event.get("index")) or self._blocks[-1], event["delta"])
            case "message_delta":
                self._add_usage(event.get("usage"))
                self.stop_reason = event["delta"].get("stop_reason") or self.stop_reason
            case "message":  # A server that ignores `stream`.
                for index, block in enumerate(event.get("content") or ()):
                    self._start(index, block)
                self._add_usage(event.get("usage"))
                self.stop_reason = event.get("stop_reason") or "end_turn"
            case kind if kind == "error" or event.get("error") or (event.get("base_resp") or {}).get("status_code"):
                raise self.refusal(event)

    def finish(self, *, saw_done: bool) -> Assistant:
        if self.stop_reason in ("", "schema_enforcement_failed"):
            raise self.broke_off()
        if self.stop_reason == "refusal":
            raise self.filtered()
        parts = [self._as_part(position, block) for position, block in enumerate(self._blocks)]
        if self.stop_reason == "model_context_window_exceeded" and not any(part.get("length") for part in parts):
            raise ContextOverflowError(
                f"The conversation left {self.endpoint.model} no room to answer. Start a new session."
            )
        reply = self.draft.finish(cut=self.stop_reason in _CUT_SHORT)
        if all(part["type"] in ("text", "call") for part in parts):
            return reply
        return replace(reply, echo=self.make_echo(parts, self._binding))

    @property
    def _binding(self) -> str:
        return f"{self._digest:08x}" if self._version >= (5, 1) else ""

    def _absorb(self, sent: object) -> None:
        """Newer models refuse thinking whose history has changed, as by compression, so track what it was."""
        if self._version >= (5, 1):
            self._digest = zlib.crc32(msgspec.json.encode(sent), self._digest)

    def _turns(self) -> list[Json]:
        turns: list[Json] = []
        for message in self.request.messages:
            role = "assistant" if isinstance(message, Assistant) else "user"
            blocks = self._reply_blocks(message) if isinstance(message, Assistant) else _input_blocks(message)
            self._absorb(blocks)
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            elif blocks:
                turns.append({"role": role, "content": blocks})
        # The last mark writes the cache, and the one before it finds what the last request wrote.
        for turn in [turn for turn in turns if turn["role"] == "user"][-2:]:
            turn["content"][-1] |= _CACHED
        return turns

    def _reply_blocks(self, message: Assistant) -> list[Json]:
        echo = self.echo_of(message)
        blocks: list[Json] = []
        for part in in_order(message, echo.parts if echo and echo.bound_to == self._binding else ()):
            if isinstance(part, ToolCall):
                blocks.append(
                    {"type": "tool_use", "id": part.id, "name": part.name, "input": msgspec.Raw(part.arguments)}
                )
            else:
                blocks.append(_text(part["text"]) if part["type"] == "text" else part)
        return blocks

    def _thinking(self) -> Json:
        effort, version = self.endpoint.settings.reasoning_effort, self._version
        if not effort:
            return {}
        if effort == "none":
            # From 5.5 on, some models refuse to have it turned off.
            return {"output_config": {"effort": "low"}} if version >= (5, 5) else {"thinking": {"type": "disabled"}}
        if version >= (4, 6):
            return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort.replace("minimal", "low")}}
        if self.endpoint.vendor.id.startswith("minimax"):
            return {"thinking": {"type": "adaptive"}}
        budget = min(_BUDGETS[effort], (self.max_tokens or 0) * 3 // 4)
        return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= _BUDGETS["minimal"] else {}

    def _start(self, index: int | None, fields: Json) -> None:
        self._blocks.append(block := _Block(fields))
        self._by_index[index] = block
        if (kind := fields["type"]) in ("text", "thinking"):
            self._extend(block, {"type": f"{kind}_delta", kind: fields.get(kind) or ""})

    def _extend(self, block: _Block, delta: Json) -> None:
        if delta["type"] == "signature_delta":
            block.fields["signature"] = (block.fields.get("signature") or "") + delta["signature"]
        elif (name := _STREAMED_FIELD.get(delta["type"])) and (piece := "" + delta[name]):
            block.pieces.append(piece)
            if name == "text":
                self.draft.add_text(piece)
            elif name == "thinking":
                self.draft.add_reasoning(piece)

    def _as_part(self, position: int, block: _Block) -> Json:
        fields, streamed = block.fields, "".join(block.pieces)
        match fields["type"]:
            case "text":
                return text_slot(len(streamed))
            case "tool_use":
                identity = str(fields.get("id") or ""), str(fields.get("name") or "")
                self.draft.calls.add(position, *identity, streamed or fields.get("input") or "")
                return CALL_SLOT
            case "thinking":
                return {"signature": ""} | fields | {"thinking": streamed}
        return fields

    def _add_usage(self, usage: Json | None) -> None:
        """Counts are running totals, and a later event may give only some of them."""
        self._counts |= {name: count for name, given in (usage or {}).items() if (count := token_count(given))}
        names = "input_tokens", "cache_read_input_tokens", "output_tokens", "cache_creation_input_tokens"
        fresh, cached, output, written = (self._counts.get(name, 0) for name in names)
        self.draft.usage = Usage(fresh + written, cached, output, written)


EXCHANGE = Messages


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _input_blocks(message: User | ToolResult) -> list[Json]:
    blocks = [_text(message.text)] if message.text.strip() else []
    for image in message.images:
        blocks.append(
            {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": in_base64(image)}}
        )
    if isinstance(message, User):
        return blocks
    return [{"type": "tool_result", "tool_use_id": message.call_id, "content": blocks, "is_error": message.failed}]
