"""Messages by the Stream connection."""

import contextlib
import time
from collections.abc import Awaitable, Callable

from hermes.platforms._dingtalk.api import Api
from hermes.platforms.base import ClosedError, Json, Link, Socket
from hermes.platforms.base.messages import decoded
from hermes.platforms.base.oddities import skipping_oddities

_TOPIC = "/v1.0/im/bot/messages/get"
_SHORTEST_SECONDS = 5


async def listen(link: Link, api: Api, keep: Callable[[Json], Awaitable[None]]) -> None:
    """When told to move, it does so without a pause: what is written meanwhile may be lost."""
    while True:
        ticket, began = await api.ticket(_TOPIC), time.monotonic()
        async with link.socket(ticket["endpoint"], params={"ticket": ticket["ticket"]}) as socket:
            link.connected()
            await _read_until_told_to_move(link, socket, keep)
        if time.monotonic() - began < _SHORTEST_SECONDS:
            raise ClosedError(None)


async def _read_until_told_to_move(link: Link, socket: Socket, keep: Callable[[Json], Awaitable[None]]) -> None:
    while True:
        frame = await socket.receive_json()
        with skipping_oddities(link):
            if (topic := frame["headers"].get("topic")) == "disconnect":
                return
            if topic == _TOPIC:
                await keep(decoded(frame["data"], dict, "A message"))
            await _acknowledge(socket, frame, '{"response":null}' if topic == _TOPIC else frame.get("data", "{}"))


async def _acknowledge(socket: Socket, frame: Json, data: str) -> None:
    headers = {"messageId": frame["headers"].get("messageId"), "contentType": "application/json"}
    with contextlib.suppress(ClosedError):  # What has come before the end is still to be read.
        await socket.send({"code": 200, "headers": headers, "message": "OK", "data": data})
