"""How many tokens a model can take: what its server said, else the price list, within what the user allows."""

import contextlib
import time
from collections.abc import Mapping

import msgspec

from hermes.core.entries import Assistant
from hermes.core.errors import HermesError
from hermes.core.model import Request
from hermes.core.profile import Profile
from hermes.net.http import Http
from hermes.providers.endpoint import Endpoint
from hermes.storage.files import make_folder, read_bytes, replace_file

# No server's window is under 4,096 tokens, so a short conversation need not wait for the question.
_WORTH_ASKING_AT = 3000
# A local server may be started again with another window at any time.
_FRESH_SECONDS, _FRESH_SECONDS_LOCAL = 7 * 24 * 3600, 3600
_Heard = dict[str, tuple[int | None, float]]


class Window:
    def __init__(self, profile: Profile, endpoint: Endpoint, listed: int | None) -> None:
        self._profile = profile
        self._endpoint = endpoint
        self._listed = listed
        self._file = profile.home / "cache" / "context_lengths.json"
        self._name = f"{endpoint.model} at {endpoint.place}"
        self._said, self._said_at = self._read().get(self._name, (None, 0.0))
        if not self._is_fresh():
            self._said = None

    @property
    def size(self) -> int | None:
        return min(filter(None, (self._said or self._listed, self._endpoint.settings.context_length)), default=None)

    def learn(self, size: int | None) -> None:
        if size:
            self._remember(size)

    async def refresh(self, request: Request, http: Http, headers: Mapping[str, str]) -> None:
        if self._listed or self._is_fresh():
            return
        last = next((each for each in reversed(request.messages) if isinstance(each, Assistant)), Assistant())
        if last.usage.input + last.usage.cached + last.usage.output >= _WORTH_ASKING_AT:
            from hermes.providers.listing import ask_window

            self._remember(await ask_window(self._profile, self._endpoint, http, headers))

    def _is_fresh(self) -> bool:
        return abs(time.time() - self._said_at) < (_FRESH_SECONDS_LOCAL if self._endpoint.is_local else _FRESH_SECONDS)

    def _remember(self, size: int | None) -> None:
        self._said, self._said_at = size, time.time()
        with contextlib.suppress(OSError):  # It is only a cache.
            make_folder(self._file.parent, self._profile.home)
            replace_file(self._file, msgspec.json.encode(self._read() | {self._name: (size, self._said_at)}))

    def _read(self) -> _Heard:
        try:
            return msgspec.json.decode(data, type=_Heard) if (data := read_bytes(self._file)) else {}
        except (HermesError, ValueError):
            return {}
