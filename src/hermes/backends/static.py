"""This machine's files, to read and search only."""

from collections.abc import AsyncGenerator

from hermes.core.backend import Backend, Launch, Process, Sink
from hermes.core.errors import ToolError

_REFUSAL = "terminal.backend is static, which allows no commands and no writes."


class StaticBackend:
    def __init__(self, local: Backend) -> None:
        self.cwd = local.cwd
        self.env = local.env
        self.python = local.python
        self._local = local

    async def start(self, launch: Launch, output: Sink, errors: Sink) -> Process:
        raise ToolError(_REFUSAL)

    def read(self, path: str) -> AsyncGenerator[bytes, None]:
        return self._local.read(path)

    async def write(self, path: str, data: bytes) -> None:
        raise ToolError(_REFUSAL)

    async def move(self, path: str, target: str) -> None:
        raise ToolError(_REFUSAL)

    async def remove(self, path: str) -> None:
        raise ToolError(_REFUSAL)

    def explain(self, output: str) -> str | None:
        return self._local.explain(output)

    async def close(self) -> None:
        """The local back end is closed by its owner."""
