"""A profile's jobs, as they are stored."""

from sqlite3 import Connection
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from hermes.core.errors import HermesError, did_you_mean
from hermes.cron.schedule import Moment, Schedule

LOCAL, ORIGIN = "local", "origin"
_Count = Annotated[int, Meta(ge=0)]


class Plan(Struct, frozen=True):
    made_at: Moment
    schedule: Schedule
    next_at: Moment


class Job(Struct, frozen=True, omit_defaults=True):
    """Stored format: add to it, never change it."""

    id: Annotated[str, Meta(pattern=r"\A[\w-]{1,64}\Z")]
    """It names a folder and a lock."""
    name: str
    schedule: Schedule
    typed: str
    """The schedule as it was given."""
    prompt: str = ""
    skills: tuple[str, ...] = ()
    model: str = ""
    provider: str = ""
    toolsets: tuple[str, ...] = ()
    workdir: str = ""
    script: str = ""
    no_agent: bool = False
    context_from: tuple[str, ...] = ()
    deliver: tuple[str, ...] = (LOCAL,)
    """`local`, `origin`, a platform for its home chat, or `PLATFORM:PLACE` with a place's hash."""
    origin: str = ""
    """The place in which it was made."""
    always_send: bool = False
    repeat: _Count = 0
    """How many times in all. 0 is for ever."""
    state: Literal["scheduled", "paused", "completed"] = "scheduled"
    why_paused: str = ""
    next_at: Moment | None = None
    zone: str = ""
    """The one in which `next_at` was worked out."""
    planned_at: Moment = 0
    """What the clock said then."""
    former: Plan | None = None
    """What was planned before the clock was set back, in case it comes forward again."""
    last_due: str = ""
    """By the clock on the wall, so that a move to the west does not bring the same morning again."""
    completed: _Count = 0
    failures: int = 0
    """In a row."""


class Damaged(Struct, frozen=True):
    id: str
    problem: str


def read_jobs(connection: Connection) -> list[Job | Damaged]:
    return [_decoded(*row) for row in connection.execute("SELECT id, body FROM jobs ORDER BY rowid")]


def read_job(connection: Connection, job_id: str) -> Job | None:
    row = connection.execute("SELECT id, body FROM jobs WHERE id = ?", (job_id,)).fetchone()
    return job if row and isinstance(job := _decoded(*row), Job) else None


def find_record(connection: Connection, name: str) -> Job | Damaged:
    """By its id, its name, or the start of its id."""
    records, wanted = read_jobs(connection), name.strip().casefold()
    named = [each for each in records if isinstance(each, Job) and each.name.casefold() == wanted]
    started = [each for each in records if len(wanted) >= 4 and each.id.startswith(wanted)]
    exact = [each for each in records if each.id == wanted]
    for found in (exact, [each for each in named if each.state != "completed"], named, started):
        if len(found) == 1:
            return found[0]
        if found:
            raise HermesError(f"'{name}' could be {' or '.join(each.id for each in found[:5])}. Give the id.")
    hint = did_you_mean(name, (word for each in records for word in (each.id, getattr(each, "name", ""))))
    raise HermesError(f"There is no job '{name}'.{hint} `hermes cron list --all` shows them.")


def find_job(connection: Connection, name: str) -> Job:
    if isinstance(record := find_record(connection, name), Damaged):
        raise HermesError(f"The job {record.id} cannot be read ({record.problem}). Remove it, and make it anew.")
    return record


def save_job(connection: Connection, job: Job) -> Job:
    if isinstance(read_back := _decoded(job.id, body := msgspec.json.encode(job).decode()), Damaged):
        raise HermesError(f"The job cannot be stored: {read_back.problem}.")
    connection.execute("INSERT INTO jobs VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = ?2", (job.id, body))
    return job


def remove_job(connection: Connection, job_id: str) -> None:
    connection.execute("DELETE FROM jobs WHERE id = ?", (job_id,))


def _decoded(job_id: str, body: str) -> Job | Damaged:
    try:
        fields = {key: value for key, value in msgspec.json.decode(body, type=dict).items() if value is not None}
        return msgspec.convert(fields | {"id": job_id}, Job)
    except (msgspec.DecodeError, TypeError) as error:
        return Damaged(job_id, str(error))
