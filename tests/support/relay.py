"""A way to a server on loopback that can be cut, so that a test has an outage without stopping the server."""

import asyncio
import contextlib
import math
import threading


class Relay:
    def __init__(self, server_port):
        self.port = 0
        self.bytes_carried = 0
        self._server_port = server_port
        self._writers = set()
        self.stalls_over, self.has_stalled = math.inf, False
        self.answer_lag = 0
        """Seconds by which the server's bytes come late."""
        self._is_cut = False

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._listener = self._loop.run_until_complete(asyncio.start_server(self._carry, "127.0.0.1", 0))
        self.port = self._listener.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @contextlib.contextmanager
    def cut(self):
        self._run(self._hang_up())
        try:
            yield
        finally:
            self._is_cut = False

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _hang_up(self):
        self._is_cut = True
        for writer in self._writers:
            writer.transport.abort()

    async def _close(self):
        self._listener.close()
        await self._hang_up()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _carry(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._server_port)
            with contextlib.closing(far_writer):
                if not self._is_cut:
                    self._writers |= {writer, far_writer}
                    await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer, lags=True))
                    self._writers -= {writer, far_writer}

    async def _copy(self, reader, writer, lags=False):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(1 << 16):
                if lags and self.answer_lag:
                    await asyncio.sleep(self.answer_lag)
                while len(data) > self.stalls_over:
                    self.has_stalled = True
                    await asyncio.sleep(0.02)
                self.bytes_carried += len(data)
                writer.write(data)
                await writer.drain()


def kill_in_transit(gateway, monkeypatch, is_the_moment):
    """Kill the gateway just before any relay passes on bytes for which `is_the_moment` holds."""

    async def copy_and_kill(relay, reader, writer, lags=False, copy=Relay._copy):
        def write(data, pass_on=writer.write):
            if is_the_moment(data):
                gateway.kill()
            pass_on(data)

        writer.write = write
        await copy(relay, reader, writer, lags)

    monkeypatch.setattr(Relay, "_copy", copy_and_kill)
