"""Tasks as they are stored, and questions about them."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict, astuple

from hermes.core.errors import HermesError
from hermes.core.profile import Account
from hermes.core.tool import Json
from hermes.kanban.schema import MIGRATIONS
from hermes.profiles.account import make_root
from hermes.storage.database import connect, explain

Status = Literal["triage", "todo", "ready", "running", "blocked", "done", "archived"]
STATUSES: tuple[Status, ...] = get_args(Status)
BY_HAND = "by hand"
"""The claim of a person."""
SEEN_BY = """(:viewer IN (created_by, assignee) OR id IN (
    SELECT parent FROM links JOIN tasks AS own ON own.id = child WHERE :viewer IN (own.created_by, own.assignee)))"""


class Task(Struct, frozen=True):
    id: str
    board: str
    title: str
    body: str = ""
    assignee: str | None = None
    status: Status = "todo"
    priority: int = 0
    tenant: str | None = None
    created_by: str = ""
    """A profile."""
    origin: str = ""
    """The chat, among that profile's places, that hears of its end."""
    workspace: str = "scratch"
    """Or `dir:FOLDER`, or `worktree:REPOSITORY`."""
    skills: str = ""
    idempotency_key: str | None = None
    max_runtime: int | None = None
    created_at: float = 0
    result: str | None = None
    completed_at: float | None = None
    reason: str | None = None
    """Why it is blocked."""
    claim: str | None = None
    """Names the one attempt whose verdict counts."""
    lease_from: float = 0
    """By the claim's `lease_clock`."""
    lease_seconds: float = 0
    not_before: float = 0
    tries: str = ""
    """How each attempt since the last unblocking went wrong, with spaces between."""


class Event(Struct, frozen=True):
    id: int
    task: str
    at: float
    kind: str
    author: str
    text: str
    is_news: bool


def lease_clock(claim: str | None) -> float:
    """A worker's time is counted since the machine started, which nobody can set. A person's claim outlasts that."""
    return time.time() if claim == BY_HAND else time.monotonic()


def board_path(account: Account) -> Path:
    return account.root / "board.db"


@contextlib.contextmanager
def opened_board(account: Account) -> Iterator[Connection]:
    make_root(account)
    try:
        with contextlib.closing(connect(board_path(account), MIGRATIONS, lambda _: None)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise explain(board_path(account), error) from error


def select(connection: Connection, where: str = "1", **values: Any) -> list[Task]:
    """The most urgent first, then the oldest."""
    rows = connection.execute(f"SELECT * FROM tasks WHERE {where} ORDER BY priority DESC, rowid", values)
    return [Task(*row) for row in rows]


def matching(connection: Connection, viewer: str | None, **wanted: str | None) -> list[Task]:
    conditions = [f"{field} = :{field}" for field, value in wanted.items() if value]
    conditions += ["status != 'archived'"] * (not wanted.get("status")) + [SEEN_BY] * bool(viewer)
    return select(connection, " AND ".join(conditions), viewer=viewer, **wanted)


def find(connection: Connection, task_id: str, viewer: str | None = None) -> Task:
    """To an agent, a task that it may not see is as one that does not exist."""
    for task in select(
        connection, f"id = :id AND {SEEN_BY if viewer else 1}", id=task_id.strip().lower(), viewer=viewer
    ):
        return task
    raise HermesError(
        f"There is no task '{task_id}'{' that you made or hold' if viewer else '. See `hermes kanban list`'}."
    )


def save(connection: Connection, task: Task) -> Task:
    updates = ", ".join(f"{field} = excluded.{field}" for field in Task.__struct_fields__[1:])
    marks = ", ".join("?" * len(Task.__struct_fields__))
    connection.execute(f"INSERT INTO tasks VALUES ({marks}) ON CONFLICT (id) DO UPDATE SET {updates}", astuple(task))
    return task


def parents_of(connection: Connection, task: Task) -> list[Task]:
    return select(connection, "id IN (SELECT parent FROM links WHERE child = :id)", id=task.id)


def children_of(connection: Connection, task: Task, viewer: str | None = None) -> list[Task]:
    where = f"id IN (SELECT child FROM links WHERE parent = :id) AND {SEEN_BY if viewer else 1}"
    return select(connection, where, id=task.id, viewer=viewer)


def record(connection: Connection, task: Task, kind: str, author: str, text: str = "") -> None:
    values = task.id, time.time(), kind, author, text, kind in ("done", "blocked")
    connection.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)


def events(connection: Connection, where: str, **values: Any) -> list[Event]:
    return [Event(*row) for row in connection.execute(f"SELECT * FROM events WHERE {where} ORDER BY id", values)]


def summary(task: Task) -> Json:
    hidden = ("origin", "claim", "lease_from", "lease_seconds", "not_before", "tries")
    return {key: value for key, value in asdict(task).items() if key not in hidden} | {"skills": task.skills.split()}


def details(connection: Connection, task: Task, viewer: str | None = None) -> Json:
    """Of a task that an agent sees only as a parent, it gets the result and nothing else."""
    if viewer and viewer not in (task.created_by, task.assignee):
        return _as_parent(task)
    history = events(connection, "task = :id", id=task.id)
    return summary(task) | {
        "parents": [_as_parent(each) for each in parents_of(connection, task)],
        "children": [each.id for each in children_of(connection, task, viewer)],
        "comments": [{"author": each.author, "body": each.text} for each in history if each.kind == "comment"],
        "events": [{"at": each.at, "kind": each.kind, "text": each.text} for each in history if each.kind != "comment"],
    }


def _as_parent(task: Task) -> Json:
    return {"id": task.id, "title": task.title, "status": task.status, "result": task.result}
