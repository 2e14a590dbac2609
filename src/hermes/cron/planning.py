"""Keeping a job's next time right when the time zone changes, or the clock is set."""

import contextlib

from msgspec.structs import replace

from hermes.core.clock import time_zone
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.cron.jobs import Job, Plan
from hermes.cron.phrases import parse_schedule
from hermes.cron.schedule import Calendar, Interval, Once, on_the_wall, upcoming

# A clock that is set back by less is waited for, so that nothing runs twice. By more, it was simply wrong.
_PATIENCE_OF_A_FIXED_TIME = 24 * 3600
_PATIENCE = 300


def planned(job: Job, profile: Profile, now: float) -> Job:
    """From now on, whatever was planned before."""
    name = profile.config.timezone
    return replace(job, next_at=job.schedule.next_after(now, time_zone(name)), zone=name, planned_at=now, former=None)


def replanned(job: Job, profile: Profile, now: float) -> Job:
    """The very same job, unless its plan no longer holds."""
    if job.next_at is None:
        return job
    if (former := job.former) and now >= former.made_at:
        # If the clock has leapt here, it was the earlier time that was wrong, as on a machine that starts in 1970.
        if job.next_at < former.made_at:
            job = replace(job, schedule=former.schedule, next_at=former.next_at, planned_at=former.made_at)
        job = replace(job, former=None)
    return _in_this_zone(_after_a_setback(job, profile, now), profile, now)


def _after_a_setback(job: Job, profile: Profile, now: float) -> Job:
    schedule = job.schedule
    is_fixed = isinstance(schedule, Once) or (isinstance(schedule, Calendar) and schedule.has_fixed_hours)
    if job.next_at is None or job.planned_at - now <= (_PATIENCE_OF_A_FIXED_TIME if is_fixed else _PATIENCE):
        return job
    former, zone = Plan(job.planned_at, schedule, job.next_at), time_zone(profile.config.timezone)
    if isinstance(schedule, Interval):
        schedule = Interval(schedule.seconds, int(now))
    elif isinstance(schedule, Once):  # "in 30m" and "tomorrow" were counted from the wrong day.
        with contextlib.suppress(HermesError):
            schedule = meant if isinstance(meant := parse_schedule(job.typed, now, zone), Once) else schedule
    return replace(planned(replace(job, schedule=schedule, last_due=""), profile, now), former=former)


def _in_this_zone(job: Job, profile: Profile, now: float) -> Job:
    """After a change of `timezone`, a job that is not due yet waits for its hour in the new one."""
    name, schedule = profile.config.timezone, job.schedule
    if job.zone == name or not isinstance(schedule, Calendar) or job.next_at is None or job.next_at <= now:
        return job
    zone = time_zone(name)
    times = upcoming(schedule, schedule.next_after(now, zone), zone)
    new = (at for at in times if not schedule.has_fixed_hours or on_the_wall(at, zone).isoformat() > job.last_due)
    return replace(job, next_at=next(new, None), zone=name)
