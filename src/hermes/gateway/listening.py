"""Keeping a bot connected."""

import asyncio
import random
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, NoReturn

from hermes.core.errors import HermesError
from hermes.delivery.claims import InUseError, TokenInUseError
from hermes.delivery.control import LineState, LineStatus
from hermes.delivery.line import Line
from hermes.gateway.access import doubt_about_allow_list
from hermes.gateway.reception import Reception
from hermes.gateway.sharing import Site
from hermes.journal.post import arrivals
from hermes.platforms.base import Adapter, Inbound, Json, Manifest, PlatformError, SettingsError
from hermes.platforms.base.adapter import Handler, Standing, Verdict
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.base.socket import together
from hermes.storage.log import log

if TYPE_CHECKING:
    from hermes.gateway.station import Station

_LONGEST_PAUSE = 60
_IN_USE_PAUSE = 3


class ListeningLine(Line):
    listens = True

    def __init__(self, manifest: Manifest, station: "Station") -> None:
        super().__init__(manifest, station.profile, station.store, station.gateway.client)
        self.station: Station = station
        self.status = LineStatus("connecting")
        self._connected_at = 0.0
        self._has_arrivals = asyncio.Event()

    async def run(self) -> None:
        """Until it is cancelled, or only other settings could help."""
        pause = 0.5
        while True:
            try:
                await self._listen()
            except SettingsError as error:
                return self._become("failed", str(error))
            except InUseError as error:
                self._become("failed", str(error))
                wait: float = _IN_USE_PAUSE  # Only the lock is tried, so it takes over when the holder lets go.
            except Exception as error:  # noqa: BLE001 (an adapter's bug must not end the others)
                if self.status.state == "connected" and time.monotonic() - self._connected_at > pause:
                    pause = 0.5
                is_expected = isinstance(error, HermesError)
                self._become("retrying", str(error) if is_expected else repr(error), None if is_expected else error)
                # At random, so that a thousand bots do not all come back in the same moment.
                wait = max(getattr(error, "retry_after", 0), pause * random.uniform(0.5, 1))
                pause = min(pause * 2, _LONGEST_PAUSE)
            await asyncio.sleep(wait)

    def connected(self) -> None:
        if self.status.state != "connected":
            self._connected_at = time.monotonic()
            self._has_arrivals.set()  # Some may be left from before.
            self._become("connected", doubt_about_allow_list(self.manifest, self.settings))

    async def accept(self, message: Inbound) -> Verdict:
        # Once a message is stored it must also reach its chat, even if this line is being replaced.
        verdict = await asyncio.shield(self.station.tasks.start(Reception(self, message).receive(), is_awaited=True))
        self.station.meters.messages[self.manifest.name, verdict] += 1
        return verdict

    async def keep(self, event: Json) -> None:
        try:
            await self._store.run(lambda connection: arrivals.put(connection, self.manifest.name, event))
        finally:  # It is stored even if the caller has hung up, or new settings have brought another line.
            self.station.lines.get(self.manifest.name, self)._has_arrivals.set()

    async def standing(self, message: Inbound) -> Standing:
        return await Reception(self, message).standing()

    async def forward(self, target: str, text: str, key: str) -> bool:
        work = self.station.deliver(target, text, self.station.hasher.ticket(self.manifest.name, key))
        is_new = await asyncio.shield(self.station.tasks.start(work, is_awaited=True))
        self.station.meters.messages[self.manifest.name, "accepted" if is_new else "duplicate"] += 1
        return is_new

    def serve(self, host: str, port: int, path: str, handler: Handler) -> AbstractAsyncContextManager[None]:
        return self.station.gateway.listeners.serve(self.profile, host, port, path, handler)

    async def serve_profile(self, usual_port: int, paths: Sequence[str], handler: Handler) -> NoReturn:
        await Site(self, usual_port, paths, handler).run()

    async def _listen(self) -> None:
        self.settings.flag("ENABLED")
        with self.claim_bot() as holder:
            if holder:
                raise TokenInUseError(self.manifest, holder)
            if type(self.adapter).take is Adapter.take:
                await self.adapter.listen()
            else:
                await together(self.adapter.listen(), self._take_arrivals())
        raise HermesError("The connection has ended.")

    async def _take_arrivals(self) -> None:
        while await self._has_arrivals.wait():
            self._has_arrivals.clear()
            while oldest := await self._store.run(lambda connection: arrivals.oldest(connection, self.manifest.name)):
                await self._take(*oldest)

    async def _take(self, number: int, event: Json) -> None:
        try:
            with skipping_oddities(self):
                await self.adapter.take(event)
        except PlatformError as error:
            if error.passing:
                raise
            log(self.profile, "ERROR", f"A {self.manifest.name} message cannot be read, and is skipped. {error}")
        await self._store.run(lambda connection: arrivals.remove(connection, number))

    def _become(self, state: LineState, error: str = "", bug: BaseException | None = None) -> None:
        if self.status != (status := LineStatus(state, self.station.masked(error))):
            self.status = status
            self.station.line_changed(self, bug)
