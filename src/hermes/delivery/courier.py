"""Takes what is in a profile's outbox to the platforms: in order within a chat, and for as long as it takes."""

import asyncio
import contextlib
import mimetypes
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from sqlite3 import Connection

from msgspec.structs import replace

from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.tasks import Tasks
from hermes.delivery.line import Line
from hermes.journal.post import outbox
from hermes.journal.post.addresses import Place, keep_place
from hermes.journal.post.outbox import BY_KEY, Parcel, Unsent
from hermes.journal.store import Store
from hermes.platforms.base import Adapter, Address, Button, File, MarkupError, Outbound, PlatformError, SettingsError
from hermes.platforms.markup.parse import parse_markdown
from hermes.platforms.markup.render import to_plain
from hermes.platforms.markup.spans import Styled, unstyled
from hermes.platforms.markup.split import split
from hermes.storage.log import log

_LONGEST_PAUSE = 300
_QUICK_TO_FORMAT = 2000
_EDIT_TRIES = 4


def spooled(profile: Profile, key: str) -> Path:
    """Where a parcel's file waits, out of the agent's reach."""
    return profile.home / "outbox" / key


class Courier:
    def __init__(self, profile: Profile, store: Store, find_line: Callable[[Place], Line | None]) -> None:
        self.profile = profile
        self._store = store
        self._find_line = find_line
        self._queues: dict[str, deque[Unsent]] = {}
        self._keys: set[str] = set()
        self._tasks = Tasks(lambda error: log(self.profile, "ERROR", "Delivery to a chat has stopped.", error))
        self._nudged = asyncio.Event()
        self._is_closing = False
        self.trouble = ""
        """Why the last try failed, unless a later one succeeded."""

    async def post(self, parcel: Parcel, place: Place) -> bool:
        """False if it was posted before."""

        def put(connection: Connection) -> Unsent | None:
            keep_place(connection, place)
            return outbox.put(connection, parcel)

        unsent = await self._store.run(put)
        self.carry([unsent] if unsent else [])
        return unsent is not None

    async def collect(self) -> None:
        """Take on what an earlier process left, or another has put in."""
        self.carry(await self._store.run(outbox.unsent))

    def carry(self, parcels: Iterable[Unsent]) -> None:
        for each in parcels:
            if each.parcel.key not in self._keys:
                self._keys.add(each.parcel.key)
                if each.place.id not in self._queues:
                    self._tasks.start(self._empty(each.place.id))
                self._queues.setdefault(each.place.id, deque()).append(each)

    def is_busy_with(self, place: Place) -> bool:
        return place.id in self._queues

    def nudge(self) -> None:
        """A line has come back, so what waits for it need wait no longer."""
        self._nudged.set()
        self._nudged.clear()

    async def close(self, grace: float) -> None:
        """A send that is cut off will be repeated, so those under way get a moment. Pauses end at once."""
        self._is_closing = True
        self.nudge()
        await self._tasks.finish(grace)
        await self._tasks.cancel()

    async def _empty(self, place: str) -> None:
        queue = self._queues[place]
        try:
            while queue and await self._deliver(queue[0]):
                self._keys.discard(queue.popleft().parcel.key)
        finally:
            self._keys.difference_update(each.parcel.key for each in self._queues.pop(place))

    async def _deliver(self, unsent: Unsent) -> bool:
        """False if it is left to the next process."""
        key, place, pause = unsent.parcel.key, unsent.place, 1
        sending = _Sending(self.profile, self._store, unsent)
        while True:
            try:
                await sending.go_on(self._line_to(place))
                await self._store.run(lambda connection: outbox.mark_sent(connection, key))
                self.trouble = ""
                if unsent.parcel.file:
                    spooled(self.profile, key).unlink(missing_ok=True)
                return True
            except Exception as error:  # noqa: BLE001 (an adapter's bug costs this message, and no other)
                reason = str(error) if isinstance(error, HermesError) else repr(error)
                reason = reason.replace(place.chat, place.id) if len(place.chat) > 3 else reason
                if not _may_pass(error):
                    await self._give_up(unsent, reason)
                    return True
                if pause == 1:
                    log(self.profile, "WARNING", f"A message for the {place.line} chat {place.id} waits: {reason}")
                self.trouble = reason
                wait = 0 if getattr(error, "retry_after", 0) else pause
            if not await self._rest(wait):
                return False
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _rest(self, seconds: float) -> bool:
        """Whether another try should follow."""
        if not self._is_closing:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):  # In Python 3.11, `wait_for` can swallow a cancellation.
                    await self._nudged.wait()
        return not self._is_closing

    def _line_to(self, place: Place) -> Line:
        if line := self._find_line(place):
            return line
        raise PlatformError(f"{place.line} is not set up here.")

    async def _give_up(self, unsent: Unsent, reason: str) -> None:
        parcel, place = unsent.parcel, unsent.place
        log(self.profile, "ERROR", f"A message for the {place.line} chat {place.id} was refused: {reason}")
        await self._store.run(lambda connection: outbox.mark_refused(connection, parcel.key, reason))
        if parcel.file:
            notice = self.profile.translate(f"{parcel.file} could not be sent. {reason}")
            await self.post(Parcel(f"{parcel.key}.not", place.id, notice), place)


def _may_pass(error: Exception) -> bool:
    if isinstance(error, PlatformError):
        return error.passing or isinstance(error, SettingsError)
    return isinstance(error, HermesError)


class _Sending:
    """One parcel on its way. It knows how far it has come, so another try repeats nothing."""

    def __init__(self, profile: Profile, store: Store, unsent: Unsent) -> None:
        self._profile = profile
        self._store = store
        self._parcel = unsent.parcel
        self._to = Address(unsent.place.chat, unsent.place.thread)
        self._sent = unsent.parts_sent
        self._draft = unsent.parcel.draft
        self._failed_edits = 0

    async def go_on(self, line: Line) -> None:
        key, messages = self._parcel.key, await self._messages(line.adapter)
        while self._sent < len(messages):
            await line.take_turn()
            try:
                await self._send(line.adapter, messages[self._sent])
            except PlatformError as error:
                line.hold_back(error)
                raise
            self._sent += 1
            if self._sent < len(messages):
                await self._store.run(lambda connection: outbox.mark_parts(connection, key, self._sent))

    async def _messages(self, adapter: Adapter) -> list[Outbound]:
        parcel = self._parcel
        if parcel.file:
            data = await asyncio.to_thread(spooled(self._profile, parcel.key).read_bytes)
            kind = mimetypes.guess_type(parcel.file)[0] or "application/octet-stream"
            return [Outbound(parcel.key, reply_to=parcel.reply_to, file=File(parcel.file, kind, data))]

        def cut_up() -> list[Styled]:
            lines = parcel.text.split("\n")
            for at in parcel.own_lines:
                lines[at] = self._profile.translate(lines[at])
            text = "\n".join(lines)
            return split((parse_markdown if parcel.is_markdown else unstyled)(text), adapter.fits)

        parts = cut_up() if len(parcel.text) < _QUICK_TO_FORMAT else await asyncio.to_thread(cut_up)
        buttons = tuple(Button(*each) for each in parcel.buttons)
        return [
            Outbound(f"{parcel.key}.{at}", part, parcel.reply_to * (at == 1), buttons * (at == len(parts)))
            for at, part in enumerate(parts, 1)
        ]

    async def _send(self, adapter: Adapter, message: Outbound) -> None:
        if self._draft and not self._sent and await self._replace_draft(adapter, message):
            return
        try:
            await adapter.send(self._to, message)
        except MarkupError:
            for at, piece in enumerate(split(unstyled(to_plain(message.text)), adapter.fits)):
                await adapter.send(self._to, replace(message, key=f"{message.key}.{at}", text=piece))

    async def _replace_draft(self, adapter: Adapter, message: Outbound) -> bool:
        try:
            if self._draft.startswith(BY_KEY):  # A platform that knows keys names the first message, and adds none.
                self._draft = await adapter.send(self._to, replace(message, key=self._draft.removeprefix(BY_KEY)))
            if self._draft:
                await adapter.edit(self._to, self._draft, message)
            return True
        except PlatformError as error:
            if error.retry_after or (self._draft.startswith(BY_KEY) and _may_pass(error)):
                raise
            self._failed_edits += 1
            # Where a draft cannot be deleted, only the edit keeps the answer from standing there twice.
            if _may_pass(error) and type(adapter).delete is Adapter.delete and self._failed_edits < _EDIT_TRIES:
                raise
        # Forgotten first: Matrix takes an edit of a deleted message, and shows nothing.
        await self._store.run(lambda connection: outbox.drop_draft(connection, self._parcel.key))
        draft, self._draft = self._draft, ""
        if not draft.startswith(BY_KEY):
            with contextlib.suppress(PlatformError):  # The edit may have arrived, and the answer must not stand twice.
                await adapter.delete(self._to, draft)
        return False
