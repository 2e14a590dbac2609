"""Keys are found by name, and read only when one is about to be sent: reading may run a password manager."""

import re
from collections.abc import Iterable

from msgspec import Struct

from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import unset_variable
from hermes.net.proxy import host_of

MOST_KEYS = 20
NO_KEY = "none"
"""As `api_key`, it keeps every key from being sent."""


class Key(Struct, frozen=True):
    source: str
    """The variable or setting that holds it, or where one belongs."""
    literal: str | None = None
    """The key itself, unless `source` is a variable."""

    def read(self, profile: Profile) -> str:
        key = profile.secrets[self.source] if self.literal is None else self.literal
        require_expanded(profile, self.source, key)
        return checked(self.source, key)

    def __repr__(self) -> str:
        return f"Key({self.source})"


def checked(source: str, key: str) -> str:
    if not (key.isascii() and key.strip().isprintable()):
        raise HermesError(f"{source} has a character that no key has. Copy the key again, as plain text.")
    return key.strip()


def variable_for(base_url: str) -> str:
    """Where the key of an endpoint that is no vendor's is kept. Each address has its own."""
    return f"CUSTOM_{as_variable(host_of(base_url))}_API_KEY"


def as_variable(text: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", text.upper()).strip("_")


def numbered(variable: str) -> list[str]:
    """Where a provider's first key and its further ones are kept."""
    return [variable, *(f"{variable}_{number}" for number in range(2, MOST_KEYS + 1))]


def keys_in(profile: Profile, variables: Iterable[str]) -> tuple[Key, ...]:
    return tuple(Key(name) for variable in variables for name in numbered(variable) if name in profile.secrets)


def place_for(profile: Profile, variable: str, key: str) -> str:
    """Where a further key goes: where it is already, else into the first variable that is free."""
    names = numbered(variable)
    places = [name for name in names if profile.secrets.own.get(name) == key]
    places += [name for name in names if name not in profile.secrets]
    if not places:
        raise HermesError(f"There are {MOST_KEYS} keys under {variable}, which is the limit. Remove one first.")
    return places[0]


def require_expanded(profile: Profile, source: str, value: str) -> None:
    if name := unset_variable(value):
        remedy = f"Write it as ${{{name}}}" if name in profile.secrets else f"Set it in {profile.show('.env')}"
        raise HermesError(
            f"{source} refers to the variable {name}, which has no value here. {remedy}."
            + shell_key_hint(profile, name)
        )


def shell_key_hint(profile: Profile, *variables: str) -> str:
    for name in variables:
        if profile.account.environ.get(name) and name not in profile.secrets:
            return (
                f" Your shell has {name}, but a named profile takes keys from there only after "
                f"`{profile.command} config set secrets.inherit true`."
            )
    return ""
