"""From `cron/jobs.json`. A job that would not do here what it did there comes over paused."""

import time
from datetime import datetime
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec.structs import replace

from hermes.core.clock import time_zone
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import one_line, well_formed
from hermes.core.tool import Json
from hermes.cron.editing import script_name
from hermes.cron.jobs import LOCAL, ORIGIN, Job, save_job
from hermes.cron.phrases import parse_schedule
from hermes.cron.planning import planned
from hermes.cron.schedule import Interval, Once, Schedule, Zone, moment_of
from hermes.delivery.catalog import built_in_platforms
from hermes.journal.post.addresses import keep_place, read_hasher
from hermes.migration.marks import mark_of, set_mark
from hermes.migration.reading import read_json
from hermes.migration.report import Report
from hermes.profiles.layout import IMPORTED
from hermes.storage.database import transaction

_IDS_WITH_COLONS = ("matrix",)


def bring_jobs(profile: Profile, ours: Connection, report: Report) -> None:
    stored = read_json(profile.home / "cron" / "jobs.json") or {}
    for number, given in enumerate(stored if isinstance(stored, list) else stored.get("jobs") or (), 1):
        with report.trying(f"Job {number} of cron/jobs.json"), transaction(ours):
            name = str(given["id"]).lower()
            if is_new := mark_of(ours, "job", name) is None:
                fields = {key: value for key, value in given.items() if value is not None}
                save_job(ours, _Converter(profile, ours, report, fields).job(name))
                set_mark(ours, "job", name)
            report.count("jobs", is_new=is_new)


class _Converter:
    def __init__(self, profile: Profile, ours: Connection, report: Report, given: Json) -> None:
        self._profile = profile
        self._ours = ours
        self._report = report
        self._given = given
        self._zone: Zone = time_zone(profile.config.timezone)
        self._obstacles: list[str] = []

    def job(self, name: str) -> Job:
        given, now = self._given, time.time()
        schedule, repeat, origin = self._schedule(now), given.get("repeat") or {}, self._origin()
        job = Job(
            name,
            one_line(self._text("name") or self._text("prompt") or name, 60),
            schedule,
            self._text("schedule_display") or str(given["schedule"].get("display", "")),
            prompt=self._text("prompt"),
            skills=_several(given.get("skills") or given.get("skill")),
            model=self._text("model"),
            provider=self._text("provider"),
            toolsets=_several(given.get("enabled_toolsets")),
            workdir=self._text("workdir"),
            script=self._script(),
            no_agent=self._flag("no_agent", False),
            context_from=_several(given.get("context_from")),
            deliver=tuple(dict.fromkeys(self._targets(origin))) or (LOCAL,),
            origin=origin,
            repeat=int(repeat.get("times") or 0),
            completed=int(repeat.get("completed") or 0),
        )
        is_spent = isinstance(schedule, Once) and (job.completed or given.get("last_run_at"))
        if given.get("state") == "completed" or is_spent or 0 < job.repeat <= job.completed:
            return replace(job, state="completed")
        if schedule.next_after(now, self._zone) is None:
            self._obstacles.append("Its time has passed, and it never ran.")
        if given.get("base_url"):
            self._obstacles.append(
                "It has a base_url of its own. Add that to `providers`, and give the job --provider."
            )
        if (self._profile.home / IMPORTED).exists():
            self._obstacles.append("It was imported.")
        if why := " ".join(self._obstacles):
            self._report.different.append(f"The job '{job.name}' ({name}) is paused. {why}")
        if why or not self._flag("enabled", True) or given.get("state") == "paused":
            return replace(job, state="paused", why_paused=why or self._text("paused_reason"))
        return planned(job, self._profile, now)

    def _schedule(self, now: float) -> Schedule:
        given = self._given["schedule"]
        if given["kind"] == "once":
            return Once(self._moment(given["run_at"]))
        if given["kind"] != "interval":
            return parse_schedule(given["expr"], now, self._zone)
        if (seconds := round(float(given["minutes"]) * 60)) < 1:
            raise ValueError("its interval is under a second")
        due = self._given.get("next_run_at")
        return Interval(seconds, self._moment(due) - seconds if due else now)

    def _script(self) -> str:
        try:
            return script_name(self._profile, written) if (written := self._text("script")) else ""
        except HermesError as error:
            self._obstacles.append(str(error))
            return written

    def _origin(self) -> str:
        origin = self._given.get("origin")
        if not (isinstance(origin, dict) and origin.get("platform") in built_in_platforms() and origin.get("chat_id")):
            return ""
        return self._known(*(str(origin.get(each) or "") for each in ("platform", "chat_id", "thread_id", "chat_name")))

    def _targets(self, origin: str) -> list[str]:
        manifests, targets = built_in_platforms(), []
        configured = [name for name, each in manifests.items() if each.is_configured(self._profile)]
        for written in _several(self._given.get("deliver")):
            platform, _, rest = written.partition(":")
            if (platform := platform.lower()) in (LOCAL, ORIGIN):
                targets.append(ORIGIN if platform == ORIGIN and origin else LOCAL)
                if platform == ORIGIN and not origin and (configured or self._given.get("origin")):
                    remedy = f"{self._profile.command} cron edit {self._given['id']} --deliver PLATFORM"
                    self._report.different.append(
                        f"The job {self._given['id']} has no chat of origin here, so its results are only kept. "
                        f"To have them sent: `{remedy}`."
                    )
            elif platform == "all":
                targets += configured
            elif platform not in manifests:
                self._obstacles.append(f"It delivers to {platform}, which is no platform here.")
            elif rest.startswith("#") or not rest:  # A name is looked up when the job runs.
                targets.append(f"{platform}:{rest}".rstrip(":"))
            else:
                chat, _, thread = (rest, "", "") if platform in _IDS_WITH_COLONS else rest.partition(":")
                targets.append(f"{platform}:{self._known(platform, chat, thread)}")
        return targets

    def _known(self, platform: str, chat: str, thread: str, name: str = "") -> str:
        place = read_hasher(self._ours).place(platform, built_in_platforms()[platform].spell(chat), thread, name)
        keep_place(self._ours, place)
        return place.id

    def _moment(self, written: str) -> float:
        moment = datetime.fromisoformat(written)
        return moment.timestamp() if moment.tzinfo else moment_of(moment, self._zone)

    def _flag(self, key: str, default: bool) -> bool:
        """Written by hand, it may be "false", which must not pass for true."""
        return msgspec.convert(self._given.get(key, default), bool, strict=False)

    def _text(self, key: str) -> str:
        return well_formed(str(self._given.get(key, ""))).strip()


def _several(given: Any) -> tuple[str, ...]:
    items = given if isinstance(given, list) else str(given or "").split(",")
    return tuple(filter(None, (str(each).strip() for each in items)))
