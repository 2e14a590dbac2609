"""Mail as programs write it, and as forgers do."""

import asyncio
import contextlib
import random
import re
from email.message import EmailMessage
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes.core.config import Config
from hermes.core.profile import Account, Profile, Secrets
from hermes.platforms._email.imap import Fetched, Imap
from hermes.platforms._email.quotes import read_reply
from hermes.platforms._email.reading import parse, read_mail
from hermes.platforms._email.senders import author_of, is_authentic, is_automatic
from hermes.platforms._email.servers import Server, read_server
from hermes.platforms._email.threads import Heading, heading_of
from hermes.platforms._email.writing import write_mail
from hermes.platforms.base import Address, File, Outbound, PlatformError, Settings
from hermes.platforms.markup.parse import parse_markdown
from support.oddly import with_odd_bytes

BOTH = "bot@example.org", "me@example.org"
REPLY = Heading("Re: Plans", "<2@x>", ("<1@x>",))


def mail_with(*headers):
    return parse("\r\n".join([*headers, "", ""]).encode())


@pytest.mark.parametrize(
    "results, is_confirmed",
    [
        (["mx; dmarc=pass (p=NONE sp=QUARANTINE) header.from=example.org"], True),
        (['mx;\r\n dkim=pass header.i=@example.org header.s=a header.b="x/y";\r\n spf=none'], True),
        (["mx 1; spf=pass (mx: domain of me@example.org designates; it) smtp.mailfrom=me@EXAMPLE.org"], True),
        (["spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=example.org; dkim=none;dmarc=none action=none"], True),
        ([], False),
        (["mx; none", "mx; dmarc=pass header.from=example.org"], False),
        (["mx; dkim=pass header.d=evil.test; spf=pass smtp.mailfrom=evil.test"], False),
        (["mx; dkim=pass header.d=notexample.org; dkim=pass header.d=org; dkim=pass header.d=a.example.org"], False),
        (["mx; dkim=fail header.d=example.org; dkim=pass header.d=evil.test"], False),
        (["mx; dmarc=pass header.from=evil.test; dmarc=pass"], False),
        (["mx; spf=pass smtp.mailfrom=example.org; dmarc=fail header.from=example.org"], False),
        (["mx; spf=pass smtp.helo=example.org"], False),
        (['mx; spf=fail smtp.mailfrom="a; dmarc=pass header.from=example.org b"@evil.test'], False),
        (['mx; spf=pass smtp.mailfrom="me@example.org "@evil.test'], False),
        (["mx; spf=fail (a (b) \\); dmarc=pass header.from=example.org c) smtp.mailfrom=evil.test"], False),
        (["mx; spf=none smtp.helo==?utf-8?q?=3B_dmarc=3Dpass_header.from=3Dexample.org?="], False),
    ],
)
def test_only_the_topmost_aligned_pass_confirms_a_sender(results, is_confirmed):
    mail = mail_with(*(f"Authentication-Results: {each}" for each in results))
    assert is_authentic(mail, "example.org") == is_confirmed


def test_with_the_servers_id_all_its_results_count_and_no_others():
    passed = "dkim=pass header.d=example.org"
    for servers, is_confirmed in (("mx mx", True), ("mx evil", False), ("evil mx", False)):
        results = zip(servers.split(), ("none", passed), strict=True)
        mail = mail_with(*(f"Authentication-Results: {server}; {result}" for server, result in results))
        assert is_authentic(mail, "example.org", "MX") == is_confirmed


@pytest.mark.parametrize(
    "written, address",
    [
        ("me@example.org (Me)", "me@example.org"),
        ('"Doe; Me <a@b>" <me@example.org>', "me@example.org"),
        ("=?utf-8?q?Zo=C3=AB?= <me@example.org>", "me@example.org"),
        ("Zoë <me@example.org>", "me@example.org"),
        ('"me@example.org" <evil@evil.test>', "evil@evil.test"),
        ("me@example.org <evil@evil.test>", None),
        ("<me@example.org> <evil@evil.test>", None),
        ("me@example.org, evil@evil.test", None),
        ("me@example.org\r\nFrom: evil@evil.test", None),
        ("=?utf-8?q?me?=@example.org", None),
        ("me", None),
    ],
)
def test_a_sender_in_doubt_is_nobody(written, address):
    author = author_of(mail_with(f"From: {written}"))
    assert (author and author.addr_spec) == address


@pytest.mark.parametrize("filler", ['"', "a ", ",", ";"])
def test_huge_headers_are_not_parsed_whole(filler):
    """That took minutes."""
    mail = mail_with(f"From: Me <me@example.org> {filler * 60_000}", f"Content-Type: text/plain; {filler * 60_000}")
    assert len(str(mail["content-type"])) < 10_000 and not is_authentic(mail, "example.org")
    with contextlib.suppress(IndexError, AttributeError):  # The adapter takes any error for nonsense.
        assert author_of(mail) is None


@pytest.mark.parametrize(
    "header, is_from_a_program",
    [
        ("Auto-Submitted: No", False),
        ("Precedence: first-class", False),
        ("auto-submitted: Auto-Replied; owner-email=a@b", True),
        ("Precedence: bulk", True),
        ("List-Id: <news.example.org>", True),
        ("Return-Path: <>", True),
        ("Content-Type: multipart/report; report-type=delivery-status", True),
    ],
)
def test_automatic_mail(header, is_from_a_program):
    mail = mail_with("From: me@example.org", header)
    assert is_automatic(mail, author_of(mail)) == is_from_a_program


@pytest.mark.parametrize(
    "text",
    [
        "yes\n\nOn Fri, Dec 25, 2026 at 10:02 AM <bot@example.org> wrote:\n\n> Run it?\n>\n",
        "yes\n\nOn Fri, Dec 25, 2026 at 10:02 AM A Long Name <\nbot@example.org> wrote:\n\n> Run it?\n",
        "yes\n\nOn Fri, Dec 25, 2026 at 10:02 AM A Long Name <bot@example.org>\nwrote:\n\n> Run it?\n\n-- \nMe\nBoss",
        "yes\nAm 25.12.26 um 10:02 schrieb BOT@example.org:\n> Run it?",
        "yes\n\n<bot@example.org> 于2026年12月25日周五 10:02写道：\n\n> Run it?",
        "yes\n\nSent from my iPhone\n\n> On Dec 25, 2026, at 10:02, bot@example.org wrote:\n> \n> Run it?",
        "On 12/25/26 10:02, bot@example.org wrote:\n> Run it?\n\nyes\n\n-- \nMe",
        "yes\n________________________________\nFrom: bot@example.org\nSent: Friday\nTo: Me\nSubject: Re: x\n\nRun it?",
        "yes\n\n-----Ursprüngliche Nachricht-----\nVon: <bot@example.org>\nGesendet: Freitag\nAn: Me\n\nRun it?\n\n"
        "Von: me@example.org\nGesendet: Donnerstag\nAn: Bot\n\nOlder",
    ],
)
def test_each_mail_programs_history_goes(text):
    reply = read_reply(text, BOTH)
    assert (reply.words, reply.quote) == ("yes", "Run it?")


@pytest.mark.parametrize(
    "text",
    [
        "Why does this fail?\n> npm install",
        "On Monday at 10:30, anna@example.org wrote:\n> The budget is 5.",
        "Send this:\nTo: anna@example.org\nSubject: Lunch\nBody: At noon?",
        "On 12/25/26 10:02, bot@example.org wrote:\n> One?\nfirst\n> Two?\nsecond\n> Three?",
        "Two things.\n-- \nThe second is below the line.",
        "Write to these 2, and copy me@example.org:",
    ],
)
def test_what_the_writer_has_put_there_stays(text):
    assert read_reply(text, BOTH).words == text


def test_no_word_of_the_writers_is_lost_in_any_arrangement():
    chance = random.Random(1)
    pieces = ["", "> quoted", ">", "On 1/2/26 10:02, bot@example.org wrote:", "own{} words", "own{} too:", "own{} 1 <"]
    for _ in range(3000):
        text = "\n".join(chance.choice(pieces).format(at) for at in range(chance.randrange(9)))
        assert re.findall(r"own\d", read_reply(text, BOTH).words) == re.findall(r"own\d", text), text


@pytest.mark.parametrize(
    "kind, body, words",
    [
        ("text/plain; charset=x-unheard-of", "grüß".encode(), "grüß"),
        ("text/plain; charset=base64", b"plain", "plain"),
        ("text/plain; charset=us-ascii", "grüß".encode("latin-1"), "grüß"),
        ("text/plain; charset=gb2312", "镕基".encode("gbk"), "镕基"),
        ("text/plain; charset=iso-2022-jp", "日本".encode("iso-2022-jp"), "日本"),
        (
            "text/html",
            b"<style>p{}</style><p>a_b &lt; 2*3 <a href='https://x.test'>c</a>",
            "a_b < 2*3 [c](https://x.test)",
        ),
        ("text/html", b"<div>" * 3000 + b"deep", "deep"),
        (
            "text/html",
            b"<div>/approve</div><br><div class=gmail_quote><div>On Fri, Dec 25, 2026 at 10:02 &lt;"
            b"<a href='mailto:bot@example.org'>bot@example.org</a>&gt; wrote:<br></div>"
            b"<blockquote>Run it?</blockquote>",
            "/approve",
        ),
        (
            "text/html",
            b"<div>yes</div><hr><div><b>From:</b> bot@example.org &lt;bot@example.org&gt;<br><b>Sent:</b> Friday<br>"
            b"<b>To:</b> Me<br><b>Subject:</b> Re: x</div><div>Run it?</div>",
            "yes",
        ),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_any_charset_and_html_alone_are_read(kind, body, words):
    reply, files = read_mail(f"Content-Type: {kind}\r\n\r\n".encode() + body, REPLY, BOTH)
    assert (reply.words, files) == (words, [])


def test_a_forward_keeps_all_and_files_are_found_at_any_depth():
    text = "See this.\n\nOn 1/2/26 10:02, me@example.org wrote:\n> the point"
    mail, inner = EmailMessage(), mail_with("Subject: inner")
    mail.set_content(text)
    mail.add_alternative("<p>the same in HTML</p>", subtype="html")
    mail.get_body(("html",)).add_related(b"picture", "image", "png")
    mail.add_attachment("a,b\n", subtype="plain", filename="übersicht.csv")
    mail.add_attachment(inner)
    reply, files = read_mail(mail.as_bytes(), Heading("Fwd: Plans", "<2@x>", ("<1@x>",)), BOTH)
    assert reply.words == f"Subject: Fwd: Plans\n\n{text}"
    assert [each.name for each in files] == ["file.png", "übersicht.csv", "forwarded.eml"]
    assert (files[0].data, files[1].data) == (b"picture", b"a,b\n") and b"Subject: inner" in files[2].data


def test_any_spoilt_mail_is_read_somehow():
    mail, chance = EmailMessage(), random.Random(1)
    mail.set_content("é")
    mail.add_attachment(b"x", "a", "b", filename="ü.txt")
    pieces = b"=?utf-7?q?+2D0-?=", b"\0", b"\n\n", b"(", b'"', b"\xed\xa0\x80", b"; charset=idna", b"*0*="
    for _ in range(150):
        reply, files = read_mail(with_odd_bytes(chance, mail.as_bytes(), pieces), REPLY, BOTH)
        assert "\0" not in reply.words and all(isinstance(each.data, bytes) and each.name for each in files)


def test_a_spoilt_imap_answer_is_read_or_is_an_error_of_ours():
    whole = b'* SEARCH 5\r\n* 1 FETCH (UID 5 INTERNALDATE " 1-Jan-1970 01:00:07 +0100" BODY[]<0> {3}\r\nabc)\r\n'
    chance, pieces = random.Random(1), (b"9" * 12, b"9" * 5000, b"{0}\r\n", "²".encode(), b"\n", b"-")

    async def read(answer):
        def write(command):
            if command.strip():
                reader.feed_data(answer + b"\r\n" * 9 + command.partition(b" ")[0] + b" OK\r\n")
            if b"FETCH" in command:
                reader.feed_eof()

        reader = asyncio.StreamReader()
        imap = Imap(Server("IMAP", "", 0, "none", None, "", "-"), reader, SimpleNamespace(write=write))
        return await imap.search("ALL"), await imap.fetch(5, "", 9)

    async def read_all():
        assert await read(whole) == ([5], Fetched(0, 7, b"abc"))
        for _ in range(2000):
            with contextlib.suppress(PlatformError, EOFError):
                await read(with_odd_bytes(chance, whole, pieces))

    asyncio.run(read_all())


@given(st.text() | st.sampled_from(["=?utf-8?q?a=0D=0ABcc:_x@evil.test?=", "a\r\nBcc: x@evil.test", "x" * 3000]))
def test_any_text_makes_a_valid_mail_and_adds_no_header(text):
    long_id = f"<{'i' * 200}@example.org>"
    answered = msgspec.json.encode(Heading(text, long_id, (long_id.upper(),))).decode()
    messages = [Outbound("key", parse_markdown(text), answered), Outbound("key", parse_markdown(text))]
    for message in (*messages, Outbound("key", file=File(text or "a", "message/rfc822", b"\0"))):
        data = write_mail(BOTH[0], Address(BOTH[1]), message)
        assert data.isascii() and max(map(len, data.split(b"\r\n"))) <= 998 and "bcc" not in parse(data)
        assert heading_of(parse(data)).earlier == ((long_id.upper(), long_id) if message.reply_to else ())


@pytest.mark.parametrize(
    "host, port, security",
    [
        ("mail.test", 143, "starttls"),
        ("mail.test", 1143, "tls"),
        ("127.0.0.1.test", 1143, "tls"),
        ("::1", 1143, "none"),
    ],
)
def test_only_loopback_is_plain_unasked(home, host, port, security):
    variables = Secrets({"EMAIL_IMAP_HOST": host, "EMAIL_IMAP_PORT": str(port)})
    profile = Profile("default", Account(home, home, {}), Config(), variables)
    assert read_server(Settings(profile, "email"), "IMAP").security == security
