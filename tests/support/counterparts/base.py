"""The other end of a platform, as the contract test sees it: a server, a bot's account there, and people."""

import contextlib
import math
from abc import ABC, abstractmethod

from support.command import wait_until
from support.relay import Relay


class Chat(ABC):
    """A person's conversation with the bot, or one thread of it."""

    target: str
    """For `hermes send`, after the platform's name."""
    private: tuple[str, ...]
    """The ids of the person and the chat, which no log or session may hold."""

    @abstractmethod
    def say(self, text, file=None):
        """`file` is a name and its bytes."""

    @abstractmethod
    def texts(self):
        """What the bot has said here, as the person sees it."""

    @abstractmethod
    def files(self):
        """The name and the bytes of each that the bot has sent here."""

    def new_thread(self):
        """Another `Chat` of the same person's."""
        raise NotImplementedError

    def redeliver(self):  # noqa: B027 (optional)
        """Offer the last message again. Where the bot keeps a cursor, the test turns that back itself."""

    def press(self, label):
        """Press that button under the bot's latest message. False where there are no buttons."""
        return False

    def all_texts(self):
        """With those in any thread, for a platform where a message that answers none begins a new one."""
        return self.texts()

    def asked(self, text, file=None):
        """The next thing that the bot says."""
        before = len(self.texts())
        self.say(text, file)
        return wait_until(lambda: self.texts()[before:])[0]


class Counterpart(ABC):
    """Made anew for each test. It leads the bot's connections through `self.relay`, and the people's around it."""

    platform: str
    is_real = False
    """Its server is then the real program, which is started once and needs `scripts/install-counterparts`."""
    not_applicable: dict[str, str] = {}
    """Cases of the contract, by their names without `test_`, each with the reason."""
    longest = 5000
    """More characters than go into one message."""

    adds_signs = False
    """People see more than the text: a link's address after its label, or `>` before a quote."""

    owner: Chat
    """With someone on the allow-list."""

    def __init__(self):
        self.opened = contextlib.ExitStack()
        self._relays = []

    @staticmethod
    @abstractmethod
    def server(folder):
        """A context manager. What it yields is passed to the constructor."""

    @abstractmethod
    def variables(self):
        """For .env: the bot's credentials, the allow-list and the server's address."""

    @abstractmethod
    def wrong_credentials(self):
        """Variables in place of some of those."""

    @abstractmethod
    def stranger(self):
        """A `Chat` with someone who is not on the allow-list."""

    @staticmethod
    @abstractmethod
    def fits(part):
        """The adapter's own answer."""

    @staticmethod
    @abstractmethod
    def shown(part):
        """What people see of a part as the adapter renders it. It fails if that is too long, not valid, or pings."""

    def slow_down(self):  # noqa: B027 (optional)
        """Have the server refuse the bot's next message as one too many, and name a short wait."""

    def relay(self, port):
        """The port for the bot to use instead."""
        self._relays.append(self.opened.enter_context(Relay(port)))
        return self._relays[-1].port

    @property
    def bytes_carried(self):
        return sum(each.bytes_carried for each in self._relays)

    @contextlib.contextmanager
    def outage(self):
        with contextlib.ExitStack() as cut:
            for each in self._relays:
                cut.enter_context(each.cut())
            yield

    def answer_late(self, seconds):
        for each in self._relays:
            each.answer_lag = seconds

    @contextlib.contextmanager
    def stalled(self, size):
        """A connection hangs once more than `size` bytes come at once. Yields a function that says if one has."""
        (relay,) = self._relays
        relay.stalls_over = size
        try:
            yield lambda: relay.has_stalled
        finally:
            relay.stalls_over = math.inf

    def set_up(self, hermes, profile="default", **changes):
        """Write the profile's .env. An empty value is not set."""
        lines = (f"{name}='{value}'\n" for name, value in (self.variables() | changes).items() if value)
        hermes.write(".env", "".join(lines), profile)
