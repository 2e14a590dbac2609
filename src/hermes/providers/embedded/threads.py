import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but Ctrl-C need not wait for minutes of work that cannot be interrupted."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:  # noqa: BLE001 (passed on; a Rust panic is no Exception)
                future.set_exception(error if isinstance(error, Exception) else RuntimeError(str(error)))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
