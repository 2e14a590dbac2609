"""Model requests through aiohttp, which is slow to import but parses HTTP in C, so that each costs less."""

import contextlib
from collections.abc import AsyncIterator, Mapping

from hermes.core.profile import Profile
from hermes.delivery.client import Client
from hermes.net.http import CONNECT_SECONDS, Http, Response, Stage, explain, with_user_agent
from hermes.net.proxy import proxy_for


class BusyHttp(Http):
    def __init__(self) -> None:
        super().__init__()
        self._client = Client()

    def stream(
        self,
        profile: Profile,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        silence: float | None = None,
        address: str = "",
    ) -> contextlib.AbstractAsyncContextManager[Response]:
        if body is None or address or proxy_for(profile, url):
            return super().stream(profile, url, headers, body, silence, address)
        return self._post(profile, url, headers, body, silence)

    async def close(self) -> None:
        await self._client.close()
        await super().close()

    @contextlib.asynccontextmanager
    async def _post(
        self, profile: Profile, url: str, headers: Mapping[str, str], body: bytes, silence: float | None
    ) -> AsyncIterator[Response]:
        import aiohttp

        request = self._client.session(profile, url).post(
            url,
            data=body,
            headers={"accept-encoding": "identity"} | with_user_agent(headers),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=silence),
            allow_redirects=False,
        )
        stage: Stage = "forming"
        try:
            async with request as raw:
                stage = "talking"
                yield Response(raw.status, raw.raw_headers, raw.content.iter_any())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise explain(error, "connecting", url, "", silence) from error
        except ValueError as error:
            if stage == "talking":
                raise
            raise explain(error, stage, url, "", silence) from error
        except aiohttp.ClientError as error:
            raise explain(error, "talking", url, "", silence) from error
