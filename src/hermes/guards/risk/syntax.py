"""A shell script as the simple commands that it would run, wherever in it they stand."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser

from hermes.core.text import well_formed

UNKNOWN = "\0"
"""Stands in a word for a part that only running the script would reveal."""
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_MOST_STEPS = 100_000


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


class TooInvolvedError(Exception):
    pass


class Effort:
    """A short script can take for ever to follow, and the event loop waits meanwhile."""

    def __init__(self) -> None:
        self._left = _MOST_STEPS

    def spend(self, text: str = "") -> str:
        """One step, and more for a long text, which it returns."""
        self._left -= 1 + len(text) // 100
        if self._left < 0:
            raise TooInvolvedError
        return text


class _Setting(Struct, frozen=True):
    """What the statements around a node mean for it."""

    redirects: tuple[Node, ...] = ()
    upstream: tuple[Node, ...] = ()
    function: str = ""
    here_document: Node | None = None
    """In `cat <<E | sh`, the grammar puts the rest of the pipeline inside it."""
    is_in_pipeline: bool = False


def simple_commands(script: str, variables: Mapping[str, str], effort: Effort) -> Iterator[Simple]:
    root = Parser(Language(tree_sitter_bash.language())).parse(well_formed(effort.spend(script)).encode()).root_node
    yield from _Reader(variables, effort).read(root)
    if root.has_error:  # bash may make more of it than this grammar does.
        yield from map(Simple, pieces_of(script))


def pieces_of(script: str) -> Iterator[tuple[str, ...]]:
    """A rough guess at its commands, without a grammar."""
    for piece in re.split(r"[;&|\n()`]", script):
        yield tuple(re.sub(r"""["'\\{}]""", "", piece).replace(",", " ").split())


class _Reader:
    def __init__(self, variables: Mapping[str, str], effort: Effort) -> None:
        self._variables = dict(variables)
        self._effort = effort

    def read(self, root: Node) -> Iterator[Simple]:
        stack = [iter([(root, _Setting())])]
        while stack:
            if not (found := next(stack[-1], None)):
                stack.pop()
                continue
            node, setting = found
            self._effort.spend()
            if node.type == "variable_assignment":
                self._assign(node)
            elif node.type == "for_statement" and (variable := node.child_by_field_name("variable")):
                self._variables[_text(variable)] = UNKNOWN
            elif node.type == "command":
                yield self._simple(node, setting)
            elif node.type == "file_redirect" and (target := self._written(node)):
                yield Simple((), writes=(target,))
            stack.append(_children(node, setting))

    def _assign(self, node: Node) -> None:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name:
            self._variables[_text(name)] = self._word(value) if value else ""

    def _simple(self, command: Node, setting: _Setting) -> Simple:
        redirects = (*_redirects_of(command), *setting.redirects)
        # The grammar gives a redirection the words that follow it, which are the command's.
        later = [word for each in redirects for word in each.children_by_field_name("destination")[1:]]
        feeders = list(self._descendants(*setting.upstream, *command.children, *redirects))
        texts = [each for each in (*redirects, *feeders) if each.type in _REDIRECTS[1:]]
        text = texts[0] if texts else setting.here_document if setting.is_in_pipeline else None
        return Simple(
            words=self._words(command) + tuple(map(self._word, later)),
            text_input=self._here_text(text) if text else None,
            fed_by=tuple(self._words(each) for each in feeders if each.type == "command" and each != command),
            is_piped=bool(setting.upstream),
            function=setting.function,
        )

    def _descendants(self, *roots: Node) -> Iterator[Node]:
        stack = list(reversed(roots))
        while stack:
            self._effort.spend()
            yield (node := stack.pop())
            stack += reversed(node.named_children)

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
        text = self._effort.spend(_text(node))
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return text[2:-1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
            case "simple_expansion" | "expansion":
                name = text.strip("${}")
                return self._effort.spend(self._variables.get(name, " " if name == "IFS" else UNKNOWN))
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
        return self._effort.spend("".join(_text(child) for child in redirect.children if child.type == "heredoc_body"))


def as_text(words: Iterable[str]) -> str:
    return shlex.join(words).replace(UNKNOWN, "$unknown")


def _children(parent: Node, around: _Setting) -> Iterator[tuple[Node, _Setting]]:
    children, is_pipeline = parent.named_children, parent.type == "pipeline"
    function = _text(children[0]) if parent.type == "function_definition" else around.function
    here_document = parent if parent.type == "heredoc_redirect" else around.here_document
    own = (*_redirects_of(parent), *around.redirects) if parent.type == "redirected_statement" else ()
    for at, child in enumerate(children):
        is_last = parent.type in ("pipeline", "list") and at == len(children) - 1
        upstream = (*children[:at], *around.upstream) if is_pipeline else around.upstream
        yield child, _Setting(around.redirects if is_last else own, upstream, function, here_document, is_pipeline)


def _redirects_of(node: Node) -> list[Node]:
    return [child for child in node.children if child.type in _REDIRECTS]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unescaped(data: bytes) -> str:
    return re.sub(r'\\([$`"\\\n])', lambda match: match[1].strip("\n"), data.decode(errors="replace"))
