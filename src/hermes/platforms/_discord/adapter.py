import re

from hermes.platforms._discord.api import Api, RefusedError
from hermes.platforms._discord.incoming import Incoming
from hermes.platforms._discord.session import Session
from hermes.platforms.base import Adapter, Address, File, Json, Link, Outbound, PlatformError
from hermes.platforms.base.calls import as_json, short_key
from hermes.platforms.base.socket import together
from hermes.platforms.markup.dialects import Dialect, to_markdown
from hermes.platforms.markup.spans import Styled, utf16_length

_DIALECT = Dialect(has_long_fences=False)
_NO_PREVIEWS, _SILENT = 1 << 2, 1 << 12
_MAY_NOT_READ_HISTORY = 160002


class Discord(Adapter):
    edits = True

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._api = Api(link)
        self._incoming = Incoming(link, self._api)
        self._session = Session(link, self._api, self._incoming.handle)

    async def listen(self) -> None:
        await together(self._session.run(), self._incoming.backlog.run())

    async def take(self, event: Json) -> None:
        await self._incoming.take(event)

    async def check(self) -> str:
        return str((await self._api.call("GET", "/users/@me")).get("username", ""))

    def fits(self, text: Styled) -> bool:
        return utf16_length(to_markdown(text, _DIALECT)) <= 2000

    async def send(self, to: Address, message: Outbound) -> str:
        fields: Json = words(message.text, is_aside=message.is_aside) | {
            "nonce": short_key(message)[:25],
            "enforce_nonce": True,
        }
        keys = [{"type": 2, "style": 2, "label": each.label[:80], "custom_id": each.text} for each in message.buttons]
        if keys:
            fields["components"] = [{"type": 1, "components": keys[at : at + 5]} for at in range(0, len(keys), 5)][:5]
        if message.reply_to and self.link.settings.text("REPLY_TO_MODE").lower() not in ("off", "false"):
            reference = {"message_id": message.reply_to, "fail_if_not_exists": False}
            try:
                return await self._post(to, fields | {"message_reference": reference}, message.file)
            except RefusedError as error:
                if error.code != _MAY_NOT_READ_HISTORY:
                    raise
        return await self._post(to, fields, message.file)

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        fields = words(message.text, is_aside=message.is_aside)
        await self._api.call("PATCH", f"{_channel(to)}/messages/{message_id}", json=fields)

    async def delete(self, to: Address, message_id: str) -> None:
        await self._api.call("DELETE", f"{_channel(to)}/messages/{message_id}")

    async def typing(self, to: Address) -> None:
        await self._api.call("POST", f"{_channel(to)}/typing", seconds=5)

    async def _post(self, to: Address, fields: Json, file: File | None) -> str:
        options: Json = {"json": fields}
        if file:
            from aiohttp import FormData

            form = FormData(quote_fields=False)
            form.add_field("payload_json", as_json(fields), content_type="application/json")
            form.add_field("files[0]", file.data, filename=file.name, content_type=file.media_type)
            options = {"data": form, "seconds": 300}
        return str((await self._api.call("POST", f"{_channel(to)}/messages", **options)).get("id", ""))


def words(text: Styled, *, is_aside: bool = False) -> Json:
    flags = _NO_PREVIEWS | _SILENT * is_aside  # An edit must repeat them all.
    return {"content": to_markdown(text, _DIALECT), "allowed_mentions": {"parse": []}, "flags": flags}


def _channel(at: Address) -> str:
    """To Discord, a thread is a channel."""
    if not re.fullmatch(r"[\w-]+", channel := at.thread or at.chat):
        raise PlatformError("That is not the id of a Discord channel.", passing=False)
    return f"/channels/{channel}"
