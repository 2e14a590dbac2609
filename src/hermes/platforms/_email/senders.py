"""Who a mail is from: whether a person wrote it, and whether `From`, which anyone can forge, is true."""

import re
from collections.abc import Iterator
from email.headerregistry import Address
from email.message import EmailMessage
from itertools import takewhile

_ONLY_IN_AUTOMATIC = {"list-id", "list-unsubscribe", "x-autoreply", "x-autorespond", "x-failed-recipients"}
_NOBODY = re.compile(r"(?i)mailer-daemon|(do[-_.]?not|no)[-_.]?reply([-+_.].*)?|bounces?([-+].*)?")
_LONGEST_FROM = 1000  # Of a much longer one, only the start has been parsed.
_SIGNERS = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}


def raw_headers(mail: EmailMessage, name: str) -> list[str]:
    """Not decoded: an encoded word could turn into punctuation."""
    return [" ".join(value.split()) for each, value in mail.raw_items() if each.lower() == name]


def author_of(mail: EmailMessage) -> Address | None:
    """None unless it is beyond doubt. Otherwise the server may have checked another than we would read."""
    headers = mail.get_all("from", [])
    if len(headers) != 1 or len(headers[0].addresses) != 1 or len(raw_headers(mail, "from")[0]) > _LONGEST_FROM:
        return None
    author: Address = headers[0].addresses[0]
    written = re.fullmatch(r"[^<>]*<([^<>]*)>\s*|([^<>]*)", ";".join(_clauses(raw_headers(mail, "from")[0])))
    is_as_written = written and (written[1] or written[2] or "").strip() == author.addr_spec
    return author if is_as_written and author.domain else None


def is_automatic(mail: EmailMessage, author: Address) -> bool:
    """RFC 3834, and what servers do instead."""

    def first_word(name: str) -> str:
        return re.split(r"[\s;(]", "".join(raw_headers(mail, name)[:1]).lower())[0]

    return bool(
        first_word("auto-submitted") not in ("", "no")
        or first_word("precedence") in ("bulk", "list", "junk", "auto_reply")
        or first_word("return-path") == "<>"
        or first_word("content-type") == "multipart/report"
        or _ONLY_IN_AUTOMATIC.intersection(map(str.lower, mail))
        or _NOBODY.fullmatch(author.username)
    )


def is_authentic(mail: EmailMessage, domain: str, server_id: str = "") -> bool:
    """By RFC 8601. Only the topmost results are our own server's: those below came with the mail."""
    reports = [_clauses(each.lower()) for each in raw_headers(mail, "authentication-results")]
    ours = takewhile(lambda each: each[0].split()[:1] == [server_id.lower()], reports) if server_id else reports[:1]
    results = [result for report in ours for clause in report for result in _results(clause)]
    if any((method, outcome) == ("dmarc", "fail") for method, outcome, _ in results):
        return False
    signers = (signer for _, outcome, signer in results if outcome == "pass")
    return any(each == domain or ("." in each and domain.endswith(f".{each}")) for each in signers)


def _results(clause: str) -> Iterator[tuple[str, str, str]]:
    """The method, its outcome, and the domain that it speaks for."""
    pairs = re.findall(r"(?:^|\s)([\w.-]+)(?:/\d+)?\s*=\s*(\S+)", clause)
    if pairs and (method := pairs[0][0]) in _SIGNERS:
        signers = (value for name in _SIGNERS[method] for each, value in pairs if each == name)
        yield method, pairs[0][1], next(signers, "").rpartition("@")[2]


def _clauses(header: str) -> list[str]:
    """Split at semicolons. Comments and quoted text hold the sender's words, so they must not count as syntax."""
    clauses, depth, is_quoted = [list[str]()], 0, False
    for sign in re.findall(r"\\.|.", header):
        if is_quoted:
            is_quoted = sign != '"'
            clauses[-1].append(re.sub(r"[^\w.@+-]", "_", sign) * is_quoted)
        elif depth or sign == "(":
            depth += (sign == "(") - (sign == ")")
        elif sign == '"':
            is_quoted = True
        elif sign == ";":
            clauses.append([])
        else:
            clauses[-1].append(sign)
    return ["".join(each) for each in clauses]
