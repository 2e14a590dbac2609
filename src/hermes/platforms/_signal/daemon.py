"""signal-cli's JSON-RPC calls and its stream of events, for one account."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp

from hermes.net.proxy import host_of
from hermes.net.sse import EventParser
from hermes.platforms.base import Json, Link, PlatformError, SettingsError
from hermes.platforms.base.messages import decoded
from hermes.platforms.base.phones import spell_numbers

_CURSOR = "last event"
_SILENT_SECONDS = 60  # It sends a sign of life every 15.
_IO_ERROR, _RATE_LIMIT, _INTERNAL_ERROR = -3, -5, -32603
_NO_ACCOUNT = "signal-cli does not serve SIGNAL_ACCOUNT. `signal-cli listAccounts` shows the numbers that it has."
_REFUSALS = {
    "UNREGISTERED_FAILURE": "The recipient is not on Signal.",
    "IDENTITY_FAILURE": "The recipient's safety number has changed. Accept it with `signal-cli trust`.",
}


class Daemon:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.account = spell_numbers(link.settings.text("ACCOUNT"))
        self._url = re.sub("/api/v1(/.*)?$", "", link.settings.server("HTTP_URL", scheme="http")) + "/api/v1"

    async def call(self, method: str, params: Json, **options: Any) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"account": self.account}}
        reply = await self._link.request("POST", f"{self._url}/rpc", json=request, **options)
        if reply.status != 200:
            raise _unexpected(reply.status)
        answer = reply.json()
        error, result = answer.get("error") or {}, answer.get("result")
        outcome = (error.get("data") or {}).get("response") or result
        if isinstance(outcome, dict) and outcome.get("results"):
            _require_a_success(outcome["results"])
        elif error:
            raise _failure(error)
        return outcome

    async def follow(self, keep: Callable[[Json], Awaitable[None]]) -> None:
        """Newer daemons repeat what came after the last event that we name."""
        link, parser, cursor = self._link, EventParser(), await self._link.recall(_CURSOR)
        try:
            async with link.session(self._url).get(
                f"{self._url}/events",
                params={"account": self.account},
                headers={"Last-Event-ID": cursor} if cursor else {},
                timeout=aiohttp.ClientTimeout(sock_connect=15, sock_read=_SILENT_SECONDS),
            ) as response:
                if response.status != 200:
                    raise SettingsError(_NO_ACCOUNT) if response.status == 400 else _unexpected(response.status)
                link.connected()
                async for chunk in response.content.iter_any():
                    for data in parser.feed(chunk):
                        event = decoded(data, dict, "An event from signal-cli")
                        if event.get("account", self.account) != self.account:
                            raise SettingsError(_NO_ACCOUNT)
                        await keep(event.get("envelope") or {})
                    if parser.last_id not in ("", cursor):
                        await link.remember(_CURSOR, cursor := parser.last_id)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise PlatformError(f"The connection to {host_of(self._url)} broke ({type(error).__name__}).") from None


def _unexpected(status: int) -> PlatformError:
    if status >= 500:
        return PlatformError(f"signal-cli answered HTTP {status}.")
    return SettingsError(
        f"The server answered HTTP {status}. SIGNAL_HTTP_URL must have the very host and port of "
        "`signal-cli daemon --http`. signal-cli-rest-api is another program, and does not work."
    )


def _require_a_success(results: list[Json]) -> None:
    """In a group one is enough, since another try would reach that member twice."""
    kinds = {each.get("type", "") for each in results}
    if "SUCCESS" in kinds:
        return
    if "RATE_LIMIT_FAILURE" in kinds:
        wait = max(each.get("retryAfterSeconds") or 60 for each in results)
        remedy = "`signal-cli submitRateLimitChallenge` may lift the limit."
        raise PlatformError(f"Signal says to wait {wait} seconds. {remedy}", retry_after=min(wait, 600))
    if "NETWORK_FAILURE" in kinds:
        raise PlatformError("signal-cli cannot reach Signal.")
    raise PlatformError(" ".join(_REFUSALS.get(each, f"Signal answered {each}.") for each in kinds), passing=False)


def _failure(error: Json) -> PlatformError:
    code, text = error.get("code"), str(error.get("message", "")).rstrip(".")
    if "account does not exist" in text:
        return SettingsError(_NO_ACCOUNT)
    said = f"signal-cli answered: {text}."
    if code == _RATE_LIMIT or "RateLimit" in text:
        return PlatformError(said, retry_after=60)
    return PlatformError(said, passing=code in (_IO_ERROR, _INTERNAL_ERROR) and "AttachmentInvalid" not in text)
