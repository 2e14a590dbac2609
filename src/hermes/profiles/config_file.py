"""The one reader of `config.yaml`: it gives each value the type that the schema names."""

import inspect
import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from hermes.core.config import Config
from hermes.core.config.section import Section
from hermes.core.text import one_line, unset_variable
from hermes.profiles.variables import Expander
from hermes.profiles.yaml_tree import Node, YamlError, untyped

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "y", "1", "enabled"), True),
    **dict.fromkeys(("false", "no", "off", "n", "0", "disabled"), False),
}


class UnknownKey(msgspec.Struct, frozen=True):
    path: str
    line: int


class ConfigReader:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.unknown: list[UnknownKey] = []
        self._expand = Expander(variables.get, "config.yaml")

    def read(self, document: Node) -> Config:
        config: Config = Config() if document.value is None else self.convert(document, Config, "")
        return config

    def convert(self, node: Node, kind: Any, path: str) -> Any:
        kind = without_none(kind)
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if kind is Any:
            return self.expanded(untyped(node))
        if is_section(kind):
            return self._section(node, kind, path)
        if origin is dict:
            items = self._mapping(node, path).items()
            keeps_null = arguments[1] is Any
            return {
                key: self.convert(child, arguments[1], f"{path}.{key}")
                for key, child in items
                if keeps_null or child.value is not None
            }
        if origin is tuple:
            return tuple(self.convert(child, arguments[0], path) for child in _items(node))
        if not isinstance(node.value, str):
            raise YamlError(node.line, f"{path} takes a single value, not a list or a section.")
        return _scalar(self._expand(node.value), kind, path, node.line)

    def _section(self, node: Node, kind: type[Section], path: str) -> Section:
        if kind.shorthand and isinstance(node.value, str):
            node = Node({kind.shorthand: node}, node.line)
        values: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for written, child in self._mapping(node, path).items():
            name = field_name(kind, written)
            full = f"{path}.{name or written}".lstrip(".")
            if name is None:
                self.unknown.append(UnknownKey(full, child.line))
            elif child.value in (None, ""):
                continue
            elif name in values:
                raise YamlError(child.line, f"{full} is also set on line {lines[name]}. Keep one.")
            else:
                values[name], lines[name] = self.convert(child, field_type(kind, name), full), child.line
        return kind(**values)

    def _mapping(self, node: Node, path: str) -> dict[str, Node]:
        if not isinstance(node.value, dict):
            what = path or "the file"
            raise YamlError(node.line, f"{what} must hold `key: value` lines, with a space after each colon.")
        return node.value

    def expanded(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.expanded(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.expanded(each) for each in value]
        return self._expand(value) if isinstance(value, str) else value


def is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Section)


def is_scalar(kind: Any) -> bool:
    return kind in (str, bool, int, float) or typing.get_origin(kind) in (Literal, Annotated)


def field_name(kind: type[Section], written: str) -> str | None:
    name = written.strip().lower().replace("-", "_")
    name = kind.synonyms.get(name, name)
    return name if name in kind.__struct_fields__ else None


def field_type(kind: type[Section], name: str) -> Any:
    return next(each for base in kind.__mro__ if (each := inspect.get_annotations(base).get(name)))


def without_none(kind: Any) -> Any:
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        return next(each for each in typing.get_args(kind) if each is not type(None))
    return kind


def _items(node: Node) -> list[Node]:
    if isinstance(node.value, list):
        return [child for child in node.value if child.value is not None]
    if isinstance(node.value, dict):
        return [node]
    # `a, b`, or the text `[a, b]`, which is how the original's `config set` stored a list.
    parts = (part.strip(" '\"") for part in (node.value or "").strip().strip("[]").split(","))
    return [Node(part, node.line) for part in parts if part]


def _scalar(text: str, kind: Any, path: str, line: int) -> Any:
    if "\0" in text:
        raise YamlError(line, f"{path} has a NUL character. Remove it.")
    if kind is str:
        return text.strip()
    word = text.strip().lower()
    if name := unset_variable(text):
        raise YamlError(line, f"{path} refers to the variable {name}, which is not set. Set it in .env.")
    shown = one_line(text, 40)
    if typing.get_origin(kind) is Literal:
        choices = typing.get_args(kind)
        # YAML 1.1 writers, the original among them, store the word `off` as `false`.
        word = "off" if word == "false" and "off" in choices else word
        if word not in choices:
            raise YamlError(line, f"{path} must be one of {', '.join(choices)}, not '{shown}'.")
        return word
    if kind is bool:
        if word not in _BOOLEANS:
            raise YamlError(line, f"{path} must be true or false, not '{shown}'.")
        return _BOOLEANS[word]
    try:
        return msgspec.convert(word.replace("_", "").removeprefix("+"), kind, strict=False)
    except msgspec.ValidationError:
        raise YamlError(line, f"{path} must be {_describe_number(kind)}, not '{shown}'.") from None


def _describe_number(kind: Any) -> str:
    base, bounds = typing.get_args(kind) if typing.get_origin(kind) is Annotated else (kind, msgspec.Meta())
    named = (("at least", bounds.ge), ("above", bounds.gt), ("at most", bounds.le))
    conditions = " and ".join(f"{words} {bound}" for words, bound in named if bound is not None)
    return ("a whole number" if base is int else "a number") + (f", {conditions}" if conditions else "")
