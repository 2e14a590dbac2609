"""Running jobs outside the gateway's scheduler: one now, or all that are due."""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.tool import Json
from hermes.cron.report import LAST_TICK, Report
from hermes.cron.runs import Run
from hermes.delivery.catalog import built_in_platforms
from hermes.delivery.sending import flush
from hermes.delivery.targets import Manifests
from hermes.host.jobs.ticker import Ticker
from hermes.journal.post.addresses import write_bookmark
from hermes.profiles.load import load_with_keys
from hermes.storage.files import read_text

if TYPE_CHECKING:
    from hermes.host.host import Host


async def run_one(host: "Host", profile: Profile, manifests: Manifests, name: str) -> Json:
    ticker = Ticker(host, profile, manifests)
    (report,) = await _delivered(ticker, [await ticker.run_now(name)])
    return report | {"result": read_text(Path(report["output"]), limits.REPLY_BYTES).strip()}


async def run_for_agent(host: "Host", profile: Profile, name: str) -> Json:
    """With the profile as it is saved, not as this session's flags have changed it."""
    saved = await asyncio.to_thread(load_with_keys, profile.account, profile.name)
    return await run_one(host, saved, built_in_platforms(), name)


async def run_due(host: "Host", profile: Profile, manifests: Manifests) -> list[Json]:
    started = time.time()
    ticker, ended = Ticker(host, profile, manifests), list[Run]()
    ticker.on_end = ended.append
    await ticker.store.run(lambda connection: write_bookmark(connection, *LAST_TICK, str(started)))
    try:
        while await ticker.tick(min(started, time.time())):  # More may be due than can run at a time.
            await ticker.tasks.finish()
            if ticker.trouble:
                raise HermesError(f"A run could not be recorded: {ticker.trouble}")
    finally:
        await ticker.tasks.cancel()
    return await _delivered(ticker, ended)


async def _delivered(ticker: Ticker, runs: list[Run]) -> list[Json]:
    await flush(ticker.profile, ticker.store, ticker.manifests)
    return await ticker.store.run(lambda db: [Report(db, ticker.profile, shows_ids=False).run(each) for each in runs])
