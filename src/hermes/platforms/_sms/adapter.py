"""Twilio posts a message only once, so its list is read even where there is a webhook."""

import asyncio
import functools
import mimetypes
import os
import re
import time
from urllib.parse import parse_qsl, urlsplit

from aiohttp import web

from hermes.core import limits
from hermes.platforms._sms.twilio import Twilio, time_of, verify
from hermes.platforms.base import (
    Adapter,
    Address,
    Attachment,
    File,
    Inbound,
    Json,
    Link,
    Outbound,
    PlatformError,
    SettingsError,
    TooLargeError,
)
from hermes.platforms.base.callbacks import callback
from hermes.platforms.base.oddities import skipping_oddities
from hermes.platforms.base.phones import spell_numbers
from hermes.platforms.base.serving import RequestError
from hermes.platforms.base.socket import together
from hermes.platforms.markup.render import to_plain
from hermes.platforms.markup.spans import Styled, utf16_length
from hermes.storage.log import log

_PORT, _PATH = 8080, "/webhooks/twilio"
_CURSOR = "read until"
_LATE_SECONDS = 120  # A message may be listed after a newer one.
_FOLLOW_SECONDS = 600
_SEGMENTS = 10  # Many carriers join no more.
_GSM = "[\n\r -_a-z£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà{|}~€]*"
_GSM_DOUBLE = r"[\^{}\\\[\]~|€]"


class Sms(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._twilio = Twilio(link)
        self._number = spell_numbers(link.settings.text("PHONE_NUMBER"))
        self._public = link.settings.text("WEBHOOK_URL")
        if self._public and not re.fullmatch(r"https?://[^\s/]*[^\s/:]+(:[0-9]{1,5})?(/\S*)?", self._public):
            raise SettingsError(f"SMS_WEBHOOK_URL must be a whole address, such as https://example.org{_PATH}.")
        self._in_order = asyncio.Lock()
        self._is_serving = False
        self._taken: dict[str, float] = {}
        self._under_way: dict[str, float] = {}
        self._offered: dict[str, File] = {}

    async def listen(self) -> None:
        seconds = max(1, self.link.settings.number("POLL_SECONDS", 60 if self._public else 5))
        await self.check()
        await self._read_list()
        if not self._public:
            self.link.connected()
            return await self._poll(seconds)
        self._is_serving = True
        try:
            serving = self.link.serve_profile(_PORT, (_PATH,), callback(self.link, self._answer))
            await together(serving, self._poll(seconds))
        finally:
            self._is_serving = False

    async def take(self, event: Json) -> None:
        await self._take(event["MessageSid"], event["From"], event["Body"], int(event.get("NumMedia", 0)), event["at"])

    async def check(self) -> str:
        reply = await self._twilio.call("GET", "IncomingPhoneNumbers.json", params={"PhoneNumber": self._number})
        is_short_code = re.fullmatch("[0-9]{3,6}", self._number)
        owned = [each.get("phone_number") for each in reply.json().get("incoming_phone_numbers", ())]
        if self._number not in owned and not is_short_code:
            raise SettingsError("TWILIO_PHONE_NUMBER is not one of this account's. Write it with its country code.")
        return self._number

    def fits(self, text: Styled) -> bool:
        plain = to_plain(text)
        if re.fullmatch(_GSM, plain):
            return len(plain) + len(re.findall(_GSM_DOUBLE, plain)) <= _SEGMENTS * 152
        return utf16_length(plain) <= _SEGMENTS * 66

    async def send(self, to: Address, message: Outbound) -> str:
        # One curly quote would halve what a segment holds, so Twilio is asked to straighten them.
        words = {"Body": to_plain(message.text), "SmartEncoded": "true"}
        content = {"MediaUrl": self._offer(message.file)} if message.file else words
        reply = await self._twilio.call("POST", "Messages.json", data={"To": to.chat, "From": self._number} | content)
        sid = str(reply.json().get("sid", ""))
        self._under_way[sid] = time.monotonic()
        return sid

    def _offer(self, file: File) -> str:
        """Twilio takes no uploads. It fetches a file from an address, which lasts a short while."""
        if not self._public:
            raise PlatformError("Twilio fetches files from a public address: set SMS_WEBHOOK_URL.", passing=False)
        limit = 5 * limits.MB if file.media_type in ("image/png", "image/jpeg", "image/gif") else 500_000
        if len(file.data) > limit:
            raise TooLargeError(limit)
        if not self._is_serving:
            raise PlatformError("Twilio can fetch a file only from a running gateway.")
        self._offered[name := os.urandom(16).hex()] = file
        asyncio.get_running_loop().call_later(_FOLLOW_SECONDS, self._offered.pop, name)
        return urlsplit(self._public)._replace(query=f"file={name}", fragment="").geturl()

    async def _poll(self, seconds: int) -> None:
        while True:
            await asyncio.sleep(seconds)
            await self._read_list()
            await self._follow_up()

    async def _read_list(self) -> None:
        if not (cursor := await self.link.recall(_CURSOR)):  # What came before the first start is not answered.
            reply = await self._twilio.call("GET", "Messages.json", params={"PageSize": "1"})
            cursor = str(time_of(reply.headers["Date"]) if "Date" in reply.headers else int(time.time()))
            await self.link.remember(_CURSOR, cursor)
        since = max(float(cursor), self.link.now() - limits.CATCH_UP_SECONDS)
        query = {"To": self._number, "DateSent>": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(since))}
        times = []
        for each in await self._twilio.messages(query):
            with skipping_oddities(self.link):
                if each.get("status") == "received" and (at := time_of(each["date_sent"])) >= since:
                    await self._take(each["sid"], each["from"], each.get("body"), int(each.get("num_media") or 0), at)
                    times.append(at)
        if times and (settled := max(times) - _LATE_SECONDS) > since:
            await self.link.remember(_CURSOR, str(settled))
            self._taken = {sid: at for sid, at in self._taken.items() if at >= settled - _LATE_SECONDS}

    async def _follow_up(self) -> None:
        """Twilio's yes only means that it will try. A carrier's no comes later."""
        for sid, sent_at in list(self._under_way.items()):
            del self._under_way[sid]
            try:
                message: Json = (await self._twilio.call("GET", f"Messages/{sid}.json")).json()
            except PlatformError:
                message = {}
            if message.get("status") in ("failed", "undelivered"):
                chat, code = await self.link.hashed(message["to"]), message.get("error_code")
                text = f"An SMS to {chat} was not delivered. See https://www.twilio.com/docs/api/errors/{code}"
                log(self.link.profile, "ERROR", text)
            elif message.get("status") != "delivered" and time.monotonic() - sent_at < _FOLLOW_SECONDS:
                self._under_way[sid] = sent_at

    async def _answer(self, request: web.BaseRequest, body: bytes) -> web.Response:
        if request.method != "POST":
            if not (file := self._offered.get(request.query.get("file", ""))):
                raise RequestError(404, "Messages are sent with POST.")
            return web.Response(body=file.data, content_type=file.media_type)
        pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        verify(self.link.settings, request.headers, pairs)
        form = dict(pairs)
        if form.get("To") == self._number and "Body" in form:
            await self.link.keep(form | {"at": self.link.now()})
        return web.Response(text="<Response/>", content_type="text/xml")

    async def _take(self, sid: str, sender: str, text: str | None, files: int, sent_at: float) -> None:
        async with self._in_order:
            if sid in self._taken:
                return
            listed = (await self._twilio.call("GET", f"Messages/{sid}/Media.json")).json() if files else {}
            attachments = tuple(self._attachment(sid, each) for each in listed.get("media_list", ()))
            message = Inbound(sid, Address(sender), sender, text or "", sent_at=sent_at, attachments=attachments)
            await self.link.accept(message)
            self._taken[sid] = sent_at

    def _attachment(self, sid: str, media: Json) -> Attachment:
        kind, path = media.get("content_type", ""), f"Messages/{sid}/Media/{media['sid']}"
        return Attachment(f"mms{mimetypes.guess_extension(kind) or ''}", kind, 0, functools.partial(self._fetch, path))

    async def _fetch(self, path: str, limit: int) -> bytes:
        return (await self._twilio.call("GET", path, limit=limit, seconds=120)).body
