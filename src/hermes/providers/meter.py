"""Every request is put on its profile's bill, and none is made once a budget is used up."""

import asyncio
import os
import time
from datetime import datetime
from sqlite3 import Connection

from msgspec.structs import replace

from hermes.core.clock import time_zone
from hermes.core.entries import Assistant
from hermes.core.events import Emit, Notice
from hermes.core.model import Model, ModelError, ModelInfo, Request
from hermes.core.profile import Profile
from hermes.journal.store import Store

_WARN_AT = 0.8


class Meter:
    def __init__(self, profile: Profile, store: Store, session: str, task: str) -> None:
        self._profile = profile
        self._store = store
        self._session = session
        self._task = task
        self._told: set[object] = set()
        self._before_today = (0, 0.0)

    async def check(self, emit: Emit) -> None:
        budget = self._profile.config.budget
        if budget.daily is None and budget.monthly is None:
            return
        from hermes.journal.usage import dollars

        day, month = period_starts(self._profile)
        today, this_month = await self._store.run(lambda connection: self._spent(connection, day, month))
        for name, start, spent, limit in (
            ("daily", day, today, budget.daily),
            ("monthly", month, this_month, budget.monthly),
        ):
            if limit is None or spent < limit * _WARN_AT:
                continue
            state = f"This profile has spent {dollars(spent)} of its {name} budget of {dollars(limit)}"
            if spent >= limit:
                until = "tomorrow" if name == "daily" else "next month"
                remedy = f"`{self._profile.command} config set budget.{name} DOLLARS`"
                raise ModelError(f"{state}, so no model is asked until {until}. To raise it: {remedy}.")
            self._tell_once((name, start), f"{state}.", emit)

    async def bill(self, reply: Assistant, emit: Emit) -> Assistant:
        reply = self._stamp(reply)
        # The main model's replies are billed in the commit that stores them. One that is cut may not be stored.
        if self._task or reply.cut:
            await self._write(reply)
        budget = self._profile.config.budget
        if reply.cost is None and (budget.daily, budget.monthly) != (None, None):
            remedy = f"Give it price.input and price.output in {self._profile.show('config.yaml')}."
            self._tell_once(
                reply.model, f"The cost of {reply.model} is unknown, so no budget counts it. {remedy}", emit
            )
        return reply

    def bill_waste(self, reply: Assistant) -> None:
        """It does not wait, so that a cancelled request can call it. Later work on the store queues behind it."""
        self._write(self._stamp(reply)).add_done_callback(lambda write: write.cancelled() or write.exception())

    def _stamp(self, reply: Assistant) -> Assistant:
        # Some clocks tick in microseconds, and two processes must not draw the same receipt.
        return replace(reply, task=self._task, receipt=time.time_ns() + int.from_bytes(os.urandom(2)))

    def _write(self, reply: Assistant) -> asyncio.Future[None]:
        from hermes.journal.usage import add_to_bill

        return self._store.run(lambda connection: add_to_bill(connection, self._session, reply))

    def _spent(self, connection: Connection, day: int, month: int) -> tuple[float, float]:
        from hermes.journal.usage import spent

        if self._before_today[0] != day:  # Earlier days no longer change, so a step adds up only today.
            self._before_today = day, spent(connection, month, day)
        today = spent(connection, day)
        return round(today, 8), round(self._before_today[1] + today, 8)

    def _tell_once(self, subject: object, text: str, emit: Emit) -> None:
        if subject not in self._told:
            self._told.add(subject)
            emit(Notice(text))


class Metered:
    def __init__(self, model: Model, meter: Meter) -> None:
        self._model = model
        self._meter = meter

    @property
    def info(self) -> ModelInfo:
        return self._model.info

    async def reply(self, request: Request, emit: Emit) -> Assistant:
        await self._meter.check(emit)
        return await self._meter.bill(await self._model.reply(request, emit), emit)


def period_starts(profile: Profile) -> tuple[int, int]:
    """When today and this month began in the profile's time zone, in seconds since 1970."""
    midnight = datetime.now(time_zone(profile.config.timezone)).replace(
        hour=0, minute=0, second=0, microsecond=0, fold=0
    )
    return int(midnight.timestamp()), int(midnight.replace(day=1).timestamp())
