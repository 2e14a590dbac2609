"""For adapters that call a JSON API."""

import hashlib

import msgspec

from hermes.platforms.base.adapter import Link
from hermes.platforms.base.errors import PlatformError
from hermes.platforms.base.messages import Outbound, Reply


class RefusedError(PlatformError):
    """The same call would be refused again, but a simpler one may do."""

    def __init__(self, message: str) -> None:
        super().__init__(message, passing=False)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def short_key(message: Outbound) -> str:
    """In letters and digits, which every platform takes."""
    return hashlib.sha256(message.key.encode()).hexdigest()[:32]


async def fetch_signed(link: Link, url: str, limit: int) -> Reply:
    """From an address that needs no token."""
    reply = await link.request("GET", url, seconds=120, limit=limit)
    if reply.status != 200:
        raise reply.failure(f"Its server answered HTTP {reply.status}.")
    return reply
