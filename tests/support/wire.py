"""One request and its reply, without a socket."""

import asyncio
import contextlib
from pathlib import Path
from types import SimpleNamespace

import msgspec

from hermes.core.config import Config
from hermes.core.config.models import ModelConfig
from hermes.core.entries import ToolSpec, User
from hermes.core.model import Request
from hermes.core.profile import Account, Profile, Secrets
from hermes.providers.endpoint import resolve_endpoint
from hermes.providers.remote import exchange_type
from hermes.providers.wires.exchange import Terms

READ_FILE = ToolSpec("read_file", "Reads.", {"type": "object", "properties": {"path": {"type": "string"}}})
REQUEST = Request("Be brief.", (User("go"),), (READ_FILE,))
PROFILE = Profile("default", Account(Path("/absent"), Path("/absent"), {}), Config(), Secrets({}))


def endpoint_of(provider="custom", name="scripted", **settings):
    address = {"base_url": "http://model.test/v1"} if provider == "custom" else {}
    return resolve_endpoint(PROFILE, ModelConfig(name, provider, api_key="the-secret-key", **address | settings))


def exchange_with(endpoint, request=REQUEST):
    terms = Terms(endpoint, "the-secret-key", "THE_KEY", "session-1", endpoint.settings.max_tokens)
    return exchange_type(endpoint)(terms, request, lambda event: None)


def body_for(endpoint, request=REQUEST):
    return msgspec.json.decode(msgspec.json.encode(exchange_with(endpoint, request).body()))


async def receive(endpoint, *chunks):
    async def each():
        for chunk in chunks:
            yield chunk

    return await receive_from(endpoint, each())


async def receive_from(endpoint, chunks):
    @contextlib.asynccontextmanager
    async def stream(*_):
        yield SimpleNamespace(status=200, headers={}, chunks=chunks, read=lambda limit: asyncio.sleep(0))

    return await exchange_with(endpoint).run(PROFILE, SimpleNamespace(stream=stream))
