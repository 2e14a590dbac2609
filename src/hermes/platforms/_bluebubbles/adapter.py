"""The server's webhook is unsigned and never repeated. So it only rings, and messages are read from the server."""

import asyncio
import contextlib
import functools
import re
import time
from urllib.parse import quote

from aiohttp import FormData, web
from msgspec.structs import replace

from hermes.net.proxy import is_loopback
from hermes.platforms._bluebubbles.server import Server
from hermes.platforms.base import (
    Adapter,
    Address,
    Attachment,
    Inbound,
    Json,
    Link,
    Outbound,
    PlatformError,
    Settings,
    SettingsError,
)
from hermes.platforms.base.callbacks import path_setting
from hermes.platforms.base.channels import is_command
from hermes.platforms.base.messages import decoded
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.base.serving import endpoint_of
from hermes.platforms.markup.render import to_plain
from hermes.platforms.markup.spans import Styled, utf16_length

_PORT = 8645
_CURSOR = "last row"
_ECHO_SECONDS = 10
_PATIENCE_SECONDS = 15
_TRANSFERRED = 5


class BlueBubbles(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._server = Server(link)
        self._wake_words = _wake_words(link.settings)
        self._sends_receipts = link.settings.flag("SEND_READ_RECEIPTS", True)
        self._has_private_api = False
        self._rung = asyncio.Event()
        self._webhook: int | None = None
        self._sent: dict[tuple[str, str], float] = {}
        self._unread: set[str] = set()
        self._without_typing: set[str] = set()

    async def listen(self) -> None:
        link, seconds = self.link, max(1, self.link.settings.number("POLL_SECONDS", 5))
        await self.check()
        last = await self._server.last_row()
        cursor = min(int(await link.recall(_CURSOR) or last), last)  # On a new Mac, the rows begin anew.
        await link.remember(_CURSOR, str(cursor))
        async with contextlib.AsyncExitStack() as opened:
            await self._open_webhook(opened)
            link.connected()
            while True:
                self._rung.clear()
                cursor = await self._read_after(cursor)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await self._rung.wait()

    async def check(self) -> str:
        try:
            info = await self._server.call("GET", "server/info")
        except PlatformError as error:
            raise error if error.passing else SettingsError(f"{error} Check BLUEBUBBLES_SERVER_URL.") from None
        self._has_private_api = bool(info.get("private_api") and info.get("helper_connected"))
        return str(info.get("detected_imessage") or "")

    def fits(self, text: Styled) -> bool:
        return utf16_length(to_plain(text)) <= 4000

    async def send(self, to: Address, message: Outbound) -> str:
        await self._mark_read(to.chat)  # A quick answer cuts the typing short, and a command has none.
        method = "private-api" if self._has_private_api else "apple-script"
        fields = {"chatGuid": await self._guid(to.chat), "tempGuid": message.key, "method": method}
        if message.reply_to and self._has_private_api:
            fields["selectedMessageGuid"] = message.reply_to
        words = message.file.name if message.file else to_plain(message.text)
        self._note_sent(to.chat, words)
        try:
            if message.file:
                form = FormData(fields | {"name": words}, quote_fields=False)
                form.add_field("attachment", message.file.data, filename=words)
                await self._server.call("POST", "message/attachment", data=form, seconds=600)
            else:
                await self._server.call("POST", "message/text", json=fields | {"message": words}, seconds=180)
        except PlatformError as error:
            if "already queued" not in str(error):
                raise
        self._note_sent(to.chat, words)
        return ""

    async def typing(self, to: Address) -> None:
        """It lasts until the next message is sent."""
        if to.chat in self._without_typing:
            self._without_typing.remove(to.chat)
            await self._show_sign(to.chat, "typing")
        await self._mark_read(to.chat)

    async def close(self) -> None:
        if self._webhook is not None:
            with contextlib.suppress(PlatformError):
                await self._server.call("DELETE", f"webhook/{self._webhook}", seconds=2)

    async def _mark_read(self, chat: str) -> None:
        if chat in self._unread and self._sends_receipts:
            await self._show_sign(chat, "read")
        self._unread.discard(chat)

    async def _show_sign(self, chat: str, sign: str) -> None:
        if self._has_private_api:
            with contextlib.suppress(PlatformError):
                await self._server.call("POST", f"chat/{quote(await self._guid(chat), safe='')}/{sign}", seconds=5)

    async def _open_webhook(self, opened: contextlib.AsyncExitStack) -> None:
        link, (host, port) = self.link, endpoint_of(self.link.settings, _PORT)
        own = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        is_reachable = host not in ("0.0.0.0", "::") and (not is_loopback(own) or is_loopback(self._server.url))
        if not (public := link.settings.text("WEBHOOK_URL").rstrip("/") or own * is_reachable):
            return
        secret = await link.hashed("webhook") + await link.hashed("secret")  # Never the password, which gets logged.
        path = f"{path_setting(link, '/bluebubbles-webhook').rstrip('/')}/{secret}"
        await opened.enter_async_context(link.serve(host, port, path, self._ring))
        for each in await self._server.call("GET", "webhook"):
            if each["url"].endswith(secret):
                await self._server.call("DELETE", f"webhook/{each['id']}")
        wanted = {"url": public + path, "events": ["new-message"]}
        self._webhook = (await self._server.call("POST", "webhook", json=wanted))["id"]

    async def _ring(self, request: web.BaseRequest) -> web.Response:
        self._rung.set()
        return web.Response()

    async def _read_after(self, cursor: int) -> int:
        for row in await self._server.rows_after(cursor):
            with skipping_oddities(self.link):
                if _is_a_message(row):
                    await self._take(await self._completed(row["guid"]))
            await self.link.remember(_CURSOR, str(cursor := row["originalROWID"]))
        return cursor

    async def _completed(self, guid: str) -> Json:
        """Messages writes a row first, and its chat and its files a moment later."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (row := await self._server.message(guid)) and not _is_complete(row) and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
        return row

    async def _take(self, row: Json) -> None:
        if not row.get("chats"):
            return
        place, text = row["chats"][0], (row.get("text") or "").replace("\ufffc", "").strip()
        kind, _, chat = place["guid"].rpartition(";")
        is_group, files = kind.endswith("+"), tuple(map(self._attachment, _files_of(row)))
        if not (text or files) or self._sent.pop((chat, text or files[0].name), 0) > time.monotonic():
            return  # In a chat with oneself, what the bot sends comes back as someone else's.
        called = next(filter(None, (each.search(text) for each in self._wake_words)), None) if is_group else None
        message = Inbound(
            id=row["guid"],
            address=Address(chat),
            sender=row["handle"]["address"],
            text=text[called.end() :].lstrip(" ,:") or text if called and not called.start() else text,
            chat_name=place.get("displayName") or "",
            is_group=is_group,
            is_for_bot=bool(called) or is_command(text),
            sent_at=(row.get("dateCreated") or 0) / 1000,
            reply_to=row["guid"] * is_group,
            attachments=files,
        )
        if await self.link.standing(message) != "stranger":
            await self.link.remember(await self._kind_key(chat), kind)
            self._unread.add(chat)
            self._without_typing.add(chat)
            message = await self._with_quote(message, row.get("threadOriginatorGuid"))
        await self.link.accept(message)

    async def _with_quote(self, message: Inbound, guid: str | None) -> Inbound:
        with contextlib.suppress(PlatformError):
            if guid and (first := await self._server.message(guid)):
                is_for_bot = message.is_for_bot or bool(first.get("isFromMe"))
                return replace(message, quoted=first.get("text") or "", is_for_bot=is_for_bot)
        return message

    def _note_sent(self, chat: str, words: str) -> None:
        now = time.monotonic()
        self._sent = {key: until for key, until in self._sent.items() if until > now}
        self._sent[chat, words.strip()] = now + _ECHO_SECONDS

    async def _guid(self, chat: str) -> str:
        """What comes before a chat's id differs by service and by the version of macOS."""
        usual = "iMessage;-" if chat.startswith("+") or "@" in chat else "iMessage;+"
        return f"{await self.link.recall(await self._kind_key(chat)) or usual};{chat}"

    async def _kind_key(self, chat: str) -> str:
        return f"kind of {await self.link.hashed(chat)}"

    def _attachment(self, file: Json) -> Attachment:
        fetch = functools.partial(self._download, f"attachment/{quote(file['guid'], safe='')}/download")
        name, size = file.get("transferName") or "file", file.get("totalBytes") or 0
        return Attachment(name, file.get("mimeType") or "", size, fetch)

    async def _download(self, path: str, limit: int) -> bytes:
        return (await self._server.request("GET", path, seconds=120, limit=limit)).body


def _is_a_message(row: Json) -> bool:
    """Tapbacks, the bot's own messages and changes to a group are rows too."""
    is_other = row.get("isFromMe") or row.get("associatedMessageGuid") or row.get("itemType")
    return bool(row.get("handle")) and not is_other


def _files_of(row: Json) -> list[Json]:
    files = row.get("attachments") or ()
    return [each for each in files if not (each.get("transferName") or "").endswith(".pluginPayloadAttachment")]


def _is_complete(row: Json) -> bool:
    files = _files_of(row)
    are_here = all(each.get("transferState", _TRANSFERRED) == _TRANSFERRED for each in files)
    return bool(row.get("chats") and (files or row.get("text")) and are_here)


def _wake_words(settings: Settings) -> list[re.Pattern[str]]:
    """iMessage has no mentions that a bot could see."""
    given = settings.value("MENTION_PATTERNS") or [r"(?<![\w@])@?hermes\b"]
    try:
        if isinstance(given, str):
            given = decoded(given, list[str], "It") if given.startswith('["') else re.split(r"\s*[,\n]\s*", given)
        return [re.compile(str(each), re.IGNORECASE) for each in given if each]
    except (re.error, PlatformError, TypeError) as error:
        raise SettingsError(f"BLUEBUBBLES_MENTION_PATTERNS must be a list of regular expressions: {error}") from None
