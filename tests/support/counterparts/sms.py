import mimetypes

from hermes.platforms._sms import adapter
from hermes.platforms.markup.render import to_plain
from support.counterparts.base import Chat, Counterpart
from support.fake_sms import FakeTwilio, RefusalError, shown_text
from support.ports import free_port


class Phone(Chat):
    def __init__(self, account, number):
        self.account, self.target, self.private = account, number, (number[1:],)

    def say(self, text, file=None):
        media = file and (mimetypes.guess_type(file[0])[0], file[1])
        self._last = self.account.add(self.target, self.account.number, text, media)
        self.redeliver()

    def texts(self):
        return [each["body"] for each in self.account.messages if each["to"] == self.target and each["body"]]

    def files(self):
        sent = (self.account.media[each["sid"]] for each in self.account.messages if each["to"] == self.target)
        return [file for each in sent for file in each.values()]

    def redeliver(self):
        self.account.ring(self._last)


class Sms(Counterpart):
    platform = "sms"
    adds_signs = True
    longest = 2000
    not_applicable = {
        "threads": "It has none.",
        "pairing": "Each code would be billed.",
        "files": "An MMS has no names for its files. Pictures take the same way.",
    }

    def __init__(self, server):
        super().__init__()
        self.port, self._api = free_port(), self.relay(server.port)
        self.account = server.new_account(f"http://127.0.0.1:{self.port}/webhooks/twilio")
        self.opened.callback(self.account.caller.close)
        self.owner = Phone(self.account, "+14155550123")

    @staticmethod
    def server(folder):
        return FakeTwilio()

    @staticmethod
    def fits(part):
        return adapter.Sms.fits(None, part)

    @staticmethod
    def shown(part):
        return shown_text(to_plain(part))

    def slow_down(self):
        self.account.faults.append(RefusalError(20429, "Too Many Requests", 429))

    def variables(self):
        return {
            "TWILIO_ACCOUNT_SID": self.account.sid,
            "TWILIO_AUTH_TOKEN": self.account.token,
            "TWILIO_PHONE_NUMBER": self.account.number,
            "SMS_BASE_URL": f"http://127.0.0.1:{self._api}/2010-04-01",
            "SMS_WEBHOOK_URL": self.account.public,
            "SMS_WEBHOOK_PORT": self.port,
            "SMS_POLL_SECONDS": 1,
            "SMS_ALLOWED_USERS": "1-415-555-0123",
        }

    def wrong_credentials(self):
        return {"TWILIO_AUTH_TOKEN": "not-the-token"}

    def stranger(self):
        return Phone(self.account, "+14155550987")
