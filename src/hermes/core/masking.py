"""Telling secrets from other settings, and hiding them."""

import re
from collections.abc import Iterable
from typing import Any

_SECRET_NAME = (
    r"(?i)(^|[_.-])(api_?keys?|keys?|tokens?|secret|password|passwd|pass|pat|credentials?|authorization|cookie)(_\d+)?$"
    r"|-auth$|(?-i:[a-z](Key|Token|Secret|Password))$"
)
_COUNT_NAME = r"(?i)_tokens$|(^|_)(public|cache|session|ssh)_key$"
_HARMLESS_NAME = (
    r"(?i)(^|_)(url|host|port|users?|chats|channel|room|address|name|id|number|account|domain|homeserver|"
    r"model|provider|mode|enabled|timeout|timezone|tz|env|image|cwd|dir|file|path|home|proxy|origins|region)$"
)
SHORTEST_SECRET = 8
"""A shorter value turns up in ordinary text too often to be hidden there."""


def names_a_secret(name: str) -> bool:
    """For a config key, a header or a variable of the shell."""
    return bool(re.search(_SECRET_NAME, name)) and not re.search(_COUNT_NAME, name)


def is_secret_variable(name: str, value: str) -> bool:
    """What is in `.env` is secret unless its name shows that it is not."""
    if names_a_secret(name) or name.upper().endswith("WEBHOOK_URL"):
        return True
    return not (re.search(_HARMLESS_NAME, name) or value.lower() in ("true", "false"))


def masked(value: str) -> str:
    """Enough of a long key to tell which one it is."""
    return f"***{value[-4:]}" if len(value) >= 20 else "***"


def logins_in(text: str) -> list[str]:
    """The passwords and keys inside addresses."""
    found = re.findall(r"://[^/\s:@]*:([^/\s@]+)@|[?&](?:api_?key|key|token|secret|password)=([^&\s]+)", text, re.I)
    return [value for pair in found for value in pair if value and not value.startswith("${")]


def secrets_in(data: Any, name: str = "") -> Iterable[str]:
    """The secret values in settings, found by the names that they stand under."""
    if isinstance(data, dict):
        for key, value in data.items():
            if (name, key) != ("secrets", "commands"):  # These are named after keys, but only fetch them.
                yield from secrets_in(value, key)
    elif isinstance(data, list | tuple):
        previous = ""
        for value in data:  # In a command's arguments, the name comes first: --token VALUE, --token=VALUE.
            flag, _, given = value.partition("=") if isinstance(value, str) and value[:1] == "-" else ("", "", "")
            yield from secrets_in(given or value, flag if given else previous or name)
            previous = "" if given else flag
    elif isinstance(data, str | int) and not isinstance(data, bool):
        text = str(data)
        if not (names_a_secret(name) or re.fullmatch(r"Bearer \S+", text)):
            yield from logins_in(text)
        elif text and not re.search(r"\$\{\w+\}|^\$[A-Za-z_]\w*$", text):
            yield re.sub(r"(?i)^(bearer|basic|token) ", "", text)


def mask_settings(data: Any, known: Iterable[str] = ()) -> Any:
    """A copy of `data` that is safe to show."""
    by_name = set(secrets_in(data))
    anywhere = sorted({*known, *(each for each in by_name if len(each) >= SHORTEST_SECRET)}, key=len, reverse=True)

    def copy(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: copy(each, "" if name == "commands" else key) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [copy(each, name) for each in value]
        for secret in (*secrets_in(value, name), *(anywhere if isinstance(value, str) else ())):
            value = str(value).replace(secret, masked(secret))
        return value

    return copy(data, "")
