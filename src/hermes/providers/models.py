from typing import TYPE_CHECKING

from msgspec import Struct

from hermes.core.events import Ask, Emit
from hermes.core.model import Model, Task
from hermes.core.profile import Profile
from hermes.journal.store import Store
from hermes.net.http import Http
from hermes.providers.chat_completions import ChatCompletions
from hermes.providers.endpoint import resolve_endpoint, wants_embedded
from hermes.providers.retry import Retrying

if TYPE_CHECKING:
    from hermes.providers.embedded.model import EmbeddedModels


class Caller(Struct, frozen=True):
    """On whose behalf a model is asked."""

    profile: Profile
    session: str
    store: Store
    emit: Emit
    ask: Ask


class Models:
    """Gives each profile its model, over what the whole process shares."""

    def __init__(self, http: Http) -> None:
        self._http = http
        self._embedded: EmbeddedModels | None = None

    async def open(self, caller: Caller, task: Task | None = None) -> Model:
        profile, settings = caller.profile, caller.profile.config.model
        model: Model
        if wants_embedded(profile, settings):
            from hermes.providers.embedded.model import EmbeddedModels

            self._embedded = self._embedded or EmbeddedModels()
            model = await self._embedded.open(profile, settings, caller.emit, caller.ask)
        else:
            model = ChatCompletions(profile, resolve_endpoint(profile, settings), self._http)
        return Retrying(model, profile.config.agent.api_max_retries)
