"""One request and its reply, which may turn into a stream of events."""

import hashlib
import json
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import msgspec
from aiohttp import web

from hermes.core import limits
from hermes.core.nesting import is_too_deep
from hermes.core.text import well_formed
from hermes.core.tool import Json
from hermes.platforms.base.serving import RequestError, read_body

if TYPE_CHECKING:
    from hermes.gateway.station import Station

_OWN_TOOLS = "The agent runs its own tools, and cannot call the client's. Offer those as an MCP server."
_TEXT_ONLY = "The answer is plain text. Ask for a format in the prompt."
_REFUSED: dict[str, tuple[tuple[object, ...], str]] = {
    "tools": ((), _OWN_TOOLS),
    "functions": ((), _OWN_TOOLS),
    "tool_choice": (("auto", "none"), _OWN_TOOLS),
    "function_call": (("auto", "none"), _OWN_TOOLS),
    "n": ((1,), "There is one answer to each request."),
    "stop": ((), "Cut the answer yourself."),
    "response_format": (({"type": "text"},), _TEXT_ONLY),
    "modalities": ((["text"],), _TEXT_ONLY),
    "audio": ((), _TEXT_ONLY),
    "logprobs": ((), _TEXT_ONLY),
    "top_logprobs": ((), _TEXT_ONLY),
    "background": ((), "Keep the request open, with stream: true."),
    "prompt": ((), "Send the text itself."),
}
"""Without these the answer would not be what was asked for. With each, the values that do no harm."""
_KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Call:
    def __init__(self, station: "Station", request: web.BaseRequest, model: str) -> None:
        self.station = station
        self.request = request
        self.model = model
        self.headers: dict[str, str] = {}
        self.body: Json = {}
        self.events_sent = 0
        self._stream: web.StreamResponse | None = None

    async def read(self, understood: Collection[str]) -> None:
        """A parameter is understood, refused, or named in the reply as ignored."""
        try:
            body = json.loads(await read_body(self.request, limits.API_BODY_BYTES))
            if is_too_deep(body):
                raise RecursionError
        except RecursionError:
            raise RequestError(400, f"The body is nested past the limit of {limits.JSON_DEPTH} levels.") from None
        except ValueError as error:
            raise RequestError(400, f"The body is not valid JSON: {error}.") from None
        if not isinstance(body, dict):
            raise RequestError(400, "The body must be a JSON object.")
        self.body = {name: value for name, value in body.items() if value is not None}
        for name, (harmless, why) in _REFUSED.items():
            if self.body.get(name) and self.body[name] not in harmless:
                raise RequestError(400, f"`{name}` is not supported. {why}", name)
        if ignored := sorted(self.body.keys() - {*understood, *_REFUSED, "model", "stream"}):
            self.headers["X-Hermes-Ignored"] = re.sub(r"[^\w, ]", "?", ", ".join(ignored), flags=re.ASCII)[:1000]

    def parameter(self, name: str, kind: Any, default: Any) -> Any:
        try:
            return msgspec.convert(self.body[name], kind) if name in self.body else default
        except (msgspec.ValidationError, UnicodeError) as error:
            raise RequestError(400, f"`{name}` is not valid: {error}.", name) from None

    @property
    def fingerprint(self) -> str:
        """Of what is asked, whichever way the answer is to come."""
        asked = {name: value for name, value in self.body.items() if not name.startswith("stream")}
        text = json.dumps([asked, self.request.headers.get("X-Hermes-Session-Id")], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def reply(self, data: Json, status: int = 200) -> web.Response:
        return web.json_response(data, status=status, headers=self.headers)

    async def send(self, data: Json, event: str = "") -> None:
        self.events_sent += 1
        await self.write(f"event: {event}\n" * bool(event) + f"data: {json.dumps(data)}\n\n")

    async def write(self, text: str) -> web.StreamResponse:
        """The stream begins only now, so whatever failed before was an HTTP error."""
        if self._stream is None:
            kind = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
            self._stream = web.StreamResponse(headers=self.headers | kind)
            await self._stream.prepare(self.request)
        await self._stream.write(text.encode())
        return self._stream

    async def fail(self, failure: RequestError) -> web.StreamResponse:
        status, message = failure.status, well_formed(str(failure))
        kind = _KINDS.get(status, "server_error" if status >= 500 else "invalid_request_error")
        message = self.station.masked(message) if status >= 500 else message
        error = {"message": message, "param": failure.parameter, "code": "invalid_api_key" if status == 401 else None}
        whole = {"error": error | {"type": kind}}
        if self._stream is not None:
            # Both shapes at once: clients raise at the first, and /v1/responses is specified to send the second.
            await self.send(whole | error | {"type": "error", "sequence_number": self.events_sent}, "error")
            return self._stream
        # Clients repeat a failed request by themselves, but its turn may have run commands.
        self.headers |= {"X-Should-Retry": "false"} if status >= 500 else {}
        self.headers |= {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}.get(status, {})
        return self.reply(whole, status)
