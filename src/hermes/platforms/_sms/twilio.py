"""Twilio's REST API, and its signatures."""

import base64
import hmac
import re
from collections.abc import Iterable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from hermes.platforms.base import Json, Link, PlatformError, Reply, Settings, SettingsError
from hermes.platforms.base.callbacks import is_same_secret
from hermes.platforms.base.serving import RequestError

_VERSION = "/2010-04-01"
_NOT_OUR_NUMBER = (21212, 21606, 21659, 21660)


class Twilio:
    def __init__(self, link: Link) -> None:
        self._link = link
        account = link.settings.text("ACCOUNT_SID")
        if not re.fullmatch("AC[0-9A-Za-z]+", account):
            raise SettingsError("TWILIO_ACCOUNT_SID must be the account's SID, which begins with AC.")
        self._server = link.settings.server(default="https://api.twilio.com").partition(_VERSION)[0]
        self._account = f"{_VERSION}/Accounts/{account}/"
        login = base64.b64encode(f"{account}:{link.settings.token('AUTH_TOKEN')}".encode())
        self._headers = {"Authorization": f"Basic {login.decode()}"}

    async def call(self, method: str, path: str, **options: Any) -> Reply:
        """`path` lies within the account, unless it begins with a slash."""
        url = self._server + self._account * (not path.startswith("/")) + path
        reply = await self._link.request(method, url, headers=self._headers, **options)
        if reply.status < 300:
            return reply
        error = reply.json() if reply.body.startswith(b"{") else {}
        said = f"Twilio answered {error.get('code') or reply.status}: {error.get('message', 'no reason')}".rstrip(".")
        if reply.status == 401:
            raise SettingsError(f"{said}. Check TWILIO_ACCOUNT_SID and TWILIO_AUTH_TOKEN.")
        if error.get("code") in _NOT_OUR_NUMBER:
            raise SettingsError(f"{said}. Check TWILIO_PHONE_NUMBER.")
        if reply.status == 429:
            raise PlatformError(f"{said}.", retry_after=reply.seconds() or 1)
        raise reply.failure(f"{said}.")

    async def messages(self, query: Mapping[str, str]) -> list[Json]:
        """The oldest first."""
        page = (await self.call("GET", "Messages.json", params=query)).json()
        found: list[Json] = page.get("messages", [])
        while more := page.get("next_page_uri"):
            page = (await self.call("GET", "/" + more.lstrip("/"))).json()
            found += page.get("messages", [])
        return found[::-1]


def time_of(date: str) -> float:
    return parsedate_to_datetime(date).timestamp()


def verify(settings: Settings, headers: Mapping[str, str], fields: Iterable[tuple[str, str]]) -> None:
    """The signature covers the public address, which a proxy hides from us. So that comes from the settings."""
    chosen = headers.get("X-Twilio-Webhooks-Signature-Settings", "")
    name = "SIGNING_SECRET" if "key=" in chosen else "AUTH_TOKEN"
    secret, digest = settings.text(name).encode(), "sha256" if "HMAC_SHA256" in chosen.upper() else "sha1"
    signed = "".join(key + value for key, value in sorted(set(fields)))
    for url in _spellings(settings.text("WEBHOOK_URL")) if secret else ():
        expected = base64.b64encode(hmac.digest(secret, (url + signed).encode(errors="replace"), digest)).decode()
        if is_same_secret(headers.get("X-Twilio-Signature", ""), expected):
            return
    raise RequestError(403, f"It is not signed with {settings.variable(name)} for exactly SMS_WEBHOOK_URL.")


def _spellings(url: str) -> list[str]:
    """Twilio signs it with or without the port, and never with a login or a fragment."""
    parts = urlsplit(url)._replace(fragment="")
    host = re.sub(r"^.*@|:[0-9]*$", "", parts.netloc)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return [parts._replace(netloc=each).geturl() for each in (host, f"{host}:{port}")]
