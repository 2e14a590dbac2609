"""From Slack's events, presses and slash commands to the core's messages."""

import contextlib
import functools
import re
from collections.abc import AsyncIterator

from msgspec.structs import replace

from hermes.platforms._slack.api import Api
from hermes.platforms._slack.formatting import from_mrkdwn
from hermes.platforms.base import Address, Attachment, Inbound, Json, Link, PlatformError
from hermes.platforms.base.backlog import Backlog
from hermes.platforms.base.channels import Channels, Details, is_command, with_slash, without_name
from hermes.platforms.base.oddities import skipping_oddities

_SAID = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_LOOK_UP_SECONDS = 2  # The message waits for it, and can do without.


class Incoming:
    def __init__(self, link: Link, api: Api) -> None:
        self._link = link
        self._api = api
        self.me: Json = {}
        self._channels = Channels(link)
        self._users = Details(functools.partial(self._look_up, "users.info", "user"))
        self._chats = Details(functools.partial(self._look_up, "conversations.info", "channel"))
        self.backlog = Backlog(link, self._read_since, self._list_chats)

    async def handle(self, frame: Json) -> None:
        payload = frame.get("payload") or {}
        match frame.get("type"):
            case "events_api" if payload["event"].get("type") in ("message", "app_mention"):
                await self.backlog.before(_address(payload["event"]))
                await self._take(payload["event"])
            case "interactive" if payload.get("type") == "block_actions":
                action, message = payload["actions"][0], payload.get("message") or payload["container"]
                at = Address(payload["channel"]["id"], message.get("thread_ts", ""))
                key = action.get("action_ts") or frame["envelope_id"]
                await self._command(key, at, payload["user"]["id"], action.get("value", ""))
            case "slash_commands":
                text = from_mrkdwn(payload.get("text", ""), {})
                text = f"/{text or 'help'}" if payload["command"] == "/hermes" else f"{payload['command']} {text}"
                key = payload.get("trigger_id") or frame["envelope_id"]
                await self._command(key, Address(payload["channel_id"]), payload["user_id"], text.strip())

    async def _list_chats(self, since: float) -> AsyncIterator[Address]:
        """Slack does not say when each was last written in."""
        query = {"types": "im,mpim,private_channel,public_channel", "exclude_archived": "true"}
        for chat in await self._api.pages("users.conversations", query, "channels"):
            yield Address(chat["id"])

    async def _read_since(self, at: Address, since: float) -> None:
        method = "conversations.replies" if at.thread else "conversations.history"
        query = {"channel": at.chat, "oldest": f"{since:.6f}"} | ({"ts": at.thread} if at.thread else {})
        found = [each for each in await self._api.pages(method, query, "messages") if float(each["ts"]) > since]
        for message in sorted(found, key=lambda each: float(each["ts"])):
            with skipping_oddities(self._link):
                await self._take(message | {"channel": at.chat})
            if message.get("reply_count") and not at.thread:
                await self._read_since(Address(at.chat, message["ts"]), since)

    async def _take(self, event: Json) -> None:
        sender = event.get("user") or event.get("bot_id")
        if event.get("subtype") in _SAID and sender not in (None, self.me.get("user_id"), self.me.get("bot_id")):
            # By channel and time, since a mention comes as two events.
            inbound = self._envelope(event["ts"], _address(event), str(sender), event.get("channel_type"))
            if not self._channels.is_shut(inbound):
                await self._offer(await self._filled(inbound, event))
        await self.backlog.reached(float(event["ts"]))

    async def _command(self, key: str, at: Address, sender: str, text: str) -> None:
        inbound = self._envelope(key, at, sender, None)
        if not self._channels.is_shut(inbound):
            await self._offer(replace(inbound, text=text, is_for_bot=True))

    def _envelope(self, key: str, at: Address, sender: str, kind: str | None) -> Inbound:
        is_group = kind != "im" if kind else not at.chat.startswith("D")
        return Inbound(f"{self.me.get('user_id')}:{at.chat}:{key}", at, sender, "", is_group=is_group)

    async def _filled(self, inbound: Inbound, event: Json) -> Inbound:
        me, at, text = self.me.get("user_id"), inbound.address, event.get("text") or ""
        mention, people = rf"<@{me}(\|[^<>]*)?>", set(re.findall(r"<@(\w+)", text))
        text = with_slash(without_name(text, mention))
        is_for_bot = me in people or event.get("type") == "app_mention" or not inbound.is_group
        if not is_for_bot and not people:
            is_for_bot = await self._channels.overhears(at, text, is_bots_thread=event.get("parent_user_id") == me)
        names = {each: await self._name(each) for each in list(people)[:5] if is_for_bot and f"<@{each}" in text}
        opens_threads = inbound.is_group and self._link.settings.flag("REPLY_IN_THREAD", True)
        if opens_threads and not (at.thread or is_command(text)):
            at = Address(at.chat, event["ts"])
        shared = (each.get("text", "") for each in event.get("attachments") or () if each.get("is_share"))
        return replace(
            inbound,
            address=at,
            text=from_mrkdwn(text, names),
            is_for_bot=is_for_bot,
            is_from_bot=bool(event.get("bot_id")),
            sent_at=float(event["ts"]),
            quoted=from_mrkdwn("\n".join(shared) or (await self._root(inbound.address) if is_for_bot else ""), {}),
            attachments=tuple(map(self._attachment, event.get("files") or ())),
        )

    async def _offer(self, inbound: Inbound) -> None:
        if inbound.is_for_bot or not self._link.settings.flag("REQUIRE_MENTION", True):
            name = await self._name(inbound.sender)
            chat = (await self._chats.of(inbound.address.chat)).get("name", "") if inbound.is_group else name
            inbound = replace(inbound, sender_name=name, chat_name=chat)
        await self._link.accept(inbound)

    async def _root(self, at: Address) -> str:
        """What a thread is about, for the first message to the bot there."""
        if not at.thread or await self._channels.has_joined(at):
            return ""
        query = {"channel": at.chat, "ts": at.thread, "limit": 1}
        with contextlib.suppress(PlatformError, LookupError):
            thread = await self._api.call("conversations.replies", data=query, seconds=_LOOK_UP_SECONDS)
            return str(thread["messages"][0]["text"])
        return ""

    async def _name(self, user: str) -> str:
        person = await self._users.of(user)
        return str((person.get("profile") or {}).get("display_name") or person.get("real_name") or "")

    async def _look_up(self, method: str, kind: str, key: str) -> object:
        return (await self._api.call(method, data={kind: key}, seconds=_LOOK_UP_SECONDS)).get(kind)

    def _attachment(self, file: Json) -> Attachment:
        kind = file.get("mimetype") or ""
        kind = kind.replace("video/", "audio/") if file.get("subtype") == "slack_audio" else kind
        fetch = functools.partial(self._api.download, file)
        return Attachment(file.get("name") or "file", kind, file.get("size", 0), fetch)


def _address(event: Json) -> Address:
    """In the history, the message that a thread began with is marked as part of it."""
    thread = event.get("thread_ts", "")
    return Address(event["channel"], thread if thread != event["ts"] else "")
