"""OpenAI's Responses. Nothing is stored at the provider: each request carries the whole conversation."""

from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from hermes.core.entries import Assistant, ToolCall, ToolResult, Usage, User
from hermes.core.events import Emit
from hermes.core.model import Request
from hermes.core.tool import Json
from hermes.providers.wires.draft import token_count
from hermes.providers.wires.exchange import Exchange, Terms
from hermes.providers.wires.history import CALL_SLOT, data_url, in_order, text_slot


class _Item(Struct):
    fields: Json
    """Its latest form. A reasoning item's encrypted content is whole only once the item is done."""
    pieces: list[str] = field(default_factory=list)
    """The text or arguments that were streamed."""


class Responses(Exchange):
    name = "Responses"
    path = "responses"
    last_events = ("response.completed", "response.incomplete", "response.failed")

    def __init__(self, terms: Terms, request: Request, emit: Emit) -> None:
        super().__init__(terms, request, emit)
        self._items: list[_Item] = []

    def body(self) -> Json:
        request, effort = self.request, self.endpoint.settings.reasoning_effort
        body = {"model": self.endpoint.model, "input": list(self._history()), "stream": True, "store": False}
        if request.instructions:
            body["instructions"] = request.instructions
        if self.max_tokens:
            body["max_output_tokens"] = self.max_tokens
        if self.endpoint.vendor.id == "xai":
            effort = {"minimal": "low", "max": "xhigh"}.get(effort, effort)
        if effort:
            body["reasoning"] = {"effort": effort} | ({} if effort == "none" else {"summary": "auto"})
        if self.endpoint.vendor.id != "openai-api":  # Which sends it unasked, and refuses this for older models.
            body["include"] = ["reasoning.encrypted_content"]
        body = self.with_settings(body)
        if request.tools:
            # Strict is the default here, and would make every optional argument a required one.
            body["tools"] = [{"type": "function", **asdict(tool), "strict": False} for tool in request.tools]
            if request.tool_choice != "auto":
                body["tool_choice"] = request.tool_choice
        return body

    def add(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_item.added":
                self._items.append(_Item(event["item"]))
            case "response.output_item.done":
                self._complete(event["item"])
            case "response.output_text.delta" | "response.refusal.delta":
                self._item("message", event.get("item_id")).pieces.append(event["delta"])
                self.draft.add_text(event["delta"])
            case "response.function_call_arguments.delta":
                self._item("function_call", event.get("item_id")).pieces.append(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.draft.add_reasoning(event["delta"])
            case kind if kind in self.last_events:
                self._end(event["response"], kind.removeprefix("response."))
            case None if event.get("object") == "response":  # A server that ignores `stream`.
                self._end(event, "completed")
            case kind if kind == "error" or event.get("error"):
                raise self.refusal(event)

    def finish(self, *, saw_done: bool) -> Assistant:
        if self.stop_reason == "content_filter":
            raise self.filtered()
        if self.stop_reason not in ("completed", "max_output_tokens"):
            raise self.broke_off()
        parts: list[Json] = []
        for position, item in enumerate(self._items):
            fields = item.fields
            if fields.get("type") == "function_call":
                arguments = fields.get("arguments") or "".join(item.pieces)
                self.draft.calls.add(
                    position, str(fields.get("call_id") or ""), str(fields.get("name") or ""), arguments
                )
                parts.append(CALL_SLOT)
            elif fields.get("type") == "message":
                phase = {"phase": fields["phase"]} if fields.get("phase") else {}
                parts.append(text_slot(sum(map(len, item.pieces)), **phase))
            # With nothing stored, an item that is only an id refers to nothing.
            elif fields.get("type") == "reasoning" and (fields.get("encrypted_content") or fields.get("content")):
                parts.append(fields)
        reply = self.draft.finish(cut=self.stop_reason == "max_output_tokens")
        is_plain = not any(part["type"] == "reasoning" or "phase" in part for part in parts)
        return reply if is_plain else replace(reply, echo=self.make_echo(parts))

    def _history(self) -> Iterator[Json]:
        for message in self.request.messages:
            match message:
                case User():
                    yield {"role": "user", "content": _content(message)}
                case ToolResult():
                    yield {"type": "function_call_output", "call_id": message.call_id, "output": _content(message)}
                case Assistant():
                    echo = self.echo_of(message)
                    items = [_as_item(part) for part in in_order(message, echo.parts if echo else ())]
                    while items and items[-1]["type"] == "reasoning":  # Refused without what it led to.
                        items.pop()
                    yield from items

    def _item(self, kind: str, item_id: str | None) -> _Item:
        """The item that an event is about. Some servers give no ids, and some announce no items."""
        for item in reversed(self._items):
            if item.fields.get("type") == kind and (not item_id or item.fields.get("id") in (item_id, None, "")):
                return item
        self._items.append(_Item({"type": kind, "id": item_id}))
        return self._items[-1]

    def _complete(self, fields: Json) -> None:
        """Proxies may change an item's id on the way, so a call is also known by its `call_id`."""
        kind, call_id = fields["type"], fields.get("call_id")
        known = [item for item in self._items if call_id and item.fields.get("call_id") == call_id]
        same = [item for item in known if item.fields.get("id") == fields.get("id")] or known
        item = same[-1] if same else self._item(kind, fields.get("id"))
        if item.fields.get("call_id") not in (None, "", call_id):
            self._items.append(item := _Item({}))
        item.fields = fields
        if kind == "message" and not item.pieces:
            text = "".join(part.get("text") or part.get("refusal") or "" for part in fields.get("content") or ())
            if text not in ("".join(each.pieces) for each in self._items):
                item.pieces.append(text)
                self.draft.add_text(text)

    def _end(self, response: Json, ending: str) -> None:
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details") or {}
            cached, written = (token_count(details.get(name)) for name in ("cached_tokens", "cache_write_tokens"))
            fresh = max(0, token_count(usage.get("input_tokens")) - cached)
            self.draft.usage = Usage(fresh, cached, token_count(usage.get("output_tokens")), written)
        if response.get("error"):
            raise self.refusal({"error": response["error"]})
        for fields in response.get("output") or ():  # Often empty, which takes nothing from what was streamed.
            if fields["type"] != "reasoning" or not any(each.fields.get("type") == "reasoning" for each in self._items):
                self._complete(fields)
        reason = (response.get("incomplete_details") or {}).get("reason")
        self.stop_reason = reason or response.get("status") or ending


EXCHANGE = Responses


def _content(message: User | ToolResult) -> str | list[Json]:
    images = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in message.images]
    return [{"type": "input_text", "text": message.text}, *images] if images else message.text


def _as_item(part: Json | ToolCall) -> Json:
    if isinstance(part, ToolCall):
        return {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments}
    if part["type"] != "text":
        return part
    phase = {"phase": part["phase"]} if "phase" in part else {}
    return {"type": "message", "role": "assistant", "content": part["text"], **phase}
