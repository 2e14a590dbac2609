"""Socket Mode. Every few hours Slack asks for a new socket, and the old one is read until Slack closes it."""

import asyncio
import contextlib
from collections.abc import Callable

from hermes.platforms._slack.api import Api
from hermes.platforms.base import ClosedError, Json, Link, PlatformError, SettingsError, Socket
from hermes.platforms.base.messages import decoded


class Sockets:
    def __init__(self, link: Link, api: Api, on_hello: Callable[[], None]) -> None:
        self._link = link
        self._api = api
        self._on_hello = on_hello

    async def run(self) -> None:
        readers: list[asyncio.Task[None]] = []
        try:
            while True:
                ending: asyncio.Future[None] = asyncio.get_running_loop().create_future()
                readers = [*(each for each in readers if not each.done()), asyncio.create_task(self._read(ending))]
                await ending
                await asyncio.sleep(0.25)
        finally:
            for each in readers:
                each.cancel()
            await asyncio.gather(*readers, return_exceptions=True)

    async def _read(self, ending: asyncio.Future[None]) -> None:
        try:
            async with self._link.socket(await self._api.socket_url()) as socket:
                while True:
                    data = await socket.receive()
                    frame = decoded(data, dict, "A frame from Slack") if data.startswith(b"{") else {}
                    if frame.get("type") != "disconnect":
                        await self._hear(socket, frame)
                    elif frame.get("reason") == "link_disabled":
                        raise SettingsError("Socket Mode is turned off for the app of SLACK_APP_TOKEN.")
                    elif frame.get("reason") == "too_many_websockets":
                        raise PlatformError("Other programs are using SLACK_APP_TOKEN: stop them.", retry_after=5)
                    elif not ending.done():
                        ending.set_result(None)
        except Exception as error:  # noqa: BLE001 (it is passed on, unless the next socket has taken over)
            if not ending.done():
                ending.set_exception(error)

    async def _hear(self, socket: Socket, frame: Json) -> None:
        if frame.get("type") == "hello":
            self._on_hello()
            self._link.connected()
        elif "envelope_id" in frame:
            await self._link.keep(frame)
            with contextlib.suppress(ClosedError):  # Slack then sends it again, and the core knows it.
                await socket.send({"envelope_id": frame["envelope_id"]})
