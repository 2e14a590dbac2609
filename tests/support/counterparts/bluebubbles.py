import contextlib

from hermes.platforms._bluebubbles import adapter
from hermes.platforms.markup.render import to_plain
from support.counterparts.base import Chat, Counterpart
from support.fake_bluebubbles import FakeBlueBubbles, RefusalError, shown_text
from support.ports import free_port


class Conversation(Chat):
    def __init__(self, mac, address, guid=None):
        self.mac, self.address, self.guid = mac, address, guid or f"any;-;{address}"
        self.target, self.private = self.guid, (address,)

    def say(self, text, file=None, **more):
        self.last = self.mac.add(self.guid, self.address, text, file, **more)

    def texts(self):
        return [each["text"] for each in self.mac.sent_to(self.guid) if each["text"]]

    def files(self):
        sent = (file for each in self.mac.sent_to(self.guid) for file in each["attachments"])
        return [(each["transferName"], self.mac.files[each["guid"]]) for each in sent]

    def redeliver(self):
        self.mac.ring(self.last)


class BlueBubbles(Counterpart):
    platform = "bluebubbles"
    adds_signs = True
    not_applicable = {"threads": "A reply in iMessage quotes, and stays in its chat."}

    def __init__(self, server):
        super().__init__()
        self.mac = self.opened.enter_context(FakeBlueBubbles())
        self.opened.callback(self.mac.caller.close)
        self.port, self._api = free_port(), self.relay(self.mac.port)
        self.owner = Conversation(self.mac, "+14155550123")

    @staticmethod
    def server(folder):
        """A Mac has one account, so each bot gets its own."""
        return contextlib.nullcontext()

    @staticmethod
    def fits(part):
        return adapter.BlueBubbles.fits(None, part)

    @staticmethod
    def shown(part):
        return shown_text(to_plain(part))

    def slow_down(self):
        self.mac.faults.append(RefusalError(429, "Too many requests"))

    def variables(self):
        return {
            "BLUEBUBBLES_SERVER_URL": f"http://127.0.0.1:{self._api}/api/v1/",
            "BLUEBUBBLES_PASSWORD": self.mac.password,
            "BLUEBUBBLES_WEBHOOK_PORT": self.port,
            "BLUEBUBBLES_POLL_SECONDS": 1,
            "BLUEBUBBLES_ALLOWED_USERS": "+1 415 555 0123",
        }

    def wrong_credentials(self):
        return {"BLUEBUBBLES_PASSWORD": "not the password"}

    def stranger(self):
        return Conversation(self.mac, "stranger@example.org")
