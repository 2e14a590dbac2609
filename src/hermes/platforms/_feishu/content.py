"""What is in a message, going out and coming in."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hermes.platforms.base import Button, Json, PlatformError
from hermes.platforms.base.calls import as_json
from hermes.platforms.base.messages import decoded
from hermes.platforms.markup.dialects import Dialect, escaping, to_markdown
from hermes.platforms.markup.render import to_plain
from hermes.platforms.markup.spans import INVISIBLE, Styled

ELEMENT = "reply"

_DIALECT = Dialect(
    escape=escaping(lambda sign: f"&#{ord(sign)};"),
    escape_code=lambda code: re.sub(r"(?i)<(?=at\b)", f"<{INVISIBLE}", code),
)
_NAMES = {"audio": ("voice.ogg", "audio/ogg"), "media": ("video.mp4", "video/mp4"), "file": ("file", "")}


def fits(text: Styled) -> bool:
    """A request with a card can have 30 KB, buttons and all, and the text is JSON twice over."""
    return len(as_json(as_json(markdown(text))).encode()) <= 20_000


def markdown(text: Styled) -> str:
    return to_markdown(text, _DIALECT)


def plain(text: Styled) -> Json:
    """Even here, tags ping and format."""
    return {"text": re.sub(r"(?i)<(?=/?(at|[bius])\b)", f"<{INVISIBLE}", to_plain(text))}


def card(text: Styled, buttons: Sequence[Button] = (), thread: str = "", *, streams: bool = False) -> Json:
    keys = (
        {
            "tag": "button",
            "text": {"tag": "plain_text", "content": each.label[:100]},
            "behaviors": [{"type": "callback", "value": {"text": each.text, "thread": thread}}],
        }
        for each in buttons
    )
    elements = [{"tag": "markdown", "element_id": ELEMENT, "content": markdown(text)}, *keys]
    return {"schema": "2.0", "config": {"streaming_mode": streams}, "body": {"elements": elements}}


def pieces(kind: str, content: str) -> list[Json]:
    """Any message as the elements of a rich text."""
    try:
        found = decoded(content, dict, "A message")
    except PlatformError:
        found = {}
    if kind not in ("post", "interactive"):
        return [found | {"tag": kind}]
    if "body" in found:  # A card like ours.
        return [{"text": f"{each.get('content', '')}\n"} for each in found["body"].get("elements") or ()]
    if kind == "post" and "content" not in found:  # It is under the name of its language.
        found = next(iter(found.values()), {})
    rows = [[{"text": found.get("title")}], *(found.get("content") or found.get("elements") or ())]
    return [each for row in rows if isinstance(row, list) for each in (*row, {"text": "\n"})]


def text_of(elements: Sequence[Json], mentions: dict[str, str]) -> str:
    """`mentions` has what to write for each placeholder."""
    text = "".join(map(_words, elements))
    return re.sub(r"@_user_\d+", lambda found: mentions.get(found[0], found[0]), text).strip()


def files_of(elements: Sequence[Json]) -> Iterator[tuple[str, str, str]]:
    """The name and media type of each, and the end of its address."""
    for each in elements:
        if each.get("tag") in _NAMES and "file_key" in each:
            name, media_type = _NAMES[each["tag"]]
            yield each.get("file_name") or name, media_type, f"{each['file_key']}?type=file"
        elif "image_key" in each:
            yield "image.png", "image/png", f"{each['image_key']}?type=image"


def _words(element: Json) -> Any:
    match element.get("tag", "text"):
        case "a":
            return f"[{element.get('text', '')}]({element.get('href', '')})"
        case "at":
            return element.get("user_id", "") if element.get("user_id", "").startswith("@_") else ""
        case "code_block":
            return f"```{element.get('language', '').lower()}\n{element.get('text', '')}\n```"
        case "location":
            return f"My location: {element.get('name', '')} {element.get('latitude')}, {element.get('longitude')}"
        case "text" | "md" | "image" | "img" | "file" | "audio" | "media" | "hr" | "system":
            return element.get("text") or ""
        case other:
            return element.get("text") or f"[{other}: its content is not available]"
