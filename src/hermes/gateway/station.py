"""One profile's part of the gateway."""

import asyncio
import contextlib
import functools
import os
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.redaction import known_secrets, redact
from hermes.core.tasks import Tasks
from hermes.delivery.control import STATE_FILE, Status
from hermes.delivery.courier import Courier, spooled
from hermes.delivery.line import Line
from hermes.delivery.sending import outbox_lock, pack
from hermes.delivery.targets import find_target
from hermes.gateway.access import Tally
from hermes.gateway.chat import Chat
from hermes.gateway.listening import ListeningLine
from hermes.gateway.metrics import Meters
from hermes.gateway.platforms import platforms_of
from hermes.host.jobs.ticker import Ticker
from hermes.journal.post import inbox
from hermes.journal.post.addresses import Hasher, Place, read_hasher
from hermes.journal.post.inbox import Unanswered
from hermes.platforms.base import Address, Manifest
from hermes.profiles.layout import original_gateway_runs
from hermes.storage.files import private
from hermes.storage.locks import FileLock
from hermes.storage.log import Level, log

if TYPE_CHECKING:
    from hermes.gateway.gateway import Gateway

_GRACE_SECONDS = 3
_TIDY_EVERY_SECONDS = 24 * 3600


class AlreadyServedError(HermesError):
    pass


class Station:
    hasher: Hasher

    def __init__(self, gateway: "Gateway", profile: Profile) -> None:
        self.gateway = gateway
        self.profile = profile
        self.generation = 0
        """Grows with each change of the settings. A session that was opened before one is opened again."""
        self.manifests: dict[str, Manifest] = {}
        self.lines: dict[str, ListeningLine] = {}
        self.problem = ""
        self.store = gateway.host.stores.of(profile, lambda text: self.report("WARNING", text))
        self.courier = Courier(profile, self.store, self.find_line)
        self.ticker = Ticker(gateway.host, profile, {}, self.courier.carry)
        self.tasks = Tasks(self._report_bug)
        self.tally = Tally()
        self.meters = Meters()
        self._listening = Tasks(self._report_bug)
        self._chats: dict[str, Chat] = {}
        self._slots = asyncio.Semaphore(profile.config.gateway.turns_at_once)
        self._pid_file = FileLock(profile.home / "gateway.pid")
        self._tidied_at = float("-inf")
        self._is_listening = False

    async def open(self) -> None:
        """What an earlier process left goes first, and only then do the platforms bring more."""
        await self._claim_profile()
        self.publish()
        self.hasher = await self.store.run(read_hasher)
        async with outbox_lock(self.profile).held():
            await self._make_lines()
            await self.courier.collect()
        items = await self.store.run(inbox.unanswered)
        # Of the letters in a turn that was cut off, the first stands for those that joined it.
        cut_off = {each.letter.conversation: each for each in reversed(items) if each.is_taken}
        for item in (*cut_off.values(), *(each for each in items if not each.is_taken)):
            self._chat_for(item).enqueue(item)
        self.tasks.start(self.ticker.run_for_ever())
        self._listen()

    async def reconfigure(self, profile: Profile) -> None:
        before, self.profile, self.courier.profile = self.profile, profile, profile
        # Answering "Always" changes the file too, and that should not cost a chat its shell.
        same_config = replace(before.config, command_allowlist=profile.config.command_allowlist) == profile.config
        if same_config and dict(before.secrets) == dict(profile.secrets):
            return
        self.generation += 1
        self._slots = asyncio.Semaphore(profile.config.gateway.turns_at_once)
        await self._end_lines()
        await self._make_lines()
        self._listen()
        self.report("INFO", "The new settings apply.")

    async def close(self) -> None:
        await self._listening.cancel()
        for chat in self._chats.values():
            chat.freeze()
            self.gateway.resting.leave(chat)
        await self.tasks.cancel()
        await asyncio.gather(*(chat.seat.close() for chat in self._chats.values()), self.courier.close(_GRACE_SECONDS))
        await self._end_lines()
        await self.gateway.host.stores.forget(self.profile)
        if self._pid_file.is_acquired:
            (self.profile.home / STATE_FILE).unlink(missing_ok=True)
            self._pid_file.release()

    async def hand_over(self, item: Unanswered) -> None:
        chat = self._chat_for(item)
        self.gateway.resting.leave(chat)
        await chat.post(item)
        if not chat.is_busy:
            self.gateway.resting.join(chat)
        if time.monotonic() - self._tidied_at > _TIDY_EVERY_SECONDS:
            self._tidied_at = time.monotonic()
            self.tasks.start(self._tidy())

    async def deliver(self, target: str, text: str, key: str) -> bool:
        """False if the key came before."""
        place = await self.store.run(lambda connection: find_target(connection, self.profile, self.manifests, target))
        (parcel,) = await pack(self.profile, place, text, {}, key)
        return await self.courier.post(parcel, place)

    def wake(self) -> None:
        self.tasks.start(self.courier.collect())
        self.ticker.wake()

    def retire(self, chat: Chat) -> None:
        if self._chats.get(chat.id) is chat:
            del self._chats[chat.id]
        self.tasks.start(chat.retire())

    @contextlib.asynccontextmanager
    async def turn_slot(self) -> AsyncIterator[None]:
        """The profile's own first, so that one with a long queue keeps nobody else waiting."""
        with self.meters.during("wanted"):
            async with self._slots, self.gateway.slots:
                with self.meters.during("running"):
                    yield

    def routed_to(self, platform: str, address: Address) -> str:
        """The name of the profile that answers there. A topic's route wins over its chat's."""
        routes = [
            route
            for route in self.profile.config.gateway.routes
            if route.platform.lower() in ("", platform) and route.chat == address.chat
            if route.thread in ("", address.thread)
        ]
        return max(routes, key=lambda route: bool(route.thread)).profile.lower() if routes else self.profile.name

    def find_line(self, place: Place) -> Line | None:
        if not (lender := place.line.partition("@")[2]):
            return self.lines.get(place.line)
        station = self.gateway.stations.get(lender)
        is_lent = station and station.routed_to(place.platform, Address(place.chat, place.thread)) == self.profile.name
        return station.lines.get(place.platform) if station and is_lent else None

    def line_changed(self, line: ListeningLine, bug: BaseException | None) -> None:
        state, error = line.status.state, line.status.error
        level: Level = "INFO" if state == "connected" else "ERROR" if state == "failed" else "WARNING"
        self.report(level, f"{line.manifest.label}: {state}. {error}".strip(), bug)
        self.publish()
        self.courier.nudge()
        self.gateway.changed.set()

    def publish(self) -> None:
        gateway, path = self.gateway, self.profile.home / STATE_FILE
        platforms = {name: line.status for name, line in self.lines.items()}
        status = Status(os.getpid(), gateway.control, gateway.serves_all, gateway.started_at, platforms)
        status = replace(status, is_listening=self._is_listening, problem=self.problem)
        # Not flushed to the disk: it means nothing once the process has gone.
        with contextlib.suppress(OSError):
            with open(draft := path.with_name(f".{STATE_FILE}"), "wb", opener=private) as file:
                file.write(msgspec.json.encode(status))
            draft.replace(path)

    def masked(self, text: str) -> str:
        return text and redact(text, known_secrets(self.profile), by_shape=True)

    def report(self, level: Level, text: str, error: BaseException | None = None) -> None:
        self.meters.errors += level == "ERROR"
        log(self.profile, level, text, error, name="gateway")
        self.gateway.show(f"{self.profile.name}: {text if level == 'INFO' else self.masked(text)}")

    async def _claim_profile(self) -> None:
        if original_gateway_runs(self.profile.home):
            raise AlreadyServedError(
                f"The original's gateway serves the profile '{self.profile.name}', and both would answer. "
                "Stop it with its own `gateway stop`, and remove its service with its own `gateway uninstall`."
            )
        for _ in range(5):  # A command that only looks holds the lock for an instant.
            if self._pid_file.acquire(wait=False):
                self._pid_file.path.write_text(f"{os.getpid()}\n")
                return
            await asyncio.sleep(0.02)
        command = f"{self.profile.command} gateway"
        raise AlreadyServedError(
            f"A gateway already serves the profile '{self.profile.name}'. See `{command} status`, or use "
            f"`{command} run --replace`."
        )

    async def _make_lines(self) -> None:
        warn = functools.partial(self.report, "WARNING")
        self.manifests = await asyncio.to_thread(platforms_of, self.profile, warn, shared=self.gateway.serves_all)
        for each in self.manifests.values():
            if caveat := each.caveat(settings := each.settings(self.profile)):
                warn(caveat)
            if settings.is_on("ENABLED") and (missing := each.missing(self.profile)):
                warn(f"{each.label} is switched on, but does not start without {' and '.join(missing)}.")
        configured = (each for each in self.manifests.values() if each.is_configured(self.profile))
        self.lines = {manifest.name: ListeningLine(manifest, self) for manifest in configured}
        self.courier.nudge()
        self.ticker.profile, self.ticker.manifests = self.profile, self.manifests
        self.ticker.wake()

    def _listen(self) -> None:
        self._is_listening = True
        self.publish()
        for line in self.lines.values():
            self._listening.start(line.run())

    async def _end_lines(self) -> None:
        await self._listening.cancel()
        for line in self.lines.values():
            await line.close()

    def _chat_for(self, item: Unanswered) -> Chat:
        if item.letter.conversation not in self._chats:
            self._chats[item.letter.conversation] = Chat(self, item)
        return self._chats[item.letter.conversation]

    async def _tidy(self) -> None:
        for key in await self.store.run(inbox.forget_old):
            spooled(self.profile, key).unlink(missing_ok=True)

    def _report_bug(self, error: BaseException) -> None:
        self.report("ERROR", f"Something went wrong: {error!r}", error)
