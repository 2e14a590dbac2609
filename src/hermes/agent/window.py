"""How much of a model's window a conversation may fill. Checked before every request, so it is kept cheap."""

from collections.abc import Sequence

from msgspec import Struct

from hermes.agent.tokens import correction, message_tokens, prefix_tokens
from hermes.core.config import Config
from hermes.core.entries import Compaction, Entry
from hermes.core.model import Request

ASSUMED_WINDOW = 128_000
"""For a model that nothing is known of, until it refuses a request and says."""
_LONGEST_REPLY = 16_000


class Space(Struct, frozen=True):
    """In estimated tokens, for the messages alone."""

    used: int
    limit: int
    """Past this, compress."""
    room: int
    """Past this, the request would not fit."""
    correction: float


def measure(config: Config, window: int | None, entries: Sequence[Entry], request: Request, floor: float = 0) -> Space:
    """`floor` is the least correction that a refusal has shown there must be."""
    window = window or ASSUMED_WINDOW
    factor, fixed = max(correction(entries, request), floor), prefix_tokens(request)
    reply = min(config.model.max_tokens or _LONGEST_REPLY, window // 5)
    room = int((window - reply) / factor) - fixed
    threshold = config.compression.threshold
    # In a small window the system prompt and tools alone may be past the threshold.
    limit = max(window * threshold / factor - fixed, room * threshold)
    return Space(message_tokens(request.messages), int(min(limit, room)), room, factor)


def is_due(space: Space, entries: Sequence[Entry]) -> bool:
    if space.used <= space.limit:
        return False
    # If the last one could not get under the limit, another is worth it only once there is something to free.
    last = next((entry for entry in reversed(entries) if isinstance(entry, Compaction)), None)
    return last is None or space.used > min(space.room, message_tokens(last.messages) + space.limit // 2)
