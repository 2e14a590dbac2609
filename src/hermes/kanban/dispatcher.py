"""Frees the tasks whose workers have gone, and starts workers for those that are ready. Several can run at once."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable
from sqlite3 import Connection

from hermes.core.config.kanban import KanbanConfig
from hermes.core.errors import HermesError
from hermes.core.profile import Account
from hermes.kanban.board import Board
from hermes.kanban.tasks import BY_HAND, Task, lease_clock, select
from hermes.kanban.workers import end_worker, start_worker, take_exit_code, task_lock
from hermes.profiles.account import root_lock

_KILLS = 10  # A kill is rarely the task's fault, so it gets more tries than a failure.
_LONGEST_PAUSE = 600


class Dispatcher:
    def __init__(self, account: Account, say: Callable[[str], None]) -> None:
        self._account = account
        self._say = say
        self._children: list[subprocess.Popen[bytes]] = []

    def tick(self, connection: Connection, config: KanbanConfig, cares_for: Callable[[Task], bool]) -> bool:
        """Returns whether any of its tasks is running or about to."""
        self._children = [each for each in self._children if each.poll() is None]
        board = Board(connection, "dispatcher")
        with root_lock(self._account, "dispatch"):  # So that the limit on workers holds among dispatchers too.
            for task in filter(cares_for, select(connection, "status = 'running'")):
                self._check_on(board, task, config)
            self._sweep(connection)
            room = config.max_workers - len(select(connection, "status = 'running' AND claim != :claim", claim=BY_HAND))
            for task in filter(cares_for, ready_tasks(connection)):
                # A wait that is longer than any pause comes from a clock that was ahead.
                if room > 0 and not 0 < task.not_before - time.time() <= _LONGEST_PAUSE:
                    room -= self._start(board, task, config)
        busy = "(status = 'ready' AND assignee NOT NULL) OR (status = 'running' AND claim != :claim)"
        return any(map(cares_for, select(connection, busy, claim=BY_HAND))) or bool(self._children)

    def _check_on(self, board: Board, task: Task, config: KanbanConfig) -> None:
        is_overdue = abs(lease_clock(task.claim) - task.lease_from) > task.lease_seconds
        lock = task_lock(self._account, task.id)
        if task.claim == BY_HAND and not is_overdue:
            return
        if not lock.acquire(wait=False):
            if is_overdue:
                end_worker(self._account, task.id)  # The task is freed once it is seen to be dead.
            return
        code, pause = take_exit_code(lock), 0
        if code == os.EX_TEMPFAIL:
            how, why, most = "deferred", "The model's provider is down or busy.", None
            pause = min(5 * 2 ** task.tries.split().count(how), _LONGEST_PAUSE)
        elif is_overdue and code is None:
            how, why, most = "failed", "Its time ran out.", config.failure_limit
        elif code is None or code > 128:
            how, why, most = "killed", "Its worker was killed.", max(_KILLS, config.failure_limit)
        else:
            how, why, most = "failed", f"Its worker ended without a verdict (exit code {code}).", config.failure_limit
        with contextlib.suppress(HermesError):  # It gave its verdict after all, just before it ended.
            freed = board.release(task.id, task.claim, how, why, most=most, pause=pause)
            self._say(f"{task.id}: {why} It is {freed.status}.")
        lock.release()

    def _start(self, board: Board, task: Task, config: KanbanConfig) -> bool:
        lock = task_lock(self._account, task.id)
        if not lock.acquire(wait=False):  # It was taken from a worker that still lives.
            end_worker(self._account, task.id)
            return False
        try:
            lock.path.write_text("")
            take_exit_code(lock)
            try:
                task = board.claim(task.id, task.max_runtime or config.lease_seconds, os.urandom(8).hex())
            except HermesError:  # Someone has just changed it.
                return False
            try:
                self._children.append(start_worker(self._account, task, lock))
            except (HermesError, OSError) as error:
                board.block(task.id, f"Its worker could not be started. {_for_all_to_see(error)}", task.claim)
                self._say(f"{task.id}: {error}")
                return False
        finally:
            lock.release()
        self._say(f"{task.id}: {task.assignee} has started on '{task.title}'.")
        return True

    def _sweep(self, connection: Connection) -> None:
        """What the workers of finished tasks left in `locks/`."""
        for path in (self._account.root / "locks").glob("task-*.exit"):
            lock = task_lock(self._account, task_id := path.stem.removeprefix("task-"))
            if not select(connection, "id = :id AND status = 'running'", id=task_id) and lock.acquire(wait=False):
                take_exit_code(lock)
                lock.release()


def ready_tasks(connection: Connection) -> list[Task]:
    return select(connection, "status = 'ready' AND assignee NOT NULL")


def _for_all_to_see(error: Exception) -> str:
    """The task's maker reads it, and an error in the assignee's settings may quote them."""
    return "Its profile's settings are broken." if "config.yaml" in str(error) or ".env" in str(error) else str(error)
