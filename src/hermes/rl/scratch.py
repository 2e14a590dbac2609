"""Throwaway profiles: a profile's keys and settings, none of its records, and the strictest isolation."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from hermes.core.errors import HermesError, did_you_mean
from hermes.core.profile import Profile, Scratch
from hermes.core.toolsets import GROUPS
from hermes.profiles.account import make_root, root_lock
from hermes.storage.files import make_folder
from hermes.storage.locks import in_use, is_held
from hermes.storage.trees import remove_tree

TOOLSETS = ("terminal", "file", "code_execution", "todo", "web", "vision")
"""All others reach the profile's records, or a person."""
_SHIPPED_ANSWERS = Path(__file__).with_name("environments")


def check_toolsets(names: Sequence[str]) -> None:
    for name in map(str.lower, names):
        if name not in (*TOOLSETS, "search") and not set(GROUPS.get(name, [name])) <= set(TOOLSETS):
            hint = did_you_mean(name, TOOLSETS)
            raise HermesError(f"A rollout has no toolset '{name}'.{hint} It can have {', '.join(TOOLSETS)}.")


@contextlib.contextmanager
def scratch_space(profile: Profile) -> Iterator[Path]:
    """A folder for one process's rollouts. Those that killed processes have left go now."""
    make_root(profile.account)
    parent = make_folder(profile.home / "cache" / "rollouts", profile.home)
    with contextlib.ExitStack() as opened:
        with root_lock(profile.account, f"rollouts-{profile.name}"):
            for left in parent.iterdir():
                if not is_held(left):
                    remove_tree(left)
            opened.enter_context(in_use(own := make_folder(parent / os.urandom(3).hex(), parent)))
        opened.callback(remove_tree, own)
        yield own


@contextlib.asynccontextmanager
async def scratch_profile(
    owner: Profile, space: Path, toolsets: Sequence[str], *, network: bool, hidden: Sequence[Path], image: str
) -> AsyncIterator[Profile]:
    check_toolsets(toolsets)
    config, is_ssh = owner.config, owner.config.terminal.backend == "ssh"
    images = dict.fromkeys(("docker_image", "modal_image", "daytona_image") * bool(image), image)
    terminal = replace(config.terminal, cwd=".", home_mode="profile", container_persistent=False, **images)
    config = replace(
        config,
        toolsets=tuple(toolsets),
        # Whatever two rollouts could both write to would let them talk.
        terminal=replace(terminal, docker_volumes=(), docker_mount_cwd_to_workspace=False),
        isolation=replace(
            config.isolation, level="strict", write=(), network=is_ssh or (network and config.isolation.network)
        ),
        # Nobody is there to ask, and only over ssh can a command harm anything that lasts.
        approvals=config.approvals if is_ssh else replace(config.approvals, mode="off"),
        checkpoints=replace(config.checkpoints, enabled=False),
        skills=replace(config.skills, inherit=False),
    )
    folder = space / os.urandom(4).hex()
    make_folder(folder / "workspace", space)
    try:
        yield replace(owner, config=config, scratch=Scratch(folder, (_SHIPPED_ANSWERS, *hidden)))
    finally:
        removal = asyncio.get_running_loop().run_in_executor(None, remove_tree, folder)
        try:
            await asyncio.shield(removal)
        except asyncio.CancelledError:
            await asyncio.wait([removal])  # The whole space goes next, and two removals trip over each other.
            raise
