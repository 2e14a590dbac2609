"""From Mattermost's WebSocket to the core's messages."""

import asyncio
import functools
import json
import re
from collections.abc import AsyncIterator

from msgspec.structs import replace

from hermes.platforms._mattermost.api import Api
from hermes.platforms.base import Address, Attachment, Inbound, Json, Link, Socket
from hermes.platforms.base.backlog import Backlog
from hermes.platforms.base.channels import Channels, Details, is_command, with_slash, without_name
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.base.socket import together


class Incoming:
    def __init__(self, link: Link, api: Api) -> None:
        self._link = link
        self._api = api
        self._me: Json = {}
        self._channels = Channels(link)
        self._details = Details(lambda path: api.call("GET", path, seconds=5))
        self._backlog = Backlog(link, self._read_since, self._list_chats, reads_threads=False)
        self._connection = ""
        self._next = 0
        """The number of the first event that is not stored yet, from which the server replays."""

    async def listen(self) -> None:
        self._me = await self._api.call("GET", "/users/me")
        replay = f"?connection_id={self._connection}&sequence_number={self._next}" * bool(self._connection)
        url = re.sub("^http", "ws", f"{self._api.server}/websocket{replay}")
        # The server replays only to a socket that has the token in its header. Some proxies drop that.
        async with self._link.socket(url, headers=self._api.headers) as socket:
            await socket.send({"seq": 1, "action": "authentication_challenge", "data": {"token": self._api.token}})
            if replay:  # No hello comes then.
                await socket.send({"seq": 2, "action": "ping"})
            events: asyncio.Queue[Json] = asyncio.Queue()
            await together(self._read(socket, events), self._work(events), self._backlog.run())

    async def _read(self, socket: Socket, events: asyncio.Queue[Json]) -> None:
        while True:
            frame = await socket.receive_json()
            if frame.get("status") != "FAIL":
                self._link.connected()
            if "event" in frame:
                events.put_nowait(frame)

    async def _work(self, events: asyncio.Queue[Json]) -> None:
        while True:
            event = await events.get()
            number = event["seq"] if isinstance(event.get("seq"), int) else self._next
            with skipping_oddities(self._link):
                data = event.get("data") or {}
                if event["event"] == "hello" or number > self._next:
                    self._connection = data.get("connection_id", self._connection)
                    self._backlog.missed_some()
                if event["event"] == "posted":
                    channel = {"type": data.get("channel_type"), "display_name": data.get("channel_display_name")}
                    post = json.loads(data["post"])
                    await self._backlog.before(Address(post["channel_id"]))
                    await self._take(post, channel)
            self._next = number + 1

    async def _list_chats(self, since: float) -> AsyncIterator[Address]:
        for channel in await self._api.call("GET", "/users/me/channels"):
            if channel["last_post_at"] > since * 1000:
                yield Address(channel["id"])

    async def _read_since(self, at: Address, since: float) -> None:
        """The answer has the threads' posts too, and older ones that were changed since."""
        found = await self._api.call("GET", f"/channels/{at.chat}/posts", params={"since": int(since * 1000)})
        posts = [each for each in (found.get("posts") or {}).values() if each.get("create_at", 0) > since * 1000]
        channel = await self._api.call("GET", f"/channels/{at.chat}") if posts else {}
        for post in sorted(posts, key=lambda each: each["create_at"]):
            with skipping_oddities(self._link):
                await self._take(post, channel)

    async def _take(self, post: Json, channel: Json) -> None:
        at, is_group = Address(post["channel_id"], post.get("root_id") or ""), channel.get("type") != "D"
        # A webhook's post bears the id of whoever made the webhook, though anyone with its address can write it.
        is_unsaid = _is_marked(post, "from_webhook") or any(map(post.get, ("type", "delete_at", "original_id")))
        inbound = Inbound(f"{self._me.get('id')}:{post['id']}", at, post["user_id"], "", is_group=is_group)
        if not (is_unsaid or inbound.sender == self._me.get("id") or self._channels.is_shut(inbound)):
            name = (await self._details.of(f"/users/{inbound.sender}")).get("username", "")
            inbound = replace(
                inbound,
                sender_name=name,
                chat_name=channel.get("display_name") or "" if is_group else name,
                is_from_bot=_is_marked(post, "from_bot"),
                sent_at=post.get("create_at", 0) / 1000,
                attachments=tuple(map(self._attachment, await self._files(post))),
            )
            await self._link.accept(await self._filled(inbound, post))
        await self._backlog.reached(post.get("create_at", 0) / 1000)

    async def _filled(self, inbound: Inbound, post: Json) -> Inbound:
        at, said = inbound.address, post.get("message") or ""
        mention = rf"(?i:(?<![\w@])@{re.escape(self._me.get('username', ''))}(?![.-]*\w))"
        text = with_slash(without_name(said, mention))
        is_new_thread = at.thread and not await self._channels.has_joined(at)
        root = await self._details.of(f"/posts/{at.thread}") if is_new_thread else {}
        is_for_bot = bool(re.search(mention, said)) or (
            not re.search(r"(?<![\w@])@\w", said)
            and await self._channels.overhears(at, text, is_bots_thread=root.get("user_id") == self._me.get("id"))
        )
        opens_threads = self._link.settings.text("REPLY_MODE").lower() == "thread"
        if opens_threads and inbound.is_group and not (at.thread or is_command(text)):
            at = Address(at.chat, post["id"])
        return replace(inbound, address=at, text=text, is_for_bot=is_for_bot, quoted=root.get("message", ""))

    async def _files(self, post: Json) -> list[Json]:
        described = {each["id"]: each for each in (post.get("metadata") or {}).get("files") or ()}
        return [
            described.get(each) or {"id": each, **await self._details.of(f"/files/{each}/info")}
            for each in post.get("file_ids") or ()
        ]

    def _attachment(self, file: Json) -> Attachment:
        fetch = functools.partial(self._api.download, file["id"])
        return Attachment(file.get("name", "file"), file.get("mime_type", ""), file.get("size", 0), fetch)


def _is_marked(post: Json, mark: str) -> bool:
    return (post.get("props") or {}).get(mark) in ("true", True)
