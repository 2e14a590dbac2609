"""What the agent can reach."""

from typing import Literal

from hermes.core.config.section import Section


class IsolationConfig(Section, frozen=True):
    level: Literal["profile", "strict", "off"] = "profile"
