"""Matrix's client-server API, by long polling."""

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator

import msgspec

from hermes.platforms._matrix import media
from hermes.platforms._matrix.events import BOT_MARK, Event, read_events, read_message
from hermes.platforms._matrix.homeserver import Homeserver, RefusedError
from hermes.platforms._matrix.incoming import envelope, translate, with_context
from hermes.platforms._matrix.keyring import Keyring
from hermes.platforms._matrix.rooms import Room, Rooms, sync_filter
from hermes.platforms.base import Adapter, Address, Inbound, Json, Link, Outbound, PlatformError
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.markup.render import to_html, to_plain
from hermes.platforms.markup.spans import Styled
from hermes.storage.log import log

_POLL_SECONDS = 30
_SHORTEST_POLL_SECONDS = 0.2
_JOIN_AGAIN_SECONDS = 60
# An event has 65,536 bytes. Encryption adds a third, and an edit the start of the text once more.
_CONTENT_BYTES = 40_000
_EDIT_PREVIEW = 500
_OURS: Json = {BOT_MARK: True, "m.mentions": {}}  # With no mentions listed, nothing in the text pings anyone.
_NO_KEY = (
    "The key to your message has not reached me. I will answer if it does. Otherwise have your app make a new one "
    "(in Element: /discardsession), and send the message again."
)


class Matrix(Adapter):
    edits = True

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._server = Homeserver(link)
        self._rooms = Rooms(self._server)
        self._keyring = Keyring(link, self._server)
        self._invitations: dict[str, float] = {}
        """When to try each room next."""
        self._typing_in: set[str] = set()
        self._has_looked_around = False
        self._me = ""

    async def listen(self) -> None:
        self._me = (await self._server.login()).user_id
        await self._keyring.encryption()  # Its keys must be out before anyone writes.
        cursor = f"since {await self.link.hashed(self._me)}"
        since, seconds = await self.link.recall(cursor), 0
        if not (since and self._has_looked_around):
            since = await self._look_around(cursor, since)
        while True:
            await self._join()
            started = time.monotonic()
            news = await self._poll(cursor, since, seconds)
            self.link.connected()
            await self._take(news, since)
            if any(news.get("rooms", {}).values()) or news.get("to_device", {}).get("events"):
                await self.link.remember(cursor, news["next_batch"])
            elif seconds:  # Some proxies answer at once.
                await asyncio.sleep(started + _SHORTEST_POLL_SECONDS - time.monotonic())
            since, seconds = news["next_batch"], _POLL_SECONDS

    async def check(self) -> str:
        return (await self._server.login()).user_id

    def fits(self, text: Styled) -> bool:
        return len(msgspec.json.encode(words(text))) <= _CONTENT_BYTES

    async def send(self, to: Address, message: Outbound) -> str:
        room = await self._room(to)
        if message.file:
            content = await media.upload(self._server, message.file, is_encrypted=room.is_encrypted)
        else:
            content = words(message.text, is_aside=message.is_aside)
        sent = await self._post(room, message.key, content | _relation(to.thread, message.reply_to))
        if to.chat in self._typing_in:
            self._typing_in.discard(to.chat)
            await self._set_typing(to.chat, {"typing": False})
        return sent

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        content = words(message.text, is_aside=message.is_aside)
        edit = {
            "msgtype": content["msgtype"],
            "body": f"* {content['body'][:_EDIT_PREVIEW]}",
            "m.new_content": content | _OURS,
            "m.relates_to": {"rel_type": "m.replace", "event_id": message_id},
        }
        await self._post(await self._room(to), f"{message.key}.edit", edit)

    async def delete(self, to: Address, message_id: str) -> None:
        room = await self._room(to)
        await self._server.call("PUT", "/rooms/{}/redact/{}/{}", room.id, message_id, f"redact{message_id}", json={})

    async def typing(self, to: Address) -> None:
        self._typing_in.add(to.chat)
        await self._set_typing(to.chat, {"typing": True, "timeout": 6000})

    async def close(self) -> None:
        self._keyring.close()

    async def _look_around(self, cursor: str, since: str) -> str:
        """Only a sync from the beginning has the invitations that are still open. Its messages are history."""
        # It never waits, but Synapse answers a request that it has seen lately from its cache.
        query = {"filter": sync_filter(events=1), "timeout": random.randrange(1000)}
        present = await self._server.call("GET", "/sync", params=query, seconds=300)
        await self._consider_invitations(present)
        if not since:
            await self._take_keys(present)
            await self.link.remember(cursor, since := present["next_batch"])
        self._has_looked_around = True
        return since

    async def _poll(self, cursor: str, since: str, seconds: int) -> Json:
        query = {"filter": sync_filter(events=50), "since": since, "timeout": seconds * 1000}
        try:
            return await self._server.call("GET", "/sync", params=query, seconds=seconds + _POLL_SECONDS)
        except RefusedError as error:
            if error.status == 400 and error.code:  # The cursor is from another server, or from before a reset.
                await self.link.remember(cursor, "")
            raise

    async def _take(self, news: Json, since: str) -> None:
        rooms = news.get("rooms", {})
        for room, changes in rooms.get("join", {}).items():
            self._rooms.notice_changes(room, changes)
        await self._take_keys(news)
        await self._consider_invitations(news)
        for room, changes in rooms.get("join", {}).items():
            async with self._passing_over(room):
                for event in await self._rooms.new_events(room, changes.get("timeline", {}), since, news["next_batch"]):
                    if event.sender != self._me and event.state_key is None:
                        with skipping_oddities(self.link):
                            await self._hear(await self._rooms.get(room), event)

    async def _take_keys(self, news: Json) -> None:
        if encryption := await self._keyring.encryption():
            await encryption.take_keys(news)
            for room, event in encryption.waiting if news.get("to_device", {}).get("events") else ():
                if encryption.decrypt(room, event):
                    async with self._passing_over(room):
                        await self._hear(await self._rooms.get(room), event)
                    await encryption.keep_waiting([each for each in encryption.waiting if each != (room, event)])

    @contextlib.asynccontextmanager
    async def _passing_over(self, room: str) -> AsyncIterator[None]:
        """One that the bot has been thrown out of, say, must not hold up the rest."""
        try:
            with skipping_oddities(self.link):
                yield
        except RefusedError as error:
            if error.passing:
                raise
            await self._report(room, f"is passed over. {error}")

    async def _consider_invitations(self, news: Json) -> None:
        for room, invitation in news.get("rooms", {}).get("invite", {}).items():
            state = read_events(invitation.get("invite_state", {}).get("events", []))
            # The last is the invitation itself. Those before it are whatever the inviting server likes.
            for event in [each for each in state if each.membership_of(self._me) == "invite"][-1:]:
                inviter = Inbound("", Address(room), event.sender, "", is_group=not event.content.get("is_direct"))
                if await self.link.standing(inviter) != "stranger":
                    self._invitations[room] = 0
                else:
                    await self._report(room, "is not joined: the invitation is from someone who may not talk.")

    async def _join(self) -> None:
        """A room on a server that is down is tried again later, so that the others are served meanwhile."""
        for room in [room for room, due in self._invitations.items() if due <= time.monotonic()]:
            try:
                await self._server.call("POST", "/rooms/{}/join", room, json={})
            except PlatformError as error:
                if error.passing:
                    self._invitations[room] = time.monotonic() + _JOIN_AGAIN_SECONDS
                    continue
                await self._report(room, f"cannot be joined. {error}")
            del self._invitations[room]

    async def _hear(self, room: Room, sealed: Event) -> None:
        if (event := await self._opened(room.id, sealed)) is None:
            return await self._explain_silence(room, sealed)
        message = read_message(event.content) if event.type == "m.room.message" else None
        if message is None or (message.relation and message.relation.rel_type == "m.replace"):
            return None
        inbound = translate(self._server, room, event, message, self._me)
        if message.relation and await self.link.standing(inbound) == "known":
            inbound = await with_context(inbound, message.relation, self._me, self._rooms, self._opened)
        await self.link.accept(inbound)
        return None

    async def _opened(self, room: str, event: Event) -> Event | None:
        if event.type != "m.room.encrypted" or not event.content:  # One that was deleted has none.
            return event
        encryption = await self._keyring.encryption()
        return encryption.decrypt(room, event) if encryption else None

    async def _explain_silence(self, room: Room, event: Event) -> None:
        if await self.link.standing(envelope(room, event, self._me)) == "stranger":
            return
        told = f"told-{await self.link.hashed(room.id)}"
        if encryption := await self._keyring.encryption():
            await encryption.keep_waiting([*encryption.waiting, (room.id, event)])
            cause, text = str(event.content.get("session_id")), _NO_KEY
        else:
            cause = text = f"This room is encrypted, and I cannot read it. {self._keyring.why_not} Then write again."
        if await self.link.recall(told) != (cause := await self.link.hashed(cause)):
            await self._report(room.id, f"has a message that cannot be decrypted. {self._keyring.why_not}".strip())
            # Not encrypted, as that is what fails.
            await self._put(room.id, "m.room.message", f"{told}-{cause}", {"msgtype": "m.notice", "body": text} | _OURS)
            await self.link.remember(told, cause)

    async def _room(self, to: Address) -> Room:
        if to.chat.startswith("#"):
            return await self._rooms.get((await self._server.call("GET", "/directory/room/{}", to.chat))["room_id"])
        return await self._rooms.get(to.chat)

    async def _post(self, room: Room, key: str, content: Json) -> str:
        if not room.is_encrypted:
            return await self._put(room.id, "m.room.message", key, content | _OURS)
        if encryption := await self._keyring.encryption():
            return await self._put(room.id, "m.room.encrypted", key, await encryption.encrypt(room, content | _OURS))
        raise PlatformError(f"The room is encrypted. {self._keyring.why_not}", passing=False)

    async def _put(self, room: str, kind: str, key: str, content: Json) -> str:
        return str((await self._server.call("PUT", "/rooms/{}/send/{}/{}", room, kind, key, json=content))["event_id"])

    async def _set_typing(self, room: str, state: Json) -> None:
        with contextlib.suppress(PlatformError):
            await self._server.call("PUT", "/rooms/{}/typing/{}", room, self._me, json=state, seconds=5)

    async def _report(self, room: str, what: str) -> None:
        log(self.link.profile, "WARNING", f"The matrix chat {await self.link.hashed(room)} {what}")


def words(text: Styled, *, is_aside: bool = False) -> Json:
    content = {"msgtype": "m.notice" if is_aside else "m.text", "body": to_plain(text)}
    if any(span.marks for span in text):
        content |= {"format": "org.matrix.custom.html", "formatted_body": to_html(text, "<br>")}
    return content


def _relation(thread: str, reply_to: str) -> Json:
    relation: Json = {"m.in_reply_to": {"event_id": reply_to or thread}}
    relation |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": True} if thread else {}
    return {"m.relates_to": relation} if thread or reply_to else {}
