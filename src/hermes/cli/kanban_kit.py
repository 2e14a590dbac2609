"""What the verbs of `hermes kanban` share."""

import argparse
import contextlib
from collections.abc import Iterator
from sqlite3 import Connection

from msgspec import Struct

from hermes.cli.kit import Options, chosen
from hermes.core.layout import padded
from hermes.core.profile import DEFAULT, Account
from hermes.core.text import one_line
from hermes.kanban.boards import chosen_board
from hermes.kanban.tasks import Task, matching, opened_board
from hermes.tui.output import show_notice, translate

_ICONS = {"triage": "?", "todo": "◻", "ready": "▶", "running": "●", "blocked": "⊘", "done": "✓", "archived": "—"}


class Desk(Struct, frozen=True):
    account: Account
    profile: str
    connection: Connection
    board: str

    def tasks(self, **wanted: str | None) -> list[Task]:
        """With a named profile, only those that its agent would see."""
        return matching(self.connection, None if self.profile == DEFAULT else self.profile, board=self.board, **wanted)

    def mention_the_others(self) -> None:
        if self.profile != DEFAULT and len(matching(self.connection, None, board=self.board)) > len(self.tasks()):
            show_notice(f"That is only what '{self.profile}' made or holds. For all: hermes -p default kanban list")


@contextlib.contextmanager
def opened(options: Options) -> Iterator[Desk]:
    account, name = chosen(options)
    with opened_board(account) as connection:
        wanted = getattr(options, "board", None) or account.environ.get("HERMES_KANBAN_BOARD")
        yield Desk(account, name, connection, chosen_board(connection, wanted))


def add_board_flag(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--board", metavar="SLUG", default=argparse.SUPPRESS, help="by default, the current one")
    return parser


def task_line(task: Task) -> str:
    assignee = task.assignee or translate("(unassigned)")
    status = padded(translate(task.status), 8)
    return f"{_ICONS[task.status]} {task.id}  {status}  {padded(assignee, 16)}  {one_line(task.title, 80)}"
