"""A server that runs here, confined like any command of the agent's. The SDK's own launcher cannot do that."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

import anyio
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import SessionMessage

from hermes.core.masking import SHORTEST_SECRET, is_secret_variable
from hermes.core.text import one_line, well_formed_json
from hermes.mcp.reaching import causes
from hermes.mcp.servers import Target
from hermes.sandbox.program import Program


class Stdio:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._program = Program(target.profile, target.settings, target.cwd, target.emit)

    @contextlib.asynccontextmanager
    async def transport(self, lost: Callable[[], None]) -> AsyncIterator[Any]:
        to_client, received = anyio.create_memory_object_stream[SessionMessage](float("inf"))
        sent, from_client = anyio.create_memory_object_stream[SessionMessage](0)

        def end() -> None:
            to_client.close()
            lost()

        def take(line: str) -> None:
            message = SessionMessage(_read_message(line))
            with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                to_client.send_nowait(message)

        async def write() -> None:
            async for each in from_client:
                await self._program.send(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode())

        with to_client, received, sent, from_client:
            async with self._program.running(take, end):
                writing = asyncio.create_task(write())
                try:
                    yield received, sent
                finally:
                    writing.cancel()

    def fall_back(self) -> bool:
        return False

    def explain(self, error: BaseException) -> str | None:
        is_its_doing = any(isinstance(each, ConnectionClosedError | TimeoutError) for each in causes(error))
        return self._program.explain() if is_its_doing else None

    def secrets(self) -> Iterable[str]:
        given = self._target.settings.env.items()
        return [value for name, value in given if len(value) >= SHORTEST_SECRET and is_secret_variable(name, value)]

    async def close(self) -> None:
        await self._program.close()


def _read_message(line: str) -> types.JSONRPCMessage:
    """ValueError means that the line is none. An answer is never dropped, or its call would wait for its timeout."""
    try:
        return types.jsonrpc_message_adapter.validate_json(well_formed_json(line), by_name=False)
    except ValueError:
        fields = None
        with contextlib.suppress(ValueError, RecursionError):
            fields = json.loads(line, strict=False)
        if not (isinstance(fields, dict) and "jsonrpc" in fields and "id" in fields) or "method" in fields:
            raise
    error = types.ErrorData(code=types.PARSE_ERROR, message=f"Its answer is not JSON-RPC: {one_line(line, 300)}")
    return types.JSONRPCError(jsonrpc="2.0", id=fields["id"], error=error)
