"""Runs a profile's jobs when they are due. Any number of tickers may look at once: each due time goes to one."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Callable, Iterable
from sqlite3 import Connection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hermes.core.clock import time_zone
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.redaction import known_secrets, redact
from hermes.core.tasks import Tasks
from hermes.cron import runs
from hermes.cron.jobs import Job, find_job, read_jobs, save_job
from hermes.cron.planning import replanned
from hermes.cron.runs import Run, job_lock
from hermes.cron.schedule import local, shown
from hermes.delivery.sending import pack
from hermes.delivery.targets import Manifests
from hermes.host.jobs.ending import is_silent, key_of, places_of, record_end
from hermes.host.jobs.work import Result, do_work, output_folder
from hermes.journal.post.addresses import Place
from hermes.journal.post.outbox import Parcel, Unsent
from hermes.storage.database import transaction
from hermes.storage.files import make_folder, replace_file
from hermes.storage.locks import FileLock
from hermes.storage.log import log

if TYPE_CHECKING:
    from hermes.host.host import Host

_LOOK_AGAIN_SECONDS = 5
_LONGEST_SLEEP = 60  # The loop's clock stands still while a laptop sleeps.
_CUT_OFF = "Hermes was stopped in the middle of the run. It is not run again by itself, as part of it may be done."


class Ticker:
    def __init__(
        self,
        host: "Host",
        profile: Profile,
        manifests: Manifests,
        carry: Callable[[Iterable[Unsent]], None] = lambda _: None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.profile = profile
        self.manifests = manifests
        self.next_at: float | None = None
        self.trouble: BaseException | None = None
        self.on_end: Callable[[Run], None] = lambda _: None
        self.tasks = Tasks(lambda error: log(self.profile, "ERROR", "A job's run could not be recorded.", error))
        self._host = host
        self.store = host.stores.of(profile, lambda text: log(profile, "WARNING", text))
        self._carry = carry
        self._clock = clock
        self._mine: set[str] = set()
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def run_for_ever(self) -> None:
        """Between due times it does not touch the database, unless the clock is set back."""
        try:
            while True:
                self._woken.clear()
                try:
                    await self.tick(looked_at := self._clock())
                except HermesError as error:
                    log(self.profile, "ERROR", f"Jobs cannot run: {error}")
                    self.next_at = self._clock() + _LONGEST_SLEEP
                while not self._woken.is_set() and (self.next_at is None or looked_at <= self._clock() < self.next_at):
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(self.next_at and min(self.next_at - self._clock(), _LONGEST_SLEEP)):
                            await self._woken.wait()
        finally:
            await self.tasks.cancel()

    async def tick(self, now: float) -> bool:
        """Start what was due by then, without waiting for it. Returns whether it has any run under way."""
        times, unfinished = await self.store.run(self._survey)
        wanted = [
            *(each.job for each in unfinished),
            *(job for job in sorted(times, key=times.__getitem__) if times[job] <= now),
        ]
        later = [at for at in times.values() if at > now]
        for job_id in (each for each in dict.fromkeys(wanted) if each not in self._mine):
            lock = job_lock(self.profile, job_id)
            if len(self._mine) < self.profile.config.cron.max_parallel_jobs and lock.acquire(wait=False):
                self._mine.add(job_id)
                task = self.tasks.start(self._serve(job_id))
                task.add_done_callback(functools.partial(self._let_go, job_id, lock))
            else:
                later.append(now + _LOOK_AGAIN_SECONDS)
        self.next_at = min(later, default=None)
        return bool(self._mine)

    async def run_now(self, name: str) -> Run:
        """Apart from its schedule, which it leaves as it is."""
        job = await self.store.run(lambda connection: find_job(connection, name))
        lock = job_lock(self.profile, job.id)
        if not lock.acquire(wait=False):
            raise HermesError(f"The job {job.id} is running now, and never overlaps itself. See `hermes cron runs`.")
        try:
            await self._close_cut_off(job.id)
            return await self._run(job, await self.store.run(lambda db: runs.start_by_hand(db, job, self._clock())))
        finally:
            lock.release()

    def _survey(self, connection: Connection) -> tuple[dict[str, float], list[Run]]:
        def live() -> list[Job]:
            return [each for each in read_jobs(connection) if isinstance(each, Job) and each.state == "scheduled"]

        jobs = live()
        if any(replanned(each, self.profile, self._clock()) is not each for each in jobs):
            with transaction(connection):
                jobs = [save_job(connection, self._replanned(each)) for each in live()]
        return {each.id: each.next_at for each in jobs if each.next_at}, runs.unfinished(connection)

    def _replanned(self, old: Job) -> Job:
        job = replanned(old, self.profile, self._clock())
        if job.planned_at < old.planned_at and job.next_at:
            was, due = (shown(at, time_zone(job.zone)) for at in (old.planned_at, job.next_at))
            log(self.profile, "WARNING", f"The clock was set back, from {was} or later. Job {job.id} is now due {due}.")
        return job

    async def _serve(self, job_id: str) -> None:
        await self._close_cut_off(job_id)
        if claimed := await self.store.run(lambda db: runs.claim(db, self.profile, job_id, self._clock())):
            await self._run(*claimed)

    def _let_go(self, job_id: str, lock: FileLock, task: asyncio.Task[None]) -> None:
        lock.release()
        self._mine.discard(job_id)
        if not task.cancelled() and task.exception():  # A full disk, say, which trying at once would not mend.
            self.trouble = task.exception()
            asyncio.get_running_loop().call_later(_LONGEST_SLEEP, self.wake)
        else:
            self.wake()

    async def _close_cut_off(self, job_id: str) -> None:
        for run in await self.store.run(runs.unfinished):
            if run.job == job_id:
                await self._end(replace(run, status="interrupted", detail=_CUT_OFF), [])

    async def _run(self, job: Job, run: Run) -> Run:
        profile, seconds = self.profile, self.profile.config.cron.run_timeout_seconds
        stamp = f"{local(run.started, time_zone(profile.config.timezone)):%Y%m%d_%H%M%S}"
        stamp += f"_{run.id}" * (output_folder(profile, job.id) / f"{stamp}.md").exists()
        try:
            async with asyncio.timeout(seconds):
                result = await do_work(self._host, profile, job, run, stamp)
            run = replace(run, status="ok")
        except Exception as error:  # noqa: BLE001 (whatever it was, the run has failed and the owner is told)
            reason = str(error) if isinstance(error, HermesError | OSError) else repr(error)
            reason = (
                f"Stopped after {seconds:g} seconds: cron.run_timeout_seconds."
                if type(error) is TimeoutError
                else reason
            )
            log(profile, "ERROR", f"Job {job.id}: {reason}", None if isinstance(error, HermesError) else error)
            run = replace(run, status="error", detail=redact(reason, known_secrets(profile), by_shape=True))
            result = Result(f"The run failed. {run.detail}")
        path = make_folder(output_folder(profile, job.id), profile.home) / f"{stamp}.md"
        await asyncio.to_thread(replace_file, path, f"{result.text}\n".encode())
        run = replace(run, ended=self._clock(), output=path.name)
        return (
            await self._end(*await self._address(job, run, result)) if run.status == "ok" else await self._end(run, [])
        )

    async def _address(self, job: Job, run: Run, result: Result) -> tuple[Run, list[tuple[Place, Parcel]]]:
        if is_silent(job, result.text) and not result.files:
            return replace(run, delivery="silent"), []
        places, problem = await self.store.run(lambda db: places_of(db, self.profile, self.manifests, job))
        text = f"⏰ {job.name}\n\n{result.text}" if self.profile.config.cron.wrap_response else result.text
        mail = []
        for place in places:
            key = f"{key_of(run)}.{place.id}"
            parcels = await pack(self.profile, place, text, result.files, key, is_markdown=not job.no_agent)
            mail += [(place, each) for each in parcels]
        return replace(run, delivery=problem or "local" * (not places)), mail

    async def _end(self, run: Run, mail: list[tuple[Place, Parcel]]) -> Run:
        self._carry(await self.store.run(lambda db: record_end(db, self.profile, self.manifests, run, mail)))
        self.on_end(run := replace(run, parcels=" ".join(parcel.key for _, parcel in mail)))
        return run
