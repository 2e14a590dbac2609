from hermes.core.language import Verbatim
from hermes.host.session import Session
from hermes.host.slash.table import Outcome, slash


@slash("cron", "jobs")
async def list_jobs(session: Session, argument: str) -> Outcome:
    """List the scheduled jobs. To change one, just ask."""
    from hermes.cron.jobs import read_jobs
    from hermes.cron.report import Report

    profile = session.profile
    jobs = await session.caller.store.run(lambda db: list(map(Report(db, profile, shows_ids=False).job, read_jobs(db))))
    lines = (
        f"{each['id']}  {each['name']}: {each['schedule']}, {next(iter(each.get('next_runs', ())), each['state'])}"
        for each in jobs
        if each["state"] != "completed"
    )
    return Verbatim("\n".join(lines)) or "There are no jobs."
