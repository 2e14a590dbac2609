"""Telegram's Bot API, by long polling."""

import asyncio
import contextlib
import functools
import re
import time
from typing import Any

from hermes.core import limits
from hermes.platforms.base import (
    Adapter,
    Address,
    Attachment,
    Inbound,
    Json,
    Link,
    Manifest,
    MarkupError,
    Outbound,
    PlatformError,
    SettingsError,
    TooLargeError,
)
from hermes.platforms.base.calls import RefusedError, as_json
from hermes.platforms.base.channels import is_command
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.markup.render import to_html
from hermes.platforms.markup.spans import Styled, characters, utf16_length

_POLL_SECONDS = 50
_SHORTEST_POLL_SECONDS = 0.2
_DOWNLOAD_BYTES = 20 * limits.MB
_PHOTO_BYTES = 10 * limits.MB
_MEDIA = {
    "document": "file",
    "voice": "voice.ogg",
    "audio": "audio.mp3",
    "video": "video.mp4",
    "video_note": "video.mp4",
}


class Telegram(Adapter):
    edits = True

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._token = link.settings.text("BOT_TOKEN")
        if not re.fullmatch(r"[\w:.-]+", self._token, re.ASCII):
            raise SettingsError("TELEGRAM_BOT_TOKEN is not a token. Copy it from @BotFather: it looks like 123456:ABC.")
        self._server = link.settings.server(default="https://api.telegram.org").removesuffix("/bot")
        self._me: Json = {}

    async def listen(self) -> None:
        self._me = await self._call("getMe", {})
        # No offset is kept: Telegram remembers it, and after an idle week its ids begin anew.
        poll: Json = {"timeout": 0, "allowed_updates": ["message", "callback_query"]}
        while True:
            started = time.monotonic()
            updates = await self._poll(poll)
            self.link.connected()
            for update in updates:
                with skipping_oddities(self.link):
                    if message := await self._translate(update):
                        await self.link.accept(message)
                poll["offset"] = update["update_id"] + 1
            if not updates and poll["timeout"]:  # Some proxies answer at once.
                await asyncio.sleep(started + _SHORTEST_POLL_SECONDS - time.monotonic())
            poll["timeout"] = _POLL_SECONDS

    async def check(self) -> str:
        return f"@{(await self._call('getMe', {})).get('username')}"

    def fits(self, text: Styled) -> bool:
        return sum(len(span.marks) for span in text) <= 100 and utf16_length(to_html(text)) <= 4096

    async def send(self, to: Address, message: Outbound) -> str:
        try:
            return await self._send(to, message)
        except RefusedError as error:
            if not to.thread or "thread not found" not in str(error):
                raise
        return await self._send(Address(to.chat), message)  # The same people read all of a chat's topics.

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        try:
            await self._call("editMessageText", _message(to, message_id) | words(message.text))
        except RefusedError as error:
            if "not modified" not in str(error):
                raise

    async def delete(self, to: Address, message_id: str) -> None:
        await self._call("deleteMessage", _message(to, message_id))

    async def typing(self, to: Address) -> None:
        await self._call("sendChatAction", _place(to) | {"action": "typing"})

    async def _send(self, to: Address, message: Outbound) -> str:
        fields = _place(to) | ({"disable_notification": True} if message.is_aside else {})
        if message.reply_to:
            fields["reply_parameters"] = {"message_id": int(message.reply_to), "allow_sending_without_reply": True}
        if file := message.file:
            if file.media_type in ("image/png", "image/jpeg") and len(file.data) <= _PHOTO_BYTES:
                with contextlib.suppress(RefusedError):  # Too long and thin for a photo, say.
                    return await self._upload("photo", fields, file.name, file.data)
            if file.is_voice:
                with contextlib.suppress(RefusedError):  # People can refuse voice notes.
                    timed = fields | {"duration": round(file.voice_seconds)}
                    return await self._upload("voice", timed, file.name, file.data)
            return await self._upload("document", fields, file.name, file.data)
        if message.buttons:
            keys = [[{"text": each.label, "callback_data": each.text}] for each in message.buttons]
            fields["reply_markup"] = {"inline_keyboard": keys}
        return _id_of(await self._call("sendMessage", fields | words(message.text)))

    async def _poll(self, poll: Json) -> list[Json]:
        try:
            updates: list[Json] = await self._call("getUpdates", poll, seconds=poll["timeout"] + 20)
        except PlatformError as error:
            if "deleteWebhook" not in str(error):
                raise
            await self._call("deleteWebhook", {"drop_pending_updates": False})
            return []
        return updates

    async def _translate(self, update: Json) -> Inbound | None:
        press = update.get("callback_query")
        message = (press or update).get("message") or {}
        sender, chat = (press or message).get("from"), message.get("chat")
        if not sender or not chat:
            return None
        if press:
            with contextlib.suppress(PlatformError):  # It only stops the button's spinner.
                await self._call("answerCallbackQuery", {"callback_query_id": press["id"]})
        text, is_for_bot = (press.get("data", ""), True) if press else self._text_of(message)
        attachments = () if press else self._attachments(message)
        if not text and not attachments:
            return None
        is_group = chat.get("type", "private") != "private"
        # In a topic, every message counts as a reply to the one that opened it.
        replied = {} if press else message.get("reply_to_message") or {}
        replied = {} if "forum_topic_created" in replied else replied
        return Inbound(
            id=f"{self._me.get('id')}:{update['update_id']}",
            address=Address(str(chat["id"]), str(message["message_thread_id"]) if _is_in_topic(message) else ""),
            sender=str(sender["id"]),
            text=text,
            sender_name=_name(sender),
            chat_name=chat.get("title") or _name(chat),
            is_group=is_group,
            is_for_bot=is_for_bot or (bool(replied) and replied.get("from", {}).get("id") == self._me.get("id")),
            is_from_bot=sender.get("is_bot", False),
            sent_at=0 if press else message.get("date", 0),
            reply_to=str(message.get("message_id", "")) if is_group else "",
            quoted=message.get("quote", {}).get("text") or replied.get("text") or replied.get("caption", ""),
            attachments=attachments,
        )

    def _text_of(self, message: Json) -> tuple[str, bool]:
        """Without the bot's own name, and whether it is meant for the bot."""
        text = message.get("text") or message.get("caption") or ""
        if place := message.get("location"):
            text = f"My location: {place['latitude']}, {place['longitude']}"
        elif sticker := message.get("sticker"):
            text = sticker.get("emoji", "(a sticker)")
        entities = message.get("entities") or message.get("caption_entities") or ()
        text += "".join(f"\n{each['url']}" for each in entities if each.get("type") == "text_link")
        mention = rf"(?i)@{re.escape(self._me.get('username', ''))}\b"
        without = re.sub(rf"(?i)^(/[\w-]+|){mention[4:]}[,:]?", r"\1", text).strip()
        return without or text, bool(re.search(mention, text)) or is_command(text)

    def _attachments(self, message: Json) -> tuple[Attachment, ...]:
        found = [(message[kind], name) for kind, name in _MEDIA.items() if kind in message]
        found += [({"mime_type": "image/jpeg"} | largest, "photo.jpg") for largest in message.get("photo", [])[-1:]]
        return tuple(
            Attachment(
                each.get("file_name", name),
                each.get("mime_type", ""),
                each.get("file_size", 0),
                functools.partial(self._download, each),
            )
            for each, name in found
        )

    async def _download(self, file: Json, limit: int) -> bytes:
        if file.get("file_size", 0) > _DOWNLOAD_BYTES:
            raise TooLargeError(_DOWNLOAD_BYTES)
        path = (await self._call("getFile", {"file_id": file["file_id"]})).get("file_path", "")
        reply = await self.link.request("GET", f"{self._server}/file/bot{self._token}/{path}", seconds=120, limit=limit)
        if reply.status != 200:
            raise reply.failure(f"Telegram answered HTTP {reply.status}.")
        return reply.body

    async def _upload(self, kind: str, fields: Json, name: str, data: bytes) -> str:
        from aiohttp import FormData

        texts = {key: each if isinstance(each, str) else as_json(each) for key, each in fields.items()}
        form = FormData(texts, quote_fields=False)
        form.add_field(kind, data, filename=name)
        return _id_of(await self._call(f"send{kind.title()}", None, seconds=300, data=form))

    async def _call(self, method: str, fields: Json | None, **options: Any) -> Any:
        reply = await self.link.request("POST", f"{self._server}/bot{self._token}/{method}", json=fields, **options)
        answer = reply.json()
        if answer.get("ok"):
            return answer.get("result")
        code, details = answer.get("error_code", reply.status), answer.get("parameters") or {}
        said = f"Telegram answered {code}: {answer.get('description', 'no reason given')}"
        if fields and "migrate_to_chat_id" in details and fields.get("chat_id") != details["migrate_to_chat_id"]:
            return await self._call(method, fields | {"chat_id": details["migrate_to_chat_id"]}, **options)
        if code == 401 or (code == 404 and method == "getMe"):
            raise SettingsError(f"{said}. Check TELEGRAM_BOT_TOKEN against @BotFather.")
        if code == 409:
            raise PlatformError(f"{said}. Another program is using this bot's token: stop that one.", retry_after=5)
        if code == 429 or code >= 500:
            raise PlatformError(f"{said}.", retry_after=details.get("retry_after", 0))
        raise MarkupError(f"{said}.") if "entit" in said.lower() else RefusedError(f"{said}.")


def _is_in_topic(message: Json) -> bool:
    """A chain of replies in an ordinary group has a thread id too, but nothing can be sent to it."""
    return "message_thread_id" in message and bool(message.get("is_topic_message") or message["chat"].get("is_forum"))


def _place(to: Address) -> Json:
    chat = int(to.chat) if re.fullmatch(r"-?[0-9]+", to.chat) else to.chat
    if to.thread and not to.thread.isdecimal():
        raise PlatformError(f"'{to.thread}' is not a topic's number.", passing=False)
    return {"chat_id": chat} | ({"message_thread_id": int(to.thread)} if to.thread not in ("", "1") else {})


def _message(to: Address, message_id: str) -> Json:
    return _place(Address(to.chat)) | {"message_id": int(message_id)}


def words(text: Styled) -> Json:
    # Telegram would fetch a link for its preview, which could carry off what a planted instruction put in it.
    fields: Json = {"link_preview_options": {"is_disabled": True}}
    is_marked = any(span.marks for span in text)
    return fields | ({"text": to_html(text), "parse_mode": "HTML"} if is_marked else {"text": characters(text)})


def _id_of(sent: object) -> str:
    return str(sent.get("message_id") or "") if isinstance(sent, dict) else ""


def _name(person: Json) -> str:
    return f"{person.get('first_name', '')} {person.get('last_name', '')}".strip()


TELEGRAM = Manifest(
    "telegram",
    "Telegram",
    Telegram,
    needs=("BOT_TOKEN",),
    credential=lambda settings: settings.text("BOT_TOKEN"),
    users_are_chats=True,
    user_id="[0-9]+",
    hint="It is read in Telegram.",
    guide="In Telegram, send /newbot to @BotFather. It answers with the token.",
)
