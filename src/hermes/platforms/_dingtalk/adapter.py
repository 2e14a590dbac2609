"""Each message brings an address for replies, which needs no permission but expires. After that, the robot API."""

import contextlib
import re
import uuid
from pathlib import PurePath
from urllib.parse import quote

from hermes.core import limits
from hermes.core.text import one_line
from hermes.platforms._dingtalk import stream
from hermes.platforms._dingtalk.api import Api
from hermes.platforms._dingtalk.incoming import inbound_of
from hermes.platforms.base import Adapter, Address, Button, File, Json, Link, Outbound, PlatformError, TooLargeError
from hermes.platforms.base.calls import RefusedError, as_json, short_key
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.markup.dialects import Dialect, to_markdown
from hermes.platforms.markup.render import to_plain
from hermes.platforms.markup.spans import Styled, characters, unstyled

_FILE_BYTES = 20 * limits.MB
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/bmp")
_GROUP = re.compile(r"cid(.{20,}|.*=)")
_DIALECT = Dialect(line_break="  \n")


class DingTalk(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._api = Api(link)
        self._sessions: dict[str, tuple[str, float]] = {}
        """For a chat, its address and when that expires. Whoever has one can write there, so none is stored."""

    async def listen(self) -> None:
        await stream.listen(self.link, self._api, self._keep)

    async def take(self, event: Json) -> None:
        if inbound := inbound_of(self._api, event):
            await self.link.accept(inbound)

    async def check(self) -> str:
        await self._api.token.get()
        return ""

    def fits(self, text: Styled) -> bool:
        """The robot API takes 15,000 bytes of JSON, with the title and the buttons."""
        return len(written := markdown(text)) <= 4000 and len(as_json(written).encode()) <= 12_000

    async def send(self, to: Address, message: Outbound) -> str:
        if message.file:
            await self._send_as_robot(to.chat, *await self._upload(message.file))
            return ""
        if message.buttons or any(span.marks for span in message.text):
            text = "\n\n".join([markdown(message.text), *map(_link, message.buttons)])
            with contextlib.suppress(RefusedError):
                await self._say(to.chat, "markdown", {"title": one_line(characters(message.text), 30), "text": text})
                return ""
        await self._say(to.chat, "text", {"content": to_plain(message.text)})
        return ""

    async def _keep(self, message: Json) -> None:
        self._sessions = {chat: each for chat, each in self._sessions.items() if each[1] > self.link.now()}
        with skipping_oddities(self.link):
            if (url := message.pop("sessionWebhook", "")) and (inbound := inbound_of(self._api, message)):
                self._sessions[inbound.address.chat] = url, int(message.get("sessionWebhookExpiredTime") or 0) / 1000
        await self.link.keep(message)

    async def _say(self, chat: str, kind: str, content: Json) -> None:
        url, expires_at = self._sessions.get(chat, ("", 0))
        if self.link.now() < expires_at:
            with contextlib.suppress(RefusedError):
                await self._api.post(url, {"msgtype": kind, kind: content})
                return
        await self._send_as_robot(chat, f"sample{kind.title()}", content)

    async def _send_as_robot(self, chat: str, kind: str, content: Json) -> None:
        body = {"robotCode": self._api.robot, "msgKey": kind, "msgParam": as_json(content)}
        if _GROUP.fullmatch(chat):
            answer = await self._api.call("robot/groupMessages/send", body | {"openConversationId": chat})
        else:
            answer = await self._api.call("robot/oToMessages/batchSend", body | {"userIds": [chat]})
        if answer.get("invalidStaffIdList"):
            raise RefusedError("DingTalk knows no member of the organisation by that id.")
        if answer.get("flowControlledStaffIdList"):
            raise PlatformError("DingTalk says that this person has been sent too many messages.")

    async def _upload(self, file: File) -> tuple[str, Json]:
        if len(file.data) > _FILE_BYTES:
            raise TooLargeError(_FILE_BYTES)
        if file.media_type in _IMAGES:
            with contextlib.suppress(RefusedError):
                return "sampleImageMsg", {"photoURL": await self._api.upload("image", file)}
        media, kind = await self._api.upload("file", file), PurePath(file.name).suffix[1:].lower() or "file"
        return "sampleFile", {"mediaId": media, "fileName": file.name, "fileType": kind}


class DingTalkWithCards(DingTalk):
    """Only a card can change once it is sent, and it needs a template that the app's owner has made."""

    edits = True

    async def send(self, to: Address, message: Outbound) -> str:
        if message.is_aside:  # A card would look busy for ever.
            return ""
        if not message.is_draft:
            return await super().send(to, message)
        try:
            await self._deliver_card(to.chat, card := short_key(message))
        except RefusedError:
            return ""
        with contextlib.suppress(PlatformError):  # The card stands there, so the reply must learn its id.
            await self.edit(to, card, message)
        return card

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        change = {"outTrackId": message_id, "guid": str(uuid.uuid4()), "key": "content"}
        state = {"isFull": True, "isFinalize": not message.is_draft, "isError": False}
        await self._api.call("card/streaming", change | state | {"content": markdown(message.text)}, "PUT")

    async def _deliver_card(self, chat: str, card: str) -> None:
        kind = "Group" if _GROUP.fullmatch(chat) else "Robot"
        space = f"IM_{kind.upper()}"
        body = {
            "cardTemplateId": self.link.settings.text("CARD_TEMPLATE_ID"),
            "outTrackId": card,
            "cardData": {"cardParamMap": {"content": ""}},
            "callbackType": "STREAM",
            "openSpaceId": f"dtv1.card//{space}.{chat}",
            f"im{kind}OpenSpaceModel": {"supportForward": True},
            f"im{kind}OpenDeliverModel": {"robotCode": self._api.robot} if kind == "Group" else {"spaceType": space},
        }
        answer = await self._api.call("card/instances/createAndDeliver", body)
        if any(each.get("success") is False for each in (answer.get("result") or {}).get("deliverResults") or ()):
            raise RefusedError("DingTalk did not deliver the card.")


def markdown(text: Styled) -> str:
    return to_markdown(text, _DIALECT)


def _link(button: Button) -> str:
    """Following it makes the person's own app send the text."""
    label = markdown(unstyled(one_line(button.label, 40)))
    return f"[{label}](dtmd://dingtalkclient/sendMessage?content={quote(button.text, safe='')})"
