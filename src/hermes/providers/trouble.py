"""The kinds of failure. `errors.py` tells them apart, and is imported only once something has gone wrong."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from hermes.core.model import ModelError

Kind = Literal[
    "passing",  # Worth another try: a 5xx, a broken stream, an empty reply.
    "stalled",  # Silent for longer than it may be.
    "rate_limit",
    "quota",  # Out of money, for hours or for good.
    "key",
    "absent",  # No such model, API or working settings.
    "refused",  # This request only.
    "filtered",  # By policy. It is not offered to anyone else.
    # The same model may accept a changed request: with a lower output limit, or without reasoning or images.
    "output_cap",
    "echo",
    "images",
]


class TroubleError(ModelError):
    def __init__(self, kind: Kind, message: str, *, retry_after: float | None = None, cap: int = 0) -> None:
        super().__init__(message, passing=kind in ("passing", "stalled", "rate_limit"), retry_after=retry_after)
        self.kind = kind
        self.cap = cap


class Refusal(Struct, frozen=True):
    """An HTTP error, or an error inside a 200, and what was sent to provoke it."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    key: str = ""
    key_source: str = ""
    max_tokens: int | None = None

    def __repr__(self) -> str:
        return f"Refusal({self.status})"


def kind_of(error: ModelError) -> Kind:
    return error.kind if isinstance(error, TroubleError) else "passing" if error.passing else "refused"
