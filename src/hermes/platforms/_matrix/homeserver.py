"""Requests to a homeserver as one device of the bot's account."""

import asyncio
import re
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from hermes.platforms.base import Json, Link, PlatformError, Reply, SettingsError
from hermes.storage.files import make_folder, read_bytes, replace_file

_CLIENT = "/_matrix/client/v3"
_MEANINGS = {"M_FORBIDDEN": "The bot is not in that room, or may not do that there.", "M_TOO_LARGE": "It is too large."}


class RefusedError(PlatformError):
    """It has only the code: a homeserver's own words name people and rooms."""

    def __init__(self, reply: Reply) -> None:
        try:
            self.answer: Json = reply.json()
        except PlatformError:  # A proxy's page.
            self.answer = {}
        self.status = reply.status
        self.code = re.sub(r"\W", "", str(self.answer.get("errcode", "")))[:40]
        milliseconds = self.answer.get("retry_after_ms")
        super().__init__(
            f"The homeserver answered {f'{self.status} {self.code}'.strip()}. {_MEANINGS.get(self.code, '')}".strip(),
            passing=reply.status in (408, 429) or reply.status >= 500,
            retry_after=milliseconds / 1000 if type(milliseconds) is int else reply.seconds(),
        )


class Login(Struct, frozen=True):
    user_id: str
    device_id: str = ""
    access_token: str = ""


class Homeserver:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._url = link.settings.server("HOMESERVER")
        self._token = link.settings.token("ACCESS_TOKEN")
        self._login: Login | None = None
        self._logging_in = asyncio.Lock()
        self._refusal = ""
        self.folder = link.profile.home / "logins" / "matrix"

    async def login(self) -> Login:
        async with self._logging_in:
            if self._refusal:  # Waiting replies would try it again and again, and lock the account.
                raise SettingsError(self._refusal)
            try:
                self._login = self._login or await (self._identify() if self._token else self._log_in())
            except RefusedError as error:
                if error.passing:
                    raise
                self._refusal = f"{str(error).partition('.')[0]}. {self._remedy(error)}"
                raise SettingsError(self._refusal) from None
            return self._login

    async def call(self, method: str, path: str, *ids: str, **options: Any) -> Json:
        """Each `{}` in the path stands for one of the ids."""
        answer: Json = (await self.request(method, _CLIENT + path, *ids, **options)).json()
        return answer

    async def request(self, method: str, path: str, *ids: str, **options: Any) -> Reply:
        login = await self.login()
        try:
            return await self._ask(method, path.format(*(quote(each, "") for each in ids)), login, **options)
        except RefusedError as error:
            if error.status != 401:
                raise
            await self._forget(login, keeps_device=error.answer.get("soft_logout") is True)
            raise PlatformError("The homeserver has logged the bot out.") from None

    async def _identify(self) -> Login:
        reply = await self._ask("GET", f"{_CLIENT}/account/whoami", Login("", access_token=self._token))
        me: Login = reply.json(Login)
        return Login(me.user_id, me.device_id, self._token)

    async def _log_in(self) -> Login:
        """The device is kept: a new one at each start would have no keys, and make each repeat a new message."""
        kept, settings = await self._kept(), self._link.settings
        if kept.access_token:
            return kept
        fields = {
            "type": "m.login.password",
            "identifier": {"type": "m.id.user", "user": settings.text("USER_ID")},
            "password": settings.text("PASSWORD"),
            "initial_device_display_name": "Hermes",
        }
        fields |= {"device_id": kept.device_id} if kept.device_id else {}
        login: Login = (await self._ask("POST", f"{_CLIENT}/login", None, json=fields)).json(Login)
        await self._keep(login)
        return login

    async def _forget(self, login: Login, *, keeps_device: bool) -> None:
        async with self._logging_in:
            if self._login is login:
                self._login = None
                if not self._token:
                    await self._keep(Login(login.user_id, login.device_id * keeps_device))

    async def _kept(self) -> Login:
        try:
            return msgspec.json.decode(read_bytes(self.folder / await self._file_name()) or b"", type=Login)
        except msgspec.DecodeError:
            return Login("")

    async def _keep(self, login: Login) -> None:
        path = make_folder(self.folder, self._link.profile.home) / await self._file_name()
        await asyncio.to_thread(replace_file, path, msgspec.json.encode(login))

    async def _file_name(self) -> str:
        """So that a token goes to no other server than the one that gave it."""
        return await self._link.hashed(f"{self._url} {self._link.settings.text('USER_ID')}") + ".json"

    def _remedy(self, error: RefusedError) -> str:
        if error.code in ("", "M_UNRECOGNIZED"):
            return "Check MATRIX_HOMESERVER: it must be the address of the client API, such as https://matrix.org."
        return "Check MATRIX_ACCESS_TOKEN." if self._token else "Check MATRIX_USER_ID and MATRIX_PASSWORD."

    async def _ask(self, method: str, path: str, login: Login | None, kind: str = "", **options: Any) -> Reply:
        headers = {"Authorization": f"Bearer {login.access_token}"} if login else {}
        headers |= {"Content-Type": kind} if kind else {}
        reply = await self._link.request(method, self._url + path, headers=headers, **options)
        if reply.status != 200:
            raise RefusedError(reply)
        return reply
