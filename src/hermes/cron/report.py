"""Jobs and runs as plain data, for the command line and for the model."""

import itertools
import time
from sqlite3 import Connection

from hermes.core.clock import time_zone
from hermes.core.profile import Profile
from hermes.core.tool import Json
from hermes.cron.jobs import Damaged, Job
from hermes.cron.planning import replanned
from hermes.cron.runs import Run, job_lock, read_runs
from hermes.cron.schedule import local, shown, upcoming
from hermes.journal.post import outbox
from hermes.journal.post.addresses import find_place, read_bookmark
from hermes.profiles.layout import gateway_state
from hermes.storage.locks import is_held

LAST_TICK = "cron", "last tick"
_TICKS_AT_LEAST_EVERY = 2 * 3600


class Report:
    def __init__(self, connection: Connection, profile: Profile, *, shows_ids: bool) -> None:
        """Without `shows_ids`, chats go by their hashes, as they must in a session."""
        self._connection = connection
        self._profile = profile
        self._shows_ids = shows_ids
        self._zone = time_zone(profile.config.timezone)

    def job(self, job: Job | Damaged) -> Json:
        if isinstance(job, Damaged):
            blank = dict.fromkeys(("name", "schedule", "next_run_at", "last_status"))
            return {"id": job.id, **blank, "enabled": False, "state": "damaged", "last_error": job.problem}
        job = replanned(job, self._profile, time.time())
        last = next((self.run(each) for each in read_runs(self._connection, job.id, 1)), {})
        left = min(3, max(job.repeat - job.completed, 0)) if job.repeat else 3
        return {
            "id": job.id,
            "name": job.name,
            "schedule": job.typed,
            "understood": job.schedule.describe(self._zone),
            "enabled": job.state == "scheduled",
            "state": job.state,
            "why_paused": job.why_paused or None,
            "next_run_at": self._iso(job.next_at),
            "next_runs": [
                shown(at, self._zone) for at in itertools.islice(upcoming(job.schedule, job.next_at, self._zone), left)
            ],
            "repeat": {"times": job.repeat or None, "completed": job.completed},
            "deliver": ",".join(map(self._target, job.deliver)),
            **{key: getattr(job, key) for key in ("prompt", "skills", "model", "provider", "toolsets", "workdir")},
            **{key: getattr(job, key) for key in ("script", "no_agent", "context_from", "always_send")},
            "last_run_at": last.get("started_at"),
            "last_status": last.get("status"),
            "last_error": last.get("error"),
            "last_delivery": last.get("delivery"),
            "last_delivery_error": last.get("delivery_error"),
        }

    def run(self, run: Run) -> Json:
        is_cut_off = run.status == "running" and not is_held(job_lock(self._profile, run.job).path)
        fates = [outbox.fate(self._connection, key) for key in run.parcels.split()]
        problem = next(filter(None, (run.delivery not in ("local", "silent") and run.delivery, *fates)), None)
        return {
            "job_id": run.job,
            "due_at": self._iso(run.due),
            "started_at": self._iso(run.started),
            "seconds": run.ended and round(max(run.ended - run.started, 0), 1),
            "status": "interrupted" if is_cut_off else run.status,
            "error": run.detail or None,
            "delivery": "failed"
            if problem
            else "waiting"
            if None in fates
            else "sent"
            if fates
            else run.delivery or None,
            "delivery_error": problem,
            "output": str(self._profile.home / "cron" / "output" / run.job / run.output) if run.output else None,
        }

    def last_tick(self) -> str | None:
        return self._iso(float(read_bookmark(self._connection, *LAST_TICK) or 0) or None)

    def why_nothing_fires(self) -> str | None:
        profile, ticked_at = self._profile, float(read_bookmark(self._connection, *LAST_TICK) or 0)
        if gateway_state(profile.home) == "running" or abs(time.time() - ticked_at) < _TICKS_AT_LEAST_EVERY:
            return None
        return (
            f"Jobs of the profile '{profile.name}' will not fire: its gateway is not running. Start it with "
            f"`{profile.command} gateway start`, or have a system timer run `{profile.command} cron tick` every minute."
        )

    def _target(self, target: str) -> str:
        place = find_place(self._connection, target.partition(":")[2]) if self._shows_ids else None
        return ":".join(filter(None, (place.platform, place.chat, place.thread))) if place else target

    def _iso(self, moment: float | None) -> str | None:
        return None if moment is None else local(moment, self._zone).isoformat(timespec="seconds")
