"""A session's browser. It starts at the first navigation, and ends with the session or after a rest."""

import asyncio
import contextlib
import importlib.util
import json
import os
import sys
import weakref
from pathlib import Path

from msgspec import Struct

from hermes.backends.shell import Shell
from hermes.browser.cookies import Jar
from hermes.browser.gate import Gate
from hermes.core import limits
from hermes.core.context import Context
from hermes.core.errors import HermesError, ToolError
from hermes.core.events import Notice
from hermes.core.tool import Json
from hermes.profiles.extras import find_browser
from hermes.sandbox.levels import TEMPORARY
from hermes.sandbox.program import GOODBYE_SECONDS, Program
from hermes.storage.audit import audit
from hermes.storage.files import make_folder
from hermes.web.addresses import Blocklist, ForbiddenError

_STARTING_SECONDS = 90
_SPARE_SECONDS = 15
_TIDYING_SECONDS = 10
_MOST_FAILURES = 5
_OPEN: "weakref.WeakSet[Browser]" = weakref.WeakSet()


class _Worker(Struct, frozen=True):
    command: str
    args: tuple[str, ...]
    env: dict[str, str]
    cwd: str = ""


class Browser:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._jar = Jar(ctx.profile)
        self._program: Program | None = None
        self._opened = contextlib.AsyncExitStack()
        self._one_at_a_time = asyncio.Lock()
        self._replies: asyncio.Queue[Json | None] = asyncio.Queue()
        self._asked = 0
        self._failures: dict[str, None] = {}
        self._resting: asyncio.Task[None] | None = None

    async def do(self, ctx: Context, action: str, arguments: Json) -> Json:
        async with self._one_at_a_time:
            if self._resting:
                self._resting.cancel()
            if ctx.profile.config.security != self._ctx.profile.config.security:
                await self._end()
            self._ctx = ctx
            try:
                if not self._program and action != "navigate":
                    raise ToolError("No page is open: the browser closes after a rest. Call browser_navigate.")
                if not self._program:
                    await self._start()
                request = {"action": action, "arguments": arguments, "cookies": await asyncio.to_thread(self._jar.news)}
                reply = await self._ask(request, 2 * ctx.profile.config.browser.command_timeout + _SPARE_SECONDS)
                await asyncio.to_thread(self._jar.keep, reply["cookies"])
            finally:
                self._resting = asyncio.create_task(self._rest())
            failures, self._failures = list(self._failures), {}
        return (reply.get("result") or {"error": reply["error"]}) | ({"not_loaded": failures} if failures else {})

    async def close(self) -> None:
        async with self._one_at_a_time:
            if self._resting:
                self._resting.cancel()
            await self._end()

    async def _rest(self) -> None:
        await asyncio.sleep(self._ctx.profile.config.browser.inactivity_timeout)
        async with self._one_at_a_time:
            await self._end()

    async def _end(self) -> None:
        self._program = None
        _OPEN.discard(self)
        await self._opened.aclose()

    async def _start(self) -> None:
        if len(_OPEN) >= limits.BROWSERS:
            raise ToolError(f"{limits.BROWSERS} browsers are open, which is the limit. Try again later.")
        _OPEN.add(self)
        try:
            await self._launch()
        except BaseException:
            await self._end()
            raise

    async def _launch(self) -> None:
        ctx, profile, opened = self._ctx, self._ctx.profile, self._opened
        self._jar, self._replies = Jar(profile), (replies := asyncio.Queue[Json | None]())
        gate = Gate(profile, await asyncio.to_thread(Blocklist, profile), self._note_failure)
        executable, temporary = find_browser(profile) or "", make_folder(profile.home / TEMPORARY, profile.home)
        # With a remote back end, the agent can read nothing on this machine but `cache/`.
        downloads = temporary if ctx.use(Shell).is_remote else make_folder(profile.home / "workspace", profile.home)
        settings = {
            "proxy": await opened.enter_async_context(gate.open()),
            "executable": executable,
            "downloads": str(downloads / "downloads"),
            "seconds": profile.config.browser.command_timeout,
        }
        self._program = program = Program(profile, _worker(), str(temporary), ctx.emit, [os.path.dirname(executable)])
        opened.push_async_callback(program.close)
        running = program.running(lambda line: replies.put_nowait(json.loads(line)), lambda: replies.put_nowait(None))
        await opened.enter_async_context(running)
        if not (await self._ask(settings, _STARTING_SECONDS))["is_sandboxed"]:
            ctx.emit(Notice("Chromium's own sandbox cannot start here, so it runs without.", is_routine=True))

    async def _ask(self, request: Json, seconds: float) -> Json:
        program = self._program
        assert program
        self._asked += 1
        program.goodbye_seconds = GOODBYE_SECONDS  # A worker in the middle of a request would not notice.
        try:
            async with asyncio.timeout(seconds):
                await program.send(json.dumps(request | {"id": self._asked}).encode())
                while reply := await self._replies.get():
                    if reply["id"] == self._asked:  # Or else it answers a call that was interrupted.
                        program.goodbye_seconds = _TIDYING_SECONDS
                        return reply
            problem = f"The browser stopped: {program.explain()}"
        except TimeoutError:
            problem = f"The page did not answer for {seconds:g} s, so the browser was closed."
        await self._end()
        raise ToolError(f"{problem} browser_navigate starts a new one.")

    def _note_failure(self, url: str, error: HermesError) -> None:
        if str(error) not in self._failures and len(self._failures) < _MOST_FAILURES:
            self._failures[str(error)] = None
            if isinstance(error, ForbiddenError):
                audit(self._ctx, "denial", by="security", tool="browser", action=url, reason=str(error))


def _worker() -> _Worker:
    """It has another HOME, so it would not find what was installed with `pip install --user`."""
    specs = map(importlib.util.find_spec, ("hermes", "playwright"))
    folders = (str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin)
    arguments = "-P", "-s", "-m", "hermes.browser.worker"
    return _Worker(sys.executable, arguments, {"PYTHONPATH": os.pathsep.join(folders)})
