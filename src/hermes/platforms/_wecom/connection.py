"""The one socket that a bot may have. Calls go over it too, and are answered under their request's id."""

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable

from hermes.platforms.base import ClosedError, Json, Link, PlatformError, SettingsError, Socket
from hermes.platforms.base.calls import RefusedError
from hermes.platforms.base.messages import decoded
from hermes.platforms.base.oddities import skipping_oddities

_ANSWER_SECONDS = 20
_PING_SECONDS = 30
_PASSING = (-1, 6000, 45009, 45033, 846607, 846609)
_EVICTED = (
    "Another program has connected with this WECOM_BOT_ID, and WeCom allows only one. "
    "Stop it or give it a bot of its own, then restart the gateway."
)

Keep = Callable[[Json], Awaitable[None]]


async def _drop(frame: Json) -> None:
    """For a connection that only sends."""


class Connection:
    def __init__(self, link: Link, socket: Socket) -> None:
        self._link = link
        self._socket = socket
        self._waiting: dict[str, asyncio.Future[Json | None]] = {}

    async def call(self, command: str, body: Json | None = None, request: str = "") -> Json:
        """Answers to one message share its `request`, so each waits until the one before is confirmed."""
        request = request or _new_request(command)
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                while earlier := self._waiting.get(request):
                    await asyncio.shield(earlier)
                self._waiting[request] = answer = asyncio.get_running_loop().create_future()
                try:
                    await self._socket.send(_frame(command, request, body))
                except ClosedError:
                    self._settle(request, None)
                return _result(await asyncio.shield(answer))
        except TimeoutError:
            await self._socket.close(1000)  # A late answer would be taken for that of the next call.
            raise PlatformError("WeCom did not answer in time.") from None

    async def read(self, keep: Keep = _drop) -> None:
        try:
            while True:
                frame = await _receive(self._socket)
                with skipping_oddities(self._link):
                    await self._hear(frame, keep)
        finally:
            for request in list(self._waiting):
                self._settle(request, None)

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(_PING_SECONDS)
            await self.call("ping")

    async def _hear(self, frame: Json, keep: Keep) -> None:
        if ((frame.get("body") or {}).get("event") or {}).get("eventtype") == "disconnected_event":
            raise SettingsError(_EVICTED)  # If it came back, the two would throw each other out for ever.
        if frame.get("cmd") in ("aibot_msg_callback", "aibot_event_callback"):
            await keep(frame)
        else:
            self._settle((frame.get("headers") or {}).get("req_id", ""), frame)

    def _settle(self, request: str, frame: Json | None) -> None:
        if answer := self._waiting.pop(request, None):
            answer.set_result(frame)


@contextlib.asynccontextmanager
async def connect(link: Link, keep: Keep = _drop) -> AsyncIterator[Connection]:
    """This throws out whoever else is connected as the bot."""
    login = {"bot_id": link.settings.token("BOT_ID"), "secret": link.settings.token("SECRET")}
    url = link.settings.server("WEBSOCKET_URL", "wss://openws.work.weixin.qq.com", "wss")
    async with link.socket(url, heartbeat=None) as socket:
        await socket.send(_frame("aibot_subscribe", _new_request("aibot_subscribe"), login))
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                while "errcode" not in (frame := await _receive(socket)):
                    await keep(frame)
            _result(frame)
        except TimeoutError:
            raise PlatformError("WeCom did not answer in time.") from None
        except RefusedError as error:
            raise SettingsError(f"{error} Check WECOM_BOT_ID and WECOM_SECRET, which are an AI bot's.") from None
        yield Connection(link, socket)


def _new_request(command: str) -> str:
    return f"{command}_{os.urandom(8).hex()}"


def _frame(command: str, request: str, body: Json | None) -> Json:
    return {"cmd": command, "headers": {"req_id": request}} | ({"body": body} if body else {})


async def _receive(socket: Socket) -> Json:
    """WeCom leaves control characters in its JSON unescaped."""
    cleaned = re.sub(rb"[\x00-\x1f]", b" ", await socket.receive())
    frame: Json = decoded(cleaned, dict, "A frame from the server")
    return frame


def _result(frame: Json | None) -> Json:
    if frame is None:
        raise ClosedError(None)
    if code := frame.get("errcode"):
        said = f"WeCom answered {code}: {str(frame.get('errmsg', 'no reason')).partition(', hint:')[0].rstrip('.')}."
        raise PlatformError(said) if code in _PASSING else RefusedError(said)
    return frame.get("body") or {}
