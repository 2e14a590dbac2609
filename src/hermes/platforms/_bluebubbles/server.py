"""The BlueBubbles server's REST API."""

from operator import itemgetter
from typing import Any
from urllib.parse import quote

from hermes.core import limits
from hermes.platforms.base import Json, Link, PlatformError, Reply, SettingsError

_PAGE = 100


class Server:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.url = link.settings.server("SERVER_URL", scheme="http").removesuffix("/api/v1")

    async def call(self, method: str, path: str, **options: Any) -> Any:
        return (await self.request(method, path, **options)).json().get("data")

    async def request(self, method: str, path: str, query: Json | None = None, **options: Any) -> Reply:
        query = (query or {}) | {"password": self._link.settings.text("PASSWORD")}
        reply = await self._link.request(method, f"{self.url}/api/v1/{path}", params=query, **options)
        if reply.status < 300:
            return reply
        if reply.status == 401:
            raise SettingsError("The server refuses BLUEBUBBLES_PASSWORD. Its settings on the Mac show the right one.")
        error = reply.json().get("error") if reply.body.startswith(b"{") else None
        error = error if isinstance(error, dict) else {}
        said = f"BlueBubbles answered {reply.status}: {error.get('message', 'no reason given').rstrip('.')}."
        # Messages shows what it failed to send, and may yet deliver it. Another try would stand there twice.
        raise PlatformError(said, passing=False) if error.get("type") == "iMessage Error" else reply.failure(said)

    async def message(self, guid: str) -> Json:
        """With its chat and its files. Empty if it has been deleted."""
        try:
            found: Json = await self.call("GET", f"message/{quote(guid, safe='')}", query={"with": "chats,attachments"})
        except PlatformError as error:
            if "does not exist" not in str(error):
                raise
            return {}
        return found

    async def last_row(self) -> int:
        latest = await self.call("POST", "message/query", json={"sort": "DESC", "limit": _PAGE})
        return max((each["originalROWID"] for each in latest), default=0)

    async def rows_after(self, row: int) -> list[Json]:
        """In the order in which the Mac got them.

        The server sorts by date, so a row that comes or goes between two pages would shift another out of both.
        A range of rows that fills a page is therefore split, and asked for again.
        """
        found: list[Json] = []
        ends: list[int | None] = [None]
        while ends:
            page = await self._rows_between(row, ends[-1])
            if len(page) >= _PAGE:
                ends.append(page[_PAGE // 2]["originalROWID"])
            else:
                found += page
                row = ends.pop() or row
        return found

    async def _rows_between(self, after: int, last: int | None) -> list[Json]:
        """A page of them. Asked for their chats too, it would hide those that have none yet."""
        where = [{"statement": "message.ROWID > :after_row", "args": {"after_row": after}}]
        if last is not None:
            where.append({"statement": "message.ROWID <= :last_row", "args": {"last_row": last}})
        oldest = self._link.now() - limits.CATCH_UP_SECONDS  # iCloud can bring years of history as new rows.
        query = {"where": where, "after": int(oldest) * 1000, "sort": "ASC", "limit": _PAGE}
        return sorted(await self.call("POST", "message/query", json=query) or (), key=itemgetter("originalROWID"))
