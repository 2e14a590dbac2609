"""From a message on a platform to a letter in a profile's inbox."""

from typing import TYPE_CHECKING

from hermes.core.text import one_line, well_formed
from hermes.delivery.targets import find_target
from hermes.gateway.access import listed_role, offers_pairing
from hermes.gateway.attachments import download
from hermes.gateway.commands import is_way_out
from hermes.journal.post import inbox, people
from hermes.journal.post.addresses import Place
from hermes.journal.post.inbox import Letter, Role, Unanswered
from hermes.journal.post.outbox import Parcel
from hermes.platforms.base import Inbound
from hermes.platforms.base.adapter import Standing, Verdict
from hermes.storage.log import log

if TYPE_CHECKING:
    from hermes.gateway.listening import ListeningLine
    from hermes.gateway.station import Station

_QUOTED_CHARACTERS = 2000


class Reception:
    def __init__(self, line: "ListeningLine", message: Inbound) -> None:
        self._line = line
        self._message = message
        self._station = line.station
        self._platform = line.manifest.name
        self._sender = line.station.hasher.id(self._platform, message.sender, "")

    async def receive(self) -> Verdict:
        message, station = self._message, self._station
        if not all(isinstance(each, str) for each in (message.address.chat, message.address.thread, message.reply_to)):
            raise TypeError("An id must be text.")  # It could not be stored, or not be read back.
        is_in_loop = station.tally.is_bots_loop(station.hasher.id(self._platform, message.address.chat), message)
        if message.is_group and not message.is_for_bot and self._line.settings.flag("REQUIRE_MENTION", True):
            return "ignored"
        role = await self._role()
        if role is None:
            await self._turn_away()
        if role is None or is_in_loop:
            return "ignored"
        if await self._is_flood():
            return "flooded"
        name = station.routed_to(self._platform, message.address)
        if name == station.profile.name:
            return await self._hand_to(station, self._platform, role)
        if other := await station.gateway.agreeing(name, station.profile.name):
            return await self._hand_to(other, f"{self._platform}@{station.profile.name}", role)
        station.report(
            "ERROR",
            f"A chat is routed to '{name}'. That profile must exist, be served by this process "
            f"(`hermes gateway run --all`), and have '{station.profile.name}' in its gateway.accept_from.",
        )
        await self._say("This chat's profile cannot be reached, so the message was not taken. The log says why.")
        return "ignored"

    async def standing(self) -> Standing:
        return "known" if await self._role() else "may_pair" if self._may_pair() else "stranger"

    async def _role(self) -> Role | None:
        message, station = self._message, self._station
        listed = "event" if message.is_event else listed_role(self._line.settings, message)
        if listed in ("event", "owner"):
            return listed
        standing = await station.store.run(lambda connection: people.standing_of(connection, self._sender))
        return standing if standing and standing != "pending" else listed

    def _may_pair(self) -> bool:
        message, line = self._message, self._line
        return line.manifest.pairs and not (message.is_group or message.is_from_bot) and offers_pairing(line.settings)

    async def _turn_away(self) -> None:
        station = self._station
        if station.tally.count(self._sender, 0) == 1:
            log(station.profile, "INFO", f"The {self._platform} sender {self._sender} may not talk, and is ignored.")
            if self._may_pair():
                await self._offer_pairing()

    async def _offer_pairing(self) -> None:
        station, message = self._station, self._message
        name = one_line(well_formed(message.sender_name), 64)
        person = station.hasher.place(self._platform, message.sender, name=name, is_known=False)
        chat = self._place(station, self._platform, is_known=False)
        if code := await station.store.run(lambda connection: people.ask_to_pair(connection, person, chat)):
            approval = f"{station.profile.command} pairing approve {self._platform} {code}"
            text = f"I do not know you yet. Your pairing code is {code}, for an hour. My owner can let you in with:\n\n"
            await self._say(text + approval, is_known=False)

    async def _is_flood(self) -> bool:
        station, limit = self._station, self._station.profile.config.gateway.messages_per_minute
        count = station.tally.count(self._sender, self._message.sent_at)
        if count == limit + 1:
            log(station.profile, "WARNING", f"The {self._platform} sender {self._sender} is over {limit} a minute.")
            if not self._message.is_event:
                await self._say(
                    f"That is over the limit of {limit} messages a minute. Send the rest again in a minute."
                )
        return count > (limit * 2 if is_way_out(self._message.text) else limit)

    async def _hand_to(self, station: "Station", line: str, role: Role) -> Verdict:
        message, hasher = self._message, station.hasher
        origin, ticket = self._place(station, line), hasher.ticket(line, message.id)
        place, files, refusals = origin, dict[str, bool](), list[str]()
        if message.answer_in:
            place = await station.store.run(
                lambda db: find_target(db, station.profile, station.manifests, message.answer_in)
            )
        if message.attachments:
            if await station.store.run(lambda connection: inbox.has(connection, ticket)):
                return "duplicate"
            files, refusals = await download(station.profile, ticket, message.attachments)
            if refusals:
                await self._say("\n".join(refusals))
        sender = hasher.id(line, message.sender, "")
        is_apart = message.is_group and station.profile.config.group_sessions_per_user
        letter = Letter(
            ticket,
            conversation=hasher.id(origin.id, role, ticket if message.is_event else sender * is_apart),
            platform=self._platform,
            place=place.id,
            role=role,
            text="\n".join([well_formed(message.text), *(f"[{each}]" for each in refusals)]).strip(),
            setting=self._setting(sender),
            reply_to=message.reply_to if place is origin else "",
            quoted=well_formed(message.quoted[:_QUOTED_CHARACTERS]),
            files=tuple(files),
            spoken=tuple(name for name, is_speech in files.items() if is_speech),
            skills=message.skills,
        )
        if station.courier.is_busy_with(origin):  # Some platforms let a bot write only once it has been written to.
            station.courier.nudge()
        if not (message.text.strip() or files):
            return "ignored"
        if not (stored := await station.store.run(lambda connection: inbox.put(connection, letter, place))):
            return "duplicate"
        await station.hand_over(Unanswered(stored, place))
        return "accepted"

    def _setting(self, sender: str) -> str:
        message = self._message
        name, group = (one_line(well_formed(each), 64) for each in (message.sender_name, message.chat_name))
        return f"From {name!r} ({sender}) in the group {group!r}" if message.is_group else ""

    def _place(self, station: "Station", line: str, *, is_known: bool = True) -> Place:
        at, name = self._message.address, one_line(well_formed(self._message.chat_name), 64)
        return station.hasher.place(line, at.chat, at.thread, name, is_known=is_known and not self._message.is_event)

    async def _say(self, text: str, *, is_known: bool = True) -> None:
        station = self._station
        place = self._place(station, self._platform, is_known=is_known)
        key = station.hasher.ticket(self._platform, self._message.id, text)
        text = station.profile.translate(text)
        await station.courier.post(Parcel(key, place.id, text, reply_to=self._message.reply_to), place)
