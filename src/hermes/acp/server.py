"""Hermes as an editor's agent, over the Agent Client Protocol on standard input and output."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, cast

import acp
from acp import schema
from msgspec.structs import replace

from hermes import __version__
from hermes.acp.content import as_servers
from hermes.acp.thread import Thread
from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Account, Profile
from hermes.host.host import Host
from hermes.journal.catalog import list_sessions
from hermes.journal.sessions import SessionRecord, find_session
from hermes.profiles.load import load_with_keys

_HINT = "You are in the user's code editor, which shows Markdown."
_INTERNAL_ERROR, _NOT_FOUND = -32603, -32002


class Server:
    def __init__(self, host: Host, account: Account, name: str) -> None:
        self.threads: dict[str, Thread] = {}
        self._host = host
        self._account = account
        self._name = name
        self._client: acp.Client

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        abilities = {
            "loadSession": True,
            "promptCapabilities": {"image": True, "embeddedContext": True},
            "mcpCapabilities": {"http": True, "sse": True},
            "sessionCapabilities": {"list": {}, "close": {}},
        }
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities.model_validate(abilities),
            agent_info=schema.Implementation(name="hermes", title=f"Hermes ({self._name})", version=__version__),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _as_protocol_error():
            _require_folder(cwd)
            thread = await self._open(await self._profile(), cwd, mcp_servers or (), None)
        return schema.NewSessionResponse(session_id=thread.session.id)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _as_protocol_error():
            _require_folder(cwd)
            profile, thread = await self._profile(), self.threads.get(session_id)
            record = thread.session.journal.session if thread else await self._find(profile, session_id)
            await self.close_session(session_id)
            await (await self._open(profile, cwd, mcp_servers or (), record)).replay()
        return schema.LoadSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        def listed(connection: Any) -> list[tuple[SessionRecord, float]]:
            latest = [each for source in ("acp", "cli") for each in list_sessions(connection, source=source, limit=200)]
            return [(find_session(connection, each.id), each.updated_at) for each in latest]

        with _as_protocol_error():
            found = await self._host.store(await self._profile(), lambda _: None).run(listed)
        sessions = [
            schema.SessionInfo(
                session_id=each.id,
                cwd=each.cwd,
                title=each.title,
                updated_at=datetime.fromtimestamp(at, UTC).isoformat(),
            )
            for each, at in sorted(found, key=lambda pair: -pair[1])
            if cwd in (None, each.cwd)
        ]
        return schema.ListSessionsResponse(sessions=sessions)

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        if session_id not in self.threads:
            raise acp.RequestError(_NOT_FOUND, f"The session {session_id} is not open. Load it first.")
        with _as_protocol_error():
            return await self.threads[session_id].prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if thread := self.threads.get(session_id):
            thread.cancel()

    async def close_session(self, session_id: str, **_: Any) -> None:
        if thread := self.threads.pop(session_id, None):
            await thread.close()

    async def _profile(self) -> Profile:
        """Read anew each time: an editor keeps its agent running for days, and shows its errors only as answers."""
        return await asyncio.to_thread(load_with_keys, self._account, self._name)

    async def _find(self, profile: Profile, session_id: str) -> SessionRecord:
        with contextlib.suppress(HermesError, UnicodeError):
            record = await self._host.store(profile, lambda _: None).run(lambda db: find_session(db, session_id))
            if record.id == session_id:
                return record
        raise acp.RequestError(_NOT_FOUND, f"The profile '{self._name}' has no session {session_id}.")

    async def _open(
        self, profile: Profile, cwd: str, servers: Sequence[object], record: SessionRecord | None
    ) -> Thread:
        config = profile.config
        config = replace(
            config,
            mcp_servers=as_servers(servers) | config.mcp_servers,
            terminal=config.terminal if config.terminal.is_remote else replace(config.terminal, cwd="."),
            # An editor can be asked only to choose, so the model asks in its answer instead.
            agent=replace(config.agent, disabled_toolsets=(*config.agent.disabled_toolsets, "clarify")),
        )
        thread = Thread(self._client)
        session = await self._host.open_session(
            replace(profile, config=config), cwd, thread.hear, thread.ask, resume=record, source="acp"
        )
        session.briefing.hint = _HINT
        thread.begin(session)
        self.threads[session.id] = thread
        return thread


async def serve(account: Account, name: str) -> None:
    reader, writer = await _private_streams()
    async with Host() as host:
        server = Server(host, account, name)
        serving = asyncio.create_task(acp.run_agent(cast(acp.Agent, server), writer, reader))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        await asyncio.wait([serving])
        await asyncio.gather(*map(server.close_session, list(server.threads)))
    if not serving.cancelled():
        serving.result()
    if reader.has_overflowed:
        limit = limits.size_label(limits.ACP_MESSAGE_BYTES)
        raise HermesError(f"A message from the editor is over the limit of {limit}.")


def _require_folder(cwd: str) -> None:
    if not os.path.isabs(cwd) or not os.path.isdir(cwd):
        raise HermesError(f"The session's folder must be the whole path of one that exists, not '{cwd}'.")


class _Lines(asyncio.StreamReader):
    """The SDK would read on past the limit. Which request such a line holds is unknown, so it ends the connection."""

    has_overflowed = False

    async def readuntil(self, separator: Any = b"\n") -> bytes:
        try:
            return await super().readuntil(separator)
        except asyncio.LimitOverrunError:
            self.has_overflowed = True
            return b""


async def _private_streams() -> tuple[_Lines, asyncio.StreamWriter]:
    """From here on, no child and no stray `print` can read from the editor or write to it."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    loop, reader = asyncio.get_running_loop(), _Lines(limits.ACP_MESSAGE_BYTES)
    try:
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
        pipe = await loop.connect_write_pipe(lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), outgoing)
    except (ValueError, OSError):
        raise HermesError(
            "This speaks to an editor through pipes. Name it in your editor's settings as its agent."
        ) from None
    return reader, asyncio.StreamWriter(*pipe, None, loop)


@contextlib.contextmanager
def _as_protocol_error() -> Iterator[None]:
    try:
        yield
    except HermesError as error:
        raise acp.RequestError(_INTERNAL_ERROR, str(error)) from None
