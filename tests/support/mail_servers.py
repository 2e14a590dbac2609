"""A real Dovecot, and an SMTP server (aiosmtpd) that delivers into it. Every name has a mailbox."""

import contextlib
import getpass
import grp
import imaplib
import itertools
import os
import pwd
import socket
import ssl
import tempfile
from email import message_from_bytes, policy
from pathlib import Path

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from support.ports import free_port
from support.servers import program, running

PASSWORD = 'correct"horse'
SIZE_LIMIT = 5 << 20

_SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = /dev/stderr
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
mail_location = maildir:~/Maildir
mail_fsync = never
mailbox_idle_check_interval = 1s
auth_failure_delay = 0
first_valid_uid = 1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/home/%n
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {imap}
  }}
  inet_listener imaps {{
    port = {imaps}
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
"""


class MailServers:
    """`ports` has `imap` and `smtp`, which offer STARTTLS, and `imaps` and `smtps`."""

    def __init__(self, folder, extra=""):
        self._log, self._extra = folder / "dovecot.log", extra
        self.authority = folder / "authority.pem"
        self.ports = {name: free_port() for name in ("imap", "imaps", "smtp", "smtps")}
        self.refusals = {}
        """For a recipient: functions that are given its next mails, and return the SMTP server's answer."""
        self._numbers = itertools.count(1)

    def __enter__(self):
        with contextlib.ExitStack() as opened:
            # Dovecot will not run as root, and pytest's folders are closed to others.
            self._folder = Path(opened.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            context = self._make_certificate()
            process = opened.enter_context(running(self._dovecot(), self._is_listening, self._log))
            opened.callback(process.wait)
            opened.callback(process.terminate)  # So that it takes its children along.
            for name, security in (("smtp", "tls_context"), ("smtps", "ssl_context")):
                settings = {"authenticator": _check_login, "auth_require_tls": False, security: context}
                smtp = Controller(self, "127.0.0.1", self.ports[name], data_size_limit=SIZE_LIMIT, **settings)
                smtp.start()
                opened.callback(smtp.stop)
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_):
        self._opened.close()

    def new_address(self, name):
        return f"{name}{next(self._numbers)}@example.org"

    @contextlib.contextmanager
    def mailbox(self, address):
        with imaplib.IMAP4("127.0.0.1", self.ports["imap"]) as imap:
            imap.login(address, PASSWORD)
            imap.select()
            yield imap

    def deliver(self, address, data):
        with self.mailbox(address) as imap:
            assert imap.append("INBOX", None, None, data)[0] == "OK"

    def mails(self, address, criteria="ALL"):
        with self.mailbox(address) as imap:
            found = (imap.fetch(each, "BODY.PEEK[]")[1][0][1] for each in imap.search(None, criteria)[1][0].split())
            return [message_from_bytes(each, policy=policy.default) for each in found]

    def renumber(self, address):
        """As after a move to another server."""
        for path in (self._folder / "home" / address.partition("@")[0] / "Maildir").glob("dovecot*"):
            if "uidvalidity" not in path.name:
                path.unlink()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802 (aiosmtpd's name)
        if not session.authenticated:
            return "530 5.7.0 Authentication required"
        if refusals := self.refusals.get(envelope.rcpt_tos[0]):
            return refusals.pop(0)(envelope.content)
        for address in envelope.rcpt_tos:
            self.deliver(address, envelope.content)
        return "250 OK"

    def _make_certificate(self):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.cert_pem.write_to_path(self.authority)
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self._folder / "server.pem")
        certificate.configure_cert(context)
        return context

    def _dovecot(self):
        folder, user = self._folder, pwd.getpwnam("nobody" if os.getuid() == 0 else getpass.getuser())
        folder.chmod(0o755)
        (folder / "home").mkdir()
        os.chown(folder / "home", user.pw_uid, user.pw_gid)
        group = grp.getgrgid(user.pw_gid).gr_name
        settings = _SETTINGS.format(folder=folder, user=user.pw_name, group=group, password=PASSWORD, **self.ports)
        (folder / "dovecot.conf").write_text(settings + self._extra + "\n")
        return [program("dovecot"), "-F", "-c", folder / "dovecot.conf"]

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.ports["imap"])) == 0


def _check_login(server, session, envelope, mechanism, login):
    return AuthResult(success=login.password.decode() == PASSWORD, handled=False)
