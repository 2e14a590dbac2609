import asyncio
import functools
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from msgspec.structs import replace

from hermes.core import limits
from hermes.core.profile import Profile
from hermes.delivery.claims import claim_bot
from hermes.delivery.client import Client
from hermes.delivery.clock import PlatformClock
from hermes.journal.post.addresses import known_places, read_bookmark, read_hasher, write_bookmark
from hermes.journal.store import Store
from hermes.platforms.base import Adapter, Address, Inbound, Json, Manifest, PlatformError, Reply, Socket
from hermes.platforms.base.adapter import Handler, Standing, Verdict

if TYPE_CHECKING:
    from aiohttp import ClientSession


class Line:
    """One profile's bot on one platform, and its adapter's `Link`. This one only sends; the gateway's also listens."""

    listens: ClassVar[bool] = False

    def __init__(self, manifest: Manifest, profile: Profile, store: Store, client: Client) -> None:
        self.manifest = manifest
        self.profile = profile
        self.settings = manifest.settings(profile)
        self._store = store
        self._client = client
        proxy = self.settings.text("PROXY")
        through = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), proxy)
        self._connecting_as = replace(profile, secrets=profile.secrets.changed(through)) if proxy else profile
        self._quiet_until = 0.0
        self._clock = PlatformClock()

    @functools.cached_property
    def adapter(self) -> Adapter:
        return self.manifest.open(self)

    @property
    def is_held_back(self) -> bool:
        return time.monotonic() < self._quiet_until

    def hold_back(self, error: PlatformError) -> None:
        """A platform that says to slow down means the whole bot."""
        self._quiet_until = max(self._quiet_until, time.monotonic() + error.retry_after)

    async def take_turn(self) -> None:
        while self.is_held_back:
            await asyncio.sleep(self._quiet_until - time.monotonic())

    async def close(self) -> None:
        if "adapter" in vars(self):
            await self.adapter.close()

    def claim_bot(self) -> AbstractContextManager[str | None]:
        return claim_bot(self.profile, self.manifest)

    async def recall(self, name: str) -> str:
        return await self._store.run(lambda connection: read_bookmark(connection, self.manifest.name, name))

    async def remember(self, name: str, value: str) -> None:
        await self._store.run(lambda connection: write_bookmark(connection, self.manifest.name, name, value))

    async def chats(self) -> list[Address]:
        name = self.manifest.name
        known = [Address(each.chat, each.thread) for each in await self._store.run(known_places) if each.line == name]
        # Another profile keeps the address of a chat that is routed to it.
        routes = self.profile.config.gateway.routes
        routed = [Address(each.chat, each.thread) for each in routes if each.platform.lower() in ("", name)]
        return list(dict.fromkeys(known + routed))

    async def hashed(self, identifier: str) -> str:
        return (await self._store.run(read_hasher)).id(self.manifest.name, identifier, "")

    async def request(
        self, method: str, url: str, *, seconds: float = 30, limit: int = limits.PLATFORM_REPLY_BYTES, **options: Any
    ) -> Reply:
        reply = await self._client.request(self._connecting_as, method, url, seconds, limit, **options)
        self._clock.hear(reply.headers)
        return reply

    def now(self) -> float:
        return self._clock.now()

    def socket(self, url: str, **options: Any) -> AbstractAsyncContextManager[Socket]:
        return self._client.socket(self._connecting_as, url, **options)

    def session(self, url: str) -> "ClientSession":
        return self._client.session(self._connecting_as, url)

    def connected(self) -> None:
        pass

    async def accept(self, message: Inbound) -> Verdict:
        raise NotImplementedError

    async def keep(self, event: Json) -> None:
        raise NotImplementedError

    async def standing(self, message: Inbound) -> Standing:
        raise NotImplementedError

    async def forward(self, target: str, text: str, key: str) -> bool:
        raise NotImplementedError

    async def serve_profile(self, usual_port: int, paths: Sequence[str], handler: Handler) -> NoReturn:
        raise NotImplementedError

    def serve(self, host: str, port: int, path: str, handler: Handler) -> AbstractAsyncContextManager[None]:
        raise NotImplementedError
