"""Discord's gateway protocol: identify once, keep the heart beating, and resume where a connection broke off."""

import asyncio
import random
import sys
from collections.abc import Awaitable, Callable

from hermes.platforms._discord.api import WRONG_TOKEN, Api
from hermes.platforms.base import ClosedError, Json, Link, PlatformError, SettingsError, Socket
from hermes.platforms.base.socket import together

_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME, _RECONNECT, _INVALID_SESSION, _HELLO, _ACK = 0, 1, 2, 6, 7, 9, 10, 11
_INTENTS = 1 | 1 << 9 | 1 << 12 | 1 << 15  # Servers, their messages, direct messages, and the text of them.
_KEEPS_THE_SESSION = 4000
_ENDS_THE_SESSION = (4003, 4007, 4009)
_FATAL = {
    4004: WRONG_TOKEN,
    4014: "Turn on Message Content Intent for the bot of DISCORD_BOT_TOKEN, in the developer portal under Bot.",
    4011: "The bot of DISCORD_BOT_TOKEN is in too many servers for one connection.",
} | {code: f"Discord no longer takes this client ({code}). Update Hermes." for code in (4010, 4012, 4013)}
_PLENTY_OF_LOGINS, _SPARE_LOGINS = 500, 10


class Session:
    def __init__(self, link: Link, api: Api, handle: Callable[[str, Json], Awaitable[None]]) -> None:
        self._link = link
        self._api = api
        self._handle = handle
        self._ready: Json = {}
        """What Discord said when the session began. Empty if there is none to resume."""
        self._handled: int | None = None
        """A resume names the last event that was stored, and Discord repeats those after it."""
        self._is_answered = True
        self._is_resume_url_down = False

    async def run(self) -> None:
        while True:
            await self._connect()
            await asyncio.sleep(0.25)

    async def _connect(self) -> None:
        """It returns if Discord asks for another connection."""
        try:
            async with self._link.socket(f"{await self._url()}?v=10&encoding=json", heartbeat=None) as socket:
                try:
                    await self._converse(socket)
                finally:
                    if not (task := asyncio.current_task()) or not task.cancelling():
                        await socket.close(_KEEPS_THE_SESSION)
        except ClosedError as error:
            if error.code in _FATAL:
                raise SettingsError(_FATAL[error.code]) from None
            if error.code in _ENDS_THE_SESSION:
                self._ready = {}
            raise

    async def _url(self) -> str:
        if (url := self._ready.get("resume_gateway_url")) and not self._is_resume_url_down:
            self._is_resume_url_down = True  # Until it says hello.
            return str(url)
        self._is_resume_url_down = False
        gateway = await self._api.call("GET", "/gateway/bot")
        if not self._ready:
            await self._ration(gateway.get("session_start_limit") or {})
        return str(gateway["url"])

    async def _ration(self, limit: Json) -> None:
        """A bot that uses up its day's logins has its token reset, so the last half is spread over the time left."""
        left, seconds = limit.get("remaining", _PLENTY_OF_LOGINS), limit.get("reset_after", 0) / 1000
        if left <= _SPARE_LOGINS:
            wait = f"It tries again in {seconds / 3600:.1f} hours."
            raise PlatformError(f"The bot has nearly used up its logins for the day. {wait}", retry_after=seconds)
        if left < min(_PLENTY_OF_LOGINS, limit.get("total", 0) / 2):
            await asyncio.sleep(seconds / left)

    async def _converse(self, socket: Socket) -> None:
        try:
            async with asyncio.timeout(30):
                hello = await socket.receive_json()
        except TimeoutError:
            raise PlatformError("Discord's gateway does not answer.") from None
        if hello.get("op") != _HELLO:
            raise PlatformError("Discord's gateway did not say hello.")
        self._is_answered, self._is_resume_url_down, token = True, False, self._api.token
        if session := self._ready.get("session_id"):
            await socket.send({"op": _RESUME, "d": {"token": token, "session_id": session, "seq": self._handled}})
        else:
            self._handled, properties = None, {"os": sys.platform, "browser": "hermes", "device": "hermes"}
            await socket.send({"op": _IDENTIFY, "d": {"token": token, "intents": _INTENTS, "properties": properties}})
        seconds = hello["d"]["heartbeat_interval"] / 1000
        await together(self._read(socket), self._beat(socket, seconds))

    async def _read(self, socket: Socket) -> None:
        while (frame := await socket.receive_json())["op"] != _RECONNECT:
            if frame["op"] == _DISPATCH:
                await self._dispatch(frame)
            elif frame["op"] == _ACK:
                self._is_answered = True
            elif frame["op"] == _HEARTBEAT:
                await socket.send({"op": _HEARTBEAT, "d": self._handled})
            elif frame["op"] == _INVALID_SESSION:
                self._ready = self._ready if frame.get("d") else {}
                raise PlatformError("Discord has ended the session.", retry_after=1)

    async def _beat(self, socket: Socket, seconds: float) -> None:
        await asyncio.sleep(seconds * random.random())
        while self._is_answered:
            self._is_answered = False
            await socket.send({"op": _HEARTBEAT, "d": self._handled})
            await asyncio.sleep(seconds)
        raise PlatformError("Discord's gateway has gone silent.")

    async def _dispatch(self, event: Json) -> None:
        if event["t"] == "READY":
            self._ready = event["d"]
        await self._handle(event["t"], event.get("d") or {})
        self._handled = event.get("s") or self._handled
        self._link.connected()
