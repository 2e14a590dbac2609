from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from hermes.core.config import Config

DEFAULT = "default"


class Secrets(Mapping[str, str]):
    """Read-only variables that are found in any letter case and never print their values."""

    def __init__(self, *sources: Mapping[str, str]) -> None:
        """Later sources win. An empty value counts as not set."""
        self._values = {name.upper(): value for each in sources for name, value in each.items() if value}

    def __getitem__(self, name: str) -> str:
        return self._values[name.upper()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Secrets({', '.join(self._values)})"


class Account(Struct, frozen=True):
    """What all of a user's profiles share, as it was when the process started."""

    home: Path
    """The user's own home, even inside a command that a profile gave another."""
    root: Path
    environ: Mapping[str, str]

    def profile_home(self, name: str) -> Path:
        return self.root if name == DEFAULT else self.root / "profiles" / name

    def show(self, path: Path) -> str:
        """A path as messages give it: `~/...` where it can be."""
        return f"~/{path.relative_to(self.home)}" if self.home in path.parents else str(path)

    def __repr__(self) -> str:
        return f"Account(root={self.root})"


class Profile(Struct, frozen=True):
    """One agent's whole identity. It is chosen once, at the entry point, and passed on from there."""

    name: str
    account: Account
    config: Config
    secrets: Secrets

    @property
    def home(self) -> Path:
        return self.account.profile_home(self.name)

    @property
    def command(self) -> str:
        """How to start Hermes in this profile, for the next step that a message suggests."""
        return "hermes" if self.name == DEFAULT else f"hermes -p {self.name}"

    def show(self, name: str) -> str:
        return self.account.show(self.home / name)

    def setting(self, name: str) -> str:
        """A variable that describes the machine, such as a proxy: the shell's counts for every profile."""
        environ = self.account.environ
        return self.secrets.get(name) or environ.get(name) or environ.get(name.lower(), "")

    def __repr__(self) -> str:
        return f"Profile({self.name})"
