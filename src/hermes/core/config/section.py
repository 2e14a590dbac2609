from typing import Annotated, ClassVar

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=365 * 24 * 3600)]


class Section(Struct, frozen=True):
    shorthand: ClassVar[str | None] = None
    """The key that a bare value stands for, as in `model: some-name`."""
    synonyms: ClassVar[dict[str, str]] = {}
