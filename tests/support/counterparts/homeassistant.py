"""A real Home Assistant. Saying something changes a sensor, and answers are its notifications."""

import contextlib
import os
import re
from pathlib import Path

from hermes.platforms._homeassistant import adapter
from hermes.platforms.markup.dialects import to_markdown
from support.counterparts.base import Chat, Counterpart
from support.markdown import shown_by_commonmark
from support.ports import free_port
from support.posting import request
from support.servers import CACHE, answers, running


class Sensor(Chat):
    target = "notifications"

    def __init__(self, port, token, entity):
        self._port, self._token, self.entity, self.private = port, token, entity, (token,)
        self.say("at first")

    def say(self, text, file=None, **attributes):
        state, login = {"state": text, "attributes": attributes}, {"Authorization": f"Bearer {self._token}"}
        assert request(self._port, "POST", f"/api/states/{self.entity}", state, login).status < 300

    def notifications(self):
        shown = request(self._port, "GET", "/tests").json["notifications"]
        return [shown_by_commonmark(each["message"]) for each in shown if each["title"] == self.entity]

    def texts(self):
        """With what was said in place of the sentence that tells of it."""
        return [re.sub(r'sensor\.\w+ .* to "(.*)", at .*', r"\1", each) for each in self.notifications()]

    def files(self):
        return []


class HomeAssistant(Counterpart):
    platform = "homeassistant"
    is_real = True
    not_applicable = {
        **dict.fromkeys(("a_reply", "threads", "files", "pictures", "approvals"), "An event is no chat."),
        **dict.fromkeys(("strangers", "pairing"), "Only the server talks."),
        "sent_while_down": "Only each entity's last state can be known: see test_homeassistant.py.",
    }

    def __init__(self, server):
        super().__init__()
        self.port, self._relayed, self.token = server, self.relay(server), request(server, "POST", "/tests").json
        self.owner = Sensor(server, self.token, f"sensor.s{os.urandom(4).hex()}")

    @staticmethod
    @contextlib.contextmanager
    def server(folder):
        python, port = CACHE / "homeassistant/bin/python", free_port()
        assert python.exists(), "Home Assistant is not installed: run scripts/install-counterparts"
        argv = [python, "-I", Path(__file__).parents[1] / "home_assistant_main.py", folder, str(port)]
        with running(argv, lambda: answers(f"http://127.0.0.1:{port}/tests"), folder / "log", env={"HOME": folder}):
            yield port

    @staticmethod
    def fits(part):
        return adapter.HomeAssistant.fits(None, part)

    @staticmethod
    def shown(part):
        message = to_markdown(part)
        assert len(message.encode()) <= 3000
        return shown_by_commonmark(message)

    def calls(self):
        return request(self.port, "GET", "/tests").json["calls"]

    def variables(self):
        return {
            "HASS_URL": f"http://127.0.0.1:{self._relayed}/",
            "HASS_TOKEN": self.token,
            "HASS_WATCH_ENTITIES": self.owner.entity,
            "HASS_TITLE": self.owner.entity,
            "HASS_COOLDOWN_SECONDS": "0",
        }

    def wrong_credentials(self):
        return {"HASS_TOKEN": "not.the.token"}

    def stranger(self):
        stranger = Sensor(self.port, self.token, "sensor.unwatched")
        stranger.target = "notify.unknown"
        return stranger
