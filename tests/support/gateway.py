"""A real `hermes gateway run`, and what its tests share."""

import contextlib
import json
import re
import signal
import sqlite3

from support.command import wait_until
from support.scripted_model import say, text_of


def last_words(request):
    """The user's latest message, without the time that travels with it."""
    said = next(each for each in reversed(request["messages"]) if each["role"] == "user")
    return re.sub(r"\n\n\[Sent .*\]$", "", text_of(said))


def echo(request):
    return say(f"echo {last_words(request)}")


def with_bot(hermes, model, telegram, /, profile="default", env="TELEGRAM_ALLOWED_USERS=1", **sections):
    """Set a profile up with a model and a new bot."""
    bot = telegram.new_bot()
    hermes.configure(model, profile, platforms={"telegram": {"extra": {"base_url": telegram.url}}}, **sections)
    hermes.write(".env", f"TELEGRAM_BOT_TOKEN={bot.token}\n{env}\n", profile)
    return bot


class Gateway:
    def __init__(self, hermes):
        self._hermes = hermes
        self._log = hermes.home.parent / "gateway-output"
        self.process = None

    def start(self, *arguments, profile="default", wait=True):
        """With `wait`, until each of that profile's platforms is connected."""
        with open(self._log, "ab") as log:
            self.process = self._hermes.start("-p", profile, "gateway", "run", *arguments, stdout=log, stderr=log)
        if wait:
            self.wait_for(profile)
        return self

    def wait_for(self, profile="default", state="connected"):
        def is_there():
            assert self.process.poll() is None, self.output
            platforms = self.platforms(profile)
            return platforms and all(each["state"] == state for each in platforms.values()) and platforms

        return wait_until(is_there)

    def platforms(self, profile="default"):
        try:
            status = json.loads((self._hermes.profile_home(profile) / "gateway_state.json").read_text())
        except FileNotFoundError:
            return {}
        return status["platforms"] if status["pid"] == self.process.pid else {}

    def kill(self):
        self.process.kill()
        self.process.wait()

    def kill_between_sends(self):
        """A kill between a send and its record repeats the message, on a platform that has no idempotency key."""
        sends = "SELECT 1 FROM outbox WHERE body IS NOT NULL UNION SELECT 1 FROM inbox WHERE draft LIKE '?%'"
        wait_until(lambda: not stored(self._hermes, sends))
        self.kill()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(30) == 0, self.output

    @property
    def output(self):
        return self._log.read_text() if self._log.exists() else ""


def asked(bot, text, *, chat=None, topic=None, sender=1, **more):
    """The next thing that the bot says there."""
    before = len(bot.texts(chat or sender, topic))
    bot.say(text, sender, chat, topic, **more)
    return wait_until(lambda: bot.texts(chat or sender, topic)[before:])[0]


def stored(hermes, query):
    with contextlib.closing(sqlite3.connect(hermes.root / "sessions.db", timeout=30)) as connection:
        return connection.execute(query).fetchall()


def history(model):
    return [text_of(each).partition("\n\n[Sent")[0] for each in model.steps[-1].request["messages"][1:]]
