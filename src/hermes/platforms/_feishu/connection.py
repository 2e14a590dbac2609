"""Events by the long connection."""

import asyncio
import re

from msgspec.structs import replace

from hermes.platforms._feishu.api import Api
from hermes.platforms._feishu.frames import Frame, decode, encode
from hermes.platforms.base import Link, Socket
from hermes.platforms.base.messages import decoded
from hermes.platforms.base.socket import together


async def listen(link: Link, api: Api) -> None:
    endpoint = await api.socket_address()
    service = re.search(r"[?&]service_id=(\d+)", endpoint["URL"])
    ping = Frame(service=int(service[1]) if service else 0, headers={"type": "ping"})
    seconds = (endpoint.get("ClientConfig") or {}).get("PingInterval") or 120
    async with link.socket(endpoint["URL"]) as socket:

        async def keep_alive() -> None:
            while True:
                await socket.send(encode(ping))
                await asyncio.sleep(seconds)

        link.connected()
        await together(_read(link, socket), keep_alive())


async def _read(link: Link, socket: Socket) -> None:
    unfinished: dict[str, dict[int, bytes]] = {}
    while True:
        if (frame := decode(await socket.receive())).method != 1:
            continue
        parts = unfinished.setdefault(name := frame.headers.get("message_id", ""), {})
        parts[int(frame.headers.get("seq", 0))] = frame.payload
        if len(parts) >= int(frame.headers.get("sum", 1)):
            event = b"".join(part for _, part in sorted(unfinished.pop(name).items()))
            await link.keep(decoded(event, dict, "An event"))
            await socket.send(encode(replace(frame, payload=b'{"code":200}')))
