"""A server at an address, over streamable HTTP or the older SSE."""

import contextlib
import ssl
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from hermes.core import limits
from hermes.core.masking import SHORTEST_SECRET, is_secret_variable
from hermes.mcp.http import http_client
from hermes.mcp.oauth import Login
from hermes.mcp.reaching import causes
from hermes.mcp.servers import Target
from hermes.net.proxy import host_of

# The SDK's words for an HTTP error that has no JSON-RPC body.
_VAGUE = ("Server returned an error response", "Not Found")
_NOT_STREAMABLE = (400, 404, 405)


class Remote:
    def __init__(self, target: Target) -> None:
        self._target = target
        settings = target.settings
        self._login = Login(target) if settings.uses_oauth else None
        self._is_sse = settings.transport.lower() == "sse"
        self._status = 0

    @contextlib.asynccontextmanager
    async def transport(self, lost: Callable[[], None]) -> AsyncIterator[Any]:
        settings, size = self._target.settings, limits.MCP_MESSAGE_BYTES
        client = http_client(self._target.profile, on_stream_end=lost if self._is_sse else None)
        client.headers.update(settings.headers)
        client.event_hooks["response"].append(self._on_response)
        if self._login:
            client.auth = await self._login.auth()
        if self._is_sse:
            async with sse_client(
                settings.url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=size
            ) as streams:
                yield streams
        else:
            async with (
                client,
                streamable_http_client(
                    settings.url, http_client=client, max_sse_event_size=size, keep_open_on_network_error=True
                ) as streams,
            ):
                yield streams

    def fall_back(self) -> bool:
        self._is_sse = not self._target.settings.transport and self._status in _NOT_STREAMABLE
        return self._is_sse

    def explain(self, error: BaseException) -> str | None:
        found, place = causes(error), host_of(self._target.settings.url)
        if any(isinstance(each, ssl.SSLCertVerificationError) or "CERTIFICATE_VERIFY" in str(each) for each in found):
            return f"the certificate of {place} is not trusted. Set SSL_CERT_FILE to its authority's PEM file"
        if self._login and (advice := self._login.explain(found)):
            return advice
        for each in found:
            if isinstance(each, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                return f"cannot connect to {place} ({str(each) or 'no answer'}). Check the url, and that it is up"
            if isinstance(each, httpx2.RequestError):
                return f"the connection to {place} broke ({str(each) or type(each).__name__})"
            if self._status and (isinstance(each, httpx2.HTTPStatusError) or str(each) in _VAGUE):
                check = {401: ". Check the key in its headers", 404: ". Check the url"}.get(self._status, "")
                return f"{place} answered HTTP {self._status}{check}"
        return None

    def secrets(self) -> Iterable[str]:
        headers = self._target.settings.headers.items()
        found = [value for name, value in headers if is_secret_variable(name.replace("-", "_"), value)]
        return [
            each for each in (*found, *(self._login.secrets() if self._login else ())) if len(each) >= SHORTEST_SECRET
        ]

    async def close(self) -> None:
        pass

    async def _on_response(self, response: httpx2.Response) -> None:
        request = response.request
        if response.status_code >= 400 and (request.method == "POST" or self._is_sse):
            self._status = response.status_code
        # Servers that follow the TypeScript SDK's examples say 400, not 404, for a session that they have forgotten.
        may_be_forgotten = response.status_code == 400 and "mcp-session-id" in request.headers
        if may_be_forgotten and b"session" in (await response.aread()).lower():
            response.status_code = 404
