"""Home Assistant's WebSocket API, for the adapter and the tools. Unlike the REST API, it says why a call failed."""

import asyncio
import contextlib
import itertools
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from hermes.core import limits
from hermes.platforms.base import ClosedError, Json, PlatformError, Settings, SettingsError, Socket

_ANSWER_SECONDS = 60
_FRAME_BYTES = 64 * limits.MB  # All states come in one.


class Connection:
    """One call at a time. Events that come before its answer are dropped: ask for the states, which are newer."""

    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        self._ids = itertools.count(1)

    async def log_in(self, token: str) -> None:
        await self._receive()
        await self._socket.send({"type": "auth", "access_token": token})
        if (await self._receive()).get("type") != "auth_ok":
            raise SettingsError("Home Assistant refuses HASS_TOKEN. Create one there, under your profile > Security.")

    async def call(self, kind: str, **fields: Any) -> Any:
        await self._socket.send({"id": next(self._ids), "type": kind, **fields})
        while (answer := await self._receive()).get("type") == "event":
            pass
        if not answer.get("success"):
            reason = str(answer.get("error", {}).get("message", "no reason given")).rstrip(".")
            raise PlatformError(f"Home Assistant answered: {reason}.", passing=False)
        return answer.get("result")

    async def states(self) -> dict[str, Json]:
        return {each["entity_id"]: each for each in await self.call("get_states")}

    async def next_event(self) -> Json:
        return dict((await self._socket.receive_json()).get("event", {}))

    async def _receive(self) -> Json:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                frame: Json = await self._socket.receive_json()
        except TimeoutError:
            raise PlatformError(f"Home Assistant gave no answer in {_ANSWER_SECONDS} seconds.") from None
        return frame


@contextlib.asynccontextmanager
async def connect(
    settings: Settings, open_socket: Callable[..., AbstractAsyncContextManager[Socket]]
) -> AsyncIterator[Connection]:
    server = re.sub("/api(/websocket)?$", "", settings.server("URL", "http://homeassistant.local:8123", "http"))
    try:
        async with open_socket(f"{server}/api/websocket", max_msg_size=_FRAME_BYTES) as socket:
            await (connection := Connection(socket)).log_in(settings.token("TOKEN"))
            yield connection
    except ClosedError as error:
        if error.code in (200, 400, 403, 404):  # Not for good: it also answers so while it starts.
            remedy = "Check HASS_URL, that a proxy passes WebSockets on, and that this address is not banned."
            raise PlatformError(f"The server answered HTTP {error.code}. {remedy}") from None
        raise
