"""What the fakes of Discord, Slack and Mattermost share."""

import asyncio
import contextlib
import functools
import json
import subprocess
from collections import defaultdict

from aiohttp import WSMsgType, web

from support.background_server import BackgroundServer
from support.command import wait_until


class RefusalError(Exception):
    def __init__(self, status, body, headers=None):
        super().__init__(status, body)
        self.status, self.body, self.headers = status, body, headers


def on_loop(method):
    """For what a test does to a fake from its own thread."""

    @functools.wraps(method)
    def run(self, *arguments, **options):
        async def work():
            return method(self, *arguments, **options)

        return self.server.run(work())

    return run


class Wire:
    """The server's end of a WebSocket. Frames leave in the order in which they are pushed."""

    def __init__(self):
        self.socket = web.WebSocketResponse(compress=False, timeout=0.2)
        self.closed_with = None
        self._steps = asyncio.Queue()

    def push(self, frame):
        self._steps.put_nowait(functools.partial(self.socket.send_str, json.dumps(frame)))

    def close(self, code=1000):
        self._steps.put_nowait(functools.partial(self.socket.close, code=code))

    async def serve(self, request, hear):
        await self.socket.prepare(request)
        writer = asyncio.create_task(self._write())
        try:
            while (message := await self.socket.receive()).type is WSMsgType.TEXT:
                hear(message.json())
            if message.type is WSMsgType.CLOSE:
                self.closed_with = message.data
            elif message.type is WSMsgType.CLOSING:
                await asyncio.sleep(0.2)  # The writer is still saying why.
        finally:
            writer.cancel()
        return self.socket

    async def _write(self):
        with contextlib.suppress(OSError):
            while True:
                await (await self._steps.get())()


class Account:
    """A bot, with a workspace of its own."""

    def __init__(self, server):
        self.server = server
        self.origin = server.url
        """Where the addresses lead that the bot is given."""
        self.calls = []
        """Each operation's name with its fields."""
        self.faults = defaultdict(list)
        """For an operation: what its next calls meet. A refusal is raised, and a function is given the result."""
        self.delays = defaultdict(float)
        self.files = {}

    def count(self, operation):
        return len(self.fields_of(operation))

    def fields_of(self, operation):
        return [fields for name, fields in self.calls if name == operation]

    async def call(self, operation, fields, *arguments):
        self.calls.append((operation, fields))
        await asyncio.sleep(self.delays[operation])
        fault = self.faults[operation].pop(0) if self.faults[operation] else lambda result: result
        if isinstance(fault, Exception):
            raise fault
        return fault(getattr(self, f"_{operation.replace('.', '_')}")(fields, *arguments))


class TeamChatServer(BackgroundServer):
    account = Account

    def __init__(self):
        self.bots = []

    def new_bot(self):
        self.bots.append(self.account(self))
        return self.bots[-1]

    async def answer(self, request):
        """A response, bytes, or what goes into JSON."""
        raise NotImplementedError

    async def handle(self, request):
        try:
            result = await self.answer(request.clone(client_max_size=64 << 20))
        except RefusalError as refusal:
            return _json(refusal.body, refusal.status, refusal.headers)
        if isinstance(result, web.StreamResponse):
            return result
        if isinstance(result, bytes):
            return web.Response(body=result)
        return web.Response(status=204) if result is None else _json(result)


async def fields_of(request):
    """From the query, and from JSON or a form, in which a file is its name and its bytes."""
    if request.content_type == "application/json" and request.can_read_body:
        return {**request.query, **await request.json()}
    form = await request.post()
    files = {key: (each.filename, each.file.read()) for key, each in form.items() if isinstance(each, web.FileField)}
    return {**request.query, **form, **files}


def has_said(bot, channel, thread, *texts):
    wait_until(lambda: len(bot.texts(channel, thread)) >= len(texts))
    assert bot.texts(channel, thread) == list(texts), bot.texts(channel, thread)


def lose_the_answer(result):
    """A fault: the call has had its effect, but the caller cannot know."""
    raise RefusalError(502, {})


@contextlib.contextmanager
def started(*argv, env=None, **options):
    """A platform's own library as a client, without the proxy settings of whoever runs the tests."""
    with subprocess.Popen(argv, env=env or {}, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def _json(body, status=200, headers=None):
    """With no charset, as the real ones send it."""
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers, content_type="application/json")
