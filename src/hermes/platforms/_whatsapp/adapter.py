import functools
import hmac
import mimetypes
import re
from collections.abc import Sequence

from aiohttp import web

from hermes.platforms._whatsapp.graph import Graph, WindowClosedError, reason_of
from hermes.platforms._whatsapp.people import People
from hermes.platforms.base import Adapter, Address, Attachment, Button, Inbound, Json, Link, Outbound, PlatformError
from hermes.platforms.base.callbacks import callback, is_same_secret, path_setting
from hermes.platforms.base.messages import decoded
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.base.serving import RequestError
from hermes.platforms.markup.dialects import Dialect, to_markdown
from hermes.platforms.markup.spans import INVISIBLE, Styled, utf16_length
from hermes.platforms.whatsapp import USER_ID
from hermes.storage.log import log

_PORT = 8090
_MEDIA = ("image", "document", "audio", "video", "sticker")


def _escape(text: str) -> str:
    """WhatsApp has no escape. A sign opens a style only at the start of a word, so it is moved from there."""
    return re.sub(r"(https?://[\w:/?#@!$&+,;=%.~-]+)|(?<![^\W_])[*_~]|`", lambda at: at[1] or INVISIBLE + at[0], text)


_DIALECT = Dialect(
    _escape,
    signs={"bold": "*", "italic": "_", "strike": "~"},
    link=lambda label, address: f"{label} ({address})",
    names_languages=False,
    has_long_fences=False,
)


class WhatsApp(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._graph = Graph(link)
        self._people = People(link)
        self._has_metas_time = False
        self._unread: dict[str, str] = {}

    async def listen(self) -> None:
        await self.check()
        path = path_setting(self.link, "/whatsapp/webhook")
        await self.link.serve_profile(_PORT, (path,), callback(self.link, self._answer))

    async def take(self, event: Json) -> None:
        for change in (change for entry in event.get("entry", ()) for change in entry.get("changes", ())):
            value = change.get("value", {})
            # An app has one webhook for all of its numbers.
            if value.get("metadata", {}).get("phone_number_id") == self._graph.number_id:
                await self._take(value)

    async def check(self) -> str:
        name, self._has_metas_time = await self._graph.name(), True
        return name

    def fits(self, text: Styled) -> bool:
        return utf16_length(written(text)) <= 4096

    async def send(self, to: Address, message: Outbound) -> str:
        if not self._has_metas_time:
            await self.check()
        # Outside the window Meta may say yes and then drop the message, so it is not even tried.
        if not await self._people.is_window_open(to.chat):
            await self._remind(to.chat)
            raise WindowClosedError
        kind, content = await self._graph.upload(message.file) if message.file else _words(message)
        await self._post(to.chat, kind, content)
        return ""

    async def typing(self, to: Address) -> None:
        if unread := self._unread.pop(to.chat, None):
            await self._graph.post({"status": "read", "message_id": unread, "typing_indicator": {"type": "text"}})

    async def _post(self, chat: str, kind: str, content: Json) -> None:
        field = "recipient" if re.fullmatch(USER_ID, chat) else "to"
        await self._graph.post({"recipient_type": "individual", field: chat, "type": kind, kind: content})

    async def _remind(self, chat: str) -> None:
        """Once for each closed window, since a template is billed."""
        settings = self.link.settings
        if not (name := settings.text("TEMPLATE")) or await self._people.was_reminded(chat):
            return
        language = {"code": settings.text("TEMPLATE_LANGUAGE", "en_US")}
        try:
            await self._post(chat, "template", {"name": name, "language": language})
        except PlatformError as error:
            raise PlatformError(f"{WindowClosedError()} {settings.variable('TEMPLATE')} failed. {error}") from None
        await self._people.reminded(chat)

    async def _answer(self, request: web.BaseRequest, body: bytes) -> web.Response:
        settings = self.link.settings
        if request.method == "GET":
            if not is_same_secret(request.query.get("hub.verify_token", ""), settings.text("VERIFY_TOKEN")):
                raise RequestError(403, f"Its verify token is not {settings.variable('VERIFY_TOKEN')}.")
            return web.Response(text=request.query.get("hub.challenge", ""))
        signature = hmac.new(settings.text("APP_SECRET").encode(), body, "sha256").hexdigest()
        if not is_same_secret(request.headers.get("X-Hub-Signature-256", ""), f"sha256={signature}"):
            raise RequestError(401, f"It is not signed with {settings.variable('APP_SECRET')}.")
        try:
            event = decoded(body, dict, "The body")
        except PlatformError as error:
            raise RequestError(400, str(error)) from None
        await self.link.keep(event)
        return web.Response()

    async def _take(self, value: Json) -> None:
        for status in value.get("statuses", ()):
            if status.get("status") == "failed":
                reasons = "; ".join(map(reason_of, status.get("errors", ())))
                log(self.link.profile, "ERROR", f"WhatsApp took a message, but could not deliver it. {reasons}")
        for each in value.get("messages", ()):
            with skipping_oddities(self.link):
                if "group_id" not in each:
                    await self._take_message(each, value.get("contacts", ()))

    async def _take_message(self, message: Json, contacts: Sequence[Json]) -> None:
        said = {"wa_id": message.get("from"), "user_id": message.get("from_user_id")}
        contact = next((each for each in contacts if any(said[key] == each.get(key, "") for key in said)), {})
        number, user_id = (said[key] or contact.get(key) or "" for key in said)
        if not (ids := await self._people.ids_of(user_id, number and f"+{number.lstrip('+')}")):
            return
        name = contact.get("profile", {}).get("name", "")
        inbound = Inbound(
            id=message["id"],
            address=Address(ids[0]),
            sender=ids[0],
            text=_text_of(message),
            sender_name=name,
            aliases=tuple(ids[1:]),
            chat_name=name,
            sent_at=float(message.get("timestamp", 0)),
            attachments=tuple(self._attachment(kind, message[kind]) for kind in _MEDIA if kind in message),
        )
        standing = await self.link.standing(inbound)
        if standing != "stranger":
            await self._people.heard(inbound, user_id)
        if standing == "known":
            self._unread[inbound.address.chat] = inbound.id
        if inbound.text or inbound.attachments or standing == "known":
            await self.link.accept(inbound)

    def _attachment(self, kind: str, media: Json) -> Attachment:
        media_type = media.get("mime_type", "").partition(";")[0]
        ending = ".ogg" if media_type == "audio/ogg" else mimetypes.guess_extension(media_type) or ""
        name = media.get("filename") or kind + ending
        return Attachment(name, media_type, 0, functools.partial(self._graph.download, media["id"]))


def written(text: Styled) -> str:
    return to_markdown(text, _DIALECT)


def _words(message: Outbound) -> tuple[str, Json]:
    body = written(message.text)
    if 0 < len(message.buttons) <= 10 and utf16_length(body) <= 1024:
        return "interactive", {"body": {"text": body}} | _choices(message.buttons)
    return "text", {"body": body, "preview_url": False}


def _choices(buttons: Sequence[Button]) -> Json:
    rows = [{"id": each.text, "title": each.label[:24].strip() or "…"} for each in buttons]
    if len(rows) == len({each["title"] for each in rows if len(each["title"]) <= 20}) <= 3:
        return {"type": "button", "action": {"buttons": [{"type": "reply", "reply": each} for each in rows]}}
    return {"type": "list", "action": {"button": "Answer", "sections": [{"rows": rows}]}}


def _text_of(message: Json) -> str:
    kind = message.get("type", "")
    content = message.get(kind) or {}
    match kind:
        case "text":
            return str(content.get("body", ""))
        case "interactive":
            return str(content.get(content.get("type"), {}).get("id", ""))
        case "button":
            return str(content.get("text", ""))
        case "location":
            return f"My location: {content['latitude']}, {content['longitude']} {content.get('name', '')}".strip()
        case "contacts":
            return "\n".join(map(_contact_card, content))
        case "unsupported":
            return "[A kind of message that WhatsApp does not pass on to bots.]"
    return str(content.get("caption", "")) if kind in _MEDIA else ""


def _contact_card(card: Json) -> str:
    numbers = (each.get("phone", "") for each in card.get("phones", ()))
    return ", ".join([f"A contact: {card.get('name', {}).get('formatted_name', '')}", *numbers])
