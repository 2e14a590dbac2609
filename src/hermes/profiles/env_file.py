"""The one reader of `.env`."""

import io
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any, cast

from msgspec import Struct

from hermes.core.errors import HermesError
from hermes.core.profile import Secrets
from hermes.core.text import without_curly_quotes
from hermes.profiles.variables import Expander

_INVISIBLE = "\u00a0\u200b\u2060\u3000\ufeff \t"


class Assignment(Struct, frozen=True):
    name: str
    value: str
    literal: bool
    """In single quotes, so `${NAME}` means just that."""
    span: tuple[int, int]
    """Where it stands in the text, with its line ending."""


def parse_env(text: str, shown_as: str, outside: Mapping[str, str]) -> dict[str, str]:
    """The file's variables. `${NAME}` is looked up in earlier lines, then in `outside`."""
    values: dict[str, str] = {}
    in_any_case = dict(Secrets(outside))
    known, expand = ChainMap(values, cast(Any, outside)), Expander(lambda name: in_any_case.get(name.upper()), shown_as)
    for each in assignments(text, shown_as):
        value = each.value
        if not each.literal:
            # A bare $NAME counts only as the whole value: passwords have dollar signs too.
            is_bare = value.startswith("$") and value[1:] in known
            value = expand(f"${{{value[1:]}:-}}" if is_bare else value)
        values[each.name] = in_any_case[each.name.upper()] = value
    return values


def assignments(text: str, shown_as: str) -> Iterator[Assignment]:
    if not text.strip():
        return
    from dotenv.parser import parse_stream

    end = 0
    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        start, end = (end + written.rfind("\n", 0, len(written) - len(written.lstrip())) + 1, end + len(written))
        name = (binding.key or "").strip(_INVISIBLE)
        if binding.error or (name and (binding.value is None or not re.fullmatch(r"[A-Za-z_][\w.-]*", name))):
            # The line itself is not shown, as it may hold a key.
            line = text.count("\n", 0, start) + 1
            raise HermesError(f"{shown_as}, line {line}: expected NAME=value. Check its = sign and its quotes.")
        if name:
            quote = written.partition("=")[2].lstrip()[:1]
            value = binding.value or ""
            if quote == "#" and written.partition("=")[2][0] != "#":
                value = ""  # Only a comment follows the = sign.
            elif quote not in ("'", '"'):
                value = without_curly_quotes(value.strip(_INVISIBLE))
            yield Assignment(name, value, quote == "'", (start, end))
