"""What a container is shown of this machine. The engine mounts whatever it is asked to, so we must not ask."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.sandbox.levels import WRITABLE, build_policy
from hermes.sandbox.paths import is_within, links_on_the_way
from hermes.sandbox.places import container_sockets
from hermes.sandbox.policy import Policy, Reach
from hermes.storage.files import make_folder

WORKSPACE = "/workspace"


class _Mount(Struct, frozen=True):
    source: str
    """A path on this machine, or the name of one of the engine's volumes."""
    target: str
    options: str = ""

    @property
    def reach(self) -> Reach:
        return Reach.READ if "ro" in self.options.split(",") else Reach.WRITE


def mounts(profile: Profile, cwd: str) -> list[str]:
    """The checked `SOURCE:TARGET[:OPTIONS]` of every mount, with links resolved."""
    config, workspace = profile.config.terminal, profile.home / "workspace"
    wanted = [_parse(profile, each) for each in config.docker_volumes]
    if all(mount.target != WORKSPACE for mount in wanted):
        if config.docker_mount_cwd_to_workspace:
            wanted.append(_Mount(os.path.abspath(_expanded(profile, cwd)), WORKSPACE))
        elif config.container_persistent:
            wanted.append(_Mount(str(make_folder(workspace, profile.home)), WORKSPACE))
    # Always this level: the user chose the mounts, which `strict` need not repeat, and `off` is about this machine.
    isolation = replace(profile.config.isolation, level="profile")
    policy = build_policy(profile.with_config(isolation=isolation), str(workspace))
    engines = (os.path.realpath(each) for each in container_sockets(profile.account) if each.startswith("/"))
    policy = replace(policy, sockets=(*policy.sockets, *engines))
    checked = []
    for mount in wanted:
        is_path = mount.source.startswith("/")
        if is_path and (danger := _danger(mount, policy, _agents_folders(profile, wanted))):
            raise HermesError(
                f"{mount.source} is not mounted, as {danger}. Change the terminal.docker_ settings in "
                f"{profile.show('config.yaml')}."
            )
        source = os.path.realpath(mount.source) if is_path else mount.source
        checked.append(f"{source}:{mount.target}:{mount.options}".removesuffix(":"))
    return checked


def _parse(profile: Profile, volume: str) -> _Mount:
    parts = re.fullmatch(r"(/[^:]*|[A-Za-z0-9][\w.-]*):(/[^:]*)(?::([\w,]+))?", _expanded(profile, volume))
    if not parts:
        raise HermesError(
            f"terminal.docker_volumes has '{volume}'. Write SOURCE:/TARGET or SOURCE:/TARGET:ro, where SOURCE "
            "starts with / or ~, or names a volume."
        )
    return _Mount(parts[1], os.path.normpath(parts[2]), parts[3] or "")


def _expanded(profile: Profile, path: str) -> str:
    return f"{profile.account.home}{path[1:]}" if re.match(r"~($|[/:])", path) else path


def _agents_folders(profile: Profile, wanted: Sequence[_Mount]) -> list[str]:
    """Where the agent could have planted a link."""
    mounted = (each.source for each in wanted if each.reach == Reach.WRITE and each.source.startswith("/"))
    return [os.path.realpath(each) for each in (*mounted, *(f"{profile.home}/{name}" for name in WRITABLE))]


def _danger(mount: _Mount, policy: Policy, agents_folders: Sequence[str]) -> str | None:
    source = os.path.realpath(mount.source)
    for link, _ in links_on_the_way(mount.source):
        if any(is_within(link, folder) and not is_within(source, folder) for folder in agents_folders):
            return "it is a link that leads out of a folder which the agent can write"
    inside = {path: rule for path, rule in policy.rules.items() if is_within(path, source)}
    for path, rule in ({source: policy.rule_for(source)} | inside).items():
        if rule.reach == Reach.NONE or rule.reason == "system":
            return f"it would expose {path}, which is closed to the agent ({rule.reason})"
        if rule.reach < mount.reach and os.path.lexists(path):
            return f"the agent may only read {path}: add :ro"
    if any(is_within(socket, source) or is_within(source, socket) for socket in policy.sockets):
        return "it holds a socket that leads out of the container"
    if ":" in source:
        return "its path has a colon"
    return None if os.path.exists(source) else "it does not exist"
