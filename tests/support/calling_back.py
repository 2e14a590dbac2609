"""How a fake posts to a gateway's webhook."""

import queue
import threading
import time
from urllib.parse import urlsplit

from support.posting import request


class Caller:
    """In order, from a thread of its own. With `repeats`, each until it is answered with 200."""

    def __init__(self, repeats):
        self.taken = 0
        self._repeats = repeats
        self._queue = queue.Queue()
        self._is_closed = False
        threading.Thread(target=self._work, daemon=True).start()

    def post(self, url, body, headers):
        parts = urlsplit(url)
        assert parts.hostname == "127.0.0.1"
        self._queue.put((parts.port, "POST", parts.path, body, headers))

    def close(self):
        self._is_closed = True
        self._queue.put(None)

    def _work(self):
        while call := self._queue.get():
            while not self._is_closed and not self._is_taken(call) and self._repeats:
                time.sleep(0.05)

    def _is_taken(self, call):
        try:
            is_taken = request(*call).status == 200
        except OSError:
            return False
        self.taken += is_taken
        return is_taken
