"""A place where commands run and files live. The terminal and the file tools know nothing else of it."""

from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Protocol

from msgspec import Struct

Sink = Callable[[bytes], None]


class Launch(Struct, frozen=True):
    argv: tuple[str, ...]
    cwd: str
    env: Mapping[str, str]
    takes_input: bool = False
    """Otherwise the process reads end-of-file at once."""
    pty: bool = False
    """Input and output go through a terminal. Errors keep their own pipe."""
    unconfined: bool = False
    """The user has approved this one command to run outside the profile's isolation."""


class Process(Protocol):
    async def wait(self) -> int:
        """The exit code, once all that the process wrote is delivered. Its children are not waited for."""

    async def stop(self) -> None:
        """End it and all that it started: politely first, then by force."""

    async def write(self, data: bytes) -> None: ...

    async def close_input(self) -> None: ...


class Backend(Protocol):
    """Paths are absolute. Failures are OSError, or HermesError when the place itself is out of reach."""

    cwd: str
    """Where a session starts."""
    env: Mapping[str, str]
    """The variables that its first command gets."""
    python: str

    async def start(self, launch: Launch, output: Sink, errors: Sink) -> Process: ...

    def read(self, path: str) -> AsyncGenerator[bytes, None]: ...

    async def write(self, path: str, data: bytes) -> None:
        """Replace a file whole, creating its folders."""

    async def move(self, path: str, target: str) -> None: ...

    async def remove(self, path: str) -> None: ...

    def explain(self, output: str) -> str | None:
        """If a failed command's output shows that isolation stopped it: why, and what would allow it."""

    async def close(self) -> None:
        """End every process that is still running."""
