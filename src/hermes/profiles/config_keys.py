"""What a dotted key means: one of ours, one that only the original has, or a slip."""

import typing
from typing import Any, Literal

from msgspec import Struct

from hermes.core.config import Config
from hermes.core.errors import nearest
from hermes.profiles.config_file import field_name, field_type, is_section, without_none
from hermes.profiles.original_keys import ORIGINAL_KEYS


class Verdict(Struct, frozen=True):
    kind: Literal["ours", "original", "misspelt", "unknown"]
    path: str
    """The key in its proper spelling, or for a misspelt one, the key that was probably meant."""
    type: Any = Any


def child_type(kind: Any, name: str) -> Any:
    if is_section(kind):
        field = field_name(kind, name)
        return without_none(field_type(kind, field)) if field else Any
    return typing.get_args(kind)[1] if typing.get_origin(kind) is dict else Any


def judge_key(key: str, *, through_lists: bool = False) -> Verdict:
    kind: Any = Config
    proper: list[str] = []
    names = key.split(".")
    for depth, name in enumerate(names):
        if through_lists and typing.get_origin(kind) is tuple:
            kind = typing.get_args(kind)[0]
        if is_section(kind) and (field := field_name(kind, name)):
            name = field
        elif is_section(kind):
            return _judge_stranger(kind, proper, names[depth:])
        elif kind is not Any and typing.get_origin(kind) is not dict:
            return Verdict("misspelt", ".".join(proper))
        proper.append(name)
        kind = child_type(kind, name)
    return Verdict("ours", ".".join(proper), kind)


def _judge_stranger(section: Any, above: list[str], names: list[str]) -> Verdict:
    name, theirs = names[0].lower().replace("-", "_"), ORIGINAL_KEYS.get(".".join(above), "").split()
    if name in theirs or name.startswith("_"):
        return Verdict("original", ".".join([*above, *names]))
    if meant := nearest(name, [*section.__struct_fields__, *theirs], cutoff=0.75):
        return Verdict("misspelt", ".".join([*above, meant, *names[1:]]))
    # A key that slipped out of its section, as a lost indent makes it.
    if not above and len(names) == 1:
        for each in Config.__struct_fields__:
            if is_section(inner := child_type(Config, each)) and name in inner.__struct_fields__:
                return Verdict("misspelt", f"{each}.{name}")
    return Verdict("unknown", ".".join([*above, *names]))
