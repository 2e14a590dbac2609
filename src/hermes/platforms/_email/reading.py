"""From a mail's bytes to its words and its files."""

import contextlib
import mimetypes
import re
from collections.abc import Iterator, Sequence
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any, cast

from hermes.core.text import decode_text, well_formed
from hermes.platforms._email.quotes import Reply, read_reply, without_signature
from hermes.platforms._email.threads import Heading
from hermes.platforms.base import File
from hermes.platforms.base.channels import is_command

# Mail that says the first is as a rule written in the second.
_WIDER = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "iso-8859-1": "cp1252",
}
_HEADER_CHARACTERS = 2000
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")


def parse(data: bytes) -> EmailMessage:
    return message_from_bytes(data, EmailMessage, policy=policy.default.clone(header_factory=_header))


def _header(name: str, value: str) -> Any:
    """Python takes time by the square of its length, and any stranger can send one."""
    return policy.default.header_factory(name, value[:_HEADER_CHARACTERS])


def read_mail(data: bytes, heading: Heading, addresses: Sequence[str]) -> tuple[Reply, list[File]]:
    try:
        parts = list(_contents(parse(data)))
    except Exception:  # noqa: BLE001 (the parser raises all sorts; the model can still look into the file)
        parts = [File("mail.eml", "message/rfc822", data)]
    text = re.sub(r"\r\n?", "\n", "\n\n".join(each for each in parts if isinstance(each, str))).replace("\0", "")
    files = [each for each in parts if isinstance(each, File)]
    if heading.earlier and not heading.is_forward:
        reply = read_reply(text, addresses)
        return reply if reply.words or files else Reply(text.strip()), files
    words, subject = without_signature(text), heading.subject
    if not subject or is_command(words):
        return Reply(words), files
    return Reply(f"Subject: {subject}\n\n{words}" if words else subject), files


def _contents(part: EmailMessage) -> Iterator[str | File]:
    kind, children = part.get_content_type(), cast("list[EmailMessage]", list(part.iter_parts()))
    if kind == "message/rfc822":
        yield File(part.get_filename() or "forwarded.eml", kind, b"".join(each.as_bytes() for each in children))
    elif kind == "multipart/alternative":
        versions = [list(_contents(each)) for each in children]
        worded = (each for each in versions if any(isinstance(piece, str) and piece.strip() for piece in each))
        yield from (piece for piece in next(worded, ()) if isinstance(piece, str))
        yield from (piece for each in versions for piece in each if isinstance(piece, File))
    elif part.is_multipart():
        for child in children:
            yield from _contents(child)
    elif kind not in _SIGNATURES:
        data = cast("bytes", part.get_payload(decode=True) or b"")
        if kind in ("text/plain", "text/html") and not (part.is_attachment() or part.get_filename()):
            text = _decoded(data, part.get_content_charset("utf-8"))
            yield _from_html(text) if kind == "text/html" else text
        else:
            yield File(part.get_filename() or f"file{mimetypes.guess_extension(kind) or ''}", kind, data)


def _decoded(data: bytes, charset: str) -> str:
    if charset not in ("us-ascii", "utf-8"):  # Those two are what a program says when it does not know.
        with contextlib.suppress(LookupError, ValueError):
            return well_formed(data.decode(_WIDER.get(charset, charset), "replace"))
    return decode_text(data)


def _from_html(html: str) -> str:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    page.strip_tags(["head", "script", "style"])
    options = ConversionOptions(
        extract_metadata=False, skip_images=True, preprocessing=PreprocessingOptions(enabled=False)
    )
    converted = convert(page.html or "", options)
    if any("depth" in str(warning.kind) for warning in converted.warnings):  # It left out what lay deeper.
        return page.text(separator="\n", strip=True)
    return re.sub(r"(?m)[ \xa0]+$", "", converted.content or "")
