"""Files, to and from the homeserver's media store."""

import asyncio
import io
import re

from hermes.platforms._matrix.events import Message
from hermes.platforms._matrix.homeserver import Homeserver, RefusedError
from hermes.platforms.base import File, Json, PlatformError, TooLargeError

_DOWNLOADS = "/_matrix/client/v1/media/download/{}/{}", "/_matrix/media/v3/download/{}/{}"


async def download(server: Homeserver, message: Message, limit: int) -> bytes:
    address = str((message.file or {}).get("url", message.url))
    if not (found := re.fullmatch(r"mxc://([\w\[][\w.:\[\]-]*)/([\w-]+)", address, re.ASCII)):
        raise PlatformError("Its address is not one of Matrix's.", passing=False)
    try:
        reply = await server.request("GET", _DOWNLOADS[0], *found.groups(), seconds=120, limit=limit)
    except RefusedError as error:
        if error.code != "M_UNRECOGNIZED":
            raise
        reply = await server.request("GET", _DOWNLOADS[1], *found.groups(), seconds=120, limit=limit)
    if not message.file:
        return reply.body
    from hermes.platforms._matrix.sealed_files import unseal

    return await asyncio.to_thread(unseal, reply.body, message.file)


async def upload(server: Homeserver, file: File, *, is_encrypted: bool) -> Json:
    """The content of the message that shows it."""
    await _check_size(server, len(file.data))
    family = file.media_type.partition("/")[0]
    content: Json = {
        "msgtype": f"m.{family}" if family in ("image", "audio", "video") else "m.file",
        "body": file.name,
        "filename": file.name,
        "info": {"mimetype": file.media_type, "size": len(file.data)},
    }
    if file.is_voice:
        length = {"duration": round(file.voice_seconds * 1000)}
        content |= {"msgtype": "m.audio", "org.matrix.msc3245.voice": {}, "org.matrix.msc1767.audio": length}
        content["info"] |= {"mimetype": "audio/ogg", **length}
    if not is_encrypted:
        return content | {"url": await _store(server, file.data, file.media_type)}
    from hermes.platforms._matrix.sealed_files import seal

    data, key = await asyncio.to_thread(seal, file.data)
    return content | {"file": key | {"url": await _store(server, data, "application/octet-stream")}}


async def _check_size(server: Homeserver, size: int) -> None:
    """Synapse hangs up on a file that is too large, which would pass for an outage."""
    try:
        limit = (await server.request("GET", "/_matrix/client/v1/media/config")).json().get("m.upload.size")
    except RefusedError as error:
        if error.passing:
            raise
        return
    if isinstance(limit, int) and size > limit:
        raise TooLargeError(limit)


async def _store(server: Homeserver, data: bytes, kind: str) -> str:
    reply = await server.request("POST", "/_matrix/media/v3/upload", kind=kind, data=io.BytesIO(data), seconds=300)
    return str(reply.json()["content_uri"])
