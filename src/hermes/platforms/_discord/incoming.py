"""From Discord's messages and interactions to the core's."""

import contextlib
import functools
import re
from collections.abc import AsyncIterator

from msgspec.structs import replace

from hermes.platforms._discord.api import Api, RefusedError
from hermes.platforms.base import Address, Attachment, Inbound, Json, Link, PlatformError
from hermes.platforms.base.backlog import Backlog
from hermes.platforms.base.calls import fetch_signed
from hermes.platforms.base.channels import Channels, Details, is_command, without_name
from hermes.platforms.base.oddities import skipping_oddities

_EPOCH_MS = 1420070400000
_PLAIN, _REPLY = 0, 19
_COMMAND, _PRESS = 2, 3
_THREADS, _CAN_HAVE_THREADS, _FORUMS = (10, 11, 12), (0, 5), (15, 16)
_HAS_A_THREAD = 160004
_PAGE = 100
_OWNERS_ASKED_FOR = 10  # Discord blocks a bot that opens many direct chats at once.


class Incoming:
    def __init__(self, link: Link, api: Api) -> None:
        self._link = link
        self._api = api
        self._me = ""
        self._servers: list[str] = []
        self._channels = Channels(link)
        self._details = Details(lambda path: api.call("GET", path, seconds=5))
        self.backlog = Backlog(link, self._read_since, self._list_chats)

    async def handle(self, event: str, data: Json) -> None:
        if event == "READY":
            self._me, self._servers = data["user"]["id"], [each["id"] for each in data.get("guilds", ())]
            self.backlog.missed_some()
        elif event == "MESSAGE_CREATE":
            await self._link.keep({"message": data})
        elif event == "INTERACTION_CREATE" and data.get("type") in (_COMMAND, _PRESS):
            await self._link.keep({"interaction": data | {"token": ""}})
            with skipping_oddities(self._link), contextlib.suppress(PlatformError):  # It only stops a spinner.
                await self._acknowledge(data)

    async def take(self, event: Json) -> None:
        if "message" in event:
            await self.backlog.before(await self._address(event["message"]))
            await self._take(event["message"])
        elif not self._channels.is_shut(inbound := await self._interaction(event["interaction"])):
            await self._link.accept(inbound)

    async def _list_chats(self, since: float) -> AsyncIterator[Address]:
        async for channel in self._all_channels():
            is_thread = channel["type"] in _THREADS
            if channel["type"] not in _FORUMS and _time_of(channel.get("last_message_id") or "0") > since:
                yield Address(channel["parent_id"], channel["id"]) if is_thread else Address(channel["id"])

    async def _all_channels(self) -> AsyncIterator[Json]:
        """A bot cannot list its direct chats, only ask for the one with a given person."""
        for owner in self._link.settings.items("ALLOWED_USERS")[:_OWNERS_ASKED_FOR]:
            with contextlib.suppress(RefusedError):
                if owner.isdecimal():
                    yield await self._api.call("POST", "/users/@me/channels", json={"recipient_id": owner})
        for server in self._servers:
            with contextlib.suppress(RefusedError):
                channels = await self._api.call("GET", f"/guilds/{server}/channels")
                active = await self._api.call("GET", f"/guilds/{server}/threads/active")
                for channel in (*channels, *active["threads"]):
                    yield channel

    async def _read_since(self, at: Address, since: float) -> None:
        path, after = f"/channels/{at.thread or at.chat}", int(since * 1000 - _EPOCH_MS) << 22
        while page := await self._api.call("GET", f"{path}/messages", params={"after": after, "limit": _PAGE}):
            server = (await self._api.call("GET", path)).get("guild_id")  # The history does not say.
            for message in sorted(page, key=lambda each: int(each["id"])):
                await self._take(message | {"guild_id": server})
                after = int(message["id"])
            if len(page) < _PAGE:
                return

    async def _take(self, message: Json) -> None:
        with skipping_oddities(self._link):
            if message["author"]["id"] != self._me and message.get("type", _PLAIN) in (_PLAIN, _REPLY):
                inbound = await self._envelope(message, message["author"])
                if not self._channels.is_shut(inbound):
                    await self._link.accept(await self._threaded(await self._filled(inbound, message), message))
            await self.backlog.reached(_time_of(message["id"]))

    async def _interaction(self, interaction: Json) -> Inbound:
        """A button, or a slash command that the application has from another program."""
        data, user = interaction["data"], (interaction.get("member") or interaction)["user"]
        words = (str(each.get("value", each["name"])) for each in data.get("options", ()))
        text = data.get("custom_id") or " ".join([f"/{data['name']}", *words])
        return replace(await self._envelope(interaction, user), text=text, is_for_bot=True)

    async def _acknowledge(self, interaction: Json) -> None:
        answer: Json = {"type": 6}  # The buttons stay: in a group, the question may be someone else's.
        if interaction["type"] == _COMMAND:
            inbound = await self._interaction(interaction)
            is_taken = not self._channels.is_shut(inbound) and await self._link.standing(inbound) == "known"
            answer = {"type": 4, "data": {"content": "Received." if is_taken else "Not here.", "flags": 1 << 6}}
        path = f"/interactions/{interaction['id']}/{interaction['token']}/callback"
        await self._api.call("POST", path, json=answer, seconds=5)

    async def _envelope(self, event: Json, user: Json) -> Inbound:
        is_group, name = bool(event.get("guild_id")), _name(user)
        return Inbound(
            id=f"{self._me}:{event['id']}",
            address=await self._address(event),
            sender=user["id"],
            text="",
            sender_name=name,
            chat_name=(await self._channel(event)).get("name") or name,
            is_group=is_group,
            is_from_bot=bool(user.get("bot")),
            sent_at=_time_of(event["id"]),
        )

    async def _filled(self, inbound: Inbound, message: Json) -> Inbound:
        replied = message.get("referenced_message") or {}
        forwarded = [each["message"] for each in message.get("message_snapshots") or ()]
        text, mention = message.get("content") or "", await self._mention(message)
        people = {each["id"]: _name(each) for each in message.get("mentions") or ()}
        is_named = self._me in people or bool(re.search(mention, text)) or _author(replied) == self._me
        text = re.sub(r"<@!?(\d+)>", lambda found: f"@{people.get(found[1], 'someone')}", without_name(text, mention))
        text += "".join(f" (a sticker: {each['name']})" for each in message.get("sticker_items") or ())
        text += "".join(f"\n(Forwarded:) {each.get('content', '')}" for each in forwarded)
        files = (file for each in (message, *forwarded) for file in each.get("attachments") or ())
        at = inbound.address
        return replace(
            inbound,
            text=text.strip(),
            is_for_bot=is_named or (not people and await self._channels.overhears(at, text)),
            reply_to=message["id"] if inbound.is_group else "",
            quoted=replied.get("content") or "",
            attachments=tuple(map(self._attachment, files)),
        )

    async def _threaded(self, inbound: Inbound, message: Json) -> Inbound:
        """The thread is opened before the message is stored, so that the session is the thread's from the start."""
        at, lists = inbound.address, self._channels.lists
        if (
            not (inbound.is_group and inbound.is_for_bot and self._link.settings.flag("AUTO_THREAD", True))
            or any((at.thread, inbound.is_from_bot, is_command(inbound.text), message.get("type") == _REPLY))
            or any(lists(each, at) for each in ("NO_THREAD_CHANNELS", "FREE_RESPONSE_CHANNELS"))
            or (await self._channel(message)).get("type", 0) not in _CAN_HAVE_THREADS
            or await self._link.standing(inbound) != "known"
        ):
            return inbound
        name, path = " ".join(inbound.text.split())[:50] or "Hermes", f"/channels/{at.chat}/messages/{message['id']}"
        try:
            thread = await self._api.call("POST", f"{path}/threads", json={"name": name}, seconds=10)
        except PlatformError as error:
            if not (isinstance(error, RefusedError) and error.code == _HAS_A_THREAD):
                return inbound
            thread = message  # A thread has the id of the message that it began with.
        return replace(inbound, address=Address(at.chat, thread.get("id", message["id"])), reply_to="")

    async def _address(self, event: Json) -> Address:
        channel, here = await self._channel(event), event["channel_id"]
        return Address(channel["parent_id"], here) if channel.get("type") in _THREADS else Address(here)

    async def _channel(self, event: Json) -> Json:
        """Without it, a thread would be taken for a channel, with another session and other rules."""
        path = f"/channels/{event['channel_id']}"
        return dict(await self._details.of(path, is_needed=True)) if event.get("guild_id") else {}

    async def _mention(self, message: Json) -> str:
        """Discord gives each bot a role of the same name, and people often pick that from the list."""
        roles = await self._details.of(f"/guilds/{message['guild_id']}/roles") if message.get("mention_roles") else ()
        own = (f"<@&{each['id']}>" for each in roles if (each.get("tags") or {}).get("bot_id") == self._me)
        return "|".join([f"<@!?{self._me}>", *own])

    def _attachment(self, file: Json) -> Attachment:
        fetch = functools.partial(self._download, file["url"])
        return Attachment(file.get("filename", "file"), file.get("content_type") or "", file.get("size", 0), fetch)

    async def _download(self, url: str, limit: int) -> bytes:
        return (await fetch_signed(self._link, url, limit)).body


def _time_of(snowflake: str) -> float:
    return ((int(snowflake) >> 22) + _EPOCH_MS) / 1000


def _name(user: Json) -> str:
    return str(user.get("global_name") or user.get("username") or "")


def _author(message: Json) -> object:
    return (message.get("author") or {}).get("id")
