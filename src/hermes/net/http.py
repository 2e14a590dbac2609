"""Streaming HTTP for every profile in the process.

Importing httpx2 or aiohttp would add a third to a one-shot's time, and their cookie jars would hand one profile's
cookies to the next.
"""

import asyncio
import contextlib
import errno
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Mapping
from typing import Literal
from urllib.parse import SplitResult, quote, urlsplit

from hermes import __version__
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.net import tls
from hermes.net.connection import FAILURES, Connection, Route, port_of
from hermes.net.proxy import host_of, proxy_for, without_urls

Stage = Literal["forming", "connecting", "talking"]

CONNECT_SECONDS = 10
_IDLE_SECONDS = 30
_MOST_IDLE = 128


class NetworkError(HermesError):
    def __init__(self, message: str, *, passing: bool = True) -> None:
        super().__init__(message)
        self.passing = passing


class SilenceError(NetworkError):
    pass


class Response:
    def __init__(self, status: int, headers: Iterable[tuple[bytes, bytes]], chunks: AsyncIterator[bytes]) -> None:
        self.status = status
        self.headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in headers}
        self.chunks = chunks

    async def read(self, limit: int) -> bytes:
        """The body, or its first `limit` bytes."""
        body = bytearray()
        async for chunk in self.chunks:
            body += chunk
            if len(body) >= limit:
                break
        return bytes(body[:limit])


class Http:
    """Connections are shared; credentials travel with each request, and nothing else is remembered."""

    def __init__(self) -> None:
        self._contexts: dict[tuple[str, str], ssl.SSLContext] = {}
        self._idle: list[tuple[Connection, float]] = []

    def stream(
        self,
        profile: Profile,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        silence: float | None = None,
        address: str = "",
    ) -> contextlib.AbstractAsyncContextManager[Response]:
        """POST `body`, or GET without one. `silence` is how many seconds the server may say nothing.

        With `address`, the connection goes to that IP address, and the host's name is not looked up again.
        """
        parts = urlsplit(quote(url, safe="%/:=&?~#+!$,;'@()*[]"))
        return self._exchange(self._route(profile, parts, address), parts, with_user_agent(headers), body, silence)

    async def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()
        await asyncio.sleep(0)  # The sockets close in the loop's next round.

    def _route(self, profile: Profile, url: SplitResult, address: str) -> Route:
        try:
            host, port = url.hostname if url.scheme in ("http", "https") else None, port_of(url)
        except ValueError:
            host = None
        if not host:
            raise NetworkError("The server's address is not one. Write it like https://host:port.", passing=False)
        proxy, context = proxy_for(profile, url.geturl()), None
        if url.scheme == "https" or proxy.startswith("https:"):
            authorities = tls.extra_authorities(profile)
            if authorities not in self._contexts:
                self._contexts[authorities] = tls.make_context(*authorities)
            context = self._contexts[authorities]
        return Route(address or host, port, host if url.scheme == "https" else "", proxy, context)

    @contextlib.asynccontextmanager
    async def _exchange(
        self, route: Route, url: SplitResult, headers: Mapping[str, str], body: bytes | None, silence: float | None
    ) -> AsyncIterator[Response]:
        @contextlib.contextmanager
        def explaining(stage: Stage) -> Iterator[None]:
            try:
                yield
            except FAILURES as error:
                raise explain(error, stage, url.geturl(), route.proxy, silence) from error

        async def chunks() -> AsyncGenerator[bytes]:
            with explaining("talking"):
                while chunk := await connection.read(silence):
                    yield chunk

        with explaining("connecting"):
            async with asyncio.timeout(CONNECT_SECONDS):
                connection = self._take(route) or await Connection.open(route)
        try:
            with explaining("forming"):
                connection.send(url, headers, body)
            with explaining("talking"):
                head = await connection.head(silence)
            async with contextlib.aclosing(chunks()) as content:
                yield Response(head.status_code, head.headers, content)
        finally:
            self._put_back(connection)

    def _take(self, route: Route) -> Connection | None:
        for at, (connection, since) in reversed([*enumerate(self._idle)]):
            if connection.route == route:
                del self._idle[at]
                if time.monotonic() - since < _IDLE_SECONDS and not connection.has_ended():
                    return connection
                connection.close()
        return None

    def _put_back(self, connection: Connection) -> None:
        now = time.monotonic()
        if connection.rest():
            self._idle.append((connection, now))
        else:
            connection.close()
        while self._idle and (len(self._idle) > _MOST_IDLE or now - self._idle[0][1] > _IDLE_SECONDS):
            self._idle.pop(0)[0].close()


def with_user_agent(headers: Mapping[str, str]) -> dict[str, str]:
    return {"user-agent": f"hermes-runtime/{__version__}"} | {name.lower(): value for name, value in headers.items()}


def explain(error: Exception, stage: Stage, url: str, proxy: str, silence: float | None) -> NetworkError:
    place = host_of(url) + (f" through the proxy {host_of(proxy)}" if proxy else "")
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    if untrusted := next((each for each in causes if isinstance(each, ssl.SSLCertVerificationError)), None):
        return NetworkError(
            f"The certificate of {place} is not trusted ({getattr(untrusted, 'verify_message', untrusted)}). "
            "If your company has its own authority, set SSL_CERT_FILE to that authority's PEM file.",
            passing=False,
        )
    is_timeout = isinstance(error, TimeoutError)
    if stage == "connecting":
        reason = "no answer" if is_timeout else getattr(error, "strerror", None) or str(error)
        # For a name with several addresses, asyncio keeps only the texts of their errors.
        if any(f"[Errno {errno.ECONNREFUSED}]" in str(each) for each in causes):
            reason = "connection refused"
        return NetworkError(f"Cannot connect to {place} ({reason}). Check the address, and that the server is up.")
    if is_timeout and silence:
        return SilenceError(f"{place} sent nothing for {silence:g} seconds.")
    if stage == "forming":  # Its own text would quote the header at fault, which may be the key.
        return NetworkError(f"The request to {place} has a character that HTTP does not allow.", passing=False)
    return NetworkError(f"The connection to {place} broke ({without_urls(error) or type(error).__name__}).")
