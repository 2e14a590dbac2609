"""Writing back a file that a person saved, in the way that they saved it."""

import re
from pathlib import Path

from hermes.core.text import decode_text, sniff_encoding
from hermes.storage.files import read_bytes, replace_file

_LINE = r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+"


def rewrite_text(path: Path, text: str) -> None:
    """Make `read_text` give `text`. Lines that stay keep their bytes; new ones get the file's encoding and endings.

    The caller holds the lock under which it read the file.
    """
    import difflib

    data = read_bytes(path, 1 << 30) or b""
    if decode_text(data) == text:
        return
    encoding, mark = sniff_encoding(data)
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    stored = re.findall(_LINE, data[len(mark) :].decode(encoding, errors))
    old, new = re.findall(_LINE, decode_text(data)), re.findall(_LINE, text)
    ending = next((line[len(line.rstrip("\r\n")) :] for line in stored if line.endswith(("\r", "\n"))), "\n")
    lines: list[str] = []
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        kept = kind == "equal"
        lines += stored[old_start:old_end] if kept else (line.replace("\n", ending) for line in new[new_start:new_end])
    data = mark + "".join(lines).encode(encoding, errors)
    # UTF-16 without a mark is known by its Latin letters, for one, and may now have too few.
    replace_file(path, data if decode_text(data) == text else text.encode())
