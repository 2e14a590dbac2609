"""Settings that have the right type and still make no sense."""

import itertools
import os
import re

from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.tools.registry import Registry


def check_value(profile: Profile, path: str, value: object) -> None:
    """Before it is written."""
    if not value or "${" in str(value):
        return
    if path.endswith(".base_url") and not re.fullmatch(r"https?://[^\s/:]\S*", str(value)):
        raise HermesError(f"'{value}' is not an address. Write it like http://localhost:8080/v1.")
    if path.endswith(".provider") and not re.fullmatch(r"(?i)auto|main|embedded|custom:.+", str(value)):
        from hermes.providers.provider import require_provider

        require_provider(profile, str(value))
    if (path.endswith("toolsets") or path.startswith("platform_toolsets.")) and isinstance(value, list | tuple):
        from hermes.host.inventory import take_inventory

        if problem := take_inventory(profile).registry.explain_unknown(profile, value):
            raise HermesError(problem)
    if path == "terminal.cwd":
        starting_folder(profile, os.getcwd(), str(value))


def misspelt_toolset(profile: Profile, registry: Registry) -> str | None:
    """Only a near miss counts: the original has toolsets that we lack, and those are no cause for nagging."""
    config = profile.config
    lists = config.toolsets, config.agent.disabled_toolsets, *config.platform_toolsets.values()
    problems = (registry.explain_unknown(profile, [name]) for name in dict.fromkeys(itertools.chain(*lists)))
    slip = next((each for each in problems if each and "Did you mean" in each), None)
    return slip and f"{profile.show('config.yaml')}: {slip}"


def starting_folder(profile: Profile, cwd: str, setting: str) -> str:
    if profile.config.terminal.is_remote and not profile.config.terminal.mounts_cwd:
        return setting  # A folder on another machine.
    folder = os.path.normpath(os.path.join(cwd, "." if setting in ("auto", "cwd") else profile.account.expand(setting)))
    if not os.path.isdir(folder):
        raise HermesError(f"The working folder {folder} does not exist. Create it, or change terminal.cwd.")
    return folder
