"""One request and its reply. A wire format says what to send and how to read each event."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import msgspec
from msgspec import Struct

from hermes.core import limits
from hermes.core.entries import Assistant, Echo
from hermes.core.events import Emit
from hermes.core.model import ModelError, Request
from hermes.core.profile import Profile
from hermes.core.text import one_line, well_formed
from hermes.core.tool import Json
from hermes.net.http import Http, NetworkError, SilenceError
from hermes.providers.endpoint import Endpoint
from hermes.providers.trouble import Kind, Refusal, TroubleError
from hermes.providers.wires.draft import Draft
from hermes.providers.wires.history import with_portable_ids
from hermes.providers.wires.stream import read_events

_SILENCE_SECONDS = 600
_ILL_FORMED = AttributeError, TypeError, ValueError, LookupError, RecursionError


class Terms(Struct, frozen=True):
    endpoint: Endpoint
    key: str
    key_source: str
    session: str
    max_tokens: int | None

    def __repr__(self) -> str:
        return f"Terms({self.endpoint})"


class Exchange(ABC):
    name: ClassVar[str]
    path: ClassVar[str]
    last_events: ClassVar[tuple[str, ...]] = ()

    def __init__(self, terms: Terms, request: Request, emit: Emit) -> None:
        self.terms = terms
        self.endpoint = endpoint = terms.endpoint
        self.request = with_portable_ids(request, endpoint.model)
        self.max_tokens = terms.max_tokens
        self.draft = Draft(endpoint.model, emit, request.tools if endpoint.settings.text_tool_calls else ())
        self.stop_reason = ""
        self.cost: float | None = None
        """What the provider says that it charged."""
        self._maker = f"{endpoint.model} at {endpoint.place} by {endpoint.wire}"

    @classmethod
    def headers(cls, endpoint: Endpoint, key: str) -> dict[str, str]:
        own = {name.lower(): value for name, value in endpoint.settings.extra_headers.items()}
        return ({"authorization": f"Bearer {key}"} if key else {}) | cls.own_headers(endpoint, key) | own

    @classmethod
    def own_headers(cls, endpoint: Endpoint, key: str) -> dict[str, str]:
        return {}

    @abstractmethod
    def body(self) -> Json: ...

    @abstractmethod
    def add(self, event: Json) -> None:
        """Take in an event, and set `stop_reason` if it says that the reply is over."""

    @abstractmethod
    def finish(self, *, saw_done: bool) -> Assistant: ...

    async def run(self, profile: Profile, http: Http) -> Assistant:
        try:
            saw_done = await self._transfer(profile, http)
        except (NetworkError, TimeoutError) as error:
            if not self.stop_reason:  # Past that, only the token count is lost.
                raise self._explain(error) from error
            saw_done = False
        try:
            return self.finish(saw_done=saw_done)
        except _ILL_FORMED as error:
            raise self._in_another_format() from error

    def echo_of(self, message: Assistant) -> Echo | None:
        return message.echo if message.echo and message.echo.maker == self._maker else None

    def make_echo(self, parts: list[Json], bound_to: str = "") -> Echo:
        try:
            msgspec.json.encode(parts)
        except UnicodeEncodeError:  # A character was split between two events, and could not be stored so.
            import json

            parts = json.loads(well_formed(json.dumps(parts, ensure_ascii=False)))
        return Echo(self._maker, tuple(parts), bound_to)

    def with_settings(self, body: Json) -> Json:
        """`body` with the session's mark for the cache, and the user's own fields over ours."""
        if self.endpoint.vendor.session_field and self.endpoint.is_official:
            body[self.endpoint.vendor.session_field] = self.terms.session[:64]
        body |= self.endpoint.settings.extra_body
        if not self.request.tools:
            return {name: value for name, value in body.items() if name not in ("tool_choice", "parallel_tool_calls")}
        return body

    def refusal(self, body: Json | bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> ModelError:
        from hermes.providers.errors import classify

        data = body if isinstance(body, bytes) else msgspec.json.encode(body)
        terms = self.terms
        return classify(
            self.endpoint, Refusal(status, headers or {}, data, terms.key, terms.key_source, self.max_tokens)
        )

    def broke_off(self) -> ModelError:
        reason = well_formed(one_line(str(self.stop_reason), 100)) or "no finish reason"
        return TroubleError("passing", f"The reply from {self.endpoint.place} broke off ({reason}).")

    def filtered(self) -> ModelError:
        where = self.endpoint.place
        return TroubleError(
            "filtered", f"The content filter of {where} stopped the reply. Rephrase, or use another model."
        )

    async def _transfer(self, profile: Profile, http: Http) -> bool:
        endpoint, timeout = self.endpoint, self.endpoint.settings.timeout
        headers = {"content-type": "application/json", "accept": "text/event-stream"}
        headers |= self.headers(endpoint, self.terms.key)
        body = msgspec.json.encode(self.body())
        # A model on this machine may need many minutes for its first token.
        silence = None if timeout or endpoint.is_local else _SILENCE_SECONDS

        def handle(event: Json) -> bool:
            if timeout and event.get("type") != "ping":  # A server that only keeps the line open is not answering.
                clock.reschedule(asyncio.get_running_loop().time() + timeout)
            try:
                self.add(event)
            except _ILL_FORMED as error:
                raise self._in_another_format() from error
            return event.get("type") in self.last_events

        async with (
            asyncio.timeout(timeout) as clock,
            http.stream(profile, endpoint.url(self.path), headers, body, silence) as response,
        ):
            if response.status != 200:
                raise self.refusal(await response.read(limits.ERROR_BODY_BYTES), response.status, response.headers)
            return await read_events(response, endpoint.place, handle)

    def _in_another_format(self) -> ModelError:
        where = self.endpoint.place
        return ModelError(f"{where} sent an event that is not in the {self.name} format. Check api_mode.")

    def _explain(self, error: NetworkError | TimeoutError) -> ModelError:
        if isinstance(error, NetworkError):
            kind: Kind = "stalled" if isinstance(error, SilenceError) else "passing" if error.passing else "absent"
            return TroubleError(kind, str(error))
        seconds = self.endpoint.settings.timeout
        return TroubleError("stalled", f"{self.endpoint.place} sent nothing for {seconds:g} seconds, its `timeout`.")
