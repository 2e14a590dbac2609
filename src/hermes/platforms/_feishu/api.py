"""Feishu's HTTP API."""

import re
from typing import Any

from hermes.platforms.base import File, Json, Link, PlatformError, Reply, SettingsError
from hermes.platforms.base.access_token import AccessToken, StaleTokenError
from hermes.platforms.base.calls import RefusedError, as_json

_SERVERS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
_JSON = {"Content-Type": "application/json; charset=utf-8"}
_STALE = (99991661, 99991663, 99991664)
_TOO_MANY = (99991400, 230020)
_BUSY = (1, 1000040343, 1000040350, 230049)


class Api:
    def __init__(self, link: Link) -> None:
        self._link, settings = link, link.settings
        self.app, self._secret = settings.token("APP_ID"), settings.token("APP_SECRET")
        domain = settings.text("DOMAIN").lower() or "feishu"
        if domain not in _SERVERS and "." not in domain:
            raise SettingsError(f"FEISHU_DOMAIN must be feishu, lark or an address, not '{domain[:40]}'.")
        self._server = settings.server(default=_SERVERS.get(domain, domain)).removesuffix("/open-apis")
        self.token = AccessToken(self._fetch_token)

    async def call(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        async def attempt(token: str) -> Json:
            data = as_json(body).encode() if body else None
            return _answer(await self._request(token, method, path, _JSON, data=data, **options))

        return await self.token.use(attempt)

    async def upload(self, kind: str, fields: Json, file: File) -> Json:
        from aiohttp import FormData

        async def attempt(token: str) -> Json:
            form = FormData(fields, quote_fields=False)
            form.add_field(kind, file.data, filename=file.name)
            return _answer(await self._request(token, "POST", f"im/v1/{kind}s", {}, data=form, seconds=300))

        return await self.token.use(attempt)

    async def download(self, path: str, limit: int) -> bytes:
        async def attempt(token: str) -> bytes:
            reply = await self._request(token, "GET", path, {}, seconds=120, limit=limit)
            if reply.status != 200:
                raise _failure(reply)
            return reply.body

        return await self.token.use(attempt)

    async def socket_address(self) -> Json:
        return await self._log_in("callback/ws/endpoint", {"AppID": self.app, "AppSecret": self._secret})

    async def _fetch_token(self) -> tuple[str, float]:
        login = {"app_id": self.app, "app_secret": self._secret}
        answer = await self._log_in("open-apis/auth/v3/tenant_access_token/internal", login)
        return answer["tenant_access_token"], answer.get("expire", 1800)

    async def _log_in(self, path: str, login: Json) -> Json:
        reply = await self._link.request("POST", f"{self._server}/{path}", json=login)
        if not reply.body.startswith(b"{"):  # A page from something on the way says nothing of the credentials.
            raise PlatformError(f"Feishu answered HTTP {reply.status}.")
        try:
            return _answer(reply)
        except (RefusedError, StaleTokenError) as error:
            advice = "Check FEISHU_APP_ID and FEISHU_APP_SECRET, and that FEISHU_DOMAIN is lark for an app of Lark's."
            raise SettingsError(f"{error} {advice}") from None

    async def _request(self, token: str, method: str, path: str, headers: Json, **options: Any) -> Reply:
        headers = headers | {"Authorization": f"Bearer {token}"}
        return await self._link.request(method, f"{self._server}/open-apis/{path}", headers=headers, **options)


def _answer(reply: Reply) -> Json:
    if reply.status != 200 or (answer := reply.json()).get("code"):
        raise _failure(reply)
    data: Json = answer.get("data") or answer
    return data


def _failure(reply: Reply) -> PlatformError:
    answer = reply.json() if reply.body.startswith(b"{") else {}
    code, reason = answer.get("code", reply.status), re.sub(r"\bo[cun]_\w+", "…", str(answer.get("msg", "no reason")))
    said = f"Feishu answered {code}: {reason.rstrip('.')}."
    if code in _STALE or reply.status == 401:
        return StaleTokenError(said)
    if code in _TOO_MANY or reply.status == 429:
        return PlatformError(said, retry_after=reply.seconds("x-ogw-ratelimit-reset") or reply.seconds() or 1)
    return PlatformError(said) if code in _BUSY or reply.failure(said).passing else RefusedError(said)
