"""One mailbox. Mail that is not answered is neither downloaded nor marked as read."""

import asyncio
import functools
import re
from email.utils import formatdate

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hermes.core import limits
from hermes.platforms._email.imap import Fetched, Imap, logged_in
from hermes.platforms._email.reading import parse, read_mail
from hermes.platforms._email.senders import author_of, is_authentic, is_automatic
from hermes.platforms._email.servers import read_server
from hermes.platforms._email.smtp import Smtp
from hermes.platforms._email.threads import Heading, heading_of
from hermes.platforms._email.writing import write_mail
from hermes.platforms.base import (
    Adapter,
    Address,
    Attachment,
    Inbound,
    Link,
    Outbound,
    PlatformError,
    SettingsError,
    TooLargeError,
)
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.markup.spans import Styled, characters
from hermes.storage.log import log

_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+")
_IDLE_SECONDS = 240  # Well within IMAP's 29 minutes: routers forget a silent connection sooner.
_HEADER_BYTES = 128 * 1024
_MAIL_BYTES = limits.ATTACHMENT_BYTES
_CHARACTERS = 1_000_000
_DAY = 24 * 3600


class Cursor(Struct, frozen=True):
    numbering: int
    uid: int
    arrived_at: float
    """By the server's clock."""


class Letterhead(Struct, frozen=True):
    inbound: Inbound
    heading: Heading
    is_authentic: bool


class Email(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        settings = link.settings
        self._address = settings.text("ADDRESS")
        if not _ADDRESS.fullmatch(self._address):
            raise SettingsError("EMAIL_ADDRESS must be an address alone, such as bot@example.org.")
        self._imap = read_server(settings, "IMAP")
        self._smtp = Smtp(read_server(settings, "SMTP"), self._address)
        self._trusts_from = settings.flag("TRUST_FROM_HEADER")
        self._poll_seconds = max(1, settings.number("POLL_INTERVAL", 15))
        self._has_checked_smtp = False

    async def listen(self) -> None:
        name = f"cursor {await self.link.hashed(f'{self._address} {self._imap.host}'.lower())}"
        async with logged_in(self._imap) as imap:
            cursor = await self._resume(imap, await self.link.recall(name))
            await self.link.remember(name, msgspec.json.encode(cursor).decode())
            if not self._has_checked_smtp:
                await self._smtp.check()
                self._has_checked_smtp = True
            while True:
                # A range that ends in * always has the newest mail, even if that is below its start.
                new = [uid for uid in await imap.search(f"UID {cursor.uid + 1}:*") if uid > cursor.uid]
                self.link.connected()
                for uid in new:
                    if header := await imap.fetch(uid, "HEADER", _HEADER_BYTES):
                        with skipping_oddities(self.link):
                            await self._take(imap, uid, header)
                        cursor = Cursor(cursor.numbering, uid, max(cursor.arrived_at, header.arrived_at))
                        await self.link.remember(name, msgspec.json.encode(cursor).decode())
                await imap.wait(_IDLE_SECONDS, self._poll_seconds)

    async def check(self) -> str:
        async with logged_in(self._imap):
            await self._smtp.check()
        return self._address

    def fits(self, text: Styled) -> bool:
        return len(characters(text)) <= _CHARACTERS

    async def send(self, to: Address, message: Outbound) -> str:
        if not _ADDRESS.fullmatch(to.chat):
            raise PlatformError("That is not a mail address.", passing=False)
        await self._smtp.send(to.chat, await asyncio.to_thread(write_mail, self._address, to, message))
        return ""

    async def _resume(self, imap: Imap, kept: str) -> Cursor:
        numbering, newest = await imap.select()
        if not kept:  # What is there already was not written to the bot.
            last = await imap.search(f"UID {newest + 1}:*")
            mail = await imap.fetch(last[0], "HEADER", 1) if last and last[0] <= newest else None
            return Cursor(numbering, newest, mail.arrived_at + 1 if mail else _DAY)
        cursor = msgspec.json.decode(kept, type=Cursor)
        if cursor.numbering == numbering:
            return cursor
        # The server has numbered its mail anew, so only the time of arrival says where we were.
        day = "-".join(formatdate(cursor.arrived_at - _DAY).split()[1:4])
        for uid in await imap.search(f"UNSEEN SINCE {day}"):
            if (mail := await imap.fetch(uid, "HEADER", 1)) and mail.arrived_at >= cursor.arrived_at:
                return Cursor(numbering, uid - 1, cursor.arrived_at)
        return Cursor(numbering, newest, cursor.arrived_at)

    async def _take(self, imap: Imap, uid: int, header: Fetched) -> None:
        try:
            head = await asyncio.to_thread(self._read_header, header)
        except Exception:  # noqa: BLE001 (anyone can send one, and the parser raises all sorts)
            head = "its headers make no sense"
        if isinstance(head, str):
            return log(self.link.profile, "INFO", f"Mail {uid} in the inbox is left unread: {head}.")
        if await self.link.standing(head.inbound) != "known":
            await self.link.accept(head.inbound)  # Which only notes the stranger.
        elif not head.is_authentic:
            warning = (
                f"Mail {uid} in the inbox is left unread: the server's Authentication-Results do not confirm its "
                "sender. If the server writes none, see EMAIL_TRUST_FROM_HEADER."
            )
            log(self.link.profile, "WARNING", warning)
        elif header.size > _MAIL_BYTES:
            await self.link.accept(replace(head.inbound, attachments=(Attachment("mail.eml", "", 0, _too_large),)))
        elif whole := await imap.fetch(uid, "", limits.PLATFORM_REPLY_BYTES):
            inbound = await asyncio.to_thread(_with_body, head, whole.data, self._address)
            if await self.link.accept(inbound) in ("accepted", "duplicate"):
                await imap.mark_read(uid)
        return None

    def _read_header(self, header: Fetched) -> Letterhead | str:
        """Or why nobody is to be answered."""
        mail = parse(header.data)
        if len(header.data) >= _HEADER_BYTES or not (author := author_of(mail)):
            return "it has no single, clear sender"
        sender = author.addr_spec.encode(errors="surrogateescape").decode(errors="replace").lower()  # RFC 6532.
        if is_automatic(mail, author) or sender == self._address.lower():
            return "no person wrote it"
        heading, name = heading_of(mail), "" if "@" in author.display_name else author.display_name
        inbound = Inbound(
            id=f"{self._address.lower()} {sender} {heading.id}",
            address=Address(sender, heading.thread),
            sender=sender,
            text="",
            sender_name=name,
            chat_name=name,
            sent_at=header.arrived_at,
            reply_to=msgspec.json.encode(heading).decode(),
        )
        server_id = self.link.settings.text("AUTHSERV_ID")
        return Letterhead(inbound, heading, self._trusts_from or is_authentic(mail, author.domain.lower(), server_id))


def _with_body(head: Letterhead, data: bytes, own_address: str) -> Inbound:
    reply, files = read_mail(data, head.heading, (own_address, head.inbound.sender))
    is_known = reply.is_mere_history and head.heading.answers_a_reply
    attachments = tuple(
        Attachment(each.name, each.media_type, len(each.data), functools.partial(_at_hand, each.data)) for each in files
    )
    return replace(head.inbound, text=reply.words, quoted="" if is_known else reply.quote, attachments=attachments)


async def _at_hand(data: bytes, limit: int) -> bytes:
    return data


async def _too_large(limit: int) -> bytes:
    raise TooLargeError(_MAIL_BYTES)
