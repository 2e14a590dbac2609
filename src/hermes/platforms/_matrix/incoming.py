"""From a room's event to the core's message."""

import functools
import re
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from hermes.platforms._matrix import media
from hermes.platforms._matrix.events import Event, FileInfo, Message, Relation, read_events, read_message
from hermes.platforms._matrix.homeserver import Homeserver
from hermes.platforms._matrix.rooms import Room, Rooms
from hermes.platforms.base import Address, Attachment, Inbound
from hermes.platforms.base.channels import is_command

Opener = Callable[[str, Event], Awaitable[Event | None]]


def envelope(room: Room, event: Event, me: str) -> Inbound:
    """All that is known of a message without reading it."""
    is_group = len(room.members) > 2
    return Inbound(
        id=f"{me} {event.event_id}",
        address=Address(room.id),
        sender=event.sender,
        text="",
        sender_name=room.name_of(event.sender),
        chat_name=room.name or ("" if is_group else room.name_of(event.sender)),
        is_group=is_group,
        sent_at=event.origin_server_ts / 1000,
    )


def translate(server: Homeserver, room: Room, event: Event, message: Message, me: str) -> Inbound:
    inbound, relation = envelope(room, event, me), message.relation or Relation()
    thread = relation.event_id if relation.rel_type == "m.thread" else ""
    is_named, text = message.names(me), message.words
    # A client writes a mention as the name that it shows.
    names = "|".join(re.escape(each) for each in (me, room.members.get(me) if is_named else "") if each)
    text = re.sub(rf"\A\s*@?(?:{names})(?:[:,]\s*|\s+)(?=\S)", "", text).replace(me, room.name_of(me) or "you")
    text = re.sub(r"\A!(?=[A-Za-z][\w-]*(\s|$))", "/", text)  # Clients keep the slash for their own commands.
    is_for_others = bool(message.mentions and message.mentions.user_ids)
    return replace(
        inbound,
        address=Address(room.id, thread),
        text=text,
        is_for_bot=is_named or (is_command(text) and not is_for_others),
        is_from_bot=message.is_marked or message.msgtype == "m.notice",
        reply_to=event.event_id if inbound.is_group or thread else "",
        attachments=(_attachment(server, message),) if message.is_file else (),
    )


async def with_context(inbound: Inbound, relation: Relation, me: str, rooms: Rooms, opened: Opener) -> Inbound:
    """With what it answers. A thread that the bot has spoken in is for the bot, and a new one quotes its root."""
    room, thread = inbound.address.chat, inbound.address.thread
    has_spoken = bool(thread) and me in await rooms.speakers_in(room, thread)
    target = "" if relation.is_falling_back else relation.in_reply_to.event_id
    target = target or ("" if has_spoken else thread)
    answered = await rooms.event(room, target) if target else None
    if answered is None:
        return replace(inbound, is_for_bot=inbound.is_for_bot or has_spoken)
    # A streamed reply has its whole text only in its last edit.
    edits = [each for each in read_events([answered.unsigned.get("m.relations", {}).get("m.replace")]) if each.content]
    latest = await opened(room, edits[0] if edits else answered)
    quoted = read_message(latest.content.get("m.new_content", latest.content)) if latest else None
    is_for_bot = inbound.is_for_bot or has_spoken or answered.sender == me
    return replace(inbound, quoted=quoted.words if quoted else "", is_for_bot=is_for_bot)


def _attachment(server: Homeserver, message: Message) -> Attachment:
    info, fetch = message.info or FileInfo(), functools.partial(media.download, server, message)
    return Attachment(message.filename or message.body, info.mimetype or "", info.size or 0, fetch)
