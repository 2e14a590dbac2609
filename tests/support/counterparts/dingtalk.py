from hermes.platforms._dingtalk import adapter
from support.counterparts.base import Chat, Counterpart
from support.fake_dingtalk import FakeDingTalk, RefusalError, shown_text


class DingTalkChat(Chat):
    def __init__(self, robot, user):
        self.robot, self.target, self.private = robot, user, (user, user[::-1], "session-ding")

    def say(self, text, file=None):
        """A file has no caption, so the text is a reply to it."""
        kind, code = "text", file and self.robot.keep(file[1])
        if file and file[0].endswith(".png"):
            kind, text = "richText", {"richText": [{"text": text}, {"type": "picture", "downloadCode": code}]}
        elif file:
            replied = {"msgType": "file", "content": {"fileName": file[0], "downloadCode": code}}
            text = {"content": text, "isReplyMsg": True, "repliedMsg": replied}
        self._last = self.robot.say(text, self.target, kind=kind)

    def texts(self):
        return self.robot.texts(self.target)

    def files(self):
        return [each.file for each in self.robot.sent if each.file and each.chat == self.target]

    def press(self, label):
        self.say(next(each for each in reversed(self.robot.sent) if each.buttons).buttons[label])
        return True

    def redeliver(self):
        self.robot.repeat_later(self._last)


class DingTalk(Counterpart):
    platform = "dingtalk"
    not_applicable = {
        "threads": "DingTalk has none.",
        "sent_while_down": "DingTalk keeps nothing for a robot that is away.",
    }

    def __init__(self, server):
        super().__init__()
        self.robot, self._port = server.new_robot(), self.relay(server.port)
        self.owner = DingTalkChat(self.robot, "manager918273")

    @staticmethod
    def server(folder):
        return FakeDingTalk()

    @staticmethod
    def fits(part):
        return adapter.DingTalk.fits(None, part)

    @staticmethod
    def shown(part):
        return shown_text("markdown", {"title": "😀" * 30, "text": adapter.markdown(part)})

    def slow_down(self):
        self.robot.faults["sendBySession"].append(RefusalError(130101, "send too fast"))

    def variables(self):
        return {
            "DINGTALK_CLIENT_ID": self.robot.id,
            "DINGTALK_CLIENT_SECRET": self.robot.secret,
            "DINGTALK_BASE_URL": f"http://127.0.0.1:{self._port}/v1.0",
            "DINGTALK_ALLOWED_USERS": self.owner.target,
        }

    def wrong_credentials(self):
        return {"DINGTALK_CLIENT_SECRET": "not-the-secret"}

    def stranger(self):
        return DingTalkChat(self.robot, "546372819")
