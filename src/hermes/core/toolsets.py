"""Which toolsets a profile has switched on."""

import functools
from collections.abc import Iterable

from hermes.core.config import Config
from hermes.core.profile import Profile

PLATFORMS = """
    cli library acp api_server cron webhook telegram discord slack whatsapp signal matrix mattermost email sms
    bluebubbles dingtalk feishu qqbot wecom wecom_callback weixin homeassistant
""".split()  # noqa: SIM905
_CODING = "file terminal web vision skills todo memory session_search clarify code_execution delegation"
_BUILT_IN = {*_CODING.split(), "browser", "cronjob", "homeassistant", "kanban", "messaging", "tts"}
_ONLY_BY_NAME = ("kanban",)  # Few profiles need it, and it would add a fifth to every request.
ORIGINALS = """
    computer_use discord discord_admin image_gen moa rl spotify video video_gen x_search yuanbao
""".split()  # noqa: SIM905
"""Toolsets of the original that may be missing here. They are no slips of the pen."""
GROUPS = {
    "debugging": ("file", "terminal", "web"),
    "safe": ("web", "vision"),
    "search": ("web_search",),
    "coding": tuple(_CODING.split()),
    "hermes-webhook": ("web", "vision", "clarify"),
    "none": (),
    "no_mcp": (),
}
"""The original's names for several toolsets at once, or for a single tool."""
EVERYTHING = {"all", "*", *(f"hermes-{each.replace('_', '-')}" for each in (*PLATFORMS, "gateway"))} - set(GROUPS)


def is_enabled(config: Config, toolset: str, tool: str = "") -> bool:
    return not why_off(config, toolset, tool)


def why_off(config: Config, toolset: str, tool: str = "") -> str:
    """The key that keeps a toolset from being offered, or nothing."""
    return _why_off(tuple(config.toolsets), tuple(config.agent.disabled_toolsets), toolset, tool)


@functools.lru_cache(4096)  # It is asked for every tool at every turn.
def _why_off(names: tuple[str, ...], disabled: tuple[str, ...], toolset: str, tool: str) -> str:
    if _covers(disabled, toolset, tool):
        return "agent.disabled_toolsets"
    excepted = [name[1:] for name in names if name.startswith("-")]
    is_barred = _covers(excepted, toolset, tool) or ("no_mcp" in names and toolset.startswith("mcp-"))
    return "" if _covers(names, toolset, tool) and not is_barred else "toolsets"


def spellings(toolset: str) -> set[str]:
    """An MCP server also goes by its bare name, unless that is ours: `web` in a guest's list is not a server."""
    bare = toolset.lower().removeprefix("mcp-")
    return {toolset.lower()} if bare in GROUPS or bare in _BUILT_IN else {toolset.lower(), bare}


def platform_key(config: Config, platform: str) -> str | None:
    """Its key in `platform_toolsets`, as that is spelt."""
    wanted = platform.lower().replace("-", "_")
    return next((key for key in config.platform_toolsets if key.lower().replace("-", "_") == wanted), None)


def on_platform(profile: Profile, platform: str) -> Profile:
    """The profile as one front end has it: with that one's toolsets in `toolsets`."""
    config = profile.config
    if (key := platform_key(config, platform)) is None:
        return profile
    return profile.with_config(toolsets=config.platform_toolsets[key])


def with_toolsets(profile: Profile, toolsets: Iterable[str]) -> Profile:
    """A choice for this run, which wins over every platform's own."""
    return profile.with_config(toolsets=tuple(toolsets), platform_toolsets={})


def _covers(names: Iterable[str], toolset: str, tool: str) -> bool:
    own, everything = spellings(toolset), ("all", "*") if toolset in _ONLY_BY_NAME else EVERYTHING
    return any(
        name in own or name in everything or not {toolset, tool}.isdisjoint(GROUPS.get(name, ()))
        for name in map(str.lower, names)
    )
