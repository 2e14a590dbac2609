from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hermes.core.config import Config
from hermes.core.language import translated

DEFAULT = "default"


class Secrets(Mapping[str, str]):
    """Read-only variables that are found in any letter case and never print their values."""

    def __init__(
        self,
        own: Mapping[str, str],
        *,
        shell: Mapping[str, str] | None = None,
        commands: Mapping[str, Callable[[], str]] | None = None,
    ) -> None:
        """A command wins over the profile's own value, and that over the shell's. An empty value is not set."""
        self.own = {name.upper(): value for name, value in own.items() if value}
        self._values = {name.upper(): value for name, value in (shell or {}).items() if value} | self.own
        self._commands = {name.upper(): fetch for name, fetch in (commands or {}).items()}
        self._fetched: dict[str, str] = {}

    def changed(self, values: Mapping[str, str]) -> "Secrets":
        return Secrets(self.own | dict(values), shell=self._values, commands=self._commands)

    def __getitem__(self, name: str) -> str:
        name = name.upper()
        if name in self._commands and name not in self._fetched:
            self._fetched[name] = self._commands[name]()
        return self._fetched.get(name) or self._values[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (name.upper() in self._values or name.upper() in self._commands)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values | self._commands)

    def __len__(self) -> int:
        return len(self._values.keys() | self._commands.keys())

    def __repr__(self) -> str:
        return f"Secrets({', '.join(self)})"

    @property
    def fetch_count(self) -> int:
        return len(self._fetched)

    def sensitive(self) -> dict[str, str]:
        """The values to hide wherever they turn up, each with its name. No command is run for this."""
        from hermes.core.masking import SHORTEST_SECRET, is_secret_variable, logins_in, names_a_secret

        found = {value: name for name, value in self._fetched.items()}
        for name, value in self._values.items():
            is_secret = is_secret_variable(name, value) if name in self.own else names_a_secret(name)
            parts = [value, *value.split(",")] if is_secret else logins_in(value)
            found |= dict.fromkeys(map(str.strip, parts), name)
        return {value: name for value, name in found.items() if len(value) >= SHORTEST_SECRET}


class Account(Struct, frozen=True):
    """What all of a user's profiles share, as it was when the process started."""

    home: Path
    """The user's own home, even inside a command that a profile gave another."""
    root: Path
    environ: Mapping[str, str]

    def profile_home(self, name: str) -> Path:
        return self.root if name == DEFAULT else self.root.joinpath("profiles", name)

    def language(self, setting: str) -> str:
        """The catalogue for a `display.language`, or without one for the locale. English has none, and is ""."""
        locale = next(filter(None, map(self.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
        preferred = "" if self.environ.get("LC_ALL") in ("C", "POSIX") else self.environ.get("LANGUAGE", "")
        for wish in [setting] if setting else [*preferred.split(":"), locale]:
            name, *variant = wish.strip().lower().partition(".")[0].replace("-", "_").split("_")
            if name == "en":
                break
            if name in ("zh", "chinese", "中文", "简体中文") and variant[:1] in ([], ["cn"], ["sg"], ["hans"]):
                return "zh_CN"
        return ""

    def expand(self, path: str) -> str:
        """A leading `~` is the user's own home."""
        return f"{self.home}{path[1:]}" if path.partition("/")[0] == "~" else path

    def show(self, path: Path) -> str:
        """A path as messages give it: `~/...` where it can be."""
        return f"~/{path.relative_to(self.home)}" if self.home in path.parents else str(path)

    def __repr__(self) -> str:
        return f"Account(root={self.root})"


class Scratch(Struct, frozen=True):
    """A throwaway home, for one rollout. To it, the profile's real home is as closed as any other's."""

    folder: Path
    hidden: tuple[Path, ...] = ()
    """Closed as well, wherever they lie."""


class Profile(Struct, frozen=True):
    """One agent's whole identity. It is chosen once, at the entry point, and passed on from there."""

    name: str
    account: Account
    config: Config
    secrets: Secrets
    scratch: Scratch | None = None

    @property
    def home(self) -> Path:
        return self.scratch.folder if self.scratch else self.account.profile_home(self.name)

    @property
    def command(self) -> str:
        """How to start Hermes in this profile, for the next step that a message suggests."""
        return "hermes" if self.name == DEFAULT else f"hermes -p {self.name}"

    @property
    def has_own_home(self) -> bool:
        """Whether its commands get `home/` as their HOME, and with it logins of their own."""
        mode = self.config.terminal.home_mode
        return mode == "profile" or (mode == "auto" and self.name != DEFAULT)

    def with_config(self, **keys: object) -> "Profile":
        """With other settings, for as long as this value is in use. Nothing is saved."""
        return replace(self, config=replace(self.config, **keys))

    def with_section(self, name: str, /, **keys: object) -> "Profile":
        return self.with_config(**{name: replace(getattr(self.config, name), **keys)})

    def translate(self, text: str) -> str:
        """Hermes's own words, as this profile's users read them."""
        return translated(text, self.language)

    @property
    def language(self) -> str:
        return self.account.language(self.config.display.language)

    def show(self, name: str) -> str:
        return self.account.show(self.account.profile_home(self.name) / name)

    def setting(self, name: str) -> str:
        """A variable that describes the machine, such as a proxy: the shell's counts for every profile."""
        environ = self.account.environ
        return self.secrets.get(name) or environ.get(name) or environ.get(name.lower(), "")

    def __repr__(self) -> str:
        return f"Profile({self.name})"
