"""Completion of commands, skills and `@file`."""

import contextlib
import itertools
import os
import re
from collections import deque
from collections.abc import Callable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from hermes.core.errors import HermesError
from hermes.core.profile import Account
from hermes.core.text import one_line
from hermes.host.personalities import NONE, personalities
from hermes.host.session import Session
from hermes.host.slash.table import all_commands
from hermes.tui.skins import skin_names
from hermes.tui.status import Status

_SEARCHED_FILES, _OFFERED = 5000, 100
_NOT_SEARCHED = ("node_modules", "__pycache__", "venv", "target")


class ChatCompleter(Completer):
    def __init__(self, status: Callable[[], Status | None]) -> None:
        self._status = status

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if not (status := self._status()):
            return
        before = document.text_before_cursor
        with contextlib.suppress(HermesError, OSError):
            if mention := re.search(r'(?<!\S)@(?:"([^"]*)|([^\s"]*))\Z', before[-1000:]):
                paths = _paths(status.folder, status.session.profile.account, mention[1] or mention[2] or "")
                for path in itertools.islice(filter(str.isprintable, paths), _OFFERED):
                    yield Completion(f'@"{path}"' if " " in path else f"@{path}", -len(mention[0]), path)
            elif typed := re.fullmatch(r"(?:/(\w+) +)?([/\w:-]*)", before.lower()):
                offers = _arguments(status.session, typed[1]) if typed[1] else _commands(status.session, typed[2])
                for name, summary in offers.items():
                    if name.lower().startswith(typed[2]):
                        yield Completion(name, -len(typed[2]), display_meta=one_line(summary, 200))


def _commands(session: Session, typed: str) -> dict[str, str]:
    if not typed.startswith("/"):
        return {}
    offers = {}
    for command in all_commands(session):
        name = next((each for each in command.names if each.startswith(typed[1:])), command.names[0])
        offers[f"/{name}"] = command.summary
    skills = {f"/{skill.name}": skill.description for skill in session.skills().offered()}
    return offers | {name: summary for name, summary in sorted(skills.items()) if name not in offers}


def _arguments(session: Session, command: str) -> dict[str, str]:
    if command == "skin":
        return dict.fromkeys(skin_names(session.profile), "")
    return dict.fromkeys([*sorted(personalities(session.profile)), NONE], "") if command == "personality" else {}


def _paths(folder: str, account: Account, typed: str) -> Iterator[str]:
    """Names that begin so in the folder that is typed, and then names below it that hold those letters."""
    start = typed[: typed.rfind("/") + 1]
    part = typed[len(start) :].lower()
    waiting, seen = deque([start]), 0
    while waiting and seen < _SEARCHED_FILES:
        shown = waiting.popleft()
        where = os.path.join(folder, account.expand(shown))
        with contextlib.suppress(OSError), os.scandir(where) as listing:
            entries = list(itertools.islice(listing, _SEARCHED_FILES))
            seen += len(entries)
            for entry in sorted(entries, key=lambda each: (not each.name.lower().startswith(part), each.name)):
                if entry.name.startswith(".") and not part.startswith("."):
                    continue
                path = shown + entry.name + "/" * entry.is_dir()
                if part in entry.name.lower():
                    yield path
                if part and entry.is_dir(follow_symlinks=False) and entry.name not in (*_NOT_SEARCHED, ".git"):
                    waiting.append(path)
