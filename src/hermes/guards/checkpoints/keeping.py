"""A session's checkpoints: one for each turn that changes a file, begun before the first change."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from hermes.backends.shell import Shell
from hermes.core.context import Context
from hermes.core.entries import User
from hermes.core.errors import HermesError
from hermes.core.events import Notice
from hermes.core.limits import MB
from hermes.core.text import one_line
from hermes.guards.checkpoints.store import ABSENT, MIGRATIONS, UNKEPT, Change, Shelf, State
from hermes.guards.checkpoints.survey import Survey, version_of
from hermes.journal.store import Store
from hermes.sandbox.files import GuardedFiles
from hermes.sandbox.levels import build_policy
from hermes.storage.database import transaction
from hermes.storage.files import make_folder

T = TypeVar("T")


class Checkpoints:
    def __init__(self, ctx: Context) -> None:
        profile = ctx.profile
        self.is_local = profile.config.terminal.backend == "local"
        self.backend = ctx.use(Shell).backend
        self._ctx = ctx
        self._policy = build_policy(profile, ctx.cwd if self.is_local else str(profile.home / "workspace"))
        self._thread = ThreadPoolExecutor(1)
        path = make_folder(profile.home / "checkpoints", profile.home) / "files.db"
        self._store = Store(path, self._thread, lambda _: None, MIGRATIONS)
        self._turn: int | None = None
        self._covered: set[str] = set()
        self._said: set[str] = set()

    async def keep(self, ctx: Context, *, files: Sequence[str], folder: str | None) -> None:
        """Before `files` are written, or a command runs in `folder`. A failure is said, and stops nothing."""
        files = [path for path in files if path not in self._covered]
        folders = self._uncovered(folder) if folder and self.is_local else []
        if not (files or folders):
            return
        self._covered.update(files, folders)
        if self.finish not in ctx.after_turn:
            ctx.after_turn.append(self.finish)
        try:
            remote = {} if self.is_local else {path: await self.content_of(path) for path in files}
            if not await self.run(lambda shelf: self._note(shelf, files, folders, remote)):
                self._say(
                    f"{folders[0]} is too large to checkpoint in full, so /rollback may miss a command's changes."
                )
        except HermesError as error:
            self._say(f"No checkpoint was made, so /rollback will not cover this turn. {error}")

    async def finish(self) -> None:
        self._covered.clear()
        try:
            await self.settle()
        except HermesError as error:
            self._say(f"The checkpoint could not be finished. {error}")
        self._turn = None

    async def settle(self) -> int | None:
        """The session's latest checkpoint. If it is still open, as after a crash, work out first what changed."""
        while latest := await self.run(lambda shelf: shelf.latest_turn(self._ctx.session)):
            turn, is_open = latest
            if not is_open:
                return turn
            await self._close_turn(turn)
        return None

    async def content_of(self, path: str) -> bytes | str:
        """A file's bytes, or ABSENT, or UNKEPT."""
        data = bytearray()
        try:
            async with contextlib.aclosing(self.backend.read(path)) as chunks:
                async for chunk in chunks:
                    data += chunk
                    if len(data) > self._ctx.profile.config.checkpoints.max_file_size_mb * MB:
                        return UNKEPT
        except FileNotFoundError:
            return ABSENT
        except OSError:
            return UNKEPT
        return bytes(data)

    async def version_now(self, path: str) -> str:
        if self.is_local:
            return (await self.run(lambda shelf: self._survey(shelf).state(path, urgent=True))).version
        content = await self.content_of(path)
        return content if isinstance(content, str) else version_of(content)

    async def run(self, work: Callable[[Shelf], T]) -> T:
        def in_transaction(connection: sqlite3.Connection) -> T:
            with transaction(connection):
                return work(Shelf(connection))

        return await self._store.run(in_transaction)

    async def close(self) -> None:
        await self._store.close()
        self._thread.shutdown()

    def _uncovered(self, folder: str) -> list[str]:
        """A command may change things anywhere in the project, and not only below where it runs."""
        tops = dict.fromkeys(os.path.realpath(each) for each in (self.backend.cwd, folder))
        covering = [each for each in (*self._covered, *tops) if not self._is_vast(each)]
        return [
            top for top in tops if top not in self._covered and not any(top.startswith(f"{each}/") for each in covering)
        ]

    def _is_vast(self, folder: str) -> bool:
        """Of a home folder, or one above it, only the files at the top are kept."""
        return f"{os.path.realpath(self._ctx.profile.account.home)}/".startswith(folder.rstrip("/") + "/")

    def _note(self, shelf: Shelf, files: list[str], folders: list[str], remote: dict[str, bytes | str]) -> bool:
        survey = self._survey(shelf)
        turn = self._turn or shelf.open_turn(self._ctx.session, self._request())
        earlier = shelf.states(turn) if self._turn else {}
        states = {path: _shelved(shelf, remote[path]) if remote else survey.state(path, urgent=True) for path in files}
        for top in folders:
            states |= survey.tree(
                top, deep=not self._is_vast(top), closed=os.path.realpath(self._ctx.profile.account.root)
            )
        # What has appeared in a folder since it was listed is the turn's own work.
        shelf.add_states(turn, ((path, state) for path, state in states.items() if not _is_new(path, earlier)))
        self._turn = turn
        return survey.is_complete

    async def _close_turn(self, turn: int) -> None:
        before = await self.run(lambda shelf: shelf.states(turn))
        now = {} if self.is_local else {path: await self.version_now(path) for path in before}

        def close(shelf: Shelf) -> None:
            remote = [Change(path, before[path], now[path]) for path in now if now[path] != before[path].version]
            shelf.close_turn(turn, list(self._survey(shelf).changes(before)) if self.is_local else remote)
            shelf.prune(self._ctx.profile.config.checkpoints)

        await self.run(close)

    def _request(self) -> str:
        said = (entry.text for entry in reversed(self._ctx.journal.entries) if isinstance(entry, User))
        return one_line(next(said, ""), 60)

    def _survey(self, shelf: Shelf) -> Survey:
        profile = self._ctx.profile
        return Survey(shelf, GuardedFiles(profile, self._policy), self._policy, profile.config.checkpoints)

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._ctx.emit(Notice(text))


def _shelved(shelf: Shelf, content: bytes | str) -> State:
    if isinstance(content, str):
        return State(content)
    shelf.put(version := version_of(content), content)
    return State(version)


def _is_new(path: str, earlier: dict[str, State]) -> bool:
    """Whether the nearest folder above `path` that is known was listed without it."""
    while (parent := os.path.dirname(path := path.rstrip("/"))) != path:
        if path in earlier or f"{path}/" in earlier:
            return False
        if parent in earlier:
            return True
        path = parent
    return False
