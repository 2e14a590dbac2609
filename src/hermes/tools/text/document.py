"""A text file that is edited and written back with every untouched byte as it was."""

import contextlib
import re

from msgspec import Struct

from hermes.core import limits
from hermes.core.backend import Backend
from hermes.core.errors import ToolError
from hermes.core.text import sniff_encoding

_SMALL_BYTES = 256 * limits.KB


class Document(Struct, frozen=True):
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        if re.search("[\udc80-\udcff]", self.text) and not all(each.isascii() for each in set(text) - set(self.text)):
            raise ToolError("The file is not UTF-8, so only ASCII can be added to it. Convert it first, with iconv.")
        return self.mark + text.encode(self.encoding, _error_handling(self.encoding))


async def load_document(backend: Backend, path: str) -> Document:
    # A large file is measured before it is held, so that refusing a huge one takes no memory.
    data, size = await _read(backend, path, keep=_SMALL_BYTES)
    if size > len(data):
        data, _ = await _read(backend, path, keep=limits.PATCHED_FILE_BYTES)
    encoding, mark = text_encoding(path, bytes(data[:8192]))
    body = data[len(mark) :]
    try:
        return Document(body.decode(encoding, _error_handling(encoding)), encoding, mark)
    except UnicodeDecodeError as error:
        raise ToolError(f"{path} is not valid {encoding}, so it was left alone.") from error


async def _read(backend: Backend, path: str, keep: int) -> tuple[bytearray, int]:
    """The file's size, with all its bytes if they are no more than `keep`."""
    data, size = bytearray(), 0
    async with contextlib.aclosing(backend.read(path)) as chunks:
        async for chunk in chunks:
            size += len(chunk)
            if size > limits.PATCHED_FILE_BYTES:
                limit = limits.size_label(limits.PATCHED_FILE_BYTES)
                raise ToolError(f"{path} is over the limit of {limit} for patch. Edit it with a command such as sed.")
            if size <= keep:
                data += chunk
    return data, size


def text_encoding(path: str, start: bytes) -> tuple[str, bytes]:
    encoding, mark = sniff_encoding(start)
    if encoding == "utf-8" and b"\0" in start[:8192]:
        raise ToolError(f"{path} is a binary file. Look at it with a command such as file or xxd.")
    return encoding, mark


def unified_diff(path: str, before: str, after: str) -> str:
    import difflib

    old, new = before.splitlines(), after.splitlines()
    # Comparing takes a pass over the lines for each change.
    if (size := len(old) + len(new)) > 20_000 or size * min(len({*old} - {*new}), len({*new} - {*old})) > 2_000_000:
        return f"({path}: {len(old)} lines before, {len(new)} after)"
    return "\n".join(difflib.unified_diff(old, new, path, path, n=2, lineterm=""))


def _error_handling(encoding: str) -> str:
    """Whatever is not valid text passes through unchanged."""
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"
