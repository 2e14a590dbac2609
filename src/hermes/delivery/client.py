"""HTTP to chat platforms, for every profile in the process. aiohttp holds a thousand long polls with ease."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.net import tls
from hermes.net.proxy import host_of, proxy_for, without_urls
from hermes.platforms.base import ClosedError, PlatformError, Reply, SettingsError, Socket, TooLargeError

if TYPE_CHECKING:
    import aiohttp

_CONNECT_SECONDS = 15
_PING_SECONDS = 30


class Client:
    def __init__(self) -> None:
        self._sessions: dict[tuple[str, tuple[str, str]], aiohttp.ClientSession] = {}

    def session(self, profile: Profile, url: str) -> "aiohttp.ClientSession":
        """One that goes through the profile's proxy, trusts its authorities, and keeps no cookies."""
        try:
            key = proxy_for(profile, url), tls.extra_authorities(profile)
            if key not in self._sessions:
                self._sessions[key] = _open_session(*key)
        except (HermesError, ValueError) as error:
            raise SettingsError(str(error)) from error
        return self._sessions[key]

    async def request(
        self, profile: Profile, method: str, url: str, seconds: float, limit: int, **options: Any
    ) -> Reply:
        import aiohttp

        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=_CONNECT_SECONDS)
        session = self.session(profile, url)
        with _reaching(url):
            async with session.request(method, url, timeout=timeout, **options) as response:
                body = bytearray()
                while (response.content_length or 0) <= limit and (chunk := await response.content.readany()):
                    body += chunk
                    if len(body) > limit:
                        break
                if max(len(body), response.content_length or 0) > limit:
                    raise TooLargeError(limit)
                return Reply(response.status, response.headers, bytes(body))

    @contextlib.asynccontextmanager
    async def socket(self, profile: Profile, url: str, **options: Any) -> AsyncIterator[Socket]:
        from aiohttp import ClientWSTimeout

        session = self.session(profile, re.sub("^ws", "http", url))
        options = {"heartbeat": _PING_SECONDS, "max_msg_size": limits.PLATFORM_REPLY_BYTES, **options}
        with _reaching(url):
            async with asyncio.timeout(2 * _CONNECT_SECONDS):
                connection = await session.ws_connect(url, timeout=ClientWSTimeout(ws_close=1), **options)
        async with connection:
            yield Socket(connection)

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()


@contextlib.contextmanager
def _reaching(url: str) -> Iterator[None]:
    import aiohttp

    try:
        yield
    except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
        raise SettingsError("The server's address is not one. Write it like https://host:port.") from None
    except aiohttp.WSServerHandshakeError as error:
        raise ClosedError(error.status) from None
    except Exception as error:
        if not isinstance(error, aiohttp.ClientError | OSError) and "socks" not in type(error).__module__:
            raise
        reason = getattr(error, "certificate_error", None) or getattr(error, "strerror", None)
        reason = reason or ("no answer in time" if isinstance(error, TimeoutError) else type(error).__name__)
        raise PlatformError(f"Cannot reach {host_of(url)} ({without_urls(reason)}).") from None


def _open_session(proxy: str, authorities: tuple[str, str]) -> "aiohttp.ClientSession":
    import aiohttp

    settings: dict[str, Any] = {"limit": 0, "ssl": tls.make_context(*authorities)}
    if proxy.startswith("socks"):
        from aiohttp_socks import ProxyConnector

        connector = ProxyConnector.from_url(proxy.replace("socks5h", "socks5", 1), rdns=True, **settings)
        return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
    plain = aiohttp.TCPConnector(**settings)
    return aiohttp.ClientSession(connector=plain, cookie_jar=aiohttp.DummyCookieJar(), proxy=proxy or None)
