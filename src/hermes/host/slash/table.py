import re
from collections.abc import Awaitable, Callable

from msgspec import Struct
from msgspec.structs import replace

import hermes.host.slash
from hermes.core.discovery import discover
from hermes.core.entries import Image, User
from hermes.core.errors import HermesError, did_you_mean, nearest
from hermes.host.session import Session
from hermes.host.slash._elsewhere import advice_for
from hermes.journal.sessions import SessionRecord
from hermes.skills.library import folded
from hermes.skills.reading import Reader


class Leave(Struct, frozen=True):
    """Close this session, and open an earlier one, a new one, or none."""

    to: SessionRecord | None = None
    for_good: bool = False


class Redraft(Struct, frozen=True):
    """Put `text` on the input line, where the front end has one."""

    notice: str
    text: str


class Send(Struct, frozen=True):
    """Take a turn on this text, as if the user had typed it."""

    text: str
    images: tuple[Image, ...] = ()

    def in_place_of(self, typed: User) -> User:
        return replace(typed, text=self.text, images=(*self.images, *typed.images))


Outcome = str | Leave | Redraft | Send
Handler = Callable[[Session, str], Awaitable[Outcome]]


class UnknownCommandError(HermesError):
    def __init__(self, word: str, known: list[str]) -> None:
        super().__init__(f"There is no command {word}.{did_you_mean(word.lower(), known)} See /help and /skills.")
        self.is_slip = bool(nearest(word.lower(), known, 0.85))


class SlashCommand(Struct, frozen=True):
    names: tuple[str, ...]
    usage: str
    summary: str
    run: Handler


def slash(*names: str, usage: str = "") -> Callable[[Handler], SlashCommand]:
    """The first name is the command's, and the others are aliases. The docstring is its line in /help."""
    return lambda handler: SlashCommand(names, usage, (handler.__doc__ or "").strip(), handler)


def all_commands(session: Session) -> list[SlashCommand]:
    return sorted((*discover(hermes.host.slash, SlashCommand), *session.commands), key=lambda command: command.names)


def is_command(text: str) -> bool:
    """`/usr/bin is full` is a message."""
    return bool(re.match(r"/\d*[A-Za-z][\w-]*(:[\w-]+)?(\s|$)", text))


async def run_command(session: Session, text: str) -> Outcome:
    word, *argument = text.split(maxsplit=1)
    commands = {f"/{name}": command for command in all_commands(session) for name in command.names}
    if word.lower() in commands:
        outcome = await commands[word.lower()].run(session, "".join(argument).strip())
        if outcome == Leave() and session.plugged:
            await session.plugged.hooks.fire("on_session_reset", None)
        return outcome
    if message := skill_message(session, text):
        return Send(message)
    if advice := advice_for(word[1:].lower(), session.profile.command):
        raise HermesError(f"There is no {word.lower()} here. {advice}")
    known = [*commands, *(f"/{skill.name}" for skill in session.skills().offered())]
    raise UnknownCommandError(word, known)


async def run_once(session: Session, text: str) -> str | Send:
    """For a one-shot, where `/tmp is full` is a question, but a command's misspelt name is an error."""
    try:
        outcome = await run_command(session, text) if is_command(text) else Send(text)
    except UnknownCommandError as error:
        if error.is_slip:
            raise
        return Send(text)
    if isinstance(outcome, Leave):
        raise HermesError(f"{text.split()[0]} works only in a chat. Here, -c and -r choose the session.")
    return outcome.notice if isinstance(outcome, Redraft) else outcome


def skill_message(session: Session, text: str) -> str | None:
    """What `/NAME [INSTRUCTION]` stands for, if there is such a skill."""
    word, *instruction = text.split(maxsplit=1)
    library = session.skills()
    skill = next((each for each in library.everything() if folded(each.name) == folded(word[1:])), None)
    if skill is None:
        return None
    return f"{''.join(instruction).strip() or word}\n\n{Reader(library).as_message(skill)}"
