"""Making and changing jobs. All that can be checked is checked now, and not at eight the next morning."""

import os
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import asdict, replace

from hermes.core import limits
from hermes.core.clock import time_zone
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import one_line, well_formed
from hermes.cron.jobs import LOCAL, ORIGIN, Job, find_job, read_jobs, save_job
from hermes.cron.phrases import parse_schedule
from hermes.cron.planning import planned
from hermes.cron.schedule import Once
from hermes.delivery.targets import Manifests, find_target
from hermes.journal.post.addresses import find_place, keep_place
from hermes.providers.provider import require_provider
from hermes.skills.library import Library
from hermes.storage.database import transaction

IN_A_JOB = "HERMES_CRON_SESSION"


class Changes(Struct, frozen=True):
    """None leaves a field as it is."""

    schedule: str | None = None
    name: str | None = None
    prompt: str | None = None
    skills: tuple[str, ...] | None = None
    model: str | None = None
    provider: str | None = None
    toolsets: tuple[str, ...] | None = None
    workdir: str | None = None
    script: str | None = None
    no_agent: bool | None = None
    context_from: tuple[str, ...] | None = None
    deliver: str | None = None
    always_send: bool | None = None
    repeat: int | None = None


class Editor:
    def __init__(self, connection: Connection, profile: Profile, manifests: Manifests, now: float) -> None:
        if profile.account.environ.get(IN_A_JOB):
            raise HermesError("A scheduled job cannot make or change jobs.")
        self._connection = connection
        self._profile = profile
        self._manifests = manifests
        self._now = now
        self._zone = time_zone(profile.config.timezone)

    def create(self, changes: Changes, origin: str = "") -> Job:
        with transaction(self._connection):
            if self._connection.execute("SELECT count(*) FROM jobs").fetchone()[0] >= limits.JOBS:
                raise HermesError(f"The limit of {limits.JOBS:,} jobs is reached. Remove some: see `cron list --all`.")
            blank = Job(os.urandom(6).hex(), "", Once(0), "", deliver=(ORIGIN if origin else LOCAL,), origin=origin)
            return self._save(blank, replace(changes, schedule=changes.schedule or ""))

    def update(self, name: str, changes: Changes, origin: str = "") -> Job:
        with transaction(self._connection):
            job = find_job(self._connection, name)
            is_moved_here = origin and (not job.origin or ORIGIN in (changes.deliver or "").lower())
            return self._save(replace(job, origin=origin) if is_moved_here else job, changes)

    def pause(self, name: str) -> Job:
        with transaction(self._connection):
            job = find_job(self._connection, name)
            if job.state == "completed":
                raise HermesError(f"The job {job.id} has had its last run, so there is nothing to pause.")
            return save_job(self._connection, replace(job, state="paused", next_at=None))

    def resume(self, name: str) -> Job:
        """From now on: what fell due during the pause is not made up for."""
        with transaction(self._connection):
            job = find_job(self._connection, name)
            if job.state == "scheduled":
                return job
            job = planned(replace(job, state="scheduled", failures=0, why_paused=""), self._profile, self._now)
            if job.next_at is None or 0 < job.repeat <= job.completed:
                raise HermesError(f"The job {job.id} has no time left to run at. Give it a new schedule first.")
            self._targets(job, ",".join(job.deliver))
            return save_job(self._connection, job)

    def _save(self, job: Job, changes: Changes) -> Job:
        given = {key: value for key, value in asdict(changes).items() if value is not None}
        plain = {key: well_formed(value).strip() if isinstance(value, str) else value for key, value in given.items()}
        job = replace(job, **{key: value for key, value in plain.items() if key not in ("schedule", "deliver")})
        if changes.schedule is not None:
            schedule = parse_schedule(changes.schedule, self._now, self._zone)
            job = replace(job, schedule=schedule, typed=one_line(plain["schedule"], 200))
            job = replace(job, state="scheduled", completed=0) if job.state == "completed" else job
            job = planned(job, self._profile, self._now) if job.state == "scheduled" else job
        if changes.deliver is not None:
            job = replace(job, deliver=self._targets(job, changes.deliver))
        if changes.script:
            job = replace(job, script=script_name(self._profile, job.script))
        if changes.workdir:
            job = replace(job, workdir=self._folder(job.workdir))
        if changes.skills:
            library = Library(self._profile, job.workdir or str(self._profile.home / "workspace"), "cron")
            job = replace(job, skills=tuple(library.find(each).name for each in job.skills))
        if changes.context_from:
            job = replace(job, context_from=tuple(find_job(self._connection, each).id for each in job.context_from))
        if changes.provider and job.provider.lower() not in ("custom", "embedded"):
            require_provider(self._profile, job.provider)
        if changes.name:
            self._require_free_name(job)
        _check(job)
        return save_job(
            self._connection, replace(job, name=one_line(job.name or job.prompt or job.script or job.skills[0], 60))
        )

    def _targets(self, job: Job, written: str) -> tuple[str, ...]:
        targets = []
        for target in filter(None, map(str.strip, written.split(","))):
            if target.lower() == ORIGIN and not find_place(self._connection, job.origin):
                raise HermesError(
                    "This job was not made in a chat, so it has no origin. Use local, or name a platform."
                )
            if target.lower() in (LOCAL, ORIGIN):
                targets.append(target.lower())
                continue
            place = find_target(self._connection, self._profile, self._manifests, target)
            keep_place(self._connection, place)
            targets.append(f"{place.platform}:{place.id}" if target.partition(":")[2].strip() else place.platform)
        return tuple(dict.fromkeys(targets)) or (LOCAL,)

    def _folder(self, written: str) -> str:
        if self._profile.config.terminal.is_remote:
            return written
        if not os.path.isabs(written) or not os.path.isdir(written):
            raise HermesError(f"The working folder {written} does not exist. Give the whole path of one that does.")
        return os.path.realpath(written)

    def _require_free_name(self, job: Job) -> None:
        for other in read_jobs(self._connection):
            is_live = isinstance(other, Job) and other.id != job.id and other.state != "completed"
            if is_live and getattr(other, "name", "").casefold() == job.name.casefold():
                raise HermesError(
                    f"The job {other.id} is called '{job.name}' already. Change that one, or use another name."
                )


def script_name(profile: Profile, written: str) -> str:
    """Its path within `scripts/`."""
    folder = profile.home / "scripts"
    expanded = profile.account.expand(written)
    for each in (expanded, expanded.removeprefix("scripts/")):
        if (path := Path(os.path.normpath(folder / each))).is_relative_to(folder) and os.path.isfile(path):
            return str(path.relative_to(folder))
    raise HermesError(f"There is no script {written} in {profile.show('scripts')}. Put it there first.")


def _check(job: Job) -> None:
    if job.no_agent and not job.script:
        raise HermesError("A job without the agent needs a script.")
    if not (job.no_agent or job.prompt or job.skills):
        raise HermesError("The job has nothing to do. Give it a prompt or a skill, or a script without the agent.")
    if isinstance(job.schedule, Once) and job.repeat > 1:
        raise HermesError(f"'{job.typed}' is once, so it cannot repeat {job.repeat} times. Say `every ...` for that.")
    if job.repeat < 0 or (job.state != "completed" and 0 < job.repeat <= job.completed):
        raise HermesError(f"It has run {job.completed} times, so repeat must be more than that, or 0 for ever.")
