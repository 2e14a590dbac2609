import contextlib
import io

from hermes.platforms._slack.api import Api
from hermes.platforms._slack.formatting import to_blocks, to_mrkdwn
from hermes.platforms._slack.incoming import Incoming
from hermes.platforms._slack.sockets import Sockets
from hermes.platforms.base import Adapter, Address, File, Json, Link, Outbound, PlatformError
from hermes.platforms.base.calls import RefusedError
from hermes.platforms.base.socket import together
from hermes.platforms.markup.spans import Styled


class Slack(Adapter):
    edits = True

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._api = Api(link)
        self._incoming = Incoming(link, self._api)
        self._may_show_status = True

    async def listen(self) -> None:
        self._incoming.me = await self._api.call("auth.test")
        backlog = self._incoming.backlog
        await together(Sockets(self.link, self._api, backlog.missed_some).run(), backlog.run())

    async def take(self, event: Json) -> None:
        await self._incoming.handle(event)

    async def check(self) -> str:
        me = await self._api.call("auth.test")
        await self._api.socket_url()
        return f"@{me.get('user')}"

    def fits(self, text: Styled) -> bool:
        return len(text) <= 200 and len(to_mrkdwn(text).encode()) <= 4000

    async def send(self, to: Address, message: Outbound) -> str:
        thread = {"thread_ts": to.thread} if to.thread else {}
        if message.file:
            return await self._upload(message.file, {"channel_id": to.chat, **thread})
        fields = {"channel": to.chat, **thread, "unfurl_links": False, "unfurl_media": False}
        return str((await self._write("chat.postMessage", fields, message)).get("ts", ""))

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        await self._write("chat.update", {"channel": to.chat, "ts": message_id}, message)
        if not (message.is_draft or message.is_aside):
            with contextlib.suppress(PlatformError):  # Only a new message ends the status by itself.
                await self._show_status(to, "")

    async def delete(self, to: Address, message_id: str) -> None:
        await self._api.call("chat.delete", json={"channel": to.chat, "ts": message_id})

    async def typing(self, to: Address) -> None:
        await self._show_status(to, "is thinking…")

    async def _show_status(self, to: Address, status: str) -> None:
        """A bot can show one only in a thread."""
        if to.thread and self._may_show_status:
            fields = {"channel_id": to.chat, "thread_ts": to.thread, "status": status}
            try:
                await self._api.call("assistant.threads.setStatus", json=fields, seconds=5)
            except RefusedError as error:
                self._may_show_status = "missing_scope" not in str(error)

    async def _write(self, method: str, fields: Json, message: Outbound) -> Json:
        fields = fields | {"text": to_mrkdwn(message.text), "parse": "none", "link_names": False}
        try:
            return await self._api.call(method, json=fields | {"blocks": to_blocks(message.text, message.buttons)})
        except RefusedError as error:
            if "blocks" not in str(error):
                raise
        return await self._api.call(method, json=fields | {"blocks": []})

    async def _upload(self, file: File, place: Json) -> str:
        slot = await self._api.call(
            "files.getUploadURLExternal", data={"filename": file.name, "length": len(file.data)}
        )
        reply = await self.link.request("POST", slot["upload_url"], data=io.BytesIO(file.data), seconds=300)
        if reply.status != 200:
            raise reply.failure(f"Slack answered the upload with HTTP {reply.status}.")
        files = [{"id": slot["file_id"], "title": file.name}]
        await self._api.call("files.completeUploadExternal", json={"files": files, **place})
        return ""
