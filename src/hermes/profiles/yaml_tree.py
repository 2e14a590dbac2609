"""YAML as a tree of untyped text with positions.

A schema then decides what each value means. YAML's own guesses would make `off` false and `12:30` 750.
"""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.text import without_curly_quotes

_CHARACTERS_PER_VALUE = 64
_STRAY_CHARACTERS = {
    "\t": "it is indented with a tab, and other lines with spaces. Use spaces throughout.",
    "`": "a Markdown fence was copied with the text. Remove the lines of backticks.",
}


class Node(Struct):
    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    quoted: bool = False
    size: int = 1
    """How many values it stands for once aliases are followed. A long text counts as several."""
    height: int = 0
    """How many levels lie below it, likewise."""


class YamlError(HermesError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")
        self.problem = problem


def parse_yaml(text: str) -> Node:
    if not text.strip():
        return Node(None, 1)
    import yaml

    text = with_plain_indents(text)
    try:
        events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return _Builder(events).document()
    except yaml.MarkedYAMLError as error:
        marks = [mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark]
        # An unclosed bracket or quote is noticed far below the line that has it.
        unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        line = min(marks[0] if unclosed else marks[-1], text.rstrip("\n").count("\n") + 1)
        if "nesting depth" in (error.problem or ""):  # The scanner reads ahead, and has a limit of its own.
            raise _too_deep(line) from None
        if advice := _STRAY_CHARACTERS.get(text.split("\n")[line - 1].lstrip(" ")[:1]):
            raise YamlError(line, advice) from None
        raise YamlError(line, f"not valid YAML ({error.problem} {error.context or ''}".rstrip() + ").") from None
    except yaml.YAMLError:
        match = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        raise YamlError(text.count("\n", 0, match.start() if match else 0) + 1, "a control character.") from None


def with_plain_indents(text: str) -> str:
    """Turn into spaces, one for one, the indents that editors and web pages leave and YAML refuses."""
    odd = "\u00a0\u3000"
    # Where some lines use spaces and others tabs, nobody can know what was meant.
    if "\t" in text and not re.search(r"^ +[^\s#]", text, re.MULTILINE):
        odd += "\t"
    if not any(character in text for character in odd):
        return text
    text = re.sub(r"(?<=[:-])\u00a0", " ", text)
    return re.sub(f"^[ {odd}]+", lambda match: " " * len(match[0]), text, flags=re.MULTILINE)


def untyped(node: Node) -> Any:
    """Plain data for a part that has no schema, typed as JSON would type it."""
    value = node.value
    if isinstance(value, dict):
        return {key: untyped(child) for key, child in value.items()}
    if isinstance(value, list):
        return [untyped(child) for child in value]
    if value is None or node.quoted:
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if re.fullmatch(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d{1,2})?", value):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    return value


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Node] = {}

    def document(self) -> Node:
        documents = [self._node(next(self._events), 0) for each in self._events if _is(each, "DocumentStart")]
        filled = [each for each in documents if each.value is not None]
        if len(filled) > 1:
            raise YamlError(filled[1].line, "a second YAML document begins. Remove the --- above it.")
        return filled[0] if filled else Node(None, 1)

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        alias = self._anchors.get(event.anchor) if _is(event, "Alias") else None
        if depth + (alias.height if alias else 0) > limits.YAML_DEPTH:
            raise _too_deep(line)
        if _is(event, "Alias"):
            if not alias:
                raise YamlError(line, f"*{event.anchor} refers to nothing. If it is text, put it in quotes.")
            return alias
        if _is(event, "Scalar"):
            is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            text = event.value if event.style else without_curly_quotes(event.value)
            node = Node(None if is_null else text, line, bool(event.style), 1 + len(text) // _CHARACTERS_PER_VALUE)
        else:
            children, size = [], 1
            while not _is(child := next(self._events), "SequenceEnd", "MappingEnd"):
                children.append(self._node(child, depth + 1))
                if (size := size + children[-1].size) > limits.YAML_NODES:
                    raise YamlError(line, f"more than the limit of {limits.YAML_NODES:,} values, counting aliases.")
            value = children if _is(event, "SequenceStart") else _mapping(children)
            node = Node(value, line, size=size, height=1 + max((each.height for each in children), default=0))
        if event.anchor:
            self._anchors[event.anchor] = node
        return node


def _too_deep(line: int) -> YamlError:
    return YamlError(line, f"nested deeper than the limit of {limits.YAML_DEPTH} levels.")


def _mapping(children: list[Node]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, child in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise YamlError(key.line, "a key must be text. If this is a value with braces, put it in quotes.")
        if key.value == "<<":
            for source in child.value if isinstance(child.value, list) else [child]:
                if not isinstance(source.value, dict):
                    raise YamlError(key.line, "<< can only merge a section.")
                merged |= {name: each for name, each in source.value.items() if name not in merged}
        elif key.value in own:
            raise YamlError(key.line, f"'{key.value}' is also set on line {own[key.value].line}. Keep one.")
        else:
            own[key.value] = replace(child, line=key.line)
    return merged | own


def _is(event: Any, *kinds: str) -> bool:
    return type(event).__name__.removesuffix("Event") in kinds
