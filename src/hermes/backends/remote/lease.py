"""Sharing a sandbox between sessions and processes, so that the last to leave can stop it."""

import contextlib
import fcntl
from typing import BinaryIO

from hermes.backends.remote.place import Place
from hermes.storage.files import private
from hermes.storage.locks import FileLock


class Lease:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._share: BinaryIO | None = None

    async def take(self) -> None:
        if self._place.sandbox:
            async with self._alone():
                path = self._place.records / f"{self._place.sandbox}.users"
                await self._place.start()
                self._share = open(path, "ab", opener=private)  # noqa: SIM115 (see `give_back`)
                fcntl.flock(self._share, fcntl.LOCK_SH)

    async def give_back(self) -> None:
        share, self._share = self._share, None
        if share is None:
            return
        async with contextlib.AsyncExitStack() as held:
            held.callback(share.close)
            await held.enter_async_context(self._alone())
            with share:
                try:
                    fcntl.flock(share, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return
            await self._place.stop()

    def _alone(self) -> contextlib.AbstractAsyncContextManager[None]:
        """Nobody joins a sandbox that is being stopped, or creates a second."""
        return FileLock(self._place.records / f"{self._place.sandbox}.lock").held()
