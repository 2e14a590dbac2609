"""Each due time of each job: claimed once, then run or recorded as missed."""

import itertools
from sqlite3 import Connection
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hermes.core.clock import time_zone
from hermes.core.profile import Profile
from hermes.cron.jobs import Job, read_job, save_job
from hermes.cron.planning import replanned
from hermes.cron.schedule import latest_due, on_the_wall, upcoming
from hermes.profiles.account import root_lock
from hermes.storage.database import transaction
from hermes.storage.locks import FileLock

Status = Literal["running", "ok", "error", "interrupted", "missed"]
_COUNTED = 1000
_KEPT = 1000


class Run(Struct, frozen=True):
    id: int
    job: str
    due: float | None
    """None if it was started by hand."""
    started: float
    ended: float | None
    status: Status
    detail: str
    output: str
    """The file's name in `cron/output/JOB/`."""
    delivery: str
    """What is known without the outbox: `local`, `silent`, or why a target could not be found."""
    parcels: str
    """The keys of what it put in the outbox, with spaces between."""


def job_lock(profile: Profile, job_id: str) -> FileLock:
    """Held while the job runs. So it never overlaps itself, and a run without a holder was cut off."""
    return root_lock(profile.account, f"job-{profile.name}-{job_id}")


def claim(connection: Connection, profile: Profile, job_id: str, now: float) -> tuple[Job, Run] | None:
    """The latest time that has come. Those before it are recorded as missed, and the job moves on.

    It is that move, in one commit with the run, that keeps any other ticker from claiming the same time.
    """
    with transaction(connection):
        job = (stored := read_job(connection, job_id)) and replanned(stored, profile, now)
        if not job or job.state != "scheduled" or job.next_at is None or job.next_at > now:
            return None
        zone = time_zone(job.zone)
        due = latest_due(job.schedule, job.next_at, now, zone)
        if due > job.next_at:
            times = itertools.islice(upcoming(job.schedule, job.next_at, zone), _COUNTED)
            count = sum(1 for _ in itertools.takewhile(lambda at: at < due, times))
            detail = f"{count}{' or more' * (count == _COUNTED)} due from then on, while it could not run."
            _add(connection, job.id, job.next_at, now, "missed", detail)
        following = None if job.completed + 1 == job.repeat else job.schedule.next_after(now, zone)
        job = replace(job, next_at=following, last_due=on_the_wall(due, zone).isoformat(), completed=job.completed + 1)
        job = replanned(replace(job, planned_at=now), profile, now) if following else replace(job, state="completed")
        return save_job(connection, job), _add(connection, job.id, due, now, "running")


def start_by_hand(connection: Connection, job: Job, now: float) -> Run:
    return _add(connection, job.id, None, now, "running")


def save_run(connection: Connection, run: Run) -> None:
    sql = "UPDATE runs SET ended = ?, status = ?, detail = ?, output = ?, delivery = ?, parcels = ? WHERE id = ?"
    connection.execute(sql, (*msgspec.structs.astuple(run)[4:], run.id))
    oldest = "SELECT id FROM runs WHERE job = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2"
    connection.execute(f"DELETE FROM runs WHERE job = ?1 AND id <= ({oldest})", (run.job, _KEPT))


def read_runs(connection: Connection, job_id: str | None, limit: int, status: Status | None = None) -> list[Run]:
    """The latest first."""
    where = " AND ".join(["1", *["job = :job"] * bool(job_id), *["status = :status"] * bool(status)])
    sql = f"SELECT * FROM runs WHERE {where} ORDER BY id DESC LIMIT :limit"
    return [Run(*row) for row in connection.execute(sql, {"job": job_id, "status": status, "limit": limit})]


def unfinished(connection: Connection) -> list[Run]:
    return [Run(*row) for row in connection.execute("SELECT * FROM runs WHERE status = 'running'")]


def _add(connection: Connection, job: str, due: float | None, now: float, status: Status, detail: str = "") -> Run:
    sql = "INSERT INTO runs VALUES (NULL, ?, ?, ?, NULL, ?, ?, '', '', '') RETURNING *"
    (row,) = connection.execute(sql, (job, due, now, status, detail))
    return Run(*row)
