"""Calls to Meta's Graph API, for one phone number."""

import re
from typing import Any

from hermes.core import limits
from hermes.platforms.base import File, Json, Link, PlatformError, SettingsError

_VERSION = "v26.0"
_WINDOW_CLOSED = 131047
_PAUSES = {4: 60, 80007: 60, 130429: 1, 131048: 600, 131056: 6}
"""Rate limits, which may come with HTTP 400, and the seconds to wait."""
_PASSING = (1, 2, 131000, 131016, 131057, 133004)
_MEDIA = {
    "image": (5, "image/(png|jpeg)"),
    "audio": (16, "audio/(aac|amr|mp4|mpeg)"),
    "video": (16, "video/(mp4|3gpp)"),
}
_DOCUMENTS = r"application/(pdf|msword|vnd\.ms-(excel|powerpoint)|vnd\.openxmlformats-officedocument\..+)"


class WindowClosedError(PlatformError):
    def __init__(self) -> None:
        super().__init__(
            "WhatsApp takes it only within 24 hours of the person's last message, so it goes with the next."
        )


class Graph:
    def __init__(self, link: Link) -> None:
        self._link = link
        settings = link.settings
        self.number_id = settings.text("PHONE_NUMBER_ID")
        if not re.fullmatch("[0-9]+", self.number_id):
            raise SettingsError(
                f"{settings.variable('PHONE_NUMBER_ID')} is the id that API Setup shows, not the number."
            )
        server = re.sub(r"/v[0-9.]+$", "", settings.server(default="https://graph.facebook.com"))
        self._url = f"{server}/v{settings.text('API_VERSION', _VERSION).lower().removeprefix('v')}"
        self._headers = {"Authorization": f"Bearer {settings.token('ACCESS_TOKEN')}"}

    async def name(self) -> str:
        try:
            number = await self._call("GET", self.number_id)
        except PlatformError as error:
            if error.passing:
                raise
            raise SettingsError(f"{error} Check {self._link.settings.variable('PHONE_NUMBER_ID')}.") from None
        return str(number.get("verified_name") or number.get("display_phone_number", ""))

    async def post(self, fields: Json) -> None:
        await self._call("POST", f"{self.number_id}/messages", json={"messaging_product": "whatsapp"} | fields)

    async def upload(self, file: File) -> tuple[str, Json]:
        """The type of the message that shows it, and that message's content."""
        kinds = (
            kind
            for kind, (megabytes, types) in _MEDIA.items()
            if re.fullmatch(types, file.media_type) and len(file.data) <= megabytes * limits.MB
        )
        if file.is_voice and len(file.data) <= _MEDIA["audio"][0] * limits.MB:
            return "audio", {"id": await self._store(file, "audio/ogg"), "voice": True}
        kind = next(kinds, "document")
        # Meta takes only a few types. The name's ending still says what opens the file.
        is_taken = kind != "document" or re.fullmatch(_DOCUMENTS, file.media_type)
        media_id = await self._store(file, file.media_type if is_taken else "text/plain")
        return kind, {"id": media_id} | ({"filename": file.name} if kind == "document" else {})

    async def _store(self, file: File, media_type: str) -> object:
        from aiohttp import FormData

        form = FormData({"messaging_product": "whatsapp", "type": media_type}, quote_fields=False)
        form.add_field("file", file.data, filename=file.name, content_type=media_type)
        return (await self._call("POST", f"{self.number_id}/media", data=form, seconds=300)).get("id")

    async def download(self, media_id: str, limit: int) -> bytes:
        """The address in a message lasts five minutes, and a message may come again after days."""
        url = (await self._call("GET", media_id)).get("url", "")
        reply = await self._link.request("GET", url, headers=self._headers, seconds=120, limit=limit)
        if reply.status != 200:
            raise reply.failure(f"WhatsApp answered HTTP {reply.status}.")
        return reply.body

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        reply = await self._link.request(method, f"{self._url}/{path}", headers=self._headers, **options)
        answer: Json = reply.json()
        if reply.status == 200:
            return answer
        error = answer.get("error") or {}
        code, said = error.get("code", reply.status), f"WhatsApp answered {reason_of(error) or reply.status}."
        if code in (0, 190) or reply.status == 401:
            variable = self._link.settings.variable("ACCESS_TOKEN")
            raise SettingsError(f"{said} Check {variable}: a token from API Setup soon expires, a system user's lasts.")
        if code == _WINDOW_CLOSED:
            raise WindowClosedError
        if code in _PAUSES or code in _PASSING:
            raise PlatformError(said, retry_after=reply.seconds() or _PAUSES.get(code, 0))
        raise reply.failure(said)


def reason_of(error: Json) -> str:
    details = (error.get("error_data") or {}).get("details") or error.get("message") or error.get("title", "")
    return f"{error['code']}: {details}".rstrip(". ") if "code" in error else ""
