"""A real session in the test's own process: the same path as the command's, without its start-up."""

import asyncio
import contextlib

from hermes.core.events import ask_nobody
from hermes.host.host import Host
from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from support.scripted_model import call, say


class Agent:
    """Opens at its first turn, so that a test can first change the profile, `env`, `tools` or `ask`."""

    def __init__(self, hermes, model):
        self.events = []
        self.env = {}
        self.profile = None
        self.tools = ()
        self.ask = ask_nobody
        self.session = None
        self._hermes = hermes
        self._model = model
        self._runner = asyncio.Runner()
        self._open = contextlib.AsyncExitStack()

    async def open(self):
        if self.session is None:
            profile = open_profile(current_account(self._hermes.env | self.env), self.profile)
            host = await self._open.enter_async_context(Host())
            cwd = str(self._hermes.project)
            session = await host.open_session(profile, cwd, self.events.append, self.ask, extra_tools=self.tools)
            self.session = await self._open.enter_async_context(session)
        return self.session

    def drive(self, coroutine):
        return self._runner.run(coroutine)

    def turn(self, *replies, text="go"):
        if replies:
            self._model.will(*replies)
        return self.drive(self.drive(self.open()).run(text))

    def call(self, name, /, **arguments):
        """What the model is told when it makes this call."""
        result = self.turn(call(name, **arguments), say("ok"))
        assert result.outcome == "done", result
        return self._model.results[-1]

    def shell(self, command, **arguments):
        return self.call("terminal", command=command, **arguments)

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def close(self):
        self.drive(self._open.aclose())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._runner:
            self.close()
