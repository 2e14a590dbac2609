"""Text to Slack and from it.

Slack's own markup has no way to say that `*` is only a star. So a message is sent as rich text, in which nothing is
markup or a mention, with the same in markup for notifications and for whatever shows no blocks.
"""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from hermes.platforms.base import Button, Json
from hermes.platforms.markup.dialects import Dialect, to_markdown
from hermes.platforms.markup.spans import Span, Styled

_ADDRESS = re.compile(r"(https?://[\w:/?#@!$&+,;=%.~-]*[\w/])", re.ASCII)


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


_MRKDWN = Dialect(
    escape=_escape,
    escape_code=_escape,
    signs={"bold": "*", "italic": "_", "strike": "~"},
    link=lambda label, address: f"<{_escape(address)}|{label}>",
    names_languages=False,
    has_long_fences=False,
)


def to_mrkdwn(text: Styled) -> str:
    return to_markdown(text, _MRKDWN)


def to_blocks(text: Styled, buttons: Sequence[Button] = ()) -> list[Json]:
    parts = [
        {"type": kind, "elements": [each for span in spans for each in _elements(span)]}
        for kind, spans in groupby(text, _kind)
    ]
    keys = [
        {
            "type": "button",
            "action_id": f"hermes_{at}",
            "text": {"type": "plain_text", "text": each.label[:75]},
            "value": each.text,
        }
        for at, each in enumerate(buttons[:25])
    ]
    return [{"type": "rich_text", "elements": parts}, *([{"type": "actions", "elements": keys}] if keys else [])]


def from_mrkdwn(text: str, names: dict[str, str]) -> str:
    def spell(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target.startswith("@"):
            return f"@{names.get(target[1:]) or label or 'someone'}"
        if target.startswith("#"):
            return f"#{label or 'channel'}"
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        # Slack makes a link of `main.py`, too.
        is_as_typed = label in (target, re.sub(r"^\w+:(//)?", "", target))
        return label if is_as_typed else f"[{label}]({target})" if label else target

    return re.sub("<([^<>]+)>", spell, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _kind(span: Span) -> str:
    styles = {mark.style for mark in span.marks}
    return f"rich_text_{'preformatted' if 'pre' in styles else 'quote' if 'quote' in styles else 'section'}"


def _elements(span: Span) -> Iterator[Json]:
    marks = {mark.style: mark.value for mark in span.marks}
    style = {each: True for each in marks if each in ("bold", "italic", "strike", "code")}
    pieces = [span.text] if span.is_code or "link" in marks else _ADDRESS.split(span.text)
    for at, piece in enumerate(pieces):
        url = piece if at % 2 else marks.get("link")
        if piece:
            kind = {"type": "link", "url": url} if url else {"type": "text"}
            yield {**kind, "text": piece, **({"style": style} if style else {})}
