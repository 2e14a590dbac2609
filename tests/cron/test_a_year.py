"""Four real tickers on one database and its real locks, with a simulated clock and stand-in work."""

import asyncio
import contextlib
import random
import sqlite3
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from hermes.cron.editing import Changes, Editor
from hermes.cron.jobs import read_job
from hermes.host.host import Host
from hermes.host.jobs import ticker as tickers
from hermes.host.jobs.work import Result
from hermes.profiles.account import current_account
from hermes.profiles.load import load_profile
from support.command import wait_until

START, END = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (2030, 2031))


def expected_times(zone):
    """Worked out from the calendar, without the scheduler's code."""
    days = [datetime(2029, 12, 31, tzinfo=zone) + timedelta(count) for count in range(368)]
    times = {
        "15 2 * * *": [(day + timedelta(hours=2, minutes=15)).timestamp() for day in days],
        "sundays at 1:45": [(day + timedelta(hours=1, minutes=45)).timestamp() for day in days if day.weekday() == 6],
        "weekdays at 08:30": [(day + timedelta(hours=8, minutes=30)).timestamp() for day in days if day.weekday() < 5],
        "every 50h": [START + 50 * 3600 * count for count in range(180)],
    }
    return {text: [at for at in each if START < at <= END] for text, each in times.items()}


def profile_in(hermes, zone):
    hermes.write("config.yaml", f"timezone: '{zone}'\ncron: {{pause_after_failures: 1000}}")
    return load_profile(current_account(hermes.env), "default")


class World:
    def __init__(self, profile, monkeypatch):
        self.profile = profile
        self.now = START
        self.worked = []
        self.hangs = lambda: False
        self.stuck = asyncio.Event()
        monkeypatch.setattr(tickers, "do_work", self.work)
        monkeypatch.setattr("os.fsync", lambda _: None)

    async def work(self, host, profile, job, run, stamp):
        self.worked.append((job.typed, run.due))
        if self.hangs():
            self.stuck.set()
            await asyncio.Future()
        return Result("done")

    async def new_ticker(self, host):
        ticker = tickers.Ticker(host, self.profile, {}, clock=lambda: self.now)
        await ticker.store.run(lambda connection: connection.execute("PRAGMA synchronous = OFF"))
        return ticker

    async def create(self, ticker, schedule):
        changes = Changes(schedule=schedule, prompt="work")
        return await ticker.store.run(lambda db: Editor(db, self.profile, {}, self.now).create(changes))

    async def tick(self, ticker):
        """A ticker whose work hangs is killed."""
        await ticker.tick(self.now)
        waits = [asyncio.ensure_future(each) for each in (ticker.tasks.finish(), self.stuck.wait())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        await ticker.store.run(lambda _: None)
        for each in waits:
            each.cancel()
        await ticker.tasks.cancel()
        assert not ticker.trouble


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Asia/Shanghai", "Australia/Lord_Howe"])
def test_each_due_time_of_a_year_runs_once_or_is_recorded_as_missed(hermes, monkeypatch, zone):
    world, chance = World(profile_in(hermes, zone), monkeypatch), random.Random(zone)
    expected = expected_times(ZoneInfo(zone))

    async def live_the_year():
        async with contextlib.AsyncExitStack() as stack:
            hosts = [await stack.enter_async_context(Host()) for _ in range(4)]
            four = [await world.new_ticker(host) for host in hosts]
            jobs = {(await world.create(four[0], text)).id: text for text in expected}
            while world.now < END:
                world.hangs = lambda: chance.random() < 0.02
                world.stuck.clear()
                await asyncio.gather(*map(world.tick, four))
                if chance.random() < 0.2:
                    await hosts[at := chance.randrange(4)].stores.forget(world.profile)
                    four[at] = await world.new_ticker(hosts[at])
                outage = chance.uniform(0, 4 * 86_400) if chance.random() < 0.03 else chance.choice((0, 0, 3600))
                upcoming = min(at for each in expected.values() for at in (*each, END) if at > world.now)
                world.now = min(upcoming + outage, END)
            world.hangs, world.stuck = lambda: False, asyncio.Event()
            await world.tick(four[0])
            return jobs

    jobs = asyncio.run(live_the_year())
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db")) as connection:
        rows = connection.execute("SELECT job, due, status, detail FROM runs ORDER BY due").fetchall()
    assert {status for _, _, status, _ in rows} == {"ok", "missed", "interrupted"}
    assert len(world.worked) == len(set(world.worked))
    assert {(jobs[job], due) for job, due, status, _ in rows if status == "ok"} <= set(world.worked)
    for job_id, text in jobs.items():
        accounted = []
        for _, due, status, detail in (row for row in rows if row[0] == job_id):
            first = expected[text].index(due)
            accounted += expected[text][first : first + (int(detail.split()[0]) if status == "missed" else 1)]
            assert status != "missed" or (text, due) not in world.worked
        assert accounted == expected[text]


@pytest.mark.parametrize(
    "old, new, next_run",
    [("Europe/Berlin", "America/New_York", "01-02 09:00"), ("America/New_York", "Asia/Shanghai", "01-02 09:00")],
)
def test_a_new_zone_brings_no_run_early_or_twice(hermes, monkeypatch, old, new, next_run):
    world = World(profile_in(hermes, old), monkeypatch)

    async def move():
        async with Host() as host:
            ticker = await world.new_ticker(host)
            job = await world.create(ticker, "0 9 * * *")
            world.now = job.next_at + 60
            await world.tick(ticker)
            ticker.profile = profile_in(hermes, new)
            await world.tick(ticker)
            return await ticker.store.run(lambda connection: read_job(connection, job.id))

    job = asyncio.run(move())
    assert len(world.worked) == 1 and f"{datetime.fromtimestamp(job.next_at, ZoneInfo(new)):%m-%d %H:%M}" == next_run


def test_the_machines_own_zone_follows_its_clocks(hermes):
    made = hermes.json("cron", "create", "0 9 1 1,7 *", "work", env={"TZ": "Europe/Berlin"})
    assert {each.split(maxsplit=2)[2] for each in made["next_runs"]} == {"09:00 CET", "09:00 CEST"}


HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
# Where the clock is put, and how long it then runs. A job is made at the first, and each 0 is 00:00 on the right day.
CLOCKS = {
    "a year ahead, then right": ("0 9 * * *", [(0, 0), (YEAR + 10 * HOUR, 0), (HOUR, 2 * DAY)], [0, 1, 2]),
    "an interval, a year ahead, then right": ("every 2h", [(0, 0), (YEAR, 0), (0, 5 * HOUR)], [0, 1, 2]),
    "made a year ahead": ("0 9 * * *", [(YEAR, 0), (0, 10 * HOUR)], [0, 1]),
    "a reminder made a year ahead": ("in 2h", [(YEAR, 0), (0, HOUR), (HOUR, HOUR), (YEAR + DAY, 0)], [0, 0, 1, 0]),
    "hours back over a run": ("0 9 * * *", [(0, 10 * HOUR), (2 * HOUR, DAY), (DAY + 9 * HOUR, 0)], [1, 0, 1]),
    "seconds back over a run": ("0 * * * *", [(0, HOUR), (HOUR - 2, 0), (HOUR, 0), (2 * HOUR, 0)], [1, 0, 0, 1]),
    "hours back, hourly": ("0 * * * *", [(0, 8 * HOUR), (HOUR / 2, 3 * HOUR)], [8, 3]),
    "a start in 1970": ("0 9 * * *", [(0, 10 * HOUR), (-START, 0), (11 * HOUR, 0), (11 * HOUR, DAY)], [1, 0, 0, 1]),
    "a reminder and 1970": ("in 2d", [(0, 0), (-START, HOUR), (HOUR, DAY), (2 * DAY, 0)], [0, 0, 0, 1]),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_a_clock_that_jumps_brings_no_storm_no_second_run_and_no_long_sleep(hermes, monkeypatch, name):
    world, (schedule, stretches, expected) = World(profile_in(hermes, "UTC"), monkeypatch), CLOCKS[name]

    async def live():
        async with Host() as host:
            ticker, world.now, counts = await world.new_ticker(host), START + stretches[0][0], []
            await world.create(ticker, schedule)
            for start, length in stretches:
                world.worked.clear()
                for passed in range(0, length + 1, HOUR):
                    world.now = START + start + passed
                    await world.tick(ticker)
                counts.append(len(world.worked))
            return counts

    assert asyncio.run(live()) == expected


def test_a_sleeping_ticker_notices_that_the_clock_was_set_back_and_says_so(hermes, monkeypatch):
    world, log = World(profile_in(hermes, "UTC"), monkeypatch), hermes.root / "logs/errors.log"
    monkeypatch.setattr(tickers, "_LONGEST_SLEEP", 0.01)

    async def live():
        async with Host() as host:
            await world.create(ticker := await world.new_ticker(host), "0 9 * * *")
            running = asyncio.create_task(ticker.run_for_ever())
            await asyncio.to_thread(wait_until, lambda: ticker.next_at)
            world.now -= YEAR
            await asyncio.to_thread(wait_until, lambda: ticker.next_at < START)
            world.now += 9 * HOUR
            await asyncio.to_thread(wait_until, lambda: world.worked)
            running.cancel()
            await asyncio.wait([running])

    asyncio.run(live())
    assert "clock was set back" in log.read_text() and "now due Mon 2029-01-01 09:00" in log.read_text()
