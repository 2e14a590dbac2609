"""DingTalk's two HTTP APIs. The older one reports its errors inside HTTP 200."""

import re

from hermes.platforms.base import File, Json, Link, PlatformError, Reply, SettingsError
from hermes.platforms.base.access_token import AccessToken, StaleTokenError
from hermes.platforms.base.calls import RefusedError, as_json, fetch_signed

_STALE = (40014, 42001, "InvalidAuthentication")
_PASSING = re.compile(r"(?i)^(-1|88|90002|90018|130101|410100)$|qps|throttl|too\.?fast")


class Api:
    def __init__(self, link: Link) -> None:
        self._link, settings = link, link.settings
        self.app, self._secret = settings.token("CLIENT_ID"), settings.token("CLIENT_SECRET")
        self.robot = settings.text("ROBOT_CODE") or self.app
        self._server = settings.server(default="https://api.dingtalk.com").removesuffix("/v1.0")
        self._old_server = settings.server(default="https://oapi.dingtalk.com").removesuffix("/v1.0")
        self.token = AccessToken(self._fetch_token)

    async def call(self, path: str, body: Json, method: str = "POST") -> Json:
        url = f"{self._server}/v1.0/{path}"
        return await self.token.use(lambda token: self.post(url, body, method, {"x-acs-dingtalk-access-token": token}))

    async def post(self, url: str, body: Json, method: str = "POST", headers: Json | None = None) -> Json:
        headers = {"Content-Type": "application/json"} | (headers or {})
        return _answer(await self._link.request(method, url, data=as_json(body).encode(), headers=headers))

    async def upload(self, kind: str, file: File) -> str:
        from aiohttp import FormData

        async def attempt(token: str) -> Json:
            form = FormData({"type": kind}, quote_fields=False)
            form.add_field("media", file.data, filename=file.name, content_type=file.media_type)
            url, query = f"{self._old_server}/media/upload", {"access_token": token, "type": kind}
            return _answer(await self._link.request("POST", url, params=query, data=form, seconds=300))

        return str((await self.token.use(attempt))["media_id"])

    async def download(self, code: str, limit: int) -> bytes:
        found = await self.call("robot/messageFiles/download", {"robotCode": self.robot, "downloadCode": code})
        return (await fetch_signed(self._link, found.get("downloadUrl", ""), limit)).body

    async def ticket(self, topic: str) -> Json:
        login = {"clientId": self.app, "clientSecret": self._secret}
        wanted = {"subscriptions": [{"type": "CALLBACK", "topic": topic}], "ua": "hermes"}
        return await self._log_in("gateway/connections/open", login | wanted)

    async def _fetch_token(self) -> tuple[str, float]:
        answer = await self._log_in("oauth2/accessToken", {"appKey": self.app, "appSecret": self._secret})
        return answer["accessToken"], answer.get("expireIn", 1800)

    async def _log_in(self, path: str, login: Json) -> Json:
        try:
            return await self.post(f"{self._server}/v1.0/{path}", login)
        except (RefusedError, StaleTokenError) as error:
            raise SettingsError(f"{error} Check DINGTALK_CLIENT_ID and DINGTALK_CLIENT_SECRET.") from None


def _answer(reply: Reply) -> Json:
    answer: Json = reply.json() if reply.status == 200 or reply.body.startswith(b"{") else {}
    if reply.status == 200 and not answer.get("errcode") and answer.get("success") is not False:
        return answer
    code = answer.get("errcode") or answer.get("code") or reply.status
    said = f"DingTalk answered {code}: {answer.get('errmsg') or answer.get('message') or 'no reason given'}."
    if code in _STALE or reply.status == 401:
        raise StaleTokenError(said)
    if (failure := reply.failure(said)).passing:
        raise failure
    raise PlatformError(said) if _PASSING.search(str(code)) else RefusedError(said)
