"""The top of a SKILL.md."""

import json
import re
from typing import Any

from msgspec.structs import replace

from hermes.core.errors import HermesError
from hermes.core.text import one_line, printable, well_formed
from hermes.profiles.yaml_tree import Node, YamlError, parse_yaml
from hermes.skills.library import Skill

NAME = r"[a-z0-9][a-z0-9._-]{0,63}"
_DESCRIPTION_CHARACTERS = 1024
_SYSTEMS = {"darwin": "macos", "mac": "macos", "osx": "macos", "win32": "windows"}
# Word processors turn three hyphens into a dash.
_FENCE = r"^[^\S\n]*(?:-{3,}|[—–]-?)[^\S\n]*$"
_END = r"^(?:-{3,}|[—–]-?|\.\.\.)[^\S\n]*$"


def described(skill: Skill, text: str, *, strict: bool = False) -> Skill:
    """`skill` with what `text` says of it. Unless `strict`, the folder and the first line fill its gaps."""
    fields, body = _split(text)
    name, description = _text(fields.get("name")), _text(fields.get("description"))
    if strict and not (name and description):
        raise HermesError("it must begin with `name:` and `description:` between two lines of ---.")
    description = description or next(filter(None, (line.strip("# \t") for line in body.split("\n"))), "")
    if not description:
        raise HermesError("it is empty. Write the skill, or remove its folder.")
    ours = _section(_section(fields.get("metadata")).get("hermes"))
    return replace(
        skill,
        name=re.sub(r"[^\w.-]+", "-", (name or skill.name).lower()).strip("-.")[:64] or "skill",
        description=one_line(printable(well_formed(description)), _DESCRIPTION_CHARACTERS),
        tags=_words(ours.get("tags"), fields.get("tags")),
        platforms=tuple(_SYSTEMS.get(each, each) for each in _words(fields.get("platforms"))),
        requires=_words(ours.get("requires_tools"), ours.get("requires_toolsets")),
        fallback_for=_words(ours.get("fallback_for_tools"), ours.get("fallback_for_toolsets")),
        variables=tuple(map(str.upper, _words(fields.get("required_environment_variables")))),
    )


def _split(text: str) -> tuple[dict[str, Node], str]:
    text = re.sub(r"\A\s*`{3,}\w*", lambda match: "\n" * match[0].count("\n"), text)  # As copied from a chat.
    top = re.search(_FENCE, text, re.MULTILINE)
    if not top or text[: top.start()].strip():
        return {}, text
    end = re.compile(_END, re.MULTILINE).search(text, top.end())
    if not end:
        raise HermesError("its front matter has no end. Put a line of --- after it.")
    header = "\n" * text.count("\n", 0, top.end()) + text[top.end() : end.start()]  # So that line numbers are right.
    try:
        return _section(parse_yaml(header)), text[end.end() :]
    except YamlError:
        # `description: Use when: ...` is not YAML, but is common, and plain in its meaning.
        quoted = re.sub(r"(?im)^(description:) +([^\s>|\"'].*)$", lambda m: f"{m[1]} {json.dumps(m[2])}", header)
        return _section(parse_yaml(quoted)), text[end.end() :]


def _section(node: Node | None) -> dict[str, Node]:
    value: Any = node and node.value
    return {key.strip().lower(): each for key, each in value.items()} if isinstance(value, dict) else {}


def _text(node: Node | None) -> str:
    return node.value.strip() if node and isinstance(node.value, str) else ""


def _words(*nodes: Node | None) -> tuple[str, ...]:
    """From a list, a list of sections that have a name, or text with commas."""
    items = [each for node in nodes if node for each in (node.value if isinstance(node.value, list) else [node])]
    texts = (_text(_section(each).get("name", each)) for each in items)
    return tuple(word.strip().lower() for text in texts for word in text.split(",") if word.strip())
