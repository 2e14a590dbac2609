import mimetypes

from hermes.platforms._whatsapp import adapter
from support.counterparts.base import Chat, Counterpart
from support.fake_whatsapp import FakeWhatsApp, RefusalError, choices, shown_text
from support.ports import free_port


class WhatsAppChat(Chat):
    def __init__(self, number, digits):
        self.number, self.person = number, number.person(digits)
        self.target, self.private = f"+{digits}", (digits, self.person.user_id)

    def send(self, kind, content, age=0):
        self._last = self.number.update(self.person, kind, content, age)
        self.redeliver()

    def say(self, text, file=None):
        if not file:
            return self.send("text", {"body": text})
        media_type = mimetypes.guess_type(file[0])[0]
        media = {"id": self.number.keep(media_type, file[1]), "mime_type": media_type, "sha256": "0", "caption": text}
        is_image = media_type.startswith("image")
        return self.send("image", media) if is_image else self.send("document", media | {"filename": file[0]})

    def texts(self):
        return self.person.texts()

    def files(self):
        sent = (each[each["type"]] for each in self.person.got)
        return [(each.get("filename"), self.number.server.media[each["id"]][2]) for each in sent if "id" in each]

    def press(self, label):
        asked = next(each["interactive"] for each in reversed(self.person.got) if "interactive" in each)
        kind = f"{asked['type']}_reply"
        self.send("interactive", {"type": kind, kind: next(at for at in choices(asked) if at["title"] == label)})
        return True

    def redeliver(self):
        self.number.deliver(self._last)


class WhatsApp(Counterpart):
    platform = "whatsapp"
    adds_signs = True
    not_applicable = {
        "threads": "It has none.",
        "outage": "No connection stands that could be lost: see test_whatsapp.py.",
    }

    def __init__(self, server):
        super().__init__()
        self.port, self._api = free_port(), self.relay(server.port)
        self.number = server.new_number(f"http://127.0.0.1:{self.port}/whatsapp/webhook")
        self.opened.callback(self.number.caller.close)
        self.owner = WhatsAppChat(self.number, "16505551234")

    @staticmethod
    def server(folder):
        return FakeWhatsApp()

    @staticmethod
    def fits(part):
        return adapter.WhatsApp.fits(None, part)

    @staticmethod
    def shown(part):
        return shown_text(adapter.written(part))

    def slow_down(self):
        self.number.faults.append(RefusalError(130429, "Rate limit hit"))

    def variables(self):
        return {
            "WHATSAPP_PHONE_NUMBER_ID": self.number.id,
            "WHATSAPP_ACCESS_TOKEN": self.number.token,
            "WHATSAPP_CLOUD_APP_SECRET": self.number.secret,
            "WHATSAPP_CLOUD_VERIFY_TOKEN": "made up by the owner",
            "WHATSAPP_CLOUD_WEBHOOK_PORT": self.port,
            "WHATSAPP_BASE_URL": f"http://127.0.0.1:{self._api}/v26.0/",
            "WHATSAPP_ALLOWED_USERS": "+1 (650) 555-1234",
        }

    def wrong_credentials(self):
        return {"WHATSAPP_ACCESS_TOKEN": "EAAwrong"}

    def stranger(self):
        return WhatsAppChat(self.number, "16505559876")
