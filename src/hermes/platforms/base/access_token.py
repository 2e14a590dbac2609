"""For platforms that trade an app's secret for a token that expires."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from hermes.platforms.base.errors import PlatformError

T = TypeVar("T")


class StaleTokenError(PlatformError):
    """The platform no longer takes the token, whatever lifetime it once named."""


class AccessToken:
    def __init__(self, fetch: Callable[[], Awaitable[tuple[str, float]]]) -> None:
        """`fetch` gives a token, and the seconds that it lasts."""
        self._fetch = fetch
        self._fetching = asyncio.Lock()
        self._token = ""
        self._good_until = 0.0

    async def get(self, stale: str = "") -> str:
        async with self._fetching:
            if self._token == stale or time.monotonic() >= self._good_until:
                self._token, seconds = await self._fetch()
                self._good_until = time.monotonic() + seconds * 0.9
            return self._token

    async def use(self, call: Callable[[str], Awaitable[T]]) -> T:
        token = await self.get()
        try:
            return await call(token)
        except StaleTokenError:
            return await call(await self.get(stale=token))
