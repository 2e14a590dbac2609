"""Changing one value in YAML text, and not a character besides.

A library that loads and dumps keeps comments at best; indentation, quotes and line breaks become its own.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

import yaml

from hermes.profiles.yaml_tree import with_plain_indents

_Pair = tuple[yaml.Node, yaml.Node]


def set_value(text: str, path: Sequence[str], value: Any) -> str:
    """`path` spells its keys as the text does. A value of None removes the last of them."""
    plain = with_plain_indents(text)
    uses_tabs = plain != text and bool(re.search(r"^\t", text, re.MULTILINE))
    edited = _Editor(plain, uses_tabs).set(path, value)
    return re.sub(r"(?m)^ +(?=[^\s#])", lambda indent: "\t" * len(indent[0]), edited) if uses_tabs else edited


class _Editor:
    def __init__(self, text: str, uses_tabs: bool) -> None:
        self._text = text
        self._step = 1 if uses_tabs else min(map(len, re.findall(r"(?m)^( +)[^\s#-]", text)), default=2)

    def set(self, path: Sequence[str], value: Any) -> str:
        documents = yaml.compose_all(self._text, yaml.BaseLoader)
        mapping = next((each for each in documents if isinstance(each, yaml.MappingNode)), None)
        if mapping is None:
            start = re.sub(r"(?m)^(null|~) *$\n?", "", self._text)
            start += "\n" * (bool(start) and not start.endswith("\n"))
            return self._text if value is None else f"{start}{self._entry(path[0], _nest(path[1:], value), 0)}\n"
        for depth, name in enumerate(path):
            rest = path[depth + 1 :]
            pair = next((each for each in mapping.value if each[0].value == name), None)
            if pair is None:
                return self._text if value is None else self._insert(mapping, name, _nest(rest, value))
            if not (rest and isinstance(pair[1], yaml.MappingNode)):
                break
            mapping = pair[1]
        assert pair
        if value is None:
            return self._text if rest else self._remove(mapping, pair)
        return self._replace(mapping, pair, _nest(rest, value))

    def _insert(self, mapping: yaml.MappingNode, name: str, value: Any) -> str:
        if not mapping.flow_style:
            column, at = mapping.value[0][0].start_mark.column, self._line_end(self._end(mapping.value[-1]))
            return self._splice(at, at, f"\n{' ' * column}{self._entry(name, value, column)}")
        entry = f"{_json(name)}: {_json(value)}"
        at = self._end(mapping.value[-1]) if mapping.value else mapping.end_mark.index - 1
        return self._splice(at, at, f", {entry}" if mapping.value else entry)

    def _replace(self, mapping: yaml.MappingNode, pair: _Pair, value: Any) -> str:
        start, end = self._after_colon(pair), self._end(pair)
        if mapping.flow_style:
            return self._splice(start, end, f" {_json(value)}")
        written = self._value(value, pair[0].start_mark.column)
        line_end = self._line_end(start)
        if end > line_end:  # The old value has lines of its own; a comment beside the key stays.
            comment = self._text[start:line_end] if self._text[start:line_end].lstrip().startswith("#") else ""
            end = self._line_end(end)
        else:
            comment, end = self._text[end:line_end], line_end
        return self._splice(start, end, comment + written if written.startswith("\n") else written + comment)

    def _remove(self, mapping: yaml.MappingNode, pair: _Pair) -> str:
        start, end = pair[0].start_mark.index, self._end(pair)
        if not mapping.flow_style:
            return self._splice(self._text.rfind("\n", 0, start) + 1, self._line_end(end) + 1, "")
        position = mapping.value.index(pair)
        if position + 1 < len(mapping.value):
            return self._splice(start, mapping.value[position + 1][0].start_mark.index, "")
        if position:
            return self._splice(self._end(mapping.value[position - 1]), end, "")
        return self._splice(start, mapping.end_mark.index - 1, "")

    def _entry(self, name: str, value: Any, column: int) -> str:
        return f"{_scalar(name)}:{self._value(value, column)}"

    def _value(self, value: Any, column: int) -> str:
        """What follows the colon of a key that stands in `column`."""
        inner = column + self._step
        if isinstance(value, dict) and value:
            return "".join(f"\n{' ' * inner}{self._entry(key, each, inner)}" for key, each in value.items())
        if isinstance(value, list) and any(isinstance(each, dict) for each in value):
            return "".join(f"\n{' ' * inner}- {self._item(each, inner + 2)}" for each in value)
        if isinstance(value, list):
            return f" [{', '.join(_scalar(each, in_list=True) for each in value)}]"
        return f" {_scalar(value)}"

    def _item(self, value: Any, column: int) -> str:
        if not (isinstance(value, dict) and value):
            return _scalar(value)
        return f"\n{' ' * column}".join(self._entry(key, each, column) for key, each in value.items())

    def _end(self, pair: _Pair) -> int:
        """Where an entry's last character is. A block's own end mark lies past the comments that follow it."""
        after_colon, node = self._after_colon(pair), pair[1]
        if alias := re.compile(r" *\*[\w-]+").match(self._text, after_colon):
            return alias.end()
        while isinstance(node, yaml.SequenceNode) and not node.flow_style:
            node = node.value[-1]
        if isinstance(node, yaml.MappingNode) and not node.flow_style:
            return self._end(node.value[-1])
        return max(after_colon, len(self._text[: node.end_mark.index].rstrip()))

    def _after_colon(self, pair: _Pair) -> int:
        return self._text.find(":", pair[0].end_mark.index) + 1

    def _line_end(self, index: int) -> int:
        end = self._text.find("\n", index)
        return len(self._text) if end < 0 else end

    def _splice(self, start: int, end: int, new: str) -> str:
        return self._text[:start] + new + self._text[end:]


def _nest(path: Sequence[str], value: Any) -> Any:
    return {path[0]: _nest(path[1:], value)} if path else value


def _json(value: Any) -> str:
    # YAML refuses or folds these where JSON would leave them as they are.
    unsafe = r"[\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]"
    return re.sub(unsafe, lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _scalar(value: Any, in_list: bool = False) -> str:
    """Text is left bare only if every YAML reader, the original's too, would take it for that text."""
    simple = r"[\w/][\w./@+-]*" if in_list else r"[\w/$~.][\w ./:@+${}~=?&%-]*(?<![ :])"
    if isinstance(value, str) and re.fullmatch(simple, value) and not re.search(r": |^[\d.][\d.eE+-]*$", value):
        resolved = yaml.resolver.Resolver().resolve(yaml.ScalarNode, value, (True, False))  # type: ignore[no-untyped-call]
        if resolved.endswith(":str"):
            return value
    return _json(value)
