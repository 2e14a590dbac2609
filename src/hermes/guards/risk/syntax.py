"""A shell script as the simple commands that it would run, wherever in it they stand."""

import re
import shlex
from collections.abc import Iterator, Mapping

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser

UNKNOWN = "\0"
"""Stands in a word for a part that only running the script would reveal."""
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


class Simple(Struct, frozen=True):
    words: tuple[str, ...]
    writes: tuple[str, ...] = ()
    """The files that its output is redirected to."""
    text_input: str | None = None
    """Its here-document or here-string."""
    fed_by: tuple[tuple[str, ...], ...] = ()
    """The commands whose output reaches it, by a pipe or a substitution."""
    is_piped: bool = False
    function: str = ""
    """The function in whose body it stands."""


def simple_commands(script: str, variables: Mapping[str, str]) -> Iterator[Simple]:
    root = Parser(Language(tree_sitter_bash.language())).parse(script.encode()).root_node
    yield from _Reader(variables).read(root)
    if root.has_error:  # bash may make more of it than this grammar does, so look at it piece by piece too.
        for piece in re.split(r"[;&|\n()`]", script):
            yield Simple(tuple(re.sub(r"""["'\\{}]""", "", piece).replace(",", " ").split()))


class _Reader:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = dict(variables)

    def read(self, root: Node) -> Iterator[Simple]:
        for node in _descendants(root):
            if node.type == "variable_assignment":
                self._assign(node)
            elif node.type == "for_statement" and (variable := node.child_by_field_name("variable")):
                self._variables[_text(variable)] = UNKNOWN
            elif node.type == "command":
                yield self._simple(node)
            elif node.type == "file_redirect" and (target := self._written(node)):
                yield Simple((), writes=(target,))

    def _assign(self, node: Node) -> None:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name:
            self._variables[_text(name)] = self._word(value) if value else ""

    def _simple(self, command: Node) -> Simple:
        redirects = [child for child in command.children if child.type in _REDIRECTS]
        statement = command
        while (parent := statement.parent) and parent.type in ("pipeline", "redirected_statement", "list"):
            if parent.type == "redirected_statement":
                redirects += [child for child in parent.children if child.type in _REDIRECTS]
            elif statement.next_named_sibling:
                break
            statement = parent
        # The grammar gives a redirection the words that follow it, which are the command's.
        later = [word for each in redirects for word in each.children_by_field_name("destination")[1:]]
        upstream = list(_upstream(command))
        feeders = [each for node in (*upstream, *command.children, *redirects) for each in _descendants(node)]
        texts = [self._here_text(each) for each in (*redirects, *feeders) if each.type in _REDIRECTS[1:]]
        definition = next((each for each in _ancestors(command) if each.type == "function_definition"), None)
        return Simple(
            words=self._words(command) + tuple(map(self._word, later)),
            text_input=texts[0] if texts else self._text_piped_to(command),
            fed_by=tuple(self._words(each) for each in feeders if each.type == "command" and each != command),
            is_piped=bool(upstream),
            function=_text(definition.named_children[0]) if definition else "",
        )

    def _words(self, command: Node) -> tuple[str, ...]:
        words: list[str] = []
        for node in (*command.children_by_field_name("name"), *command.children_by_field_name("argument")):
            word, is_bare = self._word(node), not re.search(r"""["']""", _text(node))
            if is_bare and (listed := re.fullmatch(r"\{([^{}]*,[^{}]*)\}", word)):
                words += listed[1].split(",")
            else:
                words += word.split() if is_bare and "$" in _text(node) else [word]
        return tuple(words)

    def _word(self, node: Node) -> str:
        text = _text(node)
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return text[2:-1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
            case "simple_expansion" | "expansion":
                return self._variables.get(name := text.strip("${}"), " " if name == "IFS" else UNKNOWN)
            case "command_substitution" | "process_substitution" | "arithmetic_expansion":
                return self._variables.get("PWD", UNKNOWN) if text in ("$(pwd)", "`pwd`") else UNKNOWN
            case "string":
                return self._quoted(node)
            case "concatenation" | "command_name":
                return "".join(map(self._word, node.children))
        return re.sub(r"(?s)\\(.)", lambda match: match[1].strip("\n"), text)

    def _quoted(self, node: Node) -> str:
        parts: list[str] = []
        source, position = node.text or b"", 1
        for child in node.named_children:
            if child.type != "string_content":
                parts += _unescaped(source[position : child.start_byte - node.start_byte]), self._word(child)
                position = child.end_byte - node.start_byte
        return "".join(parts) + _unescaped(source[position:-1])

    def _written(self, redirect: Node) -> str | None:
        operator = next((child.type for child in redirect.children if not child.is_named), "")
        target = redirect.child_by_field_name("destination")
        return self._word(target) if target and ">" in operator and target.type != "number" else None

    def _here_text(self, redirect: Node) -> str:
        if redirect.type == "herestring_redirect":
            return self._word(redirect.children[-1])
        return "".join(_text(child) for child in redirect.children if child.type == "heredoc_body")

    def _text_piped_to(self, command: Node) -> str | None:
        """In `cat <<E | sh`, the grammar puts the rest of the pipeline inside the here-document."""
        holder = next((each for each in _ancestors(command) if each.type == "heredoc_redirect"), None)
        return self._here_text(holder) if holder and command.parent and command.parent.type == "pipeline" else None


def as_text(words: tuple[str, ...]) -> str:
    return shlex.join(words).replace(UNKNOWN, "$unknown")


def _upstream(command: Node) -> Iterator[Node]:
    for node in (command, *_ancestors(command)):
        if node.parent and node.parent.type == "pipeline":
            yield from (each for each in node.parent.named_children if each.end_byte <= node.start_byte)


def _descendants(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.named_children)


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unescaped(data: bytes) -> str:
    return re.sub(r'\\([$`"\\\n])', lambda match: match[1].strip("\n"), data.decode(errors="replace"))
