import base64
import contextlib
import functools
import re
from itertools import groupby

from hermes.platforms._signal.daemon import Daemon
from hermes.platforms.base import Adapter, Address, Attachment, Inbound, Json, Link, Outbound, PlatformError
from hermes.platforms.base.channels import is_command
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.base.phones import NUMBER
from hermes.platforms.markup.spans import Span, Styled, utf16_length

_GROUP = "group:"
_MENTION = "\ufffc"
_STYLES = {
    "bold": "BOLD",
    "italic": "ITALIC",
    "quote": "ITALIC",
    "strike": "STRIKETHROUGH",
    "code": "MONOSPACE",
    "pre": "MONOSPACE",
}


class Signal(Adapter):
    """It does not stream: Signal allows a message only ten edits, and shows each."""

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._daemon = Daemon(link)
        self._listed = link.settings.items("ALLOWED_USERS") + link.settings.items("GROUP_ALLOWED_USERS")
        self._numbers: dict[str, str] | None = None

    async def listen(self) -> None:
        await self.check()
        await self._daemon.follow(self._keep)

    async def check(self) -> str:
        await self._daemon.call("listGroups", {})
        return self._daemon.account

    def fits(self, text: Styled) -> bool:
        return len(words(text)["message"].encode()) <= 2000

    async def send(self, to: Address, message: Outbound) -> str:
        if file := message.file:
            name = re.sub("[;,=%+]", "_", file.name)
            content = f"data:{file.media_type};filename={name};base64,{base64.b64encode(file.data).decode()}"
            fields: Json = {"attachments": [content]}
        else:
            fields = words(message.text)
        sent = await self._daemon.call("send", _place(to.chat) | fields, seconds=300)
        return str(sent.get("timestamp", ""))

    async def typing(self, to: Address) -> None:
        await self._daemon.call("sendTyping", _place(to.chat))

    async def take(self, event: Json) -> None:
        account, message = self._daemon.account, self._message_in(event)
        group = message.get("groupInfo") or {}
        text = message.get("message") or "(a sticker)" * bool(message.get("sticker"))
        if not (text or message.get("attachments")) or (group and not self._is_wanted(group["groupId"])):
            return
        sender = event.get("sourceUuid") or event["source"]
        number = event.get("sourceNumber") or await self._listed_number_of(sender)
        # A chat goes by the number only where the settings do. Otherwise by the id, which cannot be hidden.
        chat = _GROUP + group["groupId"] if group else number if number in self._listed else sender
        mentions = sorted(message.get("mentions") or (), key=lambda each: each["start"])
        for each in mentions:
            text = text.replace(_MENTION, "" if each.get("number") == account else "@someone", 1)
        quote, name = message.get("quote") or {}, event.get("sourceName") or ""
        name = "" if name in (number, sender) else name
        addressed = [quote.get("authorNumber"), *(each.get("number") for each in mentions)]
        inbound = Inbound(
            id=f"{account} {sender} {message['timestamp']}",
            address=Address(chat),
            sender=sender,
            text=text.strip(),
            sender_name=name,
            aliases=(number,) if number else (),
            chat_name=group.get("groupName") or name * (not group),
            is_group=bool(group),
            is_for_bot=account in addressed or is_command(text),
            sent_at=(event.get("serverReceivedTimestamp") or 0) / 1000,
            quoted=quote.get("text") or "",
            attachments=tuple(self._attachment(chat, each) for each in message.get("attachments") or ()),
        )
        await self.link.accept(inbound)

    async def _keep(self, envelope: Json) -> None:
        with skipping_oddities(self.link):
            if self._message_in(envelope):
                await self.link.keep(envelope)

    def _message_in(self, envelope: Json) -> Json:
        """A linked device hears all that its owner writes. Only a note to self is for the bot, if they are listed."""
        sent: Json = (envelope.get("syncMessage") or {}).get("sentMessage") or {}
        is_note = sent.get("destinationNumber") == self._daemon.account and self._daemon.account in self._listed
        return envelope.get("dataMessage") or (sent if is_note else {})

    def _is_wanted(self, group: str) -> bool:
        wanted = {each.removeprefix(_GROUP) for each in self.link.settings.items("ALLOWED_GROUPS")}
        return not wanted or not wanted.isdisjoint(("*", group))

    async def _listed_number_of(self, uuid: str) -> str:
        """Signal hides a sender's number, but tells whose a number is."""
        numbers = [each for each in self._listed if re.fullmatch(NUMBER, each)]
        if self._numbers is None and numbers:
            with contextlib.suppress(PlatformError):
                found = await self._daemon.call("getUserStatus", {"recipient": numbers})
                self._numbers = {each.get("uuid"): each["recipient"] for each in found}
        return (self._numbers or {}).get(uuid, "")

    def _attachment(self, chat: str, file: Json) -> Attachment:
        owner = {"groupId": chat.removeprefix(_GROUP)} if chat.startswith(_GROUP) else {"recipient": chat}
        fetch = functools.partial(self._download, owner | {"id": file["id"]})
        return Attachment(
            file.get("filename") or file["id"], file.get("contentType") or "", file.get("size") or 0, fetch
        )

    async def _download(self, which: Json, limit: int) -> bytes:
        found = await self._daemon.call("getAttachment", which, seconds=120, limit=limit * 4 // 3 + 1024)
        return base64.b64decode(found["data"])


def _place(chat: str) -> Json:
    return {"groupId": chat.removeprefix(_GROUP)} if chat.startswith(_GROUP) else {"recipient": [chat]}


def words(text: Styled) -> Json:
    """Signal has no markup. Styles are ranges beside the text, counted in UTF-16 units."""
    spans: list[Span] = []
    for link, group in groupby(text, lambda span: next((at.value for at in span.marks if at.style == "link"), "")):
        spans += (label := list(group))
        if link and link.removeprefix("mailto:") != "".join(each.text for each in label):
            spans.append(Span(f" ({link})"))
    styles, start = [], 0
    for span in spans:
        length = utf16_length(span.text)
        styles += sorted({f"{start}:{length}:{_STYLES[at.style]}" for at in span.marks if at.style != "link"})
        start += length
    return {"message": "".join(span.text for span in spans), "textStyles": styles}
