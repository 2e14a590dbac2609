"""This machine."""

import asyncio
import errno
import os
import stat
import sys
from collections.abc import AsyncGenerator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from hermes.core.backend import Launch, Process, Sink
from hermes.core.context import Context
from hermes.core.errors import ToolError
from hermes.sandbox.environment import child_environment
from hermes.storage.files import replace_file

if TYPE_CHECKING:
    from hermes.sandbox.keeper import Keeper
    from hermes.sandbox.process import KeptProcess

T = TypeVar("T")
_CHUNK = 256 * 1024


class LocalBackend:
    def __init__(self, ctx: Context) -> None:
        self.cwd = ctx.cwd
        self.env: Mapping[str, str] = child_environment(ctx.profile)
        self.python = sys.executable
        self._keeper: Keeper | None = None
        self._processes: list[KeptProcess] = []
        # Not asyncio's own pool, where a slow disk would hold up everyone's DNS look-ups.
        self._threads = ThreadPoolExecutor(4)

    async def start(self, launch: Launch, output: Sink, errors: Sink) -> Process:
        from hermes.sandbox.keeper import Keeper
        from hermes.sandbox.process import KeptProcess

        if self._keeper is None or not self._keeper.is_alive:
            self._keeper = Keeper()
        process = await KeptProcess.start(self._keeper, launch, output, errors)
        self._processes = [each for each in self._processes if not each.is_spent] + [process]
        return process

    async def read(self, path: str) -> AsyncGenerator[bytes, None]:
        file, chunk = await self._in_thread(lambda: _open_and_read(path))
        with file:
            yield chunk
            while len(chunk) == _CHUNK:
                chunk = await self._in_thread(lambda: file.read(_CHUNK))
                yield chunk

    async def write(self, path: str, data: bytes) -> None:
        await self._in_thread(lambda: _write(Path(path), data))

    async def move(self, path: str, target: str) -> None:
        import shutil

        await self._in_thread(lambda: os.makedirs(os.path.dirname(target), exist_ok=True))
        await self._in_thread(lambda: shutil.move(path, target))

    async def remove(self, path: str) -> None:
        await self._in_thread(lambda: os.unlink(path))

    def explain(self, output: str) -> str | None:
        return None

    async def close(self) -> None:
        if self._keeper:
            await self._keeper.close()
        for process in self._processes:
            process.close()
        self._threads.shutdown(wait=False)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


def _open_and_read(path: str) -> tuple[BinaryIO, bytes]:
    _require_regular(path, os.stat(path))
    # Non-blocking, in case it has just been swapped for a pipe.
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    try:
        return file, file.read(_CHUNK)
    except BaseException:
        file.close()
        raise


def _write(path: Path, data: bytes) -> None:
    if path.exists():
        status = path.stat()
        _require_regular(str(path), status)
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only", str(path))
        # Replacing would part it from its hard links, or is impossible.
        if status.st_nlink > 1 or not os.access(path.resolve().parent, os.W_OK):
            path.write_bytes(data)
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        replace_file(path, data, new_mode=0o666)
    except OSError as error:
        if error.errno != errno.EBUSY:  # A single file mounted into a container.
            raise OSError(error.errno, error.strerror, str(path)) from error
        path.write_bytes(data)


def _require_regular(path: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{path} is a folder. To list it, use search_files with target=files.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{path} is a device, pipe or socket, not a file.")
