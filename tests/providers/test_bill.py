"""Prices, the bill and budgets."""

import contextlib
import sqlite3
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest

from hermes.core.entries import Assistant, Usage, User
from hermes.core.events import Notice
from hermes.core.model import ModelError, Request
from hermes.host.slash.table import run_command
from hermes.providers.prices import PRICE_LIST, Listing, Tariff
from hermes.providers.vendors import VENDORS
from support.any_format import CHAT, stream, thinking
from support.command import wait_until
from support.scripted_model import Raw, call, chunk, error, events, say
from support.wire import endpoint_of

# A scripted reply has 40 fresh, 60 cached and 8 output tokens, which at this price cost $0.25.
QUARTER = {"price": {"input": 3000, "cached": 500, "output": 12_500}}


def sql(hermes, statement, *values):
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db", isolation_level=None)) as connection:
        connection.execute("PRAGMA foreign_keys = ON")
        return connection.execute(statement, values).fetchall()


def test_the_price_list_agrees_with_its_source():
    """If genai-prices was upgraded, run scripts/update-prices."""
    import genai_prices

    vendors = {vendor.price_list: vendor.id for vendor in VENDORS}
    listings = msgspec.json.Decoder(Listing).decode_lines(Path(PRICE_LIST).read_bytes())
    assert len(listings) > 200
    for listing in listings:
        source, name = listing.names[-1].split("/", 1)
        tariff = Tariff(endpoint_of(vendors[source], name))
        for hour, usage in (
            (2, Usage(900, 100, 50, 300)),
            (12, Usage(900, 100, 50)),
            (12, Usage(500_000, 100_000, 50)),
        ):
            at = datetime(2027, 6, 1, hour, tzinfo=UTC)
            theirs = genai_prices.Usage(
                input_tokens=usage.input + usage.cached,
                cache_read_tokens=usage.cached,
                cache_write_tokens=usage.written,
                output_tokens=usage.output,
            )
            price = genai_prices.calc_price(theirs, name, provider_id=source, genai_request_timestamp=at).total_price
            assert tariff.cost(usage, at=at.timestamp()) == pytest.approx(float(price), abs=1e-9), name


@pytest.mark.parametrize(
    ("settings", "usage", "cost"),
    [
        ({}, {}, None),
        ({"provider": "ollama"}, {}, 0),
        ({}, {"cost": 0.125}, 0.125),
        ({"provider": "openai", "api_key": "k", "default": "gpt-4o-2024-08-06"}, {}, 2.5),
        ({"provider": "openai", "api_key": "k", "default": "gpt-99"}, {}, None),
        ({"price": {"input": 7, "output": 1}}, {"cost": 0.125}, 7),
        ({"price": {"input": 7, "output": 1}}, {"prompt_tokens": 0}, None),
    ],
)
def test_where_a_price_comes_from(hermes, agent, model, settings, usage, cost):
    hermes.configure(model, model=settings)
    agent.turn(events(chunk({"content": "hi"}, "stop", usage={"prompt_tokens": 10**6} | usage)))
    assert sql(hermes, "SELECT cost FROM usage") == [(cost,)]


def test_every_request_is_billed_once_and_the_bill_outlives_its_session(hermes, agent, model, mode):
    hermes.configure(model, model={"api_mode": mode, **QUARTER})
    agent.turn(thinking(say("")), stream(mode, say("One, "), cut=True), say("two."))
    session = agent.session
    side = agent.drive(session.models.open(session.caller, "delegation"))
    reply = agent.drive(side.reply(Request("", (User("go"),)), agent.events.append))
    assert len(sql(hermes, "SELECT * FROM usage")) == 4
    agent.drive(session.journal.append(reply, *agent.seen(Assistant)))  # As a sub-agent or a copy would.
    sql(hermes, "DELETE FROM sessions")
    tokens = {"input_tokens": 120, "cached_tokens": 180, "output_tokens": 24}
    delegated, main = hermes.json("usage", "--by", "task")
    assert main == {"task": "main", "requests": 3, **tokens, "cost_usd": 0.75, "unpriced_requests": 0}
    assert (delegated["task"], delegated["cost_usd"]) == ("delegation", 0.25)


def test_a_reply_that_broke_off_uncounted_is_on_the_bill_at_an_unknown_cost(hermes, agent, model):
    hermes.configure(model, model=QUARTER)
    agent.turn(error(503, "down"), events(chunk({"content": "The"}), done=False), say("ok"))
    assert sql(hermes, "SELECT cost FROM usage ORDER BY cost") == [(None,), (0.25,)]


def test_a_kill_loses_no_cost(hermes, model):
    hermes.configure(model, model=QUARTER)
    model.will(call("read_file", path="a"), Raw(b"", stalls=True))
    process = hermes.start("-z", "go")
    wait_until(lambda: len(model.steps) == 2)
    process.kill()
    assert hermes.json("insights")["total"]["cost_usd"] == 0.25


@pytest.mark.parametrize("period", ["daily", "monthly"])
def test_a_budget_warns_once_and_then_stops_every_kind_of_work(hermes, agent, model, period):
    hermes.configure(model, model=QUARTER, budget={period: 2.5})
    model.script = lambda request: call("search_files", pattern=str(len(model.steps)))
    result = agent.turn()
    assert len(model.exchanges) == 10 and result.outcome == "failed" and f"config set budget.{period}" in result.detail
    assert [each.text for each in agent.seen(Notice)] == [
        f"This profile has spent $2.00 of its {period} budget of $2.50."
    ]
    for task in ("cron", "delegation", "compression"):
        side = agent.drive(agent.session.models.open(agent.session.caller, task))
        with pytest.raises(ModelError, match="budget"):
            agent.drive(side.reply(Request("", (User("go"),)), agent.events.append))
    assert "budget" in hermes.run("-z", "hi", code=1).stderr and len(model.exchanges) == 10
    hermes.configure(model, "other", model=QUARTER, budget={period: 2.5})
    model.will(say("Not my bill."))
    assert hermes.run("-p", "other", "-z", "hi").stdout == "Not my bill.\n"


def test_a_budget_says_when_it_cannot_count(hermes, agent, model):
    hermes.configure(model, budget={"daily": 1})
    agent.turn(call("read_file", path="a"), say("ok"))
    assert ["cost of scripted is unknown" in each.text for each in agent.seen(Notice)] == [True]


def test_days_are_those_of_the_profiles_time_zone(hermes, agent, model):
    from zoneinfo import ZoneInfo

    hermes.configure(model, model=QUARTER, timezone="Asia/Kathmandu", budget={"daily": 1, "monthly": 1000})
    agent.turn(say("ok"))
    midnight = datetime.now(ZoneInfo("Asia/Kathmandu")).replace(hour=0, minute=0, second=0, microsecond=0)
    for moment, cost in ((midnight - timedelta(seconds=1), 50), (midnight, 0.25), (midnight - timedelta(40), 5000)):
        sql(hermes, "INSERT INTO usage VALUES (?, '', '', 'p', 'm', 1, 0, 1, ?)", int(moment.timestamp()) * 10**9, cost)
    agent.drive(agent.session.reconfigure(agent.session.profile))
    assert agent.turn(say("ok")).outcome == "done"
    days = {row["day"]: row["cost_usd"] for row in hermes.json("usage", "--by", "day")}
    assert days == {str(midnight.date() - timedelta(1)): 50, str(midnight.date()): 0.75}
    assert "Today: $0.75 of a budget of $1.00" in agent.drive(run_command(agent.session, "/usage"))


def test_usage_by_model_and_profile_shows_an_unknown_price_as_unknown(hermes, model):
    assert "No model has been asked" in hermes.run("usage").stdout and not (hermes.root / "sessions.db").exists()
    hermes.configure(model, "work", model=QUARTER)
    model.script = lambda request: stream(CHAT, say("ok"))
    for arguments in ((), ("-p", "work"), ("-p", "work", "-m", "other")):
        hermes.run(*arguments, "-z", "hi")
    rows = [line.split() for line in hermes.run("-p", "work", "usage").stdout.splitlines()]
    assert [time.strftime("%Y-%m-%d"), "2", "80", "120", "16", "$0.25", "+", "unknown"] in rows
    assert ["other", "(custom)", "1", "40", "60", "8", "unknown"] in rows
    costs = {row["profile"]: row["cost_usd"] for row in hermes.json("usage", "--by", "profile")}
    assert costs == {"default": None, "work": 0.25}
    hermes.write("sessions.db", "not a database" * 100, "broken")
    done = hermes.run("usage", "--all", code=1)
    assert "'broken' is left out" in done.stderr and "work" in done.stdout
