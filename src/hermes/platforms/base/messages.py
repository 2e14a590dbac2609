"""What passes between an adapter and the core. Ids are the platform's own here; the core hashes them."""

import contextlib
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from hermes.core.text import well_formed
from hermes.platforms.base.errors import PlatformError
from hermes.platforms.markup.spans import Styled

Json = dict[str, Any]


class Address(Struct, frozen=True):
    chat: str
    thread: str = ""


class Attachment(Struct, frozen=True):
    name: str
    media_type: str
    size: int
    """0 if it is not known."""
    fetch: Callable[[int], Awaitable["bytes | File"]]
    """Takes the most bytes to accept, and is called only for a sender who may talk. A `File` brings a better name."""


class Inbound(Struct, frozen=True):
    id: str
    """The same whenever this message is delivered, and no other's, not even with another bot."""
    address: Address
    sender: str
    text: str
    sender_name: str = ""
    """For the model to see, so never an id or an address."""
    aliases: tuple[str, ...] = ()
    """Other ids by which an allow-list may name the sender."""
    chat_name: str = ""
    is_group: bool = False
    is_for_bot: bool = False
    """In a group: it mentions the bot, replies to it, or is a command to it."""
    is_from_bot: bool = False
    sent_at: float = 0
    """By the platform's clock, so that what piled up in an outage is not taken for a flood."""
    reply_to: str = ""
    """Whatever the adapter needs to answer this very message. It comes back in `Outbound`."""
    quoted: str = ""
    attachments: tuple[Attachment, ...] = ()
    is_event: bool = False
    """Not from a person: the adapter has checked its origin, it gets a session of its own, and nobody is asked."""
    skills: tuple[str, ...] = ()
    """For an event: those to put before the model."""
    answer_in: str = ""
    """For an event: where the answer goes instead, such as `telegram` or `telegram:CHAT`."""


class Button(Struct, frozen=True):
    label: str
    text: str
    """Pressing it is sending this: a command of at most 64 bytes."""


class File(Struct, frozen=True):
    name: str
    media_type: str
    data: bytes

    @property
    def is_voice(self) -> bool:
        """It is mono Opus in Ogg, of which chat apps make a voice note."""
        return self.data.startswith(b"OggS") and self.data[28:38] == b"OpusHead\1\1"

    @property
    def voice_seconds(self) -> float:
        """Ogg's last page counts the samples."""
        page = self.data.rfind(b"OggS\0\4")
        return int.from_bytes(self.data[page + 6 : page + 14], "little") / 48_000 if page > 0 else 0


class Outbound(Struct, frozen=True):
    key: str
    """The same for every try at sending this message, across restarts too."""
    text: Styled = ()
    reply_to: str = ""
    buttons: tuple[Button, ...] = ()
    file: File | None = None
    """A message has text or a file, never both."""
    is_aside: bool = False
    """Progress, which should make no phone ring."""
    is_draft: bool = False
    """The reply so far. An edit that is no draft ends it."""


class Reply(Struct, frozen=True):
    """A server's answer to `Link.request`."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self, kind: Any = dict) -> Any:
        if self.status == 413 and not self.body.startswith(b"{"):  # A proxy's page. Trying again would block the chat.
            raise self.failure("It is too large for the server (HTTP 413).")
        return decoded(self.body, kind, f"The server's answer (HTTP {self.status})")

    def seconds(self, header: str = "Retry-After") -> float:
        """0 if the header names none."""
        value = self.headers.get(header, "")
        return float(value) if re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", value) else 0

    def failure(self, message: str) -> PlatformError:
        """The error for an answer that is no success, by what HTTP itself says of its status."""
        may_pass = self.status in (408, 429) or self.status >= 500
        return PlatformError(message, passing=may_pass, retry_after=self.seconds() * may_pass)


def decoded(data: bytes | str, kind: Any, what: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return msgspec.json.decode(data, type=kind)
    try:  # Half an emoji in one name must not make the whole answer unreadable, each time that it is asked for.
        lenient = json.loads(data if isinstance(data, str) else data.decode(errors="replace"))
        return msgspec.json.decode(well_formed(json.dumps(lenient, ensure_ascii=False)), type=kind)
    except (ValueError, RecursionError) as error:
        raise PlatformError(f"{what} is not what its API promises: {error}") from None
