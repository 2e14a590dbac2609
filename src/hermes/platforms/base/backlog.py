"""Catching up, for platforms that keep a history but no queue for a bot that is away."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from msgspec import Struct

from hermes.core import limits
from hermes.platforms.base.adapter import Link
from hermes.platforms.base.errors import PlatformError, SettingsError
from hermes.platforms.base.messages import Address
from hermes.platforms.base.oddities import skipping_oddities
from hermes.storage.log import log

Reader = Callable[[Address, float], Awaitable[None]]
"""Passes on, the oldest first, what was written in a chat or thread since that time."""
Lister = Callable[[float], AsyncIterator[Address]]
"""The bot's chats, as far as the platform tells, in which something may have been written since that time."""

_CURSOR = "read until"
_OVERLAP_SECONDS = 5  # Different chats' messages do not arrive strictly in order.
_THREADS = 30  # Each costs a request, and a bot that opens one for every question soon has thousands.
_RETRY_SECONDS = 30


class _Gap(Struct):
    ended_at: float
    known: set[Address] = set()
    done: set[Address] = set()


class Backlog:
    """Keeps the time, by the platform's clock, up to which all messages have been dealt with.

    Reading many chats can take minutes under a rate limit, so a new message waits only for its own chat.
    """

    def __init__(self, link: Link, read: Reader, list_chats: Lister, *, reads_threads: bool = True) -> None:
        self._link = link
        self._read = read
        self._list_chats = list_chats
        self._threads = _THREADS * reads_threads
        self._cursor = 0.0
        self._gap = _Gap(0)
        self._is_behind = asyncio.Event()
        """The cursor then stands still, so that the gap is found again after a kill."""
        self._reading = asyncio.Lock()

    def missed_some(self) -> None:
        """Call it once new messages are being queued again, before the first of them is dealt with."""
        self._gap = _Gap(self._link.now())
        self._is_behind.set()

    async def before(self, at: Address) -> None:
        """Call it before a new message is dealt with, so that those missed in the same place come first."""
        if self._is_behind.is_set() and (since := await self._since()):
            for place in dict.fromkeys([Address(at.chat), at]):
                await self._settle(self._gap, place, since)

    async def reached(self, sent_at: float) -> None:
        """Call it for each message, wanted or not, once it has been dealt with."""
        if (cursor := min(sent_at, self._link.now()) - _OVERLAP_SECONDS) > self._cursor:
            self._cursor = cursor
            if not self._is_behind.is_set():
                await self._link.remember(_CURSOR, str(cursor))

    async def run(self) -> None:
        """Beside the connection, for as long as that lasts."""
        while await self._is_behind.wait():
            gap, since = self._gap, await self._since()
            is_closed = not since or await self._close(gap, since)
            if is_closed and gap is self._gap:
                self._is_behind.clear()
                # Of what came after the gap, some may still be in the queue.
                self._cursor = max(since or gap.ended_at, min(self._cursor, gap.ended_at - _OVERLAP_SECONDS))
                await self._link.remember(_CURSOR, str(self._cursor))

    async def _since(self) -> float:
        """0 at the first start: what came before it is not answered."""
        cursor = float(await self._link.recall(_CURSOR) or 0)
        return cursor and max(cursor, self._link.now() - limits.CATCH_UP_SECONDS)

    async def _close(self, gap: _Gap, since: float) -> bool:
        """False if some of it must be tried again."""
        known = await self._link.chats()
        threads = [each for each in reversed(known) if each.thread][: self._threads]
        places = [*dict.fromkeys(Address(each.chat) for each in known), *reversed(threads)]
        gap.known.update(places)
        for place in places:
            await asyncio.sleep(await self._settle(gap, place, since))
        try:
            with skipping_oddities(self._link):
                async for place in self._list_chats(since):
                    places.append(place)
                    await asyncio.sleep(await self._settle(gap, place, since))
        except PlatformError as error:
            if pause := self._pause_after(error, f"The bot's {self._link.settings.platform} chats cannot be listed."):
                await asyncio.sleep(pause)
                return False
        return gap.done.issuperset(places)

    async def _settle(self, gap: _Gap, place: Address, since: float) -> float:
        """Returns the seconds to wait before the next request."""
        if place in gap.done:
            return 0
        async with self._reading:
            try:
                with skipping_oddities(self._link):
                    if place not in gap.done:
                        await self._read(place, since)
            except PlatformError as error:
                chat = f"{self._link.settings.platform} chat {await self._link.hashed(place.chat)}"
                # Discord also lists channels that the bot may not see.
                is_news = error.passing or place in gap.known
                if pause := self._pause_after(error, f"What was missed in the {chat} cannot be read." * is_news):
                    return pause
            gap.done.add(place)
            return 0

    def _pause_after(self, error: PlatformError, warning: str) -> float:
        """0 if another try would not help."""
        if isinstance(error, SettingsError):
            raise error
        if warning and not error.retry_after:
            log(self._link.profile, "WARNING", f"{warning} {error}")
        return error.retry_after or _RETRY_SECONDS * error.passing
