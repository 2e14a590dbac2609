"""Questions to a chat, approvals among them, answered by a button, a command or a plain reply."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable

from hermes.core.events import Question
from hermes.core.language import Verbatim, plain_answer

Buttons = tuple[tuple[str, str], ...]
_YES = ("y", "yes", "ok", "approve")


class Questions:
    def __init__(self, put: Callable[[str, Buttons], Awaitable[None]], *, is_in_group: bool = False) -> None:
        self._is_in_group = is_in_group
        self._put = put
        self._one_at_a_time = asyncio.Lock()
        self._open: tuple[str, Question, asyncio.Future[str]] | None = None

    @property
    def is_open(self) -> bool:
        return self._open is not None and not self._open[2].done()

    async def ask(self, question: Question, seconds: float, translate: Callable[[str], str] = str) -> str | None:
        async with self._one_at_a_time:
            name = os.urandom(4).hex()  # So that an old question's button cannot answer this one.
            shown = question.worded(translate)
            choices = list(enumerate(shown.choices, 1))
            how = "Reply /approve or /deny, or with a number. " * question.is_approval
            how += "Here I only hear commands, mentions, and replies to my messages." * self._is_in_group
            text = "\n".join([shown.text, *(f"{at}. {choice}" for at, choice in choices), translate(how)])
            answer: asyncio.Future[str] = asyncio.get_running_loop().create_future()
            self._open = name, question, answer
            try:
                await self._put(
                    Verbatim(text.strip()), tuple((choice, f"/answer {name} {number}") for number, choice in choices)
                )
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        return await answer
                return None
            finally:
                self._open = None

    def reply(self, text: str, *, to: str = "") -> str | None:
        """Returns what it was taken to mean, or None if no such question is open."""
        if not self._open or not self.is_open or to not in ("", self._open[0]):
            return None
        _, question, answer = self._open
        word, choices = plain_answer(text), question.choices
        if question.is_approval and word in _YES:
            word = next((each for each in choices if each != "No"), "yes").casefold()
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        named = {name: each for each in choices for name in (each.casefold(), each.casefold().rpartition(" ")[2])}
        answer.set_result(meant := (named if question.is_approval else {}).get(word) or numbered.get(word) or text)
        return meant

    def approve(self, scope: str) -> str | None:
        return self.reply(scope or "yes") if self._open and self._open[1].is_approval else None
