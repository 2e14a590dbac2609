"""The HTTP client that the SDK needs, with the profile's proxy and authorities. None is shared, nor are its cookies."""

from collections.abc import AsyncIterator, Callable

import httpx2

from hermes import __version__
from hermes.core import limits
from hermes.core.profile import Profile
from hermes.core.text import well_formed_json
from hermes.net import tls
from hermes.net.proxy import proxy_for

_CONNECT_SECONDS = 10


def http_client(profile: Profile, on_stream_end: Callable[[], None] | None = None) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        transport=_Transport(profile, on_stream_end),
        headers={"user-agent": f"hermes-runtime/{__version__}", "accept-encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # Each call has a timeout of its own.
        trust_env=False,
    )


class _Transport(httpx2.AsyncBaseTransport):
    """A login goes to other hosts than its server, so the proxy is chosen for each request."""

    def __init__(self, profile: Profile, on_stream_end: Callable[[], None] | None) -> None:
        self._profile = profile
        self._on_stream_end = on_stream_end
        self._routes: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = proxy_for(self._profile, str(request.url))
        if proxy not in self._routes:
            context = tls.make_context(*tls.extra_authorities(self._profile))
            through = httpx2.Proxy(proxy, ssl_context=context if proxy.startswith("https") else None) if proxy else None
            self._routes[proxy] = httpx2.AsyncHTTPTransport(verify=context, proxy=through, trust_env=False)
        response = await self._routes[proxy].handle_async_request(request)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        is_events = response.headers.get("content-type", "").startswith("text/event-stream") and response.is_success
        response.stream = _Body(response.stream, is_events, self._on_stream_end)
        if response.headers.get("content-encoding", "identity") == "identity":
            response.stream = _WellFormed(response.stream)
        return response

    async def aclose(self) -> None:
        while self._routes:
            await self._routes.popitem()[1].aclose()


class _Body(httpx2.AsyncByteStream):
    """The SDK limits the size of an event, but not that of a plain answer."""

    def __init__(self, stream: httpx2.AsyncByteStream, is_events: bool, on_end: Callable[[], None] | None) -> None:
        self._stream = stream
        self._is_events = is_events
        self._on_end = on_end

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in self._stream:
                size += len(chunk)
                if size > limits.MCP_MESSAGE_BYTES and not self._is_events:
                    raise httpx2.ReadError(
                        f"an answer is over the limit of {limits.size_label(limits.MCP_MESSAGE_BYTES)}"
                    )
                yield chunk
        finally:
            if self._is_events and self._on_end:
                self._on_end()

    async def aclose(self) -> None:
        await self._stream.aclose()


class _WellFormed(httpx2.AsyncByteStream):
    """The SDK cannot read half a character, and over the older SSE it would leave the call waiting."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = bytearray()
        async for chunk in self._stream:
            held += chunk
            # An escape, or a pair of them, never spans one of these.
            if cut := max(map(chunk.rfind, b'\r\n"')) + 1:
                end = len(held) - len(chunk) + cut
                yield _mended(held[:end])
                del held[:end]
            elif len(held) > limits.MCP_MESSAGE_BYTES:  # For the SDK to refuse.
                yield bytes(held)
                held.clear()
        yield _mended(held)

    async def aclose(self) -> None:
        await self._stream.aclose()


def _mended(data: bytearray) -> bytes:
    return well_formed_json(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
