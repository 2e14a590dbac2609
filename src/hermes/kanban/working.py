"""What it means to a `hermes` that it is a task's worker."""

from hermes.core.profile import Profile
from hermes.core.toolsets import on_platform, with_toolsets


def held_task(profile: Profile) -> str:
    """A profile that a worker delegates to runs in the worker's process, and holds nothing."""
    environ = profile.account.environ
    return environ.get("HERMES_KANBAN_TASK", "") if environ.get("HERMES_PROFILE") == profile.name else ""


def as_worker(profile: Profile) -> Profile:
    """With the board's tools, and in the task's workspace."""
    profile = with_toolsets(profile, (*on_platform(profile, "cli").config.toolsets, "kanban"))
    terminal = profile.config.terminal
    passed = (*terminal.env_passthrough, "HERMES_KANBAN_TASK", "HERMES_KANBAN_BOARD", "HERMES_KANBAN_WORKSPACE")
    return profile.with_section("terminal", env_passthrough=passed, cwd=terminal.cwd if terminal.is_remote else ".")
