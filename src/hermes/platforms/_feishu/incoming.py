"""From Feishu's events to the core's messages."""

import contextlib
import functools

from msgspec.structs import replace

from hermes.platforms._feishu import content
from hermes.platforms._feishu.api import Api
from hermes.platforms.base import Address, Attachment, Inbound, Json, Link, PlatformError
from hermes.platforms.base.channels import is_command

_PATIENCE_SECONDS = 5


class Incoming:
    def __init__(self, link: Link, api: Api) -> None:
        self._link = link
        self._api = api
        self._me = link.settings.text("BOT_OPEN_ID")

    async def take(self, envelope: Json) -> None:
        header, event = envelope.get("header") or {}, envelope.get("event") or {}
        if header.get("event_type") == "im.message.receive_v1":
            await self._take_message(event.get("message") or {}, event.get("sender") or {})
        elif header.get("event_type") == "card.action.trigger":
            await self._take_press(header.get("event_id", ""), event)

    async def bot(self, seconds: float) -> Json:
        with contextlib.suppress(PlatformError):
            return (await self._api.call("GET", "bot/v3/info", seconds=seconds)).get("bot") or {}
        return {}

    async def _take_message(self, message: Json, sender: Json) -> None:
        name, chat, people = message.get("message_id"), message.get("chat_id"), _ids(sender.get("sender_id"))
        if not (name and chat and people):
            return
        is_group, mentions = message.get("chat_type", "p2p") != "p2p", message.get("mentions") or []
        if mentions and not self._me:
            self._me = (await self.bot(_PATIENCE_SECONDS)).get("open_id", "")
        # Unless an app has asked for more, all that it gets from a group mentions it.
        mine = [each for each in mentions if self._me in _ids(each.get("id"))] if self._me else mentions[:1]
        names = {each.get("key"): "" if each in mine else f"@{each.get('name', '')}" for each in mentions}
        elements = content.pieces(message.get("message_type", "text"), message.get("content", ""))
        text = content.text_of(elements, names)
        thread = (message.get("root_id") or name) if message.get("thread_id") else ""
        inbound = Inbound(
            id=f"{self._api.app}:{name}",
            address=Address(chat, thread),
            sender=people[0],
            aliases=people[1:],
            text=text,
            is_group=is_group,
            is_for_bot=bool(mine) or is_command(text),
            is_from_bot=sender.get("sender_type", "user") != "user",
            sent_at=int(message.get("create_time") or 0) / 1000,
            reply_to=name * is_group,
            attachments=self._attachments(name, elements),
        )
        # In a thread, every message counts as a reply to its first.
        if (parent := message.get("parent_id")) and parent != thread and await self._link.standing(inbound) == "known":
            inbound = await self._with_quote(inbound, parent)
        if mine and not (inbound.text or inbound.attachments):
            inbound = replace(inbound, text=f"@{mine[0].get('name', '')}")
        if await self._link.accept(inbound) in ("accepted", "duplicate") and is_group:
            await self._link.remember(await self._link.hashed(chat), "group")  # A button's event does not say.

    async def _with_quote(self, inbound: Inbound, parent: str) -> Inbound:
        """With its files, for in a group a file cannot mention the bot, and only a reply to it can."""
        try:
            path = f"im/v1/messages/{parent}?card_msg_content_type=user_card_content"
            found = await self._api.call("GET", path, seconds=_PATIENCE_SECONDS)
        except PlatformError:
            return inbound
        quoted = (found.get("items") or [{}])[0]
        elements = content.pieces(quoted.get("msg_type", "text"), (quoted.get("body") or {}).get("content", ""))
        is_mine = (quoted.get("sender") or {}).get("id") == self._api.app
        return replace(
            inbound,
            quoted=content.text_of(elements, {}),
            is_for_bot=inbound.is_for_bot or is_mine,
            attachments=inbound.attachments + (() if is_mine else self._attachments(parent, elements)),
        )

    async def _take_press(self, name: str, event: Json) -> None:
        value, people = (event.get("action") or {}).get("value"), _ids(event.get("operator"))
        if isinstance(value, dict) and people and (chat := (event.get("context") or {}).get("open_chat_id")):
            await self._link.accept(
                Inbound(
                    id=f"{self._api.app}:{name}",
                    address=Address(chat, str(value.get("thread", ""))),
                    sender=people[0],
                    aliases=people[1:],
                    text=str(value.get("text", "")),
                    is_group=await self._link.recall(await self._link.hashed(chat)) == "group",
                    is_for_bot=True,
                )
            )

    def _attachments(self, message: str, elements: list[Json]) -> tuple[Attachment, ...]:
        folder = f"im/v1/messages/{message}/resources"
        return tuple(
            Attachment(name, media_type, 0, functools.partial(self._api.download, f"{folder}/{key}"))
            for name, media_type, key in content.files_of(elements)
        )


def _ids(person: Json | None) -> tuple[str, ...]:
    return tuple(filter(None, map((person or {}).get, ("open_id", "union_id", "user_id"))))
