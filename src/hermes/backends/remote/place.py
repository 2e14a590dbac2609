"""What a remote back end has to provide: a way to start a program there, with its three streams."""

import asyncio
import contextlib
import hashlib
import importlib
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from hermes.core.backend import Sink
from hermes.core.errors import HermesError
from hermes.core.events import Emit, Notice
from hermes.core.profile import Profile
from hermes.core.text import one_line
from hermes.storage.files import make_folder


class Channel(Protocol):
    """The line to one program."""

    async def send(self, data: bytes) -> None: ...

    async def hang_up(self) -> None:
        """Close the program's input."""

    async def receive(self) -> None:
        """Deliver its output until there is no more."""

    async def close(self) -> None:
        """Let go of our end."""


class Place:
    advice = ""
    """What to check when the place cannot be reached."""
    folder = "."
    """Where a session starts unless `terminal.cwd` says otherwise."""
    presence = "read -r"
    """A command that runs there for as long as a session is connected."""
    sandbox = ""
    """The name of what `start` and `stop` act on, which all sessions of the profile share."""
    keys: tuple[str, ...] = ()
    """The variables that it cannot do without."""

    def __init__(self, profile: Profile, cwd: str, emit: Emit) -> None:
        self.profile = profile
        self.config = profile.config.terminal
        self.cwd = cwd
        self._emit = emit
        isolation = profile.config.isolation
        self.is_offline = isolation.level == "strict" and not isolation.network

    def check(self) -> None:
        """Raise if the settings cannot work. It contacts nothing."""
        for name in self.keys:
            if name not in self.profile.secrets:
                raise HermesError(f"The {self.config.backend} back end needs {name} in {self.profile.show('.env')}.")

    async def connect(self) -> None:
        """Prepare this session's end."""

    async def start(self) -> None:
        """Make the sandbox run, unless it does already."""

    async def open(self, argv: Sequence[str], output: Sink, errors: Sink) -> Channel:
        raise NotImplementedError

    async def keep_alive(self) -> None:
        """Called now and then while the session is connected."""

    async def stop(self) -> None:
        """Stop the sandbox: its last session has left."""

    async def disconnect(self) -> None:
        """Undo `connect`, however far it got."""

    def name_sandbox(self, *settings: object) -> None:
        """Another profile, even one of the same name in another root, or other settings never find this one."""
        identity = repr((str(self.profile.home.resolve()), self.config.backend, self.is_offline, settings))
        self.sandbox = f"hermes-{self.profile.name[:30]}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"

    @property
    def records(self) -> Path:
        """A folder in the closed part of the profile."""
        return make_folder(self.profile.home / "backends", self.profile.home)

    def notify(self, text: str) -> None:
        self._emit(Notice(text, is_routine=True))

    async def load_sdk(self) -> None:
        """Import the package that is named like the back end, without holding up other sessions."""
        name = self.config.backend
        try:
            await asyncio.to_thread(importlib.import_module, name)
        except ImportError as error:
            raise HermesError(
                f"The {name} back end needs its SDK ({error}). "
                f"Install it with: {shlex.quote(sys.executable)} -m pip install {name}"
            ) from error

    def failure(self, cause: str) -> HermesError:
        cause = one_line(cause, 500).rstrip(".")
        return HermesError(f"The {self.config.backend} back end failed: {cause}. {self.advice}".strip())

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Whatever an SDK or a program raises must not pass for an error of the command's."""
        try:
            yield
        except HermesError:
            raise
        except TimeoutError as error:
            raise self.failure(str(error) or "no answer in time") from error
        except Exception as error:
            raise self.failure(str(error) or type(error).__name__) from error


def place_of(profile: Profile, cwd: str, emit: Emit) -> Place:
    kind: type[Place] = importlib.import_module(f"hermes.backends.places.{profile.config.terminal.backend}").PLACE
    return kind(profile, cwd, emit)
