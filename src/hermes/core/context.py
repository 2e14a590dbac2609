"""A tool's whole world."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from hermes.core.budget import Budget
from hermes.core.entries import Compaction, Entry, Note, ToolResult, TurnEnd
from hermes.core.events import Ask, Emit
from hermes.core.history import this_turn
from hermes.core.profile import Profile

if TYPE_CHECKING:
    from hermes.core.tool import Tool

_SHORT_RESULT = 8_000
_CHARACTERS_PER_TOKEN = 4


class Journal(Protocol):
    """One session's entries."""

    @property
    def entries(self) -> Sequence[Entry]: ...

    async def append(self, *entries: Entry) -> None:
        """Extend `entries` at once, and return when they are on disk. Cancelling does not stop the write."""


class Resource(Protocol):
    async def close(self) -> None: ...


async def close_resources(resources: dict[Any, Resource]) -> None:
    """The newest first, as it may rest on an older one. One that fails leaves no other open."""
    if resources:
        try:
            await resources.popitem()[1].close()
        finally:
            await close_resources(resources)


class Spawner(Protocol):
    """The host, for tools that start sessions of their own."""

    async def run_job(self, profile: Profile, name: str) -> dict[str, Any]:
        """Run a scheduled job now, and report on that run."""

    async def delegate(
        self, ctx: "Context", errands: Sequence[Mapping[str, Any]], *, may_delegate: bool
    ) -> dict[str, Any]:
        """Have a sub-agent do each, and wait for all of them."""


class Observers(Protocol):
    """The hooks of a session's plugins. A session without plugins has none."""

    async def fire(self, hook: str, ctx: "Context", **given: Any) -> list[Any]: ...


R = TypeVar("R", bound=Resource)
S = TypeVar("S")


class Inbox:
    """News for the model that arrives on its own time, such as the end of a background job."""

    def __init__(self) -> None:
        self._notes: list[str] = []
        self.filled = asyncio.Event()

    def put(self, note: str) -> None:
        self._notes.append(note)
        self.filled.set()

    def take(self) -> list[str]:
        notes, self._notes = self._notes, []
        self.filled.clear()
        return notes


class Context(Struct, frozen=True):
    profile: Profile
    session: str
    cwd: str
    """The folder in which the session starts."""
    journal: Journal
    emit: Emit
    ask: Ask
    budget: Budget
    inbox: Inbox
    resources: dict[Any, Any]
    context_length: int | None = None
    ephemeral: str = ""
    """System text that is sent with each request, and never stored."""
    after_turn: list[Callable[[], Awaitable[None]]] = []
    """To be called when the turn ends, however it ends."""
    tools: Mapping[str, "Tool"] = {}
    """Those that are offered in this turn, each behind its guards."""
    services: Mapping[object, Any] = {}

    def find(self, kind: Callable[..., S]) -> S:
        """Something that outlives the session, such as the host's connections."""
        service: S = self.services[kind]
        return service

    def use(self, make: Callable[["Context"], R]) -> R:
        """The session's one `make(ctx)`, such as its shell: made on first use, closed with the session."""
        if make not in self.resources:
            self.resources[make] = make(self)
        resource: R = self.resources[make]
        return resource

    async def record(self, *entries: Entry) -> None:
        """Store entries, and only then tell the front end. No secret is stored from a tool or an error."""
        entries = tuple(map(self._masked, entries))
        await self.journal.append(*entries)
        for entry in entries:
            self.emit(entry)

    def _masked(self, entry: Entry) -> Entry:
        if not (isinstance(entry, ToolResult | Note) or (isinstance(entry, TurnEnd) and entry.detail)):
            return entry
        from hermes.core.redaction import Redactor

        redact = self.use(Redactor)
        if isinstance(entry, TurnEnd):
            return replace(entry, detail=redact(entry.detail))
        return replace(entry, text=redact(entry.text))

    @property
    def saved_results(self) -> Path:
        return self.profile.home / "cache" / "results" / self.session

    def room(self) -> int:
        """How many characters the next tool result may take. It shrinks, but never too far to page with."""
        limits = self.profile.config.tool_output
        each, turn = limits.max_bytes, limits.turn_bytes
        if self.context_length:
            window = self.context_length * _CHARACTERS_PER_TOKEN
            each, turn = min(each, max(1000, window // 6)), min(turn, window // 2)
        used = 0
        for entry in this_turn(self.journal.entries):
            if isinstance(entry, ToolResult | Compaction):
                used = used + len(entry.text) if isinstance(entry, ToolResult) else 0
        return min(each, max(turn - used, _SHORT_RESULT))
