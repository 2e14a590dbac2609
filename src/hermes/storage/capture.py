"""Output of any length in little memory: its head and tail are kept, and the whole goes to a file."""

import os
from pathlib import Path
from typing import BinaryIO

from hermes.core import limits
from hermes.core.context import Context
from hermes.storage.files import make_folder, private

_NOTE_SIZE = 300


class Capture:
    def __init__(self, ctx: Context) -> None:
        self.size = 0
        self._ctx = ctx
        self._kept = ctx.profile.config.tool_output.max_bytes
        self._head = bytearray()
        self._tail = bytearray()
        self._path: Path | None = None
        self._file: BinaryIO | None = None
        self._saved = 0
        self._trouble = ""
        self._is_closed = False

    def add(self, data: bytes) -> None:
        if self._is_closed:
            return
        if self.size + len(data) > self._kept:
            self._start_saving()
        self._save(data)
        self.size += len(data)
        self._head += data[: self._kept - len(self._head)]
        self._tail += data
        del self._tail[: -self._kept]

    def text(self, room: int, after: int = 0) -> str:
        """The output past its first `after` bytes: all of it, or its ends and where to find the rest."""
        length = self.size - after
        if length <= min(room, self._kept):
            return _decode(self._tail[len(self._tail) - length :])
        self._start_saving()
        shown = max(min(room, self._kept) - _NOTE_SIZE, 100)
        head = b"" if after else self._head[: _boundary(self._head, shown // 2)]
        tail = self._tail[_boundary(self._tail, len(self._tail) - shown + len(head)) :]
        note = f"[{length - len(head) - len(tail):,} bytes left out. {self._whereabouts()}]"
        return f"{_decode(head)}\n{note}\n{_decode(tail)}"

    def saved_copy(self) -> Path | None:
        """The file that holds the output, if it could be written."""
        self._start_saving()
        return self._path if self._saved or not self._trouble else None

    def close(self) -> None:
        """Later output is dropped: a command's stray children may go on writing."""
        self._is_closed = True
        self._stop_saving()

    def _stop_saving(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _whereabouts(self) -> str:
        if not self.saved_copy():
            return f"They could not be saved: {self._trouble}."
        part = "The whole is" if self._saved == self.size else f"The first {limits.size_label(self._saved)} are"
        return f"{part} in {self._path} (page it with read_file, or use search_files)."

    def _start_saving(self) -> None:
        if self._path:
            return
        self._path = self._ctx.saved_results / f"{os.urandom(4).hex()}.txt"
        try:
            make_folder(self._path.parent, self._ctx.profile.home)
            self._file = open(self._path, "xb", buffering=0, opener=private)  # noqa: SIM115 (see `close`)
        except OSError as error:
            self._trouble = str(error.strerror)
        self._save(bytes(self._head))

    def _save(self, data: bytes) -> None:
        if self._file and self._saved < limits.SAVED_OUTPUT_BYTES:
            try:
                data = data[: limits.SAVED_OUTPUT_BYTES - self._saved]
                masked = self._masked(data)
                self._saved += len(data) - (len(masked) - self._file.write(masked))
            except OSError as error:
                self._trouble = str(error.strerror)
                self._stop_saving()

    def _masked(self, data: bytes) -> bytes:
        """A key that two reads divide is missed here, and masked when the file is read."""
        from hermes.core.redaction import Redactor

        for value, name in sorted(self._ctx.use(Redactor).known.items(), key=lambda each: -len(each[0])):
            data = data.replace(value.encode(errors="replace"), f"[secret:{name}]".encode())
        return data


def _boundary(data: bytearray, index: int) -> int:
    """`index`, moved forward until it does not split a UTF-8 character."""
    for candidate in range(index, min(index + 4, len(data))):
        if data[candidate] & 0xC0 != 0x80:
            return candidate
    return index


def _decode(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "replace")
