"""Slack's Web API."""

from typing import Any
from urllib.parse import urlsplit

from hermes.platforms.base import Json, Link, PlatformError, SettingsError
from hermes.platforms.base.calls import RefusedError

_WRONG_TOKEN = {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}
_WRONG_TOKEN |= {"not_allowed_token_type"}
_PASSING = {"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}


class Api:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._tokens = {name: link.settings.token(name) for name in ("BOT_TOKEN", "APP_TOKEN")}
        self._server = link.settings.server(default="https://slack.com").removesuffix("/api") + "/api"

    async def call(self, method: str, token: str = "BOT_TOKEN", **options: Any) -> Json:
        """Methods that only read take `data`, as they know no JSON."""
        reply = await self._link.request("POST", f"{self._server}/{method}", headers=self._bearer(token), **options)
        if reply.status != 200 and not reply.body.startswith(b"{"):
            raise reply.failure(f"Slack answered HTTP {reply.status}.")
        answer: Json = reply.json()
        if answer.get("ok"):
            return answer
        reason = answer.get("error", f"HTTP {reply.status}")
        said = f"Slack answered {method} with {reason}."
        said += f" Give the app the scope {answer['needed']}, and install it again." if "needed" in answer else ""
        if reason in _WRONG_TOKEN or (reason == "missing_scope" and token == "APP_TOKEN"):
            kind = "an app-level token, xapp-" if token == "APP_TOKEN" else "the bot's token, xoxb-"
            raise SettingsError(f"{said} Check SLACK_{token}: it is {kind}…")
        if reason in _PASSING or reply.failure(said).passing:
            raise PlatformError(said, retry_after=reply.seconds())
        raise RefusedError(said)

    async def pages(self, method: str, query: Json, key: str) -> list[Json]:
        query, found = query | {"limit": 200}, []
        while True:
            page = await self.call(method, data=query)
            found += page.get(key, ())
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return found
            query["cursor"] = cursor

    async def socket_url(self) -> str:
        """It is good for one connection."""
        return str((await self.call("apps.connections.open", "APP_TOKEN"))["url"])

    async def download(self, file: Json, limit: int) -> bytes:
        if not file.get("url_private_download") and not file.get("url_private"):  # As in channels shared with others.
            file = (await self.call("files.info", data={"file": file.get("id", "")})).get("file", {})
        url = file.get("url_private_download") or file.get("url_private") or ""
        if not may_see_token(url, self._server):
            raise PlatformError("It is not kept at Slack.", passing=False)
        reply = await self._link.request("GET", url, headers=self._bearer("BOT_TOKEN"), seconds=120, limit=limit)
        if reply.status != 200:
            raise reply.failure(f"Slack answered HTTP {reply.status}.")
        is_page = reply.headers.get("Content-Type", "").startswith("text/html")
        if is_page and not file.get("mimetype", "").startswith("text/"):
            raise PlatformError("Slack sent its login page instead. The app needs the scope files:read.", passing=False)
        return reply.body

    def _bearer(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._tokens[token]}"}


def may_see_token(url: str, server: str) -> bool:
    """A message can name a file on any host."""
    theirs, ours = urlsplit(url), urlsplit(server)
    return theirs.scheme == ours.scheme and f".{theirs.netloc}".endswith(f".{ours.netloc}") and "\\" not in url
