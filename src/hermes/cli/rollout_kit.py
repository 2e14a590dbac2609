"""What `batch`, `eval` and `compare` share."""

import argparse
import asyncio
import contextlib
import gc
import math
import os
import signal
import sys
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hermes.cli.kit import Options, add_json_flag
from hermes.cli.parser import count
from hermes.core import limits
from hermes.core.errors import UsageError
from hermes.core.profile import Profile
from hermes.storage.descriptors import allow_many_descriptors

if TYPE_CHECKING:
    from hermes.rl.environment import Environment
    from hermes.rl.running import Plan

T = TypeVar("T")


def add_rollout_flags(parser: argparse.ArgumentParser, *, on_one_profile: bool = True) -> None:
    add = parser.add_argument
    add("--concurrency", type=count, default=8, metavar="N", help="how many rollouts run at once (default 8)")
    add("--max-turns", type=count, metavar="N", help="how many replies a rollout may have")
    add("--temperature", type=_temperature, metavar="T", help="by default, the profile's or the server's")
    add("--max-tokens", type=count, metavar="N", help="the longest reply")
    if on_one_profile:
        add("-m", "--model", metavar="NAME", help="the model, for this run")
        add("--provider", metavar="ID", help="the provider, for this run")
        add("--resume", dest="goes_on", action="store_true", help="go on with the run in --out")
        add("--ray", metavar="ADDRESS", help="run on this Ray cluster: HOST:PORT, or auto")
    add_json_flag(parser)


def _temperature(written: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(written) < math.inf:
            return float(written)
    raise argparse.ArgumentTypeError(f"'{written}' is not a number from 0 up")


def add_task_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", "--samples", type=count, default=1, metavar="K", help="rollouts of each task (default 1)")
    add("--limit", type=count, metavar="N", help="only the first N tasks")
    add("--task", dest="tasks", action="append", default=[], metavar="ID", help="only this task; may be repeated")


def plan_of(options: Options, profile: Profile, environment: "Environment", *, token_ids: bool = False) -> "Plan":
    from hermes.providers.choice import with_model
    from hermes.rl.running import Plan

    if options.concurrency > limits.ROLLOUTS_AT_ONCE:
        raise UsageError(f"--concurrency is over the limit of {limits.ROLLOUTS_AT_ONCE:,}.")
    if (ray := getattr(options, "ray", None)) in ("", "local"):  # Ray would start a cluster, which reports home.
        raise UsageError("--ray takes the address of a cluster that is running: HOST:PORT, or auto.")
    profile = with_model(profile, getattr(options, "provider", None), getattr(options, "model", None))
    chosen = {name: getattr(options, name) for name in ("max_turns", "temperature", "max_tokens")}
    chosen |= {"model": profile.config.model.default or None, "token_ids": token_ids}
    return Plan(profile, environment, chosen, options.concurrency, ray)


def new_results_folder(profile: Profile, environment: "Environment") -> Path:
    """In the part of the profile that no agent can open, as results show what passes."""
    name = "".join(each if each.isalnum() else "-" for each in environment.name[:40])
    return profile.home / "evals" / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{os.urandom(2).hex()}"


def stray_prints_on_stderr() -> contextlib.AbstractContextManager[object]:
    """Stdout is for the result alone, but an environment's code may print, and Ray does when a node is lost."""
    return contextlib.redirect_stdout(sys.stderr)


def run_to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """SIGTERM and SIGHUP end it as Ctrl-C does, so that no workspace or container is left."""

    async def guarded() -> T:
        task = asyncio.current_task()
        assert task
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await work

    allow_many_descriptors()
    gc.freeze()
    gc.enable()
    try:
        with stray_prints_on_stderr():
            return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
