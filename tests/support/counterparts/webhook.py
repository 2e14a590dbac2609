"""A program that posts events, and reads their answers in the log."""

import contextlib
import json
import os
import re
from datetime import UTC, datetime

from standardwebhooks import Webhook as Signer

from hermes.platforms._webhook import adapter, github
from support.counterparts.base import Chat, Counterpart
from support.markdown import shown_by_html
from support.ports import free_port
from support.posting import request

_SECRET, _EVENT = "whsec_dGhlIHNlbmRlcidzIHNlY3JldA==", "msg_of_the_sender_"


class Sender(Chat):
    private = _SECRET, _EVENT

    def __init__(self, home, port):
        self._home, self._port, self._again = home, port, None

    def say(self, text, file=None):
        if self._again:
            assert self._post(self._again).json["status"] == "duplicate"
        # As the route's prompt, since text from a payload reaches the model in quotes.
        (self._home / "webhook_subscriptions.json").write_text(json.dumps({"talk": {"prompt": text}}))
        self._last, self._again = _EVENT + os.urandom(8).hex(), None
        assert self._post(self._last).status == 202

    def texts(self):
        return re.findall("Webhook talk: (.*)", (self._home / "logs/gateway.log").read_text())

    def files(self):
        return []

    def redeliver(self):
        self._again = self._last

    def _post(self, event):
        now = datetime.now(UTC)
        headers = {"id": event, "timestamp": int(now.timestamp()), "signature": Signer(_SECRET).sign(event, now, "{}")}
        return request(self._port, "POST", "/webhooks/talk", "{}", {f"webhook-{key}": headers[key] for key in headers})


class Webhook(Counterpart):
    platform = "webhook"
    not_applicable = {
        **dict.fromkeys(("a_reply", "threads", "files", "pictures", "approvals", "send"), "An event is no chat."),
        **dict.fromkeys(("strangers", "pairing", "bad_credentials"), "Signatures decide: see test_webhook.py."),
        **dict.fromkeys(("sent_while_down", "outage"), "There is no server in between."),
        "long_and_awkward_text": "The log takes any text.",
    }

    def __init__(self, server):
        super().__init__()
        self._port = free_port()

    @staticmethod
    def server(folder):
        return contextlib.nullcontext()

    @staticmethod
    def fits(part):
        return adapter.Webhook.fits(None, part)

    @staticmethod
    def shown(part):
        """As a comment on GitHub."""
        body = github.comment_body(part)
        assert len(body) <= 65_536 and body.count("\n") == 1
        assert not re.search(r"(?a)(?<!\w)@\w", re.sub(r"<(code|pre)>.*?</\1>", "", body))
        return shown_by_html(body)

    def set_up(self, hermes, profile="default", **changes):
        super().set_up(hermes, profile, **changes)
        self.owner = Sender(hermes.profile_home(profile), self._port)

    def variables(self):
        return {"WEBHOOK_ENABLED": "true", "WEBHOOK_PORT": self._port, "WEBHOOK_SECRET": _SECRET}

    def wrong_credentials(self):
        return {}

    def stranger(self):
        raise NotImplementedError
