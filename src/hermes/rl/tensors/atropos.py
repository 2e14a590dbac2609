"""An Atropos trajectory server, from the side of an environment."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Sequence

import msgspec

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.tool import Json
from hermes.net.http import Http
from hermes.rl.tensors.sequence import TokenSequence

_NOT_TRAINED, _NO_LOGPROB = -100, 1.0
_BATCHES_AHEAD = 3
_NUMBERS = {"info": ("batch_size", "max_token_len"), "status": ("queue_size",)}


class Atropos:
    def __init__(self, profile: Profile, url: str, name: str, notify: Callable[[str], None]) -> None:
        self._profile = profile
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._name = name
        self._notify = notify
        self._http = Http()
        self._one_at_a_time = asyncio.Lock()
        self._id: int | None = None

    async def connect(self) -> None:
        self._info = await self._ask("info")
        if self._info["batch_size"] < 1:
            self._notify(f"Waiting for a trainer to register at {self._url}.")
        while self._info["batch_size"] < 1:
            await asyncio.sleep(1)
            self._info = await self._ask("info")

    async def send(self, sequences: Sequence[TokenSequence], rewards: Sequence[float]) -> bool:
        """False if one of them is too long for the trainer: to cut it would part the reward from its cause."""
        if any(len(each.tokens) > self._info["max_token_len"] for each in sequences):
            return False
        group: Json = {
            "tokens": [each.tokens for each in sequences],
            "masks": [
                [token if is_own else _NOT_TRAINED for token, is_own in zip(each.tokens, each.mask, strict=True)]
                for each in sequences
            ],
            "scores": rewards,
        }
        pairs = (pair for each in sequences for pair in zip(each.mask, each.logprobs, strict=True))
        if all(value is not None for is_own, value in pairs if is_own):
            group["inference_logprobs"] = [
                [_NO_LOGPROB if value is None else value for value in each.logprobs] for each in sequences
            ]
        async with self._one_at_a_time:
            await self._wait_for_trainer(len(sequences))
            await self._ask("scored_data", group | {"env_id": self._id})
        return True

    async def close(self) -> None:
        try:
            if self._id is not None:
                await self._ask("disconnect-env", {"env_id": self._id})
        finally:
            await self._http.close()

    async def _wait_for_trainer(self, size: int) -> None:
        """Until it has begun, and while it is so far behind that more groups would only grow stale."""
        own = {
            "desired_name": self._name,
            "group_size": size,
            "max_token_length": self._info["max_token_len"],
            "weight": 1,
        }
        for seconds in itertools.count():
            if self._id is None:
                self._id = (await self._ask("register-env", own)).get("env_id")
            queued = (await self._ask("status"))["queue_size"] * size
            if self._id is not None and queued < _BATCHES_AHEAD * self._info["batch_size"]:
                return
            if seconds == 10:
                self._notify(f"Waiting for the trainer at {self._url} to take a batch.")
            await asyncio.sleep(1)

    async def _ask(self, path: str, body: Json | None = None) -> Json:
        url, data = f"{self._url}/{path}", None if body is None else msgspec.json.encode(body)
        async with self._http.stream(self._profile, url, {"content-type": "application/json"}, data, 120) as response:
            reply = await response.read(limits.ERROR_BODY_BYTES)
        with contextlib.suppress(ValueError, RecursionError):
            answer: Json = msgspec.json.decode(reply, type=dict)
            if response.status == 200 and all(isinstance(answer.get(name), int) for name in _NUMBERS.get(path, ())):
                return answer
        raise HermesError(
            f"{url} answered {response.status}: {reply[:200].decode(errors='replace')}. Is it Atropos's `run-api`?"
        )
