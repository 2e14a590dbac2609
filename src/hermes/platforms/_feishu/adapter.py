"""A message can be edited only twenty times, so what keeps changing is a CardKit card, which has no such limit."""

import contextlib

from hermes.core import limits
from hermes.platforms._feishu import connection, content, webhook
from hermes.platforms._feishu.api import Api
from hermes.platforms._feishu.incoming import Incoming
from hermes.platforms.base import (
    Adapter,
    Address,
    File,
    Json,
    Link,
    Outbound,
    PlatformError,
    SettingsError,
    TooLargeError,
)
from hermes.platforms.base.calls import RefusedError, as_json, short_key
from hermes.platforms.markup.spans import Styled

_IMAGE_BYTES = 10 * limits.MB
_FILE_BYTES = 30 * limits.MB
_ID_TYPES = {"ou_": "open_id", "on_": "union_id"}


class Feishu(Adapter):
    edits = True

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._api = Api(link)
        self._incoming = Incoming(link, self._api)
        self._latest_tick = 0

    async def listen(self) -> None:
        if self._uses_webhook():
            await self._api.token.get()
            await webhook.listen(self.link)
        else:
            await connection.listen(self.link, self._api)

    async def take(self, event: Json) -> None:
        await self._incoming.take(event)

    async def check(self) -> str:
        if self._uses_webhook():
            webhook.secrets_of(self.link.settings)
        await self._api.token.get()
        return str((await self._incoming.bot(10)).get("app_name", ""))

    def fits(self, text: Styled) -> bool:
        return content.fits(text)

    async def send(self, to: Address, message: Outbound) -> str:
        if message.file:
            return await self._post(to, message, *await self._upload(message.file))
        if message.is_draft or message.is_aside:
            if card := await self._make_card(message):
                with contextlib.suppress(RefusedError):
                    sent = await self._post(to, message, "interactive", {"type": "card", "data": {"card_id": card}})
                    return f"{sent} {card} {self._tick()}"
            if message.is_draft:
                return ""
        if message.buttons or any(span.marks for span in message.text):
            card_json = content.card(message.text, message.buttons, to.thread)
            with contextlib.suppress(RefusedError):
                return await self._post(to, message, "interactive", card_json)
        return await self._post(to, message, "text", content.plain(message.text))

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        if " " not in message_id:
            body = {"msg_type": "text", "content": as_json(content.plain(message.text))}
            await self._api.call("PUT", f"im/v1/messages/{message_id}", body)
            return
        _, card, made_at = message_id.split(" ")
        # Each change needs a higher number than the last, and the card's age is one even after a restart.
        path, number = f"cardkit/v1/cards/{card}", self._tick() - int(made_at)
        with contextlib.suppress(RefusedError):  # Streaming ends by itself after ten minutes.
            if message.is_draft:
                body = {"content": content.markdown(message.text)}
                await self._api.call("PUT", f"{path}/elements/{content.ELEMENT}/content", body | {"sequence": number})
                return
            if not message.is_aside:
                ending = as_json({"config": {"streaming_mode": False}})
                await self._api.call("PATCH", f"{path}/settings", {"settings": ending, "sequence": number})
        whole = {"type": "card_json", "data": as_json(content.card(message.text))}
        await self._api.call("PUT", path, {"card": whole, "sequence": number + 1})

    async def delete(self, to: Address, message_id: str) -> None:
        await self._api.call("DELETE", f"im/v1/messages/{message_id.partition(' ')[0]}")

    def _uses_webhook(self) -> bool:
        mode = self.link.settings.text("CONNECTION_MODE").lower() or "websocket"
        if mode not in ("websocket", "webhook"):
            raise SettingsError(f"FEISHU_CONNECTION_MODE must be websocket or webhook, not '{mode[:40]}'.")
        return mode == "webhook"

    async def _make_card(self, message: Outbound) -> str:
        """Gives none if the app lacks the permission."""
        card = {"type": "card_json", "data": as_json(content.card(message.text, streams=message.is_draft))}
        with contextlib.suppress(PlatformError):
            return str((await self._api.call("POST", "cardkit/v1/cards", card, seconds=10)).get("card_id", ""))
        return ""

    async def _upload(self, file: File) -> tuple[str, Json]:
        if len(file.data) > _FILE_BYTES:
            raise TooLargeError(_FILE_BYTES)
        if file.media_type.startswith("image/") and len(file.data) <= _IMAGE_BYTES:
            with contextlib.suppress(RefusedError):  # A format that it does not show, or too many pixels.
                image = await self._api.upload("image", {"image_type": "message"}, file)
                return "image", {"image_key": image["image_key"]}
        stored = await self._api.upload("file", {"file_type": "stream", "file_name": file.name}, file)
        return "file", {"file_key": stored["file_key"]}

    async def _post(self, to: Address, message: Outbound, kind: str, what: Json) -> str:
        body = {"msg_type": kind, "content": as_json(what), "uuid": short_key(message)}
        if parent := to.thread or message.reply_to:
            with contextlib.suppress(RefusedError):  # That message may have been recalled.
                answer = body | {"reply_in_thread": bool(to.thread)}
                sent = await self._api.call("POST", f"im/v1/messages/{parent}/reply", answer)
                return str(sent.get("message_id", ""))
        path = f"im/v1/messages?receive_id_type={_ID_TYPES.get(to.chat[:3], 'chat_id')}"
        return str((await self._api.call("POST", path, body | {"receive_id": to.chat})).get("message_id", ""))

    def _tick(self) -> int:
        """The time in milliseconds, each at least two after the last."""
        self._latest_tick = max(self._latest_tick + 2, int(self.link.now() * 1000))
        return self._latest_tick
