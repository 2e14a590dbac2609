"""From DingTalk's messages to the core's."""

import functools

from hermes.platforms._dingtalk.api import Api
from hermes.platforms.base import Address, Attachment, Inbound, Json

_NAMES = {"picture": ("image.png", "image/png"), "audio": ("voice.amr", "audio/amr"), "video": ("video.mp4", "")}


def inbound_of(api: Api, message: Json) -> Inbound | None:
    """A private chat goes by its user's staff id, since only that can be written to later."""
    people = tuple(filter(None, map(message.get, ("senderStaffId", "senderId"))))
    if not (people and message.get("msgId")):
        return None
    is_group, text = str(message.get("conversationType")) == "2", message.get("text") or {}
    own = _pieces(message.get("msgtype", "text"), message.get("content") or text)
    replied = text.get("repliedMsg") or {}
    quoted = _pieces(replied.get("msgType", "text"), replied.get("content")) if replied else []
    return Inbound(
        id=f"{api.app}:{message['msgId']}",
        address=Address(message["conversationId"] if is_group else people[0]),
        sender=people[0],
        aliases=people[1:],
        text=_text(own),
        sender_name=message.get("senderNick") or "",
        chat_name=message.get("conversationTitle") or "",
        is_group=is_group,
        is_for_bot=message.get("isInAtList") is not False,
        sent_at=int(message.get("createAt") or 0) / 1000,
        quoted=_text(quoted),
        # In a group a file cannot mention the bot, and only a reply to it can.
        attachments=tuple(_attachment(api, each) for each in (*own, *quoted) if _is_file(each)),
    )


def _pieces(kind: str, content: Json | str | None) -> list[Json]:
    """Any message as the pieces of a rich text. In a quote, the same fields have other names."""
    found: Json = content if isinstance(content, dict) else {"text": content}
    return [{"type": each.get("msgType", kind)} | each for each in found.get("richText") or [found]]


def _is_file(piece: Json) -> bool:
    return bool(piece.get("downloadCode")) and not piece.get("recognition")


def _text(pieces: list[Json]) -> str:
    def words(piece: Json) -> str:
        if said := piece.get("text") or piece.get("content") or piece.get("recognition"):
            return str(said)
        is_known = _is_file(piece) or piece["type"] in ("text", "richText")
        return "" if is_known else f"[{piece['type']}: its content is not available]"

    return "".join(map(words, pieces)).strip()


def _attachment(api: Api, piece: Json) -> Attachment:
    name, media_type = _NAMES.get(piece["type"], ("file", ""))
    fetch = functools.partial(api.download, piece["downloadCode"])
    return Attachment(piece.get("fileName") or name, media_type, 0, fetch)
