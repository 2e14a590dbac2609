import contextlib
from collections.abc import Iterator

from hermes.platforms.base.adapter import Link
from hermes.storage.log import log


@contextlib.contextmanager
def skipping_oddities(link: Link) -> Iterator[None]:
    """A message that cannot be read would come again after each reconnect, and hold up all others."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        what = f"A {link.settings.platform} message is not what the API promises ({type(error).__name__})"
        log(link.profile, "ERROR", f"{what}, and is skipped.")
