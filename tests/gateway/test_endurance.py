"""Long outages, silent connections and many chats, in a gateway whose timers can be put forward."""

import os

import pytest

from support.command import wait_until
from support.counterparts.slack import Slack
from support.counterparts.telegram import Telegram
from support.fake_telegram import RefusalError
from support.gateway import asked, with_bot

HURRYING = """
import os, selectors, time
def hurried(true=time.monotonic):
    return true() + float(os.readlink(os.path.join(os.path.dirname(__file__), "skipped")))
def select(self, timeout=None, usual=selectors.DefaultSelector.select):
    return usual(self, 0.01 if timeout is None else min(timeout, 0.01))
time.monotonic, selectors.DefaultSelector.select = hurried, select
"""


@pytest.mark.parametrize("kind", [Telegram, Slack], ids=lambda each: each.platform)
def test_a_connection_that_falls_silent_and_an_hours_outage_end_unaided(kind, meet, hermes, gateway, tmp_path):
    platform, skipped = meet(kind), [0]
    (tmp_path / "sitecustomize.py").write_text(HURRYING)
    hermes.env["PYTHONPATH"] = str(tmp_path)

    def skip(seconds):
        skipped[0] += seconds
        (tmp_path / "next").symlink_to(str(skipped[0]))
        (tmp_path / "next").replace(tmp_path / "skipped")
        return skipped[0]

    def state_after(seconds):
        return skip(seconds) and gateway.platforms()[platform.platform]["state"]

    def has_caught_up():
        """A hurried timer may also end the next connection, so time goes on whenever there is none."""
        if state_after(0) != "connected":
            skip(1)
            return False
        return platform.owner.texts()[-1] == "echo meanwhile"

    skip(0)
    gateway.start()
    platform.owner.asked("before")
    with platform.stalled(0):
        wait_until(lambda: state_after(10) == "retrying")
    with platform.outage():
        platform.owner.say("meanwhile")
        end = skipped[0] + 3600
        wait_until(lambda: skip(60) > end)
        assert state_after(0) == "retrying"
    wait_until(has_caught_up)


def test_descriptors_and_threads_level_off(hermes, model, telegram, gateway, tmp_path):
    """`benchmarks/gateway_density.py` has thousands of chats, and the memory."""
    bot = with_bot(hermes, model, telegram, gateway={"messages_per_minute": 10_000})
    (tmp_path / "sitecustomize.py").write_text("import random\nrandom.uniform = lambda low, high: 0")  # No pauses.
    hermes.env["PYTHONPATH"] = str(tmp_path)
    gateway.start()

    def held_after(chats):
        bot.faults["getMe"] += [RefusalError(502, "Bad Gateway")] * 500
        bot.faults["getUpdates"].append(RefusalError(502, "Bad Gateway"))
        for chat in chats:
            bot.say("/whoami", chat=-chat)
        wait_until(lambda: len(bot.sent) >= chats[-1] and not bot.faults["getMe"])
        return [len(os.listdir(f"/proc/{gateway.process.pid}/{each}")) for each in ("fd", "task")]

    halfway, in_the_end = held_after(range(1, 41)), held_after(range(41, 81))
    assert all(now < then + 30 for now, then in zip(in_the_end, halfway, strict=True))
    assert asked(bot, "still there?") == "done"
