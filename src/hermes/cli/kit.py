"""What the subcommands share: their profile, their verbs, and the ways in which they print and ask."""

import argparse
import contextlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes.core.clock import time_zone
from hermes.core.errors import HermesError, UsageError
from hermes.core.events import Event, Notice
from hermes.core.language import plain_answer, translated
from hermes.core.layout import cell_width, columns, padded
from hermes.core.profile import Account, Profile
from hermes.core.text import printable
from hermes.profiles.account import current_account, make_root
from hermes.profiles.load import Loaded, chosen_name, open_profile, read_profile
from hermes.tui.output import language, show_answer, show_notice, translate

if TYPE_CHECKING:
    from sqlite3 import Connection

Options = argparse.Namespace
Handler = Callable[[Options], int | None]
# The headings under which Hermes's own words stand. Under any other it is data, which is never translated.
_OWN_WORDS = (
    *("95% interval", "Available", "By", "Configured", "Cost", "Day", "Delivery", "Enabled", "Error", "From"),
    *("Gateway", "Isolation", "Key", "Kind", "Lacks", "Model", "Next run", "Part", "Pass rate", "Paused", "Problem"),
    *("Refused", "Repeat", "Run", "Service", "Source", "State", "Status", "Trajectories", "Waiting", "Way across"),
    "Will fire",
)


def chosen_profile(options: Options) -> Profile:
    return open_profile(current_account(), options.profile)


def chosen(options: Options) -> tuple[Account, str]:
    """For a command that must work while the profile's settings are broken."""
    account = current_account()
    return account, chosen_name(account, options.profile)


def named_or_chosen(options: Options) -> tuple[Account, str]:
    account = current_account()
    return account, chosen_name(account, options.profile if options.name is None else options.name)


@contextlib.contextmanager
def opened_database(profile: Profile) -> Iterator["Connection"]:
    from hermes.journal.opening import connected

    make_root(profile.account)
    with connected(profile.home, show_notice) as connection:
        yield connection


def settings_of(options: Options) -> Loaded:
    """For a command that only looks at the settings, and so should not make a password manager ask."""
    return read_profile(*chosen(options), runs_commands=False)


class Verbs:
    """The verbs of one command. A handler's name is its verb, and its docstring is its help."""

    def __init__(self, parser: argparse.ArgumentParser, default: Handler | None = None) -> None:
        self._verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=default is None)
        parser.set_defaults(run=default, json=False)

    def add(self, handler: Handler, *aliases: str, json: bool = False, yes: bool = False) -> argparse.ArgumentParser:
        name = handler.__name__.strip("_").replace("_", "-")
        parser = self._verbs.add_parser(name, aliases=aliases, help=handler.__doc__, description=handler.__doc__)
        parser.set_defaults(run=handler)
        if json:
            add_json_flag(parser)
        if yes:
            add_yes_flag(parser)
        return parser

    def add_module(self, name: str, module: str, summary: str) -> None:
        """A verb that has a module of its own, loaded only if it is chosen."""
        self._verbs.add_parser(name, module=module, help=summary, description=summary)


def path_of(given: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(given)))


def output_path(given: str | None, folder: Path, name: str) -> Path:
    """Where `-o` points. If that is a folder, or nothing, the file is called `name`."""
    path = path_of(given) if given else folder
    return path / name if path.is_dir() else path


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_yes_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")


def show_notices(event: Event) -> None:
    if isinstance(event, Notice):
        show_notice(event.text)


def as_minute(moment: float, profile: Profile | None) -> str:
    """In the profile's time zone, or else the machine's."""
    return f"{datetime.fromtimestamp(moment, time_zone(profile.config.timezone) if profile else None):%Y-%m-%d %H:%M}"


def print_json(data: Any) -> None:
    show_answer(json.dumps(data, indent=2, ensure_ascii=False, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """An empty cell shows a dash."""
    spoken = language()
    cells = [[_cell(value, name, spoken) for name, value in zip(header, row, strict=True)] for row in rows]
    show_answer("\n".join(columns([[_cell(translated(name, spoken)) for name in header], *cells])))


def print_fields(fields: dict[str, object]) -> None:
    show_answer("\n".join(field_lines(fields)))


def field_lines(fields: dict[str, object], least_width: int = 0) -> list[str]:
    spoken = language()
    labels = {name: translated(name, spoken) + ":" for name in fields}
    width = max(least_width, *(cell_width(each) + 1 for each in labels.values()))
    return [padded(labels[name], width) + _cell(value, name, spoken) for name, value in fields.items()]


def has_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def ask_line(prompt: str) -> str:
    print(printable(translate(prompt)), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def ask_secret(prompt: str) -> str:
    import getpass

    return getpass.getpass(translate(prompt))


def is_agreed(question: str) -> bool:
    return plain_answer(ask_line(f"{question} [y/N] ")) in ("y", "yes")


def confirm(options: Options, question: str) -> None:
    """Go on only after a yes, or with `--yes`."""
    if options.yes:
        return
    if not has_terminal():
        raise UsageError(f"{question} There is no terminal to ask in; pass --yes to go ahead.")
    if not is_agreed(question):
        raise HermesError("Nothing was changed.")


def open_in_editor(account: Account, file: Path) -> None:
    editor = account.environ.get("VISUAL") or account.environ.get("EDITOR") or ("vi" if has_terminal() else "")
    if not editor:
        raise UsageError(f"There is no terminal, and EDITOR is not set. The file is {account.show(file)}.")
    if not file.exists():
        file.touch(0o600)
    if code := subprocess.call(f"{editor} {shlex.quote(str(file))}", shell=True):
        raise HermesError(f"The editor `{editor}` ended with exit code {code}. Set EDITOR to the one you use.")


def _cell(value: object, heading: str = "", spoken: str = "") -> str:
    text = "—" if value is None or value == "" else str(value)
    return printable(translated(text, spoken) if heading in _OWN_WORDS else text).replace("\n", " ").replace("\t", " ")
