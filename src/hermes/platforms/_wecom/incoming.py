"""From WeCom's callbacks to the core's messages."""

import base64
import functools
import re
from urllib.parse import unquote

from hermes.platforms.base import Address, Attachment, File, Inbound, Json, Link
from hermes.platforms.base.calls import RefusedError, fetch_signed
from hermes.platforms.base.cipher import decrypt_cbc

_NAMES = {"image": "image.png", "video": "video.mp4"}
_PADDING_BYTES = 32


def inbound_of(link: Link, frame: Json) -> Inbound | None:
    body = frame.get("body") or {}
    sender, press = (body.get("from") or {}).get("userid"), press_of(frame)
    if not (sender and body.get("msgid")) or (body.get("msgtype") == "event" and not press):
        return None
    own, quoted, is_group = _pieces(body), _pieces(body.get("quote")), body.get("chattype") == "group"
    text = press.get("event_key", "") if press else _text(own)
    return Inbound(
        id=f"{link.settings.text('BOT_ID')}:{body['msgid']}",
        address=Address(body["chatid"] if is_group else sender),
        sender=sender,
        text=re.sub(r"^@\S+\s+", "", text) if is_group else text,
        is_group=is_group,
        is_for_bot=True,
        sent_at=float(body.get("create_time") or 0),
        reply_to="" if press else frame["headers"]["req_id"],
        quoted=_text(quoted),
        attachments=tuple(
            Attachment(name := _NAMES.get(kind, "file"), "", 0, functools.partial(_download, link, name, content))
            for kind, content in (*own, *quoted)
            if content.get("url")
        ),
    )


def press_of(frame: Json) -> Json:
    """The SDK's types put its fields into the event, and the service has been seen to put them one level down."""
    event: Json = (frame.get("body") or {}).get("event") or {}
    return event.get("template_card_event") or event if event.get("eventtype") == "template_card_event" else {}


def _pieces(message: Json | None) -> list[tuple[str, Json]]:
    items = (message.get("mixed") or {}).get("msg_item") or [message] if message else []
    return [(kind := each.get("msgtype", "text"), each.get(kind) or {}) for each in items]


def _text(pieces: list[tuple[str, Json]]) -> str:
    """That of a voice message is what WeCom has understood."""
    written = ((kind, content) for kind, content in pieces if not content.get("url"))
    return "\n".join(each.get("content", f"[{kind}: its content is not available]") for kind, each in written).strip()


async def _download(link: Link, name: str, content: Json, limit: int) -> File:
    reply = await fetch_signed(link, content["url"], limit + _PADDING_BYTES)
    data, disposition = reply.body, reply.headers.get("Content-Disposition", "")
    if content.get("aeskey"):
        try:
            key = base64.b64decode(content["aeskey"] + "==", b"-_")
            data = decrypt_cbc(key, key[:16], data)
        except ValueError:
            raise RefusedError("It cannot be decrypted.") from None
    found = re.search(r"(?i)filename\*=UTF-8''([^;]+)", disposition) or re.search(r'filename="?([^";]+)', disposition)
    return File(unquote(found[1]) if found else name, "", data)
