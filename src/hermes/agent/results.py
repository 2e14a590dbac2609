"""Turning a tool's output into what the model is shown, within the room that is left."""

import contextlib

import msgspec

from hermes.core.context import Context
from hermes.core.text import well_formed
from hermes.core.tool import Json
from hermes.storage.capture import Capture

# Tools that size their own results to the room may overshoot it by their other fields and JSON's escapes.
_LEEWAY = 1.25


def render_result(ctx: Context, data: Json | str) -> str:
    """The result as text. If it is too large, its longest field is saved to a file and shown by its ends."""
    room = ctx.room()
    text = _encode(data)
    if len(text) <= room * _LEEWAY:
        return text
    if isinstance(data, str):
        return _shorten(ctx, text, room)
    longest = max(data, key=lambda name: len(data[name]) if isinstance(data[name], str) else 0)
    others = len(_encode({**data, longest: ""}))
    if isinstance(data[longest], str) and others < room // 2:
        escaping = (len(text) - others) / len(data[longest])
        return _encode({**data, longest: _shorten(ctx, data[longest], int((room - others) / escaping))})
    return _encode({"output": _shorten(ctx, msgspec.json.format(text, indent=1), room // 2)})


def _shorten(ctx: Context, text: str, room: int) -> str:
    with contextlib.closing(Capture(ctx)) as capture:
        capture.add(well_formed(text).encode())
        return capture.text(room)


def _encode(data: Json | str) -> str:
    if isinstance(data, str):
        return well_formed(data)
    try:
        return msgspec.json.encode(data, enc_hook=str).decode()
    except UnicodeEncodeError:  # A file name that is not UTF-8, say.
        import json

        return well_formed(json.dumps(data, ensure_ascii=False, default=str))
