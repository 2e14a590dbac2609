"""Who is who, and when each last wrote. What is kept of them are hashes."""

import re

from hermes.platforms.base import Inbound, Link

_WINDOW_SECONDS = 24 * 3600 - 60
# In Mexico, Argentina and Brazil, WhatsApp may have a digit more or less than people dial.
_AS_DIALLED = (
    (r"\+521([0-9]{10})", r"+52\1"),
    (r"\+549([0-9]{10})", r"+54\1"),
    (r"\+55([0-9]{2})([6-9][0-9]{7})", r"+55\g<1>9\2"),
)


class People:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def ids_of(self, user_id: str, number: str) -> list[str]:
        """The one that they were first known by leads, so hiding or showing the number changes nothing."""
        shown = [each for each in (number, user_id) if each]
        ids = await self._first_id(user_id, shown) + shown
        ids += [
            found.expand(form) for each in ids for shape, form in _AS_DIALLED if (found := re.fullmatch(shape, each))
        ]
        return list(dict.fromkeys(ids))

    async def heard(self, message: Inbound, user_id: str) -> None:
        if user_id:
            await self._link.remember(await self._key("first id", user_id), await self._link.hashed(message.sender))
        for each in (message.sender, *message.aliases):
            if message.sent_at > await self._heard_at(each):  # Meta repeats old messages, in any order.
                await self._link.remember(await self._key("heard", each), str(message.sent_at))

    async def is_window_open(self, chat: str) -> bool:
        return self._link.now() - await self._heard_at(chat) < _WINDOW_SECONDS

    async def was_reminded(self, chat: str) -> bool:
        return await self._link.recall(await self._key("reminded", chat)) == str(await self._heard_at(chat))

    async def reminded(self, chat: str) -> None:
        await self._link.remember(await self._key("reminded", chat), str(await self._heard_at(chat)))

    async def _first_id(self, user_id: str, shown: list[str]) -> list[str]:
        link = self._link
        if wanted := user_id and await link.recall(await self._key("first id", user_id)):
            for each in (*shown, *link.settings.items("ALLOWED_USERS"), *(at.chat for at in await link.chats())):
                if await link.hashed(each) == wanted:
                    return [each]
        return []

    async def _heard_at(self, chat: str) -> float:
        return float(await self._link.recall(await self._key("heard", chat)) or 0)

    async def _key(self, what: str, person: str) -> str:
        return f"{what} {await self._link.hashed(person)}"
