"""Which of the kernel's mechanisms confines a profile on this machine."""

import sys
from typing import Protocol

from msgspec import Struct

from hermes.core.profile import Profile
from hermes.sandbox import bubblewrap, landlock, seatbelt
from hermes.sandbox.policy import Policy


class Mechanism(Protocol):
    def why_unusable(self) -> str | None: ...

    def gaps(self, policy: Policy) -> list[str]: ...

    def prefix(self, policy: Policy) -> list[str]:
        """What to put before a program's arguments to have it run confined."""


MECHANISMS: dict[str, Mechanism] = {"bubblewrap": bubblewrap, "landlock": landlock, "seatbelt": seatbelt}


class Assessment(Struct, frozen=True):
    level: str
    mechanism: str | None
    gaps: tuple[str, ...] = ()
    """What the mechanism cannot cover or cannot allow."""
    problem: str | None = None
    """Set when the kernel does not enforce the level that is asked for."""
    advice: str | None = None


def assess(profile: Profile) -> Assessment:
    """Blocks: the first call in a process tries bubblewrap out."""
    config = profile.config.isolation
    if config.level == "off":
        return Assessment("off", None, ("The agent can reach all that you can, other profiles included.",))
    usual = ("seatbelt",) if sys.platform == "darwin" else ("bubblewrap", "landlock")
    obstacles: list[str] = []
    for name in usual if config.mechanism == "auto" else (config.mechanism,):
        if obstacle := MECHANISMS[name].why_unusable():
            obstacles.append(obstacle)
            continue
        outline = Policy(config.level, {}, network=config.network or config.level != "strict")
        advice = f"bubblewrap has none of these gaps{''.join(f', but {each}' for each in obstacles)}."
        gaps = tuple(MECHANISMS[name].gaps(outline))
        return Assessment(config.level, name, gaps, advice=advice if name == "landlock" else None)
    effect = "no command can run at `strict`" if config.level == "strict" else "commands can reach other profiles"
    problem = f"The kernel cannot confine commands here ({'; '.join(obstacles)}), so {effect}."
    advice = "Install bubblewrap, or use Linux 5.13 or later with Landlock enabled."
    if config.mechanism != "auto":
        advice = f"Set isolation.mechanism to auto in {profile.show('config.yaml')}."
    return Assessment(config.level, None, ("Only the file tools' own checks remain.",), problem, advice)
