"""An answer to a message is a stream, which can change until it ends or expires. All else is sent to the chat."""

import asyncio
import base64
import contextlib
import functools
import hashlib
import re
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from hermes.core import limits
from hermes.core.text import one_line
from hermes.platforms._wecom.connection import Connection, connect
from hermes.platforms._wecom.incoming import inbound_of, press_of
from hermes.platforms.base import Adapter, Address, File, Json, Link, Outbound, PlatformError, TooLargeError
from hermes.platforms.base.calls import RefusedError, short_key
from hermes.platforms.base.socket import together
from hermes.platforms.markup.dialects import Dialect, escaping, to_markdown
from hermes.platforms.markup.spans import INVISIBLE, Styled

_TEXT_BYTES = 20_480
_IMAGE_BYTES = 10 * limits.MB
_FILE_BYTES = 20 * limits.MB
_CHUNK_BYTES = 512 * 1024
_BUTTONS = 6
_CONNECTING_SECONDS = 5
_PARTING_SECONDS = 3
_IMAGES = ("image/png", "image/jpeg", "image/gif")
_DIALECT = Dialect(
    escape=escaping(lambda sign: f"<{INVISIBLE}" if sign == "<" else f"\\{sign}"),
    escape_code=functools.partial(re.sub, "<(?=@|/?think>)", f"<{INVISIBLE}"),
)


class WeCom(Adapter):
    edits = True

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._listener: Connection | None = None
        self._has_connected = asyncio.Event()
        self._sends: set[asyncio.Future[None]] = set()
        self._visiting = asyncio.Lock()
        self._latest: dict[str, str] = {}
        """For a chat, the request that its progress can be an answer to."""
        self._progress: dict[str, tuple[str, Styled]] = {}
        """For a chat, the stream that shows its progress. The next message there ends it."""

    async def listen(self) -> None:
        async with (
            connect(self.link, self.link.keep) as connection,
            _meanwhile(together(connection.read(self.link.keep), connection.keep_alive())) as reading,
        ):
            self._listener = connection
            self._has_connected.set()
            try:
                self.link.connected()
                await asyncio.shield(reading)
            finally:
                self._listener = None
                self._has_connected.clear()
                if self._sends:  # They are confirmed over this socket, and one that is not will be repeated.
                    await asyncio.wait(self._sends, timeout=_PARTING_SECONDS)

    async def take(self, event: Json) -> None:
        if not (inbound := inbound_of(self.link, event)) or await self.link.accept(inbound) != "accepted":
            return
        if not (press := press_of(event)):
            self._latest[inbound.address.chat] = inbound.reply_to
        elif self._listener:
            card = {"card_type": "text_notice", "main_title": {"title": "✓"}, "task_id": press.get("task_id")}
            update = {"response_type": "update_template_card", "template_card": card, "userids": [inbound.sender]}
            with contextlib.suppress(PlatformError):
                await self._listener.call("aibot_respond_update_msg", update, event["headers"]["req_id"])

    async def check(self) -> str:
        async with connect(self.link):
            return ""

    def fits(self, text: Styled) -> bool:
        return len(markdown(text).encode()) <= _TEXT_BYTES

    async def send(self, to: Address, message: Outbound) -> str:
        async with self._connection() as connection:
            if not message.is_aside and (progress := self._progress.pop(to.chat, None)):
                with contextlib.suppress(PlatformError):
                    await _stream(connection, *progress, ends=True)
            if message.is_draft or message.is_aside:
                return await self._begin_stream(connection, to.chat, message)
            await (_send_file if message.file else _send_text)(connection, to.chat, message)
            return ""

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        if message.is_aside:
            if self._progress.get(to.chat, ("",))[0] != message_id:
                return
            self._progress[to.chat] = message_id, message.text
        async with self._connection() as connection:
            await _stream(connection, message_id, message.text, ends=not (message.is_draft or message.is_aside))

    async def _begin_stream(self, connection: Connection, chat: str, message: Outbound) -> str:
        request = self._latest.get(chat) if message.is_aside else message.reply_to
        if not request or (message.is_aside and chat in self._progress):
            return ""
        try:
            await _stream(connection, name := f"{short_key(message)} {request}", message.text, ends=False)
        except RefusedError:
            return ""
        if message.is_aside:
            self._progress[chat] = name, message.text
        return name

    @contextlib.asynccontextmanager
    async def _connection(self) -> AsyncIterator[Connection]:
        """A gateway uses only the one that it listens on. Another process opens one only if no gateway has the bot."""
        if self.link.listens:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_CONNECTING_SECONDS):
                    await self._has_connected.wait()
            if not self._listener:
                raise PlatformError("WeCom is not connected.")
            self._sends.add(send := asyncio.get_running_loop().create_future())
            try:
                yield self._listener
            finally:
                self._sends.remove(send)
                send.set_result(None)
            return
        async with self._visiting, contextlib.AsyncExitStack() as opened:
            if holder := opened.enter_context(self.link.claim_bot()):
                raise PlatformError(f"This WeCom bot is in use by {holder}, which a second connection would throw out.")
            connection = await opened.enter_async_context(connect(self.link))
            async with _meanwhile(connection.read()):
                yield connection


@contextlib.asynccontextmanager
async def _meanwhile(work: Coroutine[Any, Any, None]) -> AsyncIterator[asyncio.Task[None]]:
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def markdown(text: Styled) -> str:
    return to_markdown(text, _DIALECT)


async def _stream(connection: Connection, name: str, text: Styled, *, ends: bool) -> None:
    stream, _, request = name.partition(" ")
    body = {"msgtype": "stream", "stream": {"id": stream, "content": markdown(text), "finish": ends}}
    await connection.call("aibot_respond_msg", body, request)


async def _push(connection: Connection, chat: str, kind: str, content: Json) -> None:
    await connection.call("aibot_send_msg", {"chatid": chat, "msgtype": kind, kind: content})


async def _send_text(connection: Connection, chat: str, message: Outbound) -> None:
    is_sent = False
    if message.reply_to:
        with contextlib.suppress(RefusedError):  # It is too late to answer that message.
            await _stream(connection, f"{short_key(message)} {message.reply_to}", message.text, ends=True)
            is_sent = True
    if not is_sent:
        await _push(connection, chat, "markdown", {"content": markdown(message.text)})
    if 0 < len(message.buttons) <= _BUTTONS:
        keys = [{"text": one_line(each.label, 20), "key": each.text} for each in message.buttons]
        card = {"card_type": "button_interaction", "main_title": {"title": "Your answer"}, "button_list": keys}
        with contextlib.suppress(PlatformError):  # The question stands there, and can be answered in words.
            await _push(connection, chat, "template_card", card | {"task_id": short_key(message)})


async def _send_file(connection: Connection, chat: str, message: Outbound) -> None:
    assert message.file
    kind, content = await _upload(connection, message.file)
    if message.reply_to:
        with contextlib.suppress(RefusedError):
            await connection.call("aibot_respond_msg", {"msgtype": kind, kind: content}, message.reply_to)
            return
    await _push(connection, chat, kind, content)


async def _upload(connection: Connection, file: File) -> tuple[str, Json]:
    if len(file.data) > _FILE_BYTES:
        raise TooLargeError(_FILE_BYTES)
    kind = "image" if file.media_type in _IMAGES and len(file.data) <= _IMAGE_BYTES else "file"
    starts, digest = range(0, len(file.data), _CHUNK_BYTES), hashlib.md5(file.data, usedforsecurity=False).hexdigest()
    plan = {"type": kind, "filename": file.name, "total_size": len(file.data), "total_chunks": len(starts)}
    upload = {"upload_id": (await connection.call("aibot_upload_media_init", plan | {"md5": digest}))["upload_id"]}
    for number, start in enumerate(starts):
        data = base64.b64encode(file.data[start : start + _CHUNK_BYTES]).decode()
        await connection.call("aibot_upload_media_chunk", upload | {"chunk_index": number, "base64_data": data})
    return kind, {"media_id": (await connection.call("aibot_upload_media_finish", upload))["media_id"]}
