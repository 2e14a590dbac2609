"""The little of IMAP (RFC 9051) that watching one inbox takes. `imaplib` would need a thread for each bot."""

import asyncio
import base64
import contextlib
import os
import re
from collections.abc import AsyncIterator
from email.utils import mktime_tz, parsedate_tz

from msgspec import Struct

from hermes import __version__
from hermes.core import limits
from hermes.platforms._email.servers import Server
from hermes.platforms.base import PlatformError

_SECONDS = 60
_DOWNLOAD_SECONDS = 600
_LONGEST_LINE = 8 * limits.MB
_NUMBER = "[0-9]{1,20}"
_PASSING = re.compile(r"(?i)\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]|too many|try again|temporar")


class RefusedError(PlatformError):
    def __init__(self, server: Server, words: str) -> None:
        super().__init__(server.answered(words))
        self.words = words


class Response(Struct, frozen=True):
    line: str
    literal: bytes = b""


class Fetched(Struct, frozen=True):
    size: int
    """Of the whole mail."""
    arrived_at: float
    data: bytes


class Imap:
    def __init__(self, server: Server, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._server = server
        self._reader = reader
        self._writer = writer
        self._capabilities: list[str] = []
        self._has_news = False

    async def log_in(self) -> None:
        server = self._server
        async with asyncio.timeout(_SECONDS):
            if not (greeting := (await self._read()).line).upper().startswith("* OK"):
                raise RefusedError(server, greeting)
        if server.context and server.security == "starttls":
            try:
                await self._command("STARTTLS")
            except RefusedError:
                raise server.lacks_tls() from None
            await self._writer.start_tls(server.context, server_hostname=server.host)
        try:
            if re.fullmatch("[ -~]*", server.user + server.password):
                await self._command(f"LOGIN {_quoted(server.user)} {_quoted(server.password)}")
            else:
                login = base64.b64encode(f"\0{server.user}\0{server.password}".encode())
                await self._command("AUTHENTICATE PLAIN", when_asked=login)
        except RefusedError as error:
            raise error if _PASSING.search(error.words) else server.refused_login(error.words) from None
        self._capabilities = _joined(await self._command("CAPABILITY")).upper().split()
        if "ID" in self._capabilities:  # NetEase opens no folder without it.
            with contextlib.suppress(RefusedError):
                await self._command(f'ID ("name" "Hermes" "version" "{__version__}")')

    async def select(self) -> tuple[int, int]:
        """Which numbering the inbox has, and the highest number that it has given."""
        said = _joined(await self._command("SELECT INBOX"))
        following = _number("UIDNEXT", said)
        return _number("UIDVALIDITY", said), following - 1 if following else max(await self.search("ALL"), default=0)

    async def search(self, criteria: str) -> list[int]:
        lines = [each.line for each in await self._command(f"UID SEARCH {criteria}")]
        found = " ".join(line for line in lines if line.upper().split()[1:2] == ["SEARCH"])
        return sorted(map(int, re.findall(rf"\b{_NUMBER}\b", found)))

    async def fetch(self, uid: int, section: str, most: int) -> Fetched | None:
        """The start of its `HEADER`, or of all of it. It stays unread. None if it has been deleted."""
        command = f"UID FETCH {uid} (RFC822.SIZE INTERNALDATE BODY.PEEK[{section}]<0.{most}>)"
        try:
            responses = await self._command(command, seconds=_SECONDS if section else _DOWNLOAD_SECONDS)
        except RefusedError:
            if uid in await self.search(f"UID {uid}"):
                raise
            return None
        for each in responses:
            if each.literal and _number("UID", each.line) == uid:
                date = re.search(r'(?i)INTERNALDATE "( ?\d\d?-\w{3}-\d{4} \d\d:\d\d:\d\d [+-]\d{4})"', each.line)
                arrival = date and parsedate_tz(date[1].replace("-", " ", 2))
                return Fetched(_number("RFC822.SIZE", each.line), mktime_tz(arrival) if arrival else 0, each.literal)
        return None

    async def mark_read(self, uid: int) -> None:
        with contextlib.suppress(RefusedError):
            await self._command(f"UID STORE {uid} +FLAGS.SILENT (\\Seen)")

    async def wait(self, idle_seconds: float, poll_seconds: float) -> None:
        """Until there may be new mail. News that came with another command's answer is not told again."""
        if not self._has_news and "IDLE" in self._capabilities:
            try:
                await self._command("IDLE", when_asked=b"DONE", idle_seconds=idle_seconds)
            except RefusedError:
                self._capabilities.remove("IDLE")
        elif not self._has_news:
            await asyncio.sleep(poll_seconds)
            await self._command("NOOP")
        self._has_news = False

    async def _command(
        self, command: str, *, when_asked: bytes = b"", idle_seconds: float = 0, seconds: float = _SECONDS
    ) -> list[Response]:
        tag = os.urandom(6).hex()  # Not to be guessed, so that nothing slipped in before STARTTLS passes for an answer.
        self._writer.write(f"{tag} {command}\r\n".encode())
        responses = []
        async with asyncio.timeout(seconds + idle_seconds):
            while not (response := await self._read()).line.startswith(f"{tag} "):
                responses.append(response)
                if response.line.startswith("+"):
                    await self._idle(idle_seconds)
                    self._writer.write(when_asked + b"\r\n")
        status, _, words = response.line.removeprefix(f"{tag} ").partition(" ")
        if status.upper() != "OK":
            raise RefusedError(self._server, words)
        return responses

    async def _idle(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while seconds and not self._has_news:
                    await self._read()

    async def _read(self) -> Response:
        line, literal = await self._reader.readuntil(b"\n"), b""
        while announced := re.search(rb"\{(\d+)\}\r?\n\Z", line[-20:]):
            if int(announced[1]) > limits.PLATFORM_REPLY_BYTES:
                raise PlatformError("The IMAP server sends more than it was asked for.")
            literal = await self._reader.readexactly(int(announced[1]))
            line += b" " + await self._reader.readuntil(b"\n")
        self._has_news |= bool(re.match(rb"(?i)\* \d+ EXISTS", line))
        return Response(line.decode(errors="replace").rstrip(), literal)


@contextlib.asynccontextmanager
async def logged_in(server: Server) -> AsyncIterator[Imap]:
    context = server.context if server.security == "tls" else None
    try:
        async with asyncio.timeout(_SECONDS):
            reader, writer = await asyncio.open_connection(server.host, server.port, ssl=context, limit=_LONGEST_LINE)
        try:
            await (imap := Imap(server, reader, writer)).log_in()
            yield imap
        finally:
            writer.transport.abort()
    except (OSError, EOFError, asyncio.LimitOverrunError) as error:
        raise server.unreachable(error) from None


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _joined(responses: list[Response]) -> str:
    return " ".join(each.line for each in responses)


def _number(name: str, line: str) -> int:
    found = re.search(rf"(?i)\b{re.escape(name)} ({_NUMBER})\b", line)
    return int(found[1]) if found else 0
