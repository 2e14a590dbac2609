"""One conversation. It lives here and not in the page, so a turn and its questions outlast a reload."""

import asyncio
import itertools
import time
from collections.abc import AsyncGenerator, Callable

from hermes.core.entries import Assistant, TurnEnd, User
from hermes.core.errors import HermesError
from hermes.core.events import Delta, Event, Question, Restart
from hermes.core.history import standing
from hermes.core.tasks import Tasks
from hermes.core.tool import Json
from hermes.dashboard.markdown import markdown_tree
from hermes.dashboard.transcript import item_for
from hermes.host.session import Session
from hermes.host.slash.table import Leave, Redraft, Send, is_command, run_command
from hermes.host.titles import awaits_title, improve_title
from hermes.journal.journal import StoredJournal
from hermes.journal.messages import span

_SHOWN_ENTRIES = 300
_SHOWN_REASONING = 400
_HEARTBEAT_SECONDS = 20  # Only a write finds out that the page has gone.


class Chat:
    session: Session

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.questions: dict[int, tuple[Question, asyncio.Future[str]]] = {}
        self.seen_at = time.monotonic()
        self._warn = warn
        self._items: list[Json] = []
        self._draft = {"text": "", "reasoning": ""}
        self._watchers: set[asyncio.Event] = set()
        self._numbers = itertools.count(1)
        self._tasks = Tasks(self._report)
        self._work: asyncio.Task[None] | None = None
        self._is_closed = False

    @property
    def is_busy(self) -> bool:
        return bool(self._work and not self._work.done())

    @property
    def is_needed(self) -> bool:
        return self.is_busy or bool(self._watchers) or self.session.has_background_work

    async def begin(self, session: Session) -> None:
        self.session = session
        self._tasks.start(self._pass_on_news())
        if session.journal.is_stored:
            notices, self._items = self._items, []
            await self._read_history()
            self._items += notices

    async def catch_up(self) -> None:
        """With the turns that another process has taken."""
        journal = self.session.journal
        if journal.is_stored and not self.is_busy:
            _, last = await journal.store.run(lambda db: span(db, self.session.id))
            await (self._read_history() if last > journal.ids[-1] and not self.is_busy else journal.store.close())

    async def say(self, text: str) -> None:
        """Begin a turn, or steer the one that runs."""
        if text.lower() == "/stop":
            return self.stop()
        while self._work and self.is_busy:
            if is_command(text):
                raise HermesError("A command has to wait for the end of the turn. Stop it, or try again then.")
            if await self.session.steer(text):
                return None
            await asyncio.wait([self._work], timeout=0.05)  # It is just beginning, or just ending.
        return self._start(text)

    def stop(self) -> None:
        if self._work and not self._work.cancelling():
            self._work.cancel()

    def answer(self, number: int, text: str) -> None:
        if number not in self.questions or self.questions[number][1].done():
            raise HermesError("That question is no longer open.")
        self.questions[number][1].set_result(text)

    async def ask(self, question: Question) -> str | None:
        number, answer = next(self._numbers), asyncio.Future[str]()
        self.questions[number] = question, answer
        self._changed()
        try:
            return await answer
        finally:
            del self.questions[number]
            self._changed()

    def hear(self, event: Event) -> None:
        if isinstance(event, Delta):
            self._draft["reasoning" if event.reasoning else "text"] += event.text
            self._changed()
        elif isinstance(event, Assistant | Restart | TurnEnd):
            self._draft = {"text": "", "reasoning": ""}
        if item := item_for(event):
            self._add(item)

    async def frames(self) -> AsyncGenerator[Json]:
        """What a page needs to catch up, again after each change. A slow page gets fewer frames, and misses nothing."""
        changed, items, sent = asyncio.Event(), self._items, 0
        self._watchers.add(changed)
        try:
            while not self._is_closed:
                changed.clear()
                start = sent if items is self._items else 0
                items, sent = self._items, len(self._items)
                thought = self._draft["reasoning"][-_SHOWN_REASONING:]
                yield {
                    "start": start,
                    "items": items[start:],
                    "draft": {"tree": markdown_tree(self._draft["text"]), "reasoning": thought},
                    "questions": [{"number": number, "question": each} for number, (each, _) in self.questions.items()],
                    "busy": self.is_busy,
                    "model": self.session.model.info.label,
                }
                await asyncio.sleep(0.04 + len(self._draft["text"]) / 50_000)  # A long draft takes long to parse.
                timer = asyncio.get_running_loop().call_later(_HEARTBEAT_SECONDS, changed.set)
                await changed.wait()
                timer.cancel()
        finally:
            self._watchers.discard(changed)
            self.seen_at = time.monotonic()

    async def close(self) -> None:
        self._is_closed = True
        self._changed()
        await self._tasks.cancel()
        await self.session.__aexit__()
        await self.session.caller.store.close()

    def _start(self, text: str | None) -> None:
        self._work = self._tasks.start(self._respond(text))
        self._work.add_done_callback(lambda _: self._changed())
        self._changed()

    async def _respond(self, text: str | None) -> None:
        session, message = self.session, User(text) if text else None
        try:
            if message and is_command(message.text):
                if not (send := await self._command(message.text)):
                    return
                message = send.in_place_of(message)
            is_unnamed = awaits_title(session)
            result = await session.run(message)
            if is_unnamed and message and result.outcome == "done":
                self._tasks.start(self._name(message.text, result.answer))
        finally:
            self.seen_at = time.monotonic()
            await session.caller.store.close()  # An open database keeps a profile from being renamed or deleted.

    async def _command(self, text: str) -> Send | None:
        self._add({"kind": "user", "text": text})
        outcome = await run_command(self.session, text)
        if isinstance(outcome, Redraft | Send):  # Either may have taken a turn back.
            await self._read_history()
        match outcome:
            case Send():
                return outcome
            case Redraft():
                self._add({"kind": "notice", "text": outcome.notice, "redraft": outcome.text})
            case Leave():
                self._add({"kind": "leave", "to": outcome.to.id if outcome.to else ""})
            case str():
                self._add({"kind": "output", "text": outcome})
        return None

    async def _name(self, question: str, answer: str) -> None:
        await improve_title(self.session, question, answer)
        await self.session.caller.store.close()
        self._add({"kind": "named"})

    async def _read_history(self) -> None:
        """In a journal of its own, as the session's holds only what the model still sees."""
        journal = StoredJournal(self.session.caller.store, self.session.journal.session)
        await journal.refresh(whole=True)
        await journal.store.close()
        entries = standing(journal.entries)
        shown = await asyncio.to_thread(lambda: list(filter(None, map(item_for, entries[-_SHOWN_ENTRIES:]))))
        self._items = [{"kind": "earlier"}] * (len(entries) > _SHOWN_ENTRIES) + shown
        self._changed()

    async def _pass_on_news(self) -> None:
        """The end of a background command starts a turn, as in the terminal."""
        while await self.session.inbox.filled.wait():
            if not self.is_busy:
                self._start(None)
            await asyncio.wait(filter(None, [self._work]))
            if self._items and self._items[-1]["kind"] == "error":  # The news then goes with the next message.
                self.session.inbox.filled.clear()

    def _add(self, item: Json) -> None:
        self._items.append(item)
        self._changed()

    def _changed(self) -> None:
        for watcher in self._watchers:
            watcher.set()

    def _report(self, error: BaseException) -> None:
        text = str(error) if isinstance(error, HermesError) else f"Something unexpected went wrong: {error!r}."
        if not isinstance(error, HermesError):
            self._warn(text)
        self._add({"kind": "error", "text": text})
