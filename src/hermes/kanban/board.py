"""All that changes a task. Each change is one transaction, so any number of processes can share the board."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from msgspec.structs import replace

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.text import one_line, well_formed
from hermes.kanban.tasks import Status, Task, children_of, find, lease_clock, parents_of, record, save, select
from hermes.storage.database import transaction

_OPEN: tuple[Status, ...] = ("triage", "todo", "ready", "running", "blocked")


class Board:
    def __init__(self, connection: Connection, author: str, *, viewer: str | None = None) -> None:
        """With a `viewer`, only the tasks that this profile made or holds can be changed."""
        self._db = connection
        self._author = author
        self._viewer = viewer

    def create(self, draft: Task, parents: Sequence[str] = ()) -> Task:
        if not draft.title.strip():
            raise HermesError("A task needs a title.")
        with transaction(self._db):
            same = "board = :board AND created_by = :by AND idempotency_key = :key AND status != 'archived'"
            for earlier in select(self._db, same, board=draft.board, by=draft.created_by, key=draft.idempotency_key):
                return earlier
            sql = "SELECT count(*) FROM tasks WHERE created_by = ? AND status NOT IN ('done', 'archived')"
            if self._db.execute(sql, (draft.created_by,)).fetchone()[0] >= limits.OPEN_TASKS:
                raise HermesError(f"The limit of {limits.OPEN_TASKS:,} open tasks for one profile is reached.")
            task = replace(draft, id=f"t_{os.urandom(4).hex()}", created_at=time.time(), body=_text(draft.body))
            while select(self._db, "id = :id", id=task.id):
                task = replace(task, id=f"t_{os.urandom(4).hex()}")
            task = save(self._db, replace(task, title=one_line(well_formed(draft.title), 300)))
            record(self._db, task, "created", self._author)
            for parent in parents:
                self._link(find(self._db, parent, self._viewer), task)
            return self._settle(task)

    def link(self, parent: str, child: str) -> Task:
        with self._changing(child, "linked", "triage", "todo", "ready", "blocked") as task:
            self._link(find(self._db, parent, self._viewer), task)
            return self._settle(task)

    def unlink(self, parent: str, child: str) -> Task:
        with self._changing(child, "unlinked", *_OPEN) as task:
            if not self._db.execute("DELETE FROM links WHERE parent = ? AND child = ?", (parent, task.id)).rowcount:
                raise HermesError(f"{parent} is not a parent of {task.id}.")
            return self._settle(task)

    def assign(self, task_id: str, assignee: str | None) -> Task:
        with self._changing(task_id, "assigned", "triage", "todo", "ready", "blocked") as task:
            record(self._db, task, "assigned", self._author, assignee or "nobody")
            return save(self._db, replace(task, assignee=assignee, tries="", not_before=0))

    def comment(self, task_id: str, text: str) -> Task:
        if not text.strip():
            raise HermesError("The comment is empty.")
        with self._changing(task_id, "commented on", *_OPEN, "done", "archived") as task:
            record(self._db, task, "comment", self._author, _text(text))
            return task

    def claim(self, task_id: str, seconds: float, claim: str) -> Task:
        with self._changing(task_id, "claimed", "ready") as task:
            record(self._db, task, "claimed", self._author)
            return save(self._db, _leased(replace(task, status="running", claim=claim), seconds))

    def extend(self, task_id: str, seconds: float, note: str, claim: str | None = None) -> Task:
        with self._changing(task_id, "kept alive", "running", claim=claim) as task:
            record(self._db, task, "heartbeat", self._author, _text(note))
            is_fixed = task.max_runtime is not None
            return save(self._db, task if is_fixed else _leased(task, seconds))

    def complete(self, task_id: str, result: str, claim: str | None = None) -> Task:
        with self._changing(task_id, "completed", *_OPEN, claim=claim) as task:
            task = replace(task, status="done", result=_text(result), completed_at=time.time(), reason=None, claim=None)
            record(self._db, save(self._db, task), "done", self._author)
            for child in children_of(self._db, task):
                self._settle(child)
            return task

    def block(self, task_id: str, reason: str, claim: str | None = None) -> Task:
        with self._changing(task_id, "blocked", "triage", "todo", "ready", "running", claim=claim) as task:
            return self._block(task, _text(reason))

    def unblock(self, task_id: str) -> Task:
        with self._changing(task_id, "unblocked", "blocked", "triage") as task:
            record(self._db, task, "unblocked", self._author)
            return self._settle(replace(task, status="todo", reason=None, tries="", not_before=0))

    def hold(self, task_id: str) -> Task:
        with self._changing(task_id, "held", "todo", "ready", "running", "blocked") as task:
            record(self._db, task, "held", self._author)
            return save(self._db, replace(task, status="triage", reason=None, claim=None))

    def reopen(self, task_id: str) -> Task:
        """Its children that have not begun wait for it again."""
        with self._changing(task_id, "reopened", "done") as task:
            record(self._db, task, "reopened", self._author, task.result or "")
            task = self._settle(replace(task, status="todo", result=None, completed_at=None, tries="", not_before=0))
            for child in children_of(self._db, task):
                self._settle(child)
            return task

    def archive(self, task_id: str) -> Task:
        with self._changing(task_id, "archived", *_OPEN, "done") as task:
            record(self._db, task, "archived", self._author)
            return save(self._db, replace(task, status="archived", claim=None))

    def release(self, task_id: str, claim: str | None, how: str, why: str, *, most: int | None, pause: float) -> Task:
        """An attempt has ended without a verdict. After `most` that ended in this way, a person must look."""
        with self._changing(task_id, "released", "running", claim=claim) as task:
            task = replace(
                task, claim=None, tries=f"{task.tries} {how}".strip()[-1000:], not_before=time.time() + pause
            )
            record(self._db, task, how, self._author, why)
            if most and (count := task.tries.split().count(how)) >= most:
                return self._block(task, f"{why} That has happened {count} times. See `hermes kanban log {task.id}`.")
            return self._settle(replace(task, status="todo"))

    @contextlib.contextmanager
    def _changing(self, task_id: str, verb: str, *allowed: Status, claim: str | None = None) -> Iterator[Task]:
        with transaction(self._db):
            task = find(self._db, task_id, self._viewer)
            if self._viewer and self._viewer not in (task.created_by, task.assignee):
                raise HermesError(f"{task.id} is another profile's, so it cannot be {verb} by you.")
            if claim and task.claim != claim:
                raise HermesError(f"You no longer hold {task.id}: it is {task.status}. Stop working on it.")
            if task.status not in allowed:
                raise HermesError(f"{task.id} is {task.status}, so it cannot be {verb}.")
            yield task

    def _link(self, parent: Task, child: Task) -> None:
        above = """WITH RECURSIVE above (id) AS (SELECT ?1 UNION SELECT parent FROM links JOIN above ON child = id)
                   SELECT 1 FROM above WHERE id = ?2"""
        if self._db.execute(above, (parent.id, child.id)).fetchone():
            raise HermesError(f"That would be a cycle: {parent.id} already waits for {child.id}, or is that task.")
        if parent.board != child.board:
            raise HermesError(f"{parent.id} is on the board '{parent.board}'. A task's parents must be on its own.")
        self._db.execute("INSERT OR IGNORE INTO links VALUES (?, ?)", (parent.id, child.id))

    def _settle(self, task: Task) -> Task:
        """A task that waits is ready once all its parents are done."""
        if task.status in ("todo", "ready"):
            is_ready = all(each.completed_at for each in parents_of(self._db, task))
            task = replace(task, status="ready" if is_ready else "todo")
        return save(self._db, task)

    def _block(self, task: Task, reason: str) -> Task:
        record(self._db, task, "blocked", self._author, reason)
        return save(self._db, replace(task, status="blocked", reason=reason, claim=None))


def _leased(task: Task, seconds: float) -> Task:
    return replace(task, lease_from=lease_clock(task.claim), lease_seconds=seconds)


def _text(text: str) -> str:
    if len(text) > limits.TASK_TEXT_CHARACTERS:
        raise HermesError(f"That is over the limit of {limits.TASK_TEXT_CHARACTERS:,} characters. Shorten it.")
    return well_formed(text).strip()
