"""One conversation in a chat app: its letters, taken in order, and the few that may not wait."""

import asyncio
import contextlib
import os
import time
from collections import deque
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hermes.agent.view import NOTE
from hermes.core import limits
from hermes.core.entries import TurnEnd
from hermes.core.errors import HermesError
from hermes.core.events import Event, Notice, Question, Restart
from hermes.gateway import commands
from hermes.gateway.attachments import as_message
from hermes.gateway.questions import Buttons, Questions
from hermes.gateway.seat import Seat
from hermes.gateway.turn import Turn
from hermes.host.slash.table import Send, is_command
from hermes.journal.post import inbox
from hermes.journal.post.inbox import Letter, Unanswered
from hermes.journal.post.outbox import Parcel
from hermes.storage.log import log

if TYPE_CHECKING:
    from hermes.gateway.station import Station

_UNSURE = "I was stopped while I carried out {}. Check whether it took effect before you send it again."
_GIVEN_UP = "I was cut off each time I worked on that, so I have given up. Send it again if I should try once more."


class Chat:
    def __init__(self, station: "Station", first: Unanswered) -> None:
        self.id = first.letter.conversation
        self.station = station
        self.place = first.place
        self.questions = Questions(self._say, is_in_group=bool(first.letter.setting))
        self.seat = Seat(station, first.letter, self._hear, self._ask, self._take_news)
        self.waiting: deque[Unanswered] = deque()
        self.turn: Turn | None = None
        self._latest = first.letter
        self._worker: asyncio.Task[None] | None = None
        self._work: asyncio.Task[str | None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._worker is not None

    async def post(self, item: Unanswered) -> None:
        letter = self._latest = item.letter
        if is_command(letter.text) and letter.role != "event":
            if (said := await commands.run_at_once(self, item)) is not None:
                await self.reply(letter, said)
                return
        elif not letter.files and self.questions.reply(letter.text) is not None:
            await self.reply(letter, "")
            return
        elif self.station.profile.config.gateway.when_busy == "steer" and await self.steer(letter, letter.text):
            return
        self.enqueue(item)

    def enqueue(self, item: Unanswered) -> None:
        self.waiting.append(item)
        if not self._worker:
            self.station.gateway.resting.leave(self)
            self._worker = self.station.tasks.start(self._take_letters())

    async def steer(self, letter: Letter, text: str) -> bool:
        if self.waiting or not self.turn:  # It would overtake what came before it.
            return False
        if letter.spoken:  # Transcribing it here would hold up the platform's other messages.
            return False
        message = await as_message(self.station.profile, letter, text)
        return self.seat.session is not None and await self.seat.session.steer(message)

    def stop(self, ending: str = "") -> bool:
        """Whether there was a turn to stop."""
        if not (self.turn and self._work and self._work.cancel()):
            return False
        self.turn.ending = ending
        return True

    async def reply(self, letter: Letter, text: str) -> None:
        text = self.station.profile.translate(text)
        parcels = [Parcel(f"{letter.ticket}.r", letter.place, text, reply_to=letter.reply_to)] if text else []
        self.station.courier.carry(await self.station.store.run(lambda db: inbox.answer(db, letter, parcels, "letter")))

    def freeze(self) -> None:
        """The process is ending. Its turn is left open, for the next one to go on with."""
        if self.seat.session:
            self.seat.session.journal.is_frozen = True

    async def retire(self) -> None:
        """Its parts stop referring back to it, or it would stay in memory until the rare full collection."""
        await self.seat.close()
        self.seat.disconnect()
        self.questions = Questions(lambda text, buttons: asyncio.sleep(0))

    async def _take_letters(self) -> None:
        try:
            while self.waiting:
                await self._take(self.waiting.popleft())
        finally:
            self.turn = self._worker = None
        if self._latest.role == "event" and not (self.seat.session and self.seat.session.has_background_work):
            self.station.retire(self)  # Nothing follows it, and a run of them would push people's chats out.
        else:
            self.station.gateway.resting.join(self)

    async def _take(self, item: Unanswered) -> None:
        self.turn = turn = Turn(self.station, item)
        self._work = work = self.station.tasks.start(self._respond(item), is_awaited=True)
        showing = self.station.tasks.start(self._show(turn))
        await self._wait_for(work, turn)
        if not work.cancelled() and (error := work.exception()):
            is_expected = isinstance(error, HermesError)
            self.station.meters.errors += 1
            turn.ending = self.station.masked(str(error) if is_expected else f"Something went wrong: {error!r}")
            log(self.station.profile, "ERROR", f"Chat {self.place.id}: {turn.ending}", None if is_expected else error)
        said = None if work.cancelled() or work.exception() else work.result()
        async with turn.live.showing:
            showing.cancel()
        while True:  # With a full disk, say, the answer is in the journal and only needs room in the outbox.
            try:
                await (turn.conclude(self.seat.session) if said is None else self.reply(item.letter, said))
                return await self.seat.keep_model()
            except (HermesError, OSError) as trouble:
                self.station.report("ERROR", f"An answer waits: {trouble}")
                await asyncio.sleep(10)

    async def _wait_for(self, work: asyncio.Task[str | None], turn: Turn) -> None:
        patience = self.station.profile.config.agent.gateway_timeout
        while not work.done():
            left = turn.heard_at + patience - time.monotonic()
            if patience and left <= 0:
                self.stop(f"Stopped: nothing happened for {patience:g} seconds, which is agent.gateway_timeout.")
            await asyncio.wait([work], timeout=left if patience and left > 0 else None)

    async def _respond(self, item: Unanswered) -> str | None:
        """A command's answer, or None after a turn."""
        letter, text, station = item.letter, item.letter.text, self.station
        if item.is_taken:
            await self._resume(item)
            return None
        send = Send(text)
        if is_command(text) and letter.role != "event":
            if item.tries and not commands.is_harmless_twice(text):
                return _UNSURE.format(text.split()[0])
            await station.store.run(lambda connection: inbox.count_try(connection, letter.ticket))
            if not isinstance(outcome := await commands.run_in_turn(self, letter), Send):
                return outcome
            send = outcome
        async with station.turn_slot():
            if letter.spoken:
                from hermes.gateway.voice import hear

                send = Send(f"{send.text}\n{await hear(station, item, self._say)}".strip(), send.images)
            session = await self.seat.open()
            if letter.skills:
                session.briefing.preload(session.skills(), letter.skills)
            message = await as_message(station.profile, letter, send.text)
            await session.run(replace(message, images=(*send.images, *message.images)))
        return None

    async def _resume(self, item: Unanswered) -> None:
        store, ticket = self.station.store, item.letter.ticket
        if (await store.run(lambda connection: inbox.read_turn(connection, ticket)))[1]:
            await self.seat.open(may_reset=False)  # Its answer may name files.
        elif not any(commands.is_way_out(each.letter.text) for each in self.waiting):
            async with self.station.turn_slot():
                if await store.run(lambda connection: inbox.count_resumption(connection, self.id)) > limits.RESUMPTIONS:
                    raise HermesError(_GIVEN_UP)
                session = await self.seat.open(may_reset=False)
                await session.resume()

    async def _show(self, turn: Turn) -> None:
        if turn.letter.role != "event":
            # Platforms allow fewer messages in a group, and only there does a letter say who wrote it.
            await turn.live.run(3 if turn.letter.setting else 1, lambda: self.questions.is_open)

    def _hear(self, event: Event) -> None:
        if self.turn:
            self.turn.hear(event)
        if isinstance(event, TurnEnd):
            self.station.meters.count_turn(self._latest.platform, event.outcome)
        if isinstance(event, Notice | Restart):
            text = event.text if isinstance(event, Notice) else event.reason
            log(self.station.profile, "INFO", f"Chat {self.place.id}: {self.station.masked(text)}")
            line = self.station.find_line(self.place)
            is_wanted = self._latest.role == "owner" and line and line.manifest.is_chatty
            is_working = self._work and not self._work.done()  # After that, the turn's last words say it.
            if isinstance(event, Notice) and not event.is_routine and is_wanted and is_working:
                self.station.tasks.start(self._say(text))

    async def _ask(self, question: Question) -> str | None:
        if question.is_approval and self._latest.role != "owner":
            return None
        profile = self.station.profile
        return await self.questions.ask(question, profile.config.agent.clarify_timeout, profile.translate)

    async def _say(self, text: str, buttons: Buttons = ()) -> None:
        text = self.station.masked(self.station.profile.translate(text))
        parcel = Parcel(os.urandom(16).hex(), self.place.id, text, buttons=buttons)
        async with self.turn.live.showing if self.turn else contextlib.nullcontext():  # After what the model has said.
            await self.station.courier.post(replace(parcel, reply_to=self._latest.reply_to), self.place)

    def _take_news(self) -> None:
        """A background job has ended while the chat rested. A running turn takes such news by itself."""
        if not self.is_busy and self.seat.session:
            text = "\n".join(f"{NOTE}{note}]" for note in self.seat.session.inbox.take())
            bare = replace(self._latest, quoted="", files=(), spoken=(), news=())
            letter = replace(bare, ticket=os.urandom(16).hex(), text=self.station.masked(text))
            self.station.store.run(lambda connection: inbox.put(connection, letter, self.place))
            self.enqueue(Unanswered(letter, self.place))
