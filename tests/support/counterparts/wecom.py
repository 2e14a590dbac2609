from hermes.platforms._wecom import adapter
from support.command import wait_until
from support.counterparts.base import Chat, Counterpart
from support.fake_wecom import FakeWeCom, RefusalError, shown_text


class WeComChat(Chat):
    def __init__(self, bot, user):
        self.bot, self.target, self.private = bot, user, (user,)

    def say(self, text, file=None):
        """A file has no caption, so the text is a reply to it."""
        more = {}
        if file and file[0].endswith(".png"):
            items = [
                {"msgtype": "text", "text": {"content": text}},
                {"msgtype": "image", "image": self.bot.keep(*file)},
            ]
            text, more = {"msg_item": items}, {"kind": "mixed"}
        elif file:
            more = {"quote": {"msgtype": "file", "file": self.bot.keep(*file)}}
        self._last = self.bot.say(text, self.target, **more)

    def texts(self):
        return self.bot.texts(self.target)

    def files(self):
        return [each.file for each in self.bot.sent if each.file and each.chat == self.target]

    def press(self, label):
        return self.bot.press(wait_until(lambda: self.bot.sent[-1].card and self.bot.sent[-1]), label, self.target)

    def redeliver(self):
        self.bot.repeat_later(self._last)


class WeCom(Counterpart):
    platform = "wecom"
    longest = 21_000
    not_applicable = {
        "threads": "WeCom has none.",
        "sent_while_down": "WeCom is not known to keep anything for a bot that is away.",
    }

    def __init__(self, server):
        super().__init__()
        self.bot, self._port = server.new_bot(), self.relay(server.port)
        self.owner = WeComChat(self.bot, "owner918273")

    @staticmethod
    def server(folder):
        return FakeWeCom()

    @staticmethod
    def fits(part):
        return adapter.WeCom.fits(None, part)

    @staticmethod
    def shown(part):
        return shown_text(adapter.markdown(part))

    def slow_down(self):
        self.bot.faults["aibot_respond_msg"].append(RefusalError(846607, "aibot send msg frequency limit exceeded"))

    def variables(self):
        return {
            "WECOM_BOT_ID": self.bot.id,
            "WECOM_SECRET": self.bot.secret,
            "WECOM_BASE_URL": f"http://127.0.0.1:{self._port}/",
            "WECOM_ALLOWED_USERS": self.owner.target,
        }

    def wrong_credentials(self):
        return {"WECOM_SECRET": "not-the-secret"}

    def stranger(self):
        return WeComChat(self.bot, "stranger546372")
