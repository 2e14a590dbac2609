"""From groups of scored rollouts to a trainer. This class is public."""

import contextlib
import logging
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.profiles.ambient import ambient_profile
from hermes.rl.results import AgentResult, Rollout
from hermes.rl.tensors.arrays import ArrayFile
from hermes.rl.tensors.atropos import Atropos
from hermes.rl.tensors.sequence import TokenSequence, as_sequence
from hermes.rl.tensors.template import ChatTokenizer

_logger = logging.getLogger("hermes")


class RLTensorPipe:
    """Open it with `async with`. The profile gives only its proxy and its token for Hugging Face."""

    def __init__(
        self,
        *,
        file: str | os.PathLike[str] | None = None,
        atropos: str | None = None,
        tokenizer: str | os.PathLike[str] | None = None,
        chat_template: str | os.PathLike[str] | None = None,
        name: str = "hermes",
        profile: str | Profile | None = None,
        notify: Callable[[str], None] = _logger.warning,
    ) -> None:
        owner = profile if isinstance(profile, Profile) else ambient_profile(profile)
        if chat_template and not tokenizer:
            raise HermesError("A chat template is of no use without a tokenizer. Name that too.")
        template = Path(os.path.expanduser(chat_template)) if chat_template else None
        hub_token = owner.secrets.get("HF_TOKEN")
        self._tokenizer = ChatTokenizer(os.fspath(tokenizer), template, hub_token) if tokenizer else None
        self._path = Path(os.path.expanduser(file)).absolute() if file else None
        if self._path and self._path.is_dir():
            raise HermesError(f"{self._path} is a folder. Name a file for the arrays, such as groups.npz.")
        self._file: ArrayFile | None = None
        self._atropos = Atropos(owner, atropos, name, notify) if atropos else None
        self.counts: Counter[str] = Counter()
        """Groups: `sent`, or left out as `unscored`, `empty` or, of Atropos alone, `too_long`."""

    def encode(self, result: AgentResult) -> TokenSequence:
        return as_sequence(result, self._tokenizer)

    async def send(self, group: Sequence[Rollout]) -> bool:
        """Rollouts of one task. They are compared with each other, so all of them go or none."""
        sequences, rewards = self.keep(group)
        is_sent = bool(sequences) and (not self._atropos or await self._atropos.send(sequences, rewards))
        if sequences:
            self.counts["sent" if is_sent else "too_long"] += 1
        return is_sent

    def keep(self, group: Sequence[Rollout]) -> tuple[list[TokenSequence], list[float]]:
        """As `send`, but to the file alone. Returns what it has written."""
        rewards = [each.reward for each in group if each.reward is not None]
        if len(rewards) < len(group) or not group or not all(each.result.turns_used for each in group):
            self.counts["unscored" if len(rewards) < len(group) else "empty"] += 1
            return [], []
        sequences = [self.encode(each.result) for each in group]
        if self._file:
            self._file.add(sequences, rewards)
        return sequences, rewards

    async def __aenter__(self) -> Self:
        async with contextlib.AsyncExitStack() as opened:
            if self._atropos:
                opened.push_async_callback(self._atropos.close)
                await self._atropos.connect()
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._file = opened.enter_context(contextlib.closing(ArrayFile(self._path)))
            self._opened = opened.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.aclose()
