"""One HTTP/1.1 connection, direct or through a proxy. h11 speaks the protocol, over asyncio's streams."""

import asyncio
import base64
import selectors
import ssl
from collections.abc import Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import SplitResult, unquote, urlsplit

import h11

FAILURES = OSError, UnicodeError, h11.ProtocolError
_HEAD_BYTES = 100 << 10
_NEXT_ADDRESS_SECONDS = 0.25  # A network whose IPv6 leads nowhere costs this, and not the whole timeout.


class Route(NamedTuple):
    host: str
    """What to connect to: the name, or an address that it was found to have."""
    port: int
    tls_name: str
    """The name that the certificate must have; empty without TLS."""
    proxy: str
    context: ssl.SSLContext | None

    @property
    def is_relayed(self) -> bool:
        """Whether the proxy reads each request and makes it itself, where otherwise it is a tunnel."""
        return self.proxy.startswith("http") and not self.tls_name


class Connection:
    def __init__(self, route: Route, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.route = route
        self._reader, self._writer = reader, writer
        self._protocol = h11.Connection(h11.CLIENT, _HEAD_BYTES)

    @classmethod
    async def open(cls, route: Route) -> Self:
        proxy = urlsplit(route.proxy)
        connection = cls(route, *await asyncio.open_connection(**await _first_hop(route, proxy)))
        try:
            if proxy.scheme == "https":
                await connection._secure(proxy.hostname)
            if route.tls_name and proxy.scheme.startswith("http"):
                await connection._tunnel(proxy)
            if route.tls_name:
                await connection._secure(route.tls_name)
        except BaseException:
            connection.close()
            raise
        return connection

    def send(self, url: SplitResult, headers: Mapping[str, str], body: bytes | None) -> None:
        """It does not wait for the body to leave: a server may refuse a large one before it has read it."""
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        own = {"host": url.netloc.rpartition("@")[2]} | ({} if body is None else {"content-length": str(len(body))})
        if self.route.is_relayed:
            place = _place(self.route).removesuffix(":80")
            target, own = f"http://{place}{target}", own | _login(urlsplit(self.route.proxy))
        self._write("GET" if body is None else "POST", target, {**own, **headers}, body or b"")

    async def head(self, silence: float | None) -> h11.Response:
        while not isinstance(event := await self._next(silence), h11.Response):
            pass  # An interim response, such as 103.
        return event

    async def read(self, silence: float | None) -> bytes:
        """The next piece of the body, which is empty at its end."""
        event = await self._next(silence)
        return bytes(event.data) if isinstance(event, h11.Data) else b""

    def rest(self) -> bool:
        """Make it ready for another request, if the last one left it fit for that."""
        if set(self._protocol.states.values()) != {h11.DONE} or self._protocol.trailing_data[0]:
            return False
        self._protocol.start_next_cycle()
        return not self._writer.is_closing() and not self._writer.transport.get_write_buffer_size()

    def has_ended(self) -> bool:
        """Between requests, a server has nothing to say but that it is closing."""
        if self._writer.is_closing():
            return True
        with selectors.DefaultSelector() as selector:
            selector.register(self._writer.get_extra_info("socket"), selectors.EVENT_READ)
            return bool(selector.select(0))

    def close(self) -> None:
        self._writer.transport.abort()

    async def _secure(self, name: str | None) -> None:
        assert self.route.context
        await self._writer.start_tls(self.route.context, server_hostname=name)

    async def _tunnel(self, proxy: SplitResult) -> None:
        self._write("CONNECT", _place(self.route), {"host": _place(self.route), **_login(proxy)}, b"")
        answer = await self.head(None)
        if answer.status_code >= 300:
            raise ConnectionError(f"it answered {answer.status_code} {answer.reason.decode('latin-1')}")
        self._protocol = h11.Connection(h11.CLIENT, _HEAD_BYTES)

    def _write(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> None:
        request = h11.Request(method=method, target=target, headers=[*headers.items()])
        events = request, h11.Data(body), h11.EndOfMessage()
        self._writer.write(b"".join(self._protocol.send(each) or b"" for each in events))

    async def _next(self, silence: float | None) -> object:
        while (event := self._protocol.next_event()) is h11.NEED_DATA:
            async with asyncio.timeout(silence):
                data = await self._reader.read(1 << 16)
            if not data and self._protocol.their_state is h11.SEND_RESPONSE:
                raise ConnectionError("it was closed without an answer")
            self._protocol.receive_data(data)
        return event


async def _first_hop(route: Route, proxy: SplitResult) -> dict[str, Any]:
    if proxy.scheme.startswith("socks"):
        return {"sock": await _through_socks(route, proxy)}
    host, port = (proxy.hostname, port_of(proxy)) if route.proxy else (route.host, route.port)
    return {"host": host, "port": port, "happy_eyeballs_delay": _NEXT_ADDRESS_SECONDS}


async def _through_socks(route: Route, proxy: SplitResult) -> object:
    from python_socks import ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy

    name, password = (unquote(each) if each else None for each in (proxy.username, proxy.password))
    socks = Proxy(ProxyType.SOCKS5, proxy.hostname or "", proxy.port or 1080, name, password, rdns=True)
    try:
        return await socks.connect(route.host, route.port)
    except ProxyError as error:
        raise ConnectionError(f"as a SOCKS 5 proxy it failed with '{error}'") from error


def port_of(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _place(route: Route) -> str:
    return f"[{route.host}]:{route.port}" if ":" in route.host else f"{route.host}:{route.port}"


def _login(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"proxy-authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
