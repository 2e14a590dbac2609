"""What the contract leaves open about mail, on a real Dovecot."""

import contextlib

import pytest

from support.command import wait_until
from support.counterparts.email import CONFIRMED, Email
from support.gateway import echo, history, last_words
from support.mail_servers import SIZE_LIMIT, MailServers
from support.scripted_model import call, say

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("email")]


@pytest.fixture
def mail(meet):
    return meet(Email)


def log_of(hermes):
    return (hermes.root / "logs/agent.log").read_text()


def test_mail_that_is_not_answered_stays_unread(mail, hermes, gateway, model):
    other = mail.owner.new_thread
    other().say("from before the bot's time")
    gateway.start()
    other().say("out of office", Auto_Submitted="auto-replied")
    other().say("newsletter", List_Unsubscribe="<mailto:a@example.org>")
    other().say("bounce", Return_Path="<>")
    other().say("forged", Authentication_Results="mx.example.org; dmarc=fail header.from=example.org")
    other().say("unconfirmed", Authentication_Results=None)
    other().post(b'From: "\r\nSubject: \xff\r\n\r\nbroken')
    mail.stranger().say("hello")
    headers = f"Authentication-Results: {CONFIRMED}\r\nFrom: {mail.owner.address.upper()}\r\nReply-To: x@example.org"
    other().post(f"{headers}\r\nContent-Type: text/html; charset=unheard-of\r\n\r\n<p>grüß</p>".encode())
    assert wait_until(mail.owner.all_texts) == ["echo grüß"] and len(model.steps) == 1
    wait_until(lambda: len(mail.servers.mails(mail.bot, "SEEN")) == 1)
    assert len(mail.servers.mails(mail.bot, "UNSEEN")) == 8
    assert log_of(hermes).count("EMAIL_TRUST_FROM_HEADER") == 2 and "@" not in log_of(hermes)


def test_an_address_in_utf8_is_recognised_and_one_in_no_encoding_blocks_nothing(mail, hermes, gateway, model):
    mail.set_up(hermes, EMAIL_ALLOWED_USERS="zoë@example.org", EMAIL_ALLOW_ALL_USERS="true")
    gateway.start()
    for sender in (b"zo\xeb@example.org", "zoë@example.org".encode()):
        mail.owner.post(b"Authentication-Results: %s\r\nFrom: %s\r\n\r\nhello" % (CONFIRMED.encode(), sender))
    wait_until(lambda: len(model.steps) == 2)
    assert sorted("terminal" in str(each.request["tools"]) for each in model.steps) == [False, True]


def test_a_turn_is_one_mail_in_its_thread_however_the_reply_refers_to_it(mail, gateway, model):
    thread = mail.owner
    model.will(call("terminal", command="true") | {"content": "One moment."}, say("**Done** <b>"))
    gateway.start()
    assert thread.asked("work") == "One moment.\n\nDone <b>"
    [answer] = thread.mails()
    assert (answer["Subject"], answer["Auto-Submitted"]) == ("Re: Plans", "auto-replied")
    assert "<b>Done</b> &lt;b&gt;" in answer.get_body(("html",)).get_content()
    model.script = echo
    thread.say("and then?", References=None)
    wait_until(lambda: len(thread.all_texts()) == 2)
    assert history(model)[0] == "Subject: Plans\n\nwork" and history(model)[-1] == "and then?"


def test_a_reply_to_what_the_bot_began_brings_that_along(mail, hermes, gateway, model):
    mail.set_up(hermes, EMAIL_HOME_ADDRESS=mail.owner.address)
    hermes.run("send", "-t", "email", "Backup failed\n\nDisk full.")
    [sent] = mail.servers.mails(mail.owner.address)
    assert (sent["Subject"], sent["Auto-Submitted"]) == ("Backup failed", "auto-generated")
    gateway.start()
    quote = f"On 12/25/26 10:02, {mail.bot} wrote:\n> Disk full."
    mail.owner.say(f"Which disk?\n\n{quote}", In_Reply_To=sent["Message-ID"])
    assert last_words(wait_until(lambda: model.steps)[0].request) == "> Disk full.\n\nWhich disk?"


def test_a_mail_is_tried_again_under_its_id_unless_it_is_refused_for_good(mail, hermes, gateway):
    thread, tries = mail.owner, []
    mail.servers.refusals[thread.address] = [lambda data: tries.append(data) or "451 4.3.0 Later"]
    gateway.start()
    thread.asked("hello")
    assert thread.mails()[0]["Message-ID"].encode() in tries[0]
    mail.servers.refusals[thread.address] = [lambda data: f"550 5.1.1 <{thread.address}>: no such user"]
    refusal = hermes.run("send", "-t", f"email:{thread.address}", "hi", code=1).stderr
    assert "550" in refusal and thread.address not in refusal + log_of(hermes)


def test_what_is_too_large_is_told_in_both_directions(mail, hermes, gateway, model):
    gateway.start()
    mail.owner.post(mail.owner.write("big").as_bytes() + (b"x" * 1022 + b"\r\n") * (51 << 10))
    assert "over the limit of 50 MB" in wait_until(mail.owner.texts)[0] and not model.steps
    assert mail.bytes_carried < 1 << 20
    model.will(say(f"MEDIA:{hermes.write('workspace/big.bin', bytes(SIZE_LIMIT))}"))
    mail.owner.say("send it")
    wait_until(lambda: "big.bin could not be sent. It is over the limit" in mail.owner.all_texts()[-1])


def test_nothing_is_lost_or_repeated_when_the_server_numbers_its_mail_anew(mail, gateway, model):
    gateway.start()
    mail.owner.asked("one")
    gateway.stop()
    with mail.servers.mailbox(mail.bot) as imap:
        before = imap.response("UIDVALIDITY")
        imap.store("1", "+FLAGS", "\\Deleted")
        imap.expunge()
    mail.owner.say("two")
    mail.servers.renumber(mail.bot)
    with mail.servers.mailbox(mail.bot) as imap:
        assert imap.response("UIDVALIDITY") != before and imap.uid("SEARCH", "ALL")[1] == [b"1"]
    gateway.start()
    wait_until(lambda: mail.owner.texts()[1:] == ["echo two"])
    assert len(model.steps) == 2


@pytest.mark.parametrize(
    "imap, smtp", [(("imap", "starttls"), ("smtps", "SSL")), (("imap", ""), ("smtp", ""))], ids=["tls", "loopback"]
)
def test_the_other_ways_to_connect(mail, hermes, gateway, imap, smtp):
    ports = {"EMAIL_IMAP_PORT": mail.servers.ports[imap[0]], "EMAIL_SMTP_PORT": mail.servers.ports[smtp[0]]}
    mail.set_up(hermes, **ports, EMAIL_IMAP_SECURITY=imap[1], EMAIL_SMTP_SECURITY=smtp[1])
    gateway.start()
    assert mail.owner.asked("hello").endswith("hello")


@pytest.mark.parametrize("change", [{"SSL_CERT_FILE": ""}, {"EMAIL_IMAP_HOST": "localhost"}])
def test_a_certificate_must_be_trusted_and_name_the_host(mail, hermes, gateway, change):
    mail.set_up(hermes, **change)
    gateway.start(wait=False)
    wait_until(lambda: "SSL_CERT_FILE adds" in gateway.platforms().get("email", {}).get("error", ""))


def test_a_server_without_idle_tls_or_authentication_results(hermes, model, gateway, tmp_path):
    with MailServers(tmp_path, "ssl = no\nimap_capability = IMAP4rev1") as servers:
        mail = Email(servers)
        with mail.opened, contextlib.ExitStack() as ending:
            ending.callback(hermes.end_all)
            plain = {"EMAIL_IMAP_PORT": servers.ports["imap"], "EMAIL_POLL_INTERVAL": 1}
            mail.set_up(hermes, **plain, EMAIL_IMAP_SECURITY="starttls")
            assert "the password was not sent" in hermes.run("gateway", "run", code=1).stderr
            mail.set_up(hermes, **plain, EMAIL_IMAP_SECURITY="none", EMAIL_TRUST_FROM_HEADER="true")
            model.script = echo
            gateway.start()
            mail.owner.say("hello", Authentication_Results=None, Subject=None)
            assert wait_until(mail.owner.texts) == ["echo hello"]
