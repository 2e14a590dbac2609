"""Text as it really arrives: in any encoding, with stray surrogates and control codes."""

import codecs
import re

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROLS = dict.fromkeys(code for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t")


def sniff_encoding(data: bytes) -> tuple[str, bytes]:
    """The encoding of a file that starts with `data`, and its byte order mark."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding, mark
    # UTF-16 without a mark: in Latin text every second byte is zero, and the others are letters.
    even, odd = data[0:256:2], data[1:256:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high and high.count(0) > len(high) * 0.7 and all(byte >= 9 for byte in low):
            return encoding, b""
    return "utf-8", b""


def decode_text(data: bytes) -> str:
    """Text that a person saved, whatever their editor, with plain newlines."""
    encoding, mark = sniff_encoding(data)
    data = data[len(mark) :]
    try:
        text = data.decode(encoding, "strict" if encoding == "utf-8" else "replace")
    except UnicodeDecodeError:  # Perhaps only one line was added by another editor.
        text = "".join(_decode_line(line) for line in data.splitlines(keepends=True))
    # Files joined with `cat` have marks in the middle.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff")


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")


def well_formed(text: str) -> str:
    """`text` with surrogate pairs joined and lone ones replaced, so that it can be stored and sent."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def well_formed_json(text: str) -> str:
    """JSON without an escape for half a character, which JavaScript writes and strict parsers refuse."""
    escape = r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
    return re.sub(escape, lambda found: found[1] or "\ufffd", text, flags=re.IGNORECASE)


def printable(text: str) -> str:
    """`text` without anything that a terminal would obey instead of showing."""
    return without_escapes(text).translate(_CONTROLS)


def without_escapes(text: str) -> str:
    if "\x1b" not in text:
        return text
    return re.sub(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78])", "", text)


def one_line(text: str, width: int) -> str:
    line = " ".join(text[: width * 20].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def unset_variable(value: str) -> str | None:
    """The name in a `${NAME}`, or a whole `$NAME`, that was left in a setting because it is not set."""
    match = re.search(r"\$\{(\w+)\}|\A\$([A-Za-z_]\w*)\Z", value) if "$" in value else None
    return (match[1] or match[2]) if match else None


def without_curly_quotes(value: str) -> str:
    """Word processors and chat apps turn the quotes around a value into typographic ones."""
    return value[1:-1] if len(value) > 1 and value[0] in "“”„‘’" and value[-1] in "“”‘’" else value
