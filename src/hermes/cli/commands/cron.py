import argparse
import contextlib
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from sqlite3 import Connection

from hermes.cli.kit import (
    Options,
    Verbs,
    field_lines,
    opened_database,
    path_of,
    print_fields,
    print_json,
    print_table,
    settings_of,
)
from hermes.cli.parser import count
from hermes.core.errors import UsageError
from hermes.core.profile import Profile
from hermes.core.tool import Json
from hermes.cron.editing import Changes, Editor
from hermes.cron.jobs import Job, find_record, read_jobs, remove_job
from hermes.cron.phrases import EXAMPLES
from hermes.cron.report import Report
from hermes.cron.runs import read_runs
from hermes.delivery.control import wake
from hermes.gateway.platforms import platforms_of
from hermes.profiles.layout import gateway_state
from hermes.tools.registry import Registry, built_in_tools
from hermes.tui.output import say, show_answer, show_notice, translate

_WHEN = f"such as: {', '.join(EXAMPLES)}"


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=_list)
    parser.set_defaults(all=False)
    create = _with_settings(verbs.add(_create, "add", json=True))
    create.add_argument("schedule", metavar="SCHEDULE", help=_WHEN)
    create.add_argument("prompt", metavar="PROMPT", nargs="?", help="what to do; each run starts afresh")
    verbs.add(_list, "ls", json=True).add_argument("--all", action="store_true", help="paused and finished ones too")
    _with_job(verbs.add(_show, json=True))
    edit = _with_settings(_with_job(verbs.add(_edit, "update", json=True)))
    edit.add_argument("--schedule", help=_WHEN)
    edit.add_argument("--prompt")
    edit.add_argument("--clear-skills", dest="skills", action="store_const", const=[], help="use no skill")
    edit.add_argument("--agent", dest="no_agent", action="store_false", default=None, help="undo --no-agent")
    _with_job(verbs.add(_pause))
    _with_job(verbs.add(_resume))
    verbs.add_module("run", "cron_run", "run a job now, whatever its schedule")
    _with_job(verbs.add(_remove, "rm", "delete", yes=True))
    runs = verbs.add(_runs, "history", json=True)
    runs.add_argument("job", metavar="JOB", nargs="?", help="by default, all")
    runs.add_argument("-n", "--limit", type=count, default=20, metavar="N")
    verbs.add(_status, json=True)
    verbs.add_module("tick", "cron_tick", "run what is due and end, for a system timer")


def _with_job(verb: argparse.ArgumentParser) -> argparse.ArgumentParser:
    verb.add_argument("job", metavar="JOB", help="its id or its name")
    return verb


def _with_settings(verb: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = verb.add_argument
    add("--name")
    add("--deliver", metavar="TARGETS", action="append", help="local, PLATFORM or PLATFORM:CHAT[:THREAD], with commas")
    add("--repeat", type=int, metavar="N", help="end after N runs; 0 is never")
    add("--skill", "--skills", dest="skills", metavar="NAME", action="append", help="have this skill at hand")
    add("--script", metavar="FILE", help="in the profile's scripts/; its output goes with the prompt")
    add("--no-agent", action="store_true", default=None, help="send the script's output as it is")
    add("--workdir", metavar="FOLDER")
    add("-m", "--model", metavar="NAME")
    add("--provider", metavar="ID")
    add("--toolsets", metavar="NAMES", action="append", help="only these, with commas")
    add("--context-from", metavar="JOB", action="append", help="give it that job's last result")
    add("--always-send", action=argparse.BooleanOptionalAction, help="never let it answer [SILENT]")
    return verb


def _create(options: Options) -> None:
    """make a job"""
    _change(options, "Created", lambda editor: editor.create(_changes(options)))


def _edit(options: Options) -> None:
    """change a job; a run that is due stays due, unless the schedule changes"""
    if (changes := _changes(options)) == Changes():
        raise UsageError("Say what to change. See `hermes cron edit --help`.")
    _change(options, "Updated", lambda editor: editor.update(options.job, changes))


def _pause(options: Options) -> None:
    """keep a job from running"""
    _change(options, "Paused", lambda editor: editor.pause(options.job))


def _resume(options: Options) -> None:
    """let a paused job run again"""
    _change(options, "Resumed", lambda editor: editor.resume(options.job))


def _remove(options: Options) -> None:
    """delete a job; its results stay in cron/output"""
    with _opened(options) as (profile, connection, _):
        remove_job(connection, removed := find_record(connection, options.job).id)
    wake(profile.account, profile.name)
    say(f"Removed job: {removed}")


def _list(options: Options) -> None:
    """list the jobs that will run"""
    with _opened(options) as (_, connection, report):
        everything, warning = [report.job(each) for each in read_jobs(connection)], report.why_nothing_fires()
    jobs = [each for each in everything if options.all or each["state"] in ("scheduled", "damaged")]
    if options.json:
        return print_json(jobs)
    if jobs:
        show_answer("\n\n".join(f"{each['id']} [{_state(each)}]\n{_summary(each)}" for each in jobs))
    hidden = len(everything) - len(jobs)
    notes = ["No job is scheduled." * (not jobs), f"--all shows {hidden} more, paused or finished." * bool(hidden)]
    if text := " ".join(filter(None, [*notes, warning if any(each["enabled"] for each in jobs) else ""])):
        show_notice(text)
    return None


def _show(options: Options) -> None:
    """show all about one job"""
    with _opened(options) as (_, connection, report):
        job = report.job(find_record(connection, options.job))
    if options.json:
        return print_json(job)
    details = (
        "model",
        "provider",
        "toolsets",
        "workdir",
        "script",
        "no_agent",
        "context_from",
        "always_send",
        "prompt",
    )
    more = {key.replace("_", " ").capitalize(): job[key] for key in details if job.get(key)}
    return show_answer(f"{job['id']} [{_state(job)}]\n{_summary(job, more)}")


def _runs(options: Options) -> None:
    """list the latest runs, and how each was delivered"""
    with _opened(options) as (_, connection, report):
        job_id = options.job and find_record(connection, options.job).id
        runs = [report.run(each) for each in read_runs(connection, job_id, options.limit)]
    if options.json:
        return print_json(runs)
    cells = (
        (
            each["job_id"],
            each["due_at"] or each["started_at"],
            each["status"],
            each["delivery"],
            each["error"] or each["delivery_error"] or each["output"],
        )
        for each in runs
    )
    return print_table(("Job", "Due", "Run", "Delivery", "Result"), cells) if runs else show_notice("No run yet.")


def _status(options: Options) -> None:
    """say whether anything fires this profile's jobs"""
    with _opened(options) as (profile, connection, report):
        jobs, warning, last_tick = (
            list(map(report.job, read_jobs(connection))),
            report.why_nothing_fires(),
            report.last_tick(),
        )
    times = [each["next_run_at"] for each in jobs if each["next_run_at"]]
    facts = {
        "will_fire": not warning,
        "gateway": gateway_state(profile.home),
        "last_tick": last_tick,
        "active_jobs": sum(each["enabled"] for each in jobs),
        "next_run_at": min(times, key=datetime.fromisoformat, default=None),
        "failing": [each["id"] for each in jobs if each["last_error"] or each.get("last_delivery_error")],
    }
    if options.json:
        return print_json(facts)
    print_fields({key.replace("_", " ").capitalize(): _cell(value) for key, value in facts.items()})
    return say(warning) if warning else None


def _change(options: Options, done: str, change: Callable[[Editor], Job]) -> None:
    with _opened(options) as (profile, connection, report):
        job = report.job(change(Editor(connection, profile, platforms_of(profile, show_notice), time.time())))
        warning = job["enabled"] and report.why_nothing_fires()
    wake(profile.account, profile.name)
    if options.json:
        print_json(job)
    else:
        later = {"Then": ", ".join(job["next_runs"][1:])}
        say(f"{done} job: {job['id']}")
        show_answer(_summary(job, later))
    if warning:
        show_notice(warning)


def _changes(options: Options) -> Changes:
    def listed(given: list[str] | None) -> tuple[str, ...] | None:
        return None if given is None else tuple(filter(None, map(str.strip, ",".join(given).split(","))))

    fields: Json = {key: getattr(options, key) for key in Changes.__struct_fields__}
    fields |= {key: listed(fields[key]) for key in ("skills", "toolsets", "context_from")}
    fields["deliver"] = options.deliver and ",".join(options.deliver)
    profile = settings_of(options).profile
    if options.workdir and not profile.config.terminal.is_remote:
        fields["workdir"] = str(path_of(options.workdir))
    if problem := fields["toolsets"] and Registry(built_in_tools(), show_notice).explain_unknown(
        profile, fields["toolsets"]
    ):
        raise UsageError(problem)
    return Changes(**fields)


def _summary(job: Json, more: Json | None = None) -> str:
    if job["state"] == "damaged":
        return translate(f"  It cannot be read ({job['last_error']}). Remove it, and make it anew.")
    times, delivery = job["repeat"], job["last_delivery_error"] or job["last_delivery"]
    unlimited = "once" if job["understood"].startswith("once") else "forever"
    fields = {
        "Name": job["name"],
        "Schedule": f"{job['schedule']} ({translate(job['understood'])})",
        "Repeat": f"{times['completed']}/{times['times']}" if times["times"] else unlimited,
        "Deliver": job["deliver"],
        "Skills": job["skills"],
        "Last run": job["last_run_at"] and f"{job['last_run_at']}  {job['last_status']}  {job['last_error'] or ''}",
        "Delivery": delivery,
        "Paused": job["why_paused"],
        "Next run": job["next_runs"][0] if job["next_runs"] else "none",
    }
    given = {key: _cell(value) for key, value in (fields | (more or {})).items() if value}
    return "\n".join(f"  {line}".rstrip() for line in field_lines(given, 11))


def _state(job: Json) -> str:
    return translate("active" if job["enabled"] else job["state"])


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list | tuple) else value


@contextlib.contextmanager
def _opened(options: Options) -> Iterator[tuple[Profile, Connection, Report]]:
    profile = settings_of(options).profile
    with opened_database(profile) as connection:
        yield profile, connection, Report(connection, profile, shows_ids=True)
