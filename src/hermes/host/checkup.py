"""What `hermes doctor` looks at. Only problems are reported, each with its fix."""

import asyncio
import contextlib
import functools
import os
import re
import shutil
import sqlite3
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from hermes.backends.remote.backend import RemoteBackend
from hermes.backends.remote.place import place_of
from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Account, Profile
from hermes.host.foresight import foreseen_problems
from hermes.host.inventory import take_inventory
from hermes.host.sense import misspelt_toolset
from hermes.journal.schema import MIGRATIONS
from hermes.profiles import wrappers
from hermes.profiles.account import profile_exists, sticky_profile
from hermes.profiles.lifecycle import make_sticky
from hermes.profiles.load import Loaded, read_profile
from hermes.providers.health import describe_model
from hermes.sandbox.mechanism import assess
from hermes.storage.database import explain

_LOW_DISK = 100 * limits.MB
_SSH_SECONDS = 10


class Problem(Struct, frozen=True):
    text: str
    """The cause, then the fix."""
    fix: Callable[[], object] | None = None


class Checkup(Struct):
    facts: dict[str, str]
    advice: list[str]
    problems: list[Problem]


def check_profile(account: Account, name: str) -> Checkup:
    checkup = Checkup({}, [], [*_permissions(account, name), *_storage(account, name), *_leftovers(account)])
    if wrappers.wrappers_of(account, name) and not wrappers.is_on_path(account):
        checkup.advice.append('To use the profile\'s own command: export PATH="$HOME/.local/bin:$PATH"')
    with _reporting(checkup):
        loaded = read_profile(account, name)
        for step in (functools.partial(_settings, loaded), _model, _keys, _isolation, _back_end):
            with _reporting(checkup):
                step(loaded.profile, checkup)
    return checkup


@contextlib.contextmanager
def _reporting(checkup: Checkup) -> Iterator[None]:
    try:
        yield
    except HermesError as error:
        variable = re.search(r"refers to the variable \w+", str(error))
        if not any((variable[0] if variable else str(error)) in problem.text for problem in checkup.problems):
            checkup.problems.append(Problem(str(error)))


def _model(profile: Profile, checkup: Checkup) -> None:
    checkup.facts["Model"] = describe_model(profile)


def _isolation(profile: Profile, checkup: Checkup) -> None:
    checkup.facts["Isolation"] = describe_isolation(profile)
    if profile.config.terminal.backend == "local":
        found = assess(profile)
        checkup.problems += [Problem(found.problem)] if found.problem else []
        checkup.advice += [found.advice] if found.advice else []


def describe_isolation(profile: Profile) -> str:
    level, backend = profile.config.isolation.level, profile.config.terminal.backend
    if backend != "local" or level == "off":
        return level + f"; the back end is {backend}" * (backend != "local")
    return f"{level}, enforced by {assess(profile).mechanism or 'the tools alone'}"


def _keys(profile: Profile, checkup: Checkup) -> None:
    for name in profile.config.secrets.commands:
        with _reporting(checkup):
            profile.secrets.get(name)


def _settings(loaded: Loaded, profile: Profile, checkup: Checkup) -> None:
    inventory = take_inventory(profile)
    problems = foreseen_problems(loaded, inventory)
    checkup.problems += map(Problem, problems)
    checkup.advice += [each for each in inventory.warnings if each not in problems]
    unknown = inventory.registry.explain_unknown(profile, profile.config.toolsets)
    if unknown and not misspelt_toolset(profile, inventory.registry):
        checkup.advice.append(f"toolsets: {unknown}")


def _back_end(profile: Profile, checkup: Checkup) -> None:
    """Only ssh is tried: a container takes minutes to make, and a cloud's sandbox costs money."""
    config = profile.config.terminal
    if config.backend == "local" and not shutil.which("bash", path=f"{profile.setting('PATH')}:{os.defpath}"):
        raise HermesError("Commands need bash, which is not on PATH. Install it.")
    if config.backend == "ssh":
        checkup.facts["SSH"] = f"{config.ssh_host}:{asyncio.run(_log_in(profile))}"


async def _log_in(profile: Profile) -> str:
    """Returns the folder in which a session would start."""
    place = place_of(profile, profile.config.terminal.cwd, lambda _: None)
    backend = RemoteBackend(place)
    try:
        await asyncio.wait_for(backend.connect(), _SSH_SECONDS)
    except TimeoutError:
        raise place.failure(f"no answer within {_SSH_SECONDS} s") from None
    finally:
        await backend.close()
    return backend.cwd


def _permissions(account: Account, name: str) -> Iterator[Problem]:
    home = account.profile_home(name)
    if home.exists() and not os.access(home, os.W_OK):
        yield Problem(f"{account.show(home)} cannot be written to. Check its owner and mode, and how it is mounted.")
    for path in (home / ".env", home / "auth.json"):
        if path.is_file() and (status := path.stat()).st_size and stat.S_IMODE(status.st_mode) & 0o077:
            shown = account.show(path)
            yield Problem(
                f"Other users can read the keys in {shown}. Run: chmod 600 {shown}",
                functools.partial(path.chmod, 0o600),
            )


def _storage(account: Account, name: str) -> Iterator[Problem]:
    home = account.profile_home(name)
    if home.exists() and (free := shutil.disk_usage(home).free) < _LOW_DISK:
        yield Problem(f"Only {limits.size_label(free)} are free on the disk of {account.show(home)}. Make room.")
    if (home / "sessions.db").exists():
        yield from _database(home / "sessions.db")


def _database(path: Path) -> Iterator[Problem]:
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=30)) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] > len(MIGRATIONS):
                yield Problem(f"{path} was written by a newer Hermes. Upgrade Hermes.")
            elif (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                yield Problem(f"{path} is damaged ({verdict}). Restore a backup with `hermes import`.")
    except sqlite3.Error as error:
        yield Problem(str(explain(path, error)))


def _leftovers(account: Account) -> Iterator[Problem]:
    if (sticky := sticky_profile(account)) and not profile_exists(account, sticky):
        text = f"The sticky profile '{sticky}' does not exist. Run: hermes profile use default"
        yield Problem(text, functools.partial(make_sticky, account, "default"))
    for wrapper in wrappers.all_wrappers(account):
        shown = account.show(wrapper.path)
        if not profile_exists(account, wrapper.profile):
            yield Problem(
                f"{shown} starts the profile '{wrapper.profile}', which is gone. Remove it.", wrapper.path.unlink
            )
        elif not shutil.which(wrapper.program, path=account.environ.get("PATH")):
            remedy = f"hermes profile alias {wrapper.profile} --name {wrapper.path.name}"
            rewrite = functools.partial(wrappers.write_wrapper, account, wrapper.path, wrapper.profile)
            yield Problem(f"{shown} starts {wrapper.program}, which is gone. Run: {remedy}", rewrite)
