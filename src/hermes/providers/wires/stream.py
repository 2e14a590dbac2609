"""One request to a provider, as the JSON objects that it answers with."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

import msgspec

from hermes.core import limits
from hermes.core.model import ModelError
from hermes.core.tool import Json
from hermes.net.http import NetworkError, Response
from hermes.net.sse import EventParser, EventTooLargeError

_LINGER_SECONDS = 0.1


async def read_events(response: Response, where: str, handle: Callable[[Json], bool]) -> bool:
    """Pass events to `handle` until it says that one was the last. Returns whether the end was marked."""
    parser = EventParser()
    start = bytearray()  # Kept until it is clear that this is a stream, as some servers ignore `stream`.
    is_stream, size = False, 0

    def ends(events: list[bytes]) -> bool:
        return any(data == b"[DONE]" or handle(_decode(data, where)) for data in map(bytes.strip, events) if data)

    try:
        async for chunk in response.chunks:
            events = parser.feed(chunk)
            size, is_stream = size + len(chunk), is_stream or bool(events)
            if size > limits.REPLY_BYTES:
                raise ModelError(f"The reply from {where} passed the limit of {limits.size_label(limits.REPLY_BYTES)}.")
            if not is_stream:
                start += chunk
            if ends(events):
                await _finish_reading(response)
                return True
    except EventTooLargeError:
        limit = limits.size_label(limits.STREAM_EVENT_BYTES)
        raise ModelError(f"{where} sent a stream event over the limit of {limit}.") from None
    if start.lstrip().startswith(b"<"):
        raise ModelError(f"{where} answered with a web page. Check model.base_url; it usually ends in /v1.")
    return ends([bytes(start)] if start.lstrip().startswith(b"{") else parser.finish())


async def _finish_reading(response: Response) -> None:
    """Only a connection that was read to its end can be used again."""
    with contextlib.suppress(TimeoutError, NetworkError):
        async with asyncio.timeout(_LINGER_SECONDS):
            await response.read(limits.ERROR_BODY_BYTES)


def _decode(data: bytes, where: str) -> Json:
    event: Any
    try:
        event = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        import json  # Slower, but it accepts half a surrogate pair, which a server may send.

        try:
            event = json.loads(data.decode(errors="replace"), strict=False)
        except (ValueError, RecursionError):
            event = None
    if not isinstance(event, dict):
        raise ModelError(f"The reply from {where} broke off, or is not JSON.", passing=True)
    return event
