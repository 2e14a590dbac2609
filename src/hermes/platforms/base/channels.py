"""For team chats, where a bot sits in channels and threads: which messages are meant for it."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from hermes.platforms.base.adapter import Link
from hermes.platforms.base.errors import PlatformError
from hermes.platforms.base.messages import Address, Inbound

_DETAILS_KEPT = 256


class Channels:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._settings = link.settings

    def lists(self, setting: str, at: Address) -> bool:
        return not {at.chat, at.thread, "*"}.isdisjoint(self._settings.items(setting))

    def is_shut(self, message: Inbound) -> bool:
        at = message.address
        is_left_out = bool(self._settings.items("ALLOWED_CHANNELS")) and not self.lists("ALLOWED_CHANNELS", at)
        return message.is_group and (is_left_out or self.lists("IGNORED_CHANNELS", at))

    async def has_joined(self, at: Address) -> bool:
        """Whether it is a thread in which the bot has been spoken to."""
        return bool(at.thread) and at in await self._link.chats()

    async def overhears(self, at: Address, text: str, *, is_bots_thread: bool = False) -> bool:
        """Whether a message that mentions nobody is for the bot all the same."""
        if is_command(text) or self.lists("FREE_RESPONSE_CHANNELS", at):
            return True
        is_strict = self._settings.flag("THREAD_REQUIRE_MENTION") or self._settings.flag("STRICT_MENTION")
        return not is_strict and (is_bots_thread or await self.has_joined(at))


class Details:
    """Names and the like, which are looked up once."""

    def __init__(self, look_up: Callable[[str], Awaitable[Any]]) -> None:
        self._look_up = look_up
        self._known: dict[str, Any] = {}

    async def of(self, key: str, *, is_needed: bool = False) -> Any:
        """Empty if the platform does not tell, unless it `is_needed` and another try may help."""
        if key not in self._known:
            if len(self._known) >= _DETAILS_KEPT:
                self._known.clear()
            try:
                self._known[key] = await self._look_up(key) or {}
            except PlatformError as error:
                if is_needed and error.passing:
                    raise
                return {}
        return self._known[key]


def is_command(text: str) -> bool:
    return bool(re.match(r"/[\w-]+(\s|$)", text))


def with_slash(text: str) -> str:
    """`!new` stands for `/new` where the platform's own app takes all that begins with a slash."""
    return re.sub(r"\A!(?=[a-z][\w-]*(\s|$))", "/", text.strip())


def without_name(text: str, mention: str) -> str:
    """`mention` is a pattern for the bot's own. It stays if nothing else was said."""
    return re.sub(rf"(?:{mention})[,:]? ?", "", text).strip() or text
