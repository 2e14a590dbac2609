import re
from collections.abc import Iterator

from hermes.platforms._mattermost.api import Api
from hermes.platforms._mattermost.incoming import Incoming
from hermes.platforms.base import Adapter, Address, File, Json, Link, Outbound, PlatformError
from hermes.platforms.markup.dialects import to_markdown
from hermes.platforms.markup.spans import Mark, Span, Styled, without_mentions

_ADDRESS_WITH_A_NAME = re.compile(r"(https?://[\w:/?#=&%.~-]{1,500}@[\w:/?#=&%.~@-]*[\w/])", re.ASCII)


class Mattermost(Adapter):
    edits = True

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._api = Api(link)
        self._incoming = Incoming(link, self._api)

    async def listen(self) -> None:
        await self._incoming.listen()

    async def check(self) -> str:
        return f"@{(await self._api.call('GET', '/users/me')).get('username')}"

    def fits(self, text: Styled) -> bool:
        """Newer databases take 16,383 characters, but a bot cannot ask which it has."""
        return len(words(text)) <= 4000

    async def send(self, to: Address, message: Outbound) -> str:
        post: Json = {"channel_id": to.chat, "message": words(message.text), "pending_post_id": message.key}
        if not self.link.settings.flag("LINK_PREVIEWS"):
            post["props"] = {"unsafe_links": "true"}
        if message.file:
            post["file_ids"] = [await self._upload(to, message.file)]
        try:
            return await self._post(post, to.thread)
        except PlatformError as error:
            if "root_id" not in str(error):
                raise
        return await self._post(post, await self._root_of(to.thread))

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        await self._api.call("PUT", f"/posts/{message_id}/patch", json={"message": words(message.text)})

    async def delete(self, to: Address, message_id: str) -> None:
        await self._api.call("DELETE", f"/posts/{message_id}")

    async def typing(self, to: Address) -> None:
        place = {"channel_id": to.chat, "parent_id": to.thread}
        await self._api.call("POST", "/users/me/typing", json=place, seconds=5)

    async def _post(self, post: Json, root: str) -> str:
        return str((await self._api.call("POST", "/posts", json=post | {"root_id": root})).get("id", ""))

    async def _root_of(self, post: str) -> str:
        """A thread may have been named by one of its replies. If it is deleted, the channel must do."""
        try:
            return str((await self._api.call("GET", f"/posts/{post}")).get("root_id", ""))
        except PlatformError as error:
            if error.passing:
                raise
            return ""

    async def _upload(self, to: Address, file: File) -> str:
        from aiohttp import FormData

        form = FormData({"channel_id": to.chat}, quote_fields=False)
        form.add_field("files", file.data, filename=file.name, content_type=file.media_type)
        return str((await self._api.call("POST", "/files", data=form, seconds=300))["file_infos"][0]["id"])


def words(text: Styled) -> str:
    return to_markdown(without_mentions(tuple(each for span in text for each in _linked(span))))


def _linked(span: Span) -> Iterator[Span]:
    """Defusing the `@` in an address such as `https://host/@name` would break it, unless it is only a label."""
    is_bare = not (span.is_code or any(mark.style == "link" for mark in span.marks))
    for at, piece in enumerate(_ADDRESS_WITH_A_NAME.split(span.text) if is_bare else [span.text]):
        if piece:
            yield Span(piece, (*span.marks, Mark("link", piece)) if at % 2 else span.marks)
