"""A model's Markdown, read once for every platform. Lists, headings and tables become what all of them can show."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hermes.core.layout import columns
from hermes.platforms.markup.spans import Mark, Span, Style, Styled, characters, unstyled

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.tree import SyntaxTreeNode as Node

Marks = tuple[Mark, ...]

_MAY_BE_MARKUP = re.compile(r"[*_`~\[<>#|\\&]|^[ \t]*[-+=]", re.MULTILINE)
_STYLES: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strike", "heading": "bold", "blockquote": "quote"}
# Any other scheme could ping a person or open an app. A longer address would leave a message no room for text.
_LINK = re.compile(r"(?i)(https?://|mailto:)\S{1,500}")
_DEEPEST = 60
# Markdown would eat these signs, though nobody means them as markup: 2*3*4, __init__.py, C:\dir\*.txt, \\server\share.
_NOT_MARKUP = re.compile(
    r"(?a)(?<=\w)\*(?=\w)|(?<=\d)\*\*(?=\d)|__\w+__|(?<=\b[A-Za-z]:)\\[^\s`]*|(?<!\S)\\\\\w[^\s`]*"
)


def parse_markdown(source: str) -> Styled:
    if not _MAY_BE_MARKUP.search(source):
        return unstyled(source.strip())
    from markdown_it.tree import SyntaxTreeNode

    tokens = _parser().parse(source)
    if any(each.level > _DEEPEST for token in tokens for each in (token, *(token.children or ()))):
        return unstyled(source.strip())
    spans = tuple(span for span in _blocks(SyntaxTreeNode(tokens), (), "", "\n\n") if span.text)
    return spans if characters(spans).strip() else unstyled(source.strip())


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # A reference that nothing refers to would vanish, as would whatever is nested past the parser's limit.
    return keeping_literals(MarkdownIt("js-default", {"maxNesting": _DEEPEST + 5}).disable("reference"))


def keeping_literals(parser: "MarkdownIt") -> "MarkdownIt":
    parser.inline.ruler.before("escape", "literal", _literal)
    parser.parse("*a* b\n\n- c")  # It compiles its rules on first use, which two threads must not do at once.
    return parser


def _literal(state: "StateInline", silent: bool) -> bool:
    if not (found := _NOT_MARKUP.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += "" if silent else found[0]
    state.pos = found.end()
    return True


def _blocks(parent: "Node", marks: Marks, indent: str, gap: str) -> Iterator[Span]:
    for number, node in enumerate(parent.children):
        if number:
            yield Span(gap + indent, marks)
        match node.type:
            case "fence" | "code_block":
                language = re.match(r"[\w+#-]{0,30}", node.info.strip(), re.ASCII)
                yield Span(
                    node.content.removesuffix("\n"), _as_code(marks, Mark("pre", language[0] if language else ""))
                )
            case "table":
                yield Span(_table(node), _as_code(marks, Mark("pre")))
            case "bullet_list" | "ordered_list":
                yield from _blocks(node, marks, indent, "\n")
            case "list_item":
                yield Span("• " if node.markup in "-*" else f"{node.info}{node.markup} ", marks)
                yield from _blocks(node, marks, indent + "   ", "\n")
            case "blockquote":
                yield from _blocks(node, _styled(marks, node), indent, gap)
            case "hr":
                yield Span("⸻", marks)
            case _:
                yield from _inline(node, marks)


def _inline(node: "Node", marks: Marks) -> Iterator[Span]:
    match node.type:
        case "text":
            yield Span(node.content, marks)
        case "softbreak" | "hardbreak":
            yield Span("\n", marks)
        case "code_inline":
            is_linked = any(mark.style == "link" for mark in marks)
            yield Span(node.content, marks if is_linked else _as_code(marks, Mark("code")))
        case "link" | "image":
            yield from _link(node, marks)
        case _:
            for child in node.children:
                yield from _inline(child, _styled(marks, node))


def _link(node: "Node", marks: Marks) -> Iterator[Span]:
    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
    is_kept = bool(_LINK.fullmatch(address)) and all(mark.style != "link" for mark in marks)
    inner = (*marks, Mark("link", address)) if is_kept else marks
    label = tuple(span for child in node.children for span in _inline(child, inner))
    yield from label
    if not characters(label).strip():
        yield Span(address, inner)
    elif not is_kept and address not in ("", characters(label)):
        yield Span(f" ({address})", marks)


def _styled(marks: Marks, node: "Node") -> Marks:
    style = _STYLES.get(node.type)
    return marks if style is None or Mark(style) in marks else (*marks, Mark(style))


def _as_code(marks: Marks, code: Mark) -> Marks:
    """Platforms allow no styles around code."""
    return (*(mark for mark in marks if mark.style == "quote"), code)


def _table(table: "Node") -> str:
    from hermes.platforms.markup.render import to_plain

    rows = [row for part in table.children for row in part.children]
    cells = [[to_plain(tuple(_inline(cell, ()))) for cell in row.children] for row in rows]
    return "\n".join(columns(cells))
