from typing import Annotated

from msgspec import Meta

from hermes.core.config.section import Section


class SkillsConfig(Section, frozen=True):
    inherit: bool = True
    """Let a named profile read the default profile's skills."""
    external_dirs: tuple[str, ...] = ()
    """Further folders of skills, which are only read. A relative one starts at the profile's folder."""
    disabled: tuple[str, ...] = ()
    """Skills that the agent is never offered."""
    platform_disabled: dict[str, tuple[str, ...]] = {}
    """For a front end such as `cli` or `telegram`, the skills that are not offered there."""
    index_bytes: Annotated[int, Meta(ge=0)] = 4000
    """An index longer than this is left out of the prompt, and the agent searches it instead."""
    creation_nudge_interval: Annotated[int, Meta(ge=0)] = 15
    """After this many steps of one turn, the agent is reminded to save what it learned. 0 means never."""
