"""An aiohttp server on loopback, in a thread of its own, for fakes that must hold many connections."""

import asyncio
import threading

from aiohttp import web

from support.ports import free_port


class BackgroundServer:
    async def handle(self, request):
        raise NotImplementedError

    def start(self):
        async def listen():
            self._runner = web.ServerRunner(web.Server(self.handle, handler_cancellation=True), shutdown_timeout=0.01)
            await self._runner.setup()
            await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=4096).start()

        self.run(listen())

    def stop(self):
        self.run(self._runner.cleanup())

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    def __enter__(self):
        self.port = free_port()  # So that it is still free when a test stops the server and starts it again.
        self.url = f"http://127.0.0.1:{self.port}"
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
