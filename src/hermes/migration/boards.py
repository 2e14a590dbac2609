"""From `kanban.db` and `kanban/boards/`. A task is never deleted here, so its id says that it has come over."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

import msgspec
from msgspec.structs import asdict, replace

from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT, Account
from hermes.core.tool import Json
from hermes.kanban.boards import switch_board
from hermes.kanban.tasks import STATUSES, Task, save, select
from hermes.migration.reading import opened_copy, read_json, rows, time_in
from hermes.migration.report import Report
from hermes.profiles.account import profile_exists
from hermes.storage.database import transaction
from hermes.storage.files import read_text

_NOT_CARRIED = {
    "task_attachments": "attachments, which stay in kanban/",
    "kanban_notify_subs": "subscriptions of chats",
}


def board_files(account: Account) -> dict[str, Path]:
    named = {path.parent.name: path for path in sorted(account.root.glob("kanban/boards/*/kanban.db"))}
    return {slug: path for slug, path in (named | {DEFAULT: account.root / "kanban.db"}).items() if path.exists()}


def bring_boards(account: Account, ours: Connection, scratch: Path, report: Report) -> None:
    current = read_text(account.root / "kanban" / "current").strip()
    for slug, path in board_files(account).items():
        with report.trying(account.show(path)), opened_copy(path, scratch) as theirs, transaction(ours):
            name = (read_json(path.with_name("board.json")) or {}).get("name") or slug
            if ours.execute("INSERT OR IGNORE INTO boards VALUES (?, ?, 0)", (slug, name)).rowcount:
                report.count("boards")
                if slug == current:
                    switch_board(ours, slug)
            _bring_tasks(account, slug, theirs, ours, report)
            for table, what in _NOT_CARRIED.items():
                if count := sum(1 for _ in rows(theirs, table)):
                    report.not_carried.append(f"On the board '{slug}', {count} {what}.")


def _bring_tasks(account: Account, board: str, theirs: Connection, ours: Connection, report: Report) -> None:
    new = set()
    for given in list(rows(theirs, "tasks", "ORDER BY rowid")):
        if select(ours, "id = :id", id=given["id"]):
            report.count("tasks", is_new=False)
            continue
        runs = rows(theirs, "task_runs", "WHERE task_id = ? ORDER BY rowid DESC", given["id"])
        summary = next((each["summary"] for each in runs if each.get("summary")), None)
        task = save(ours, _checked(_as_task(account, board, given, summary, report)))
        ours.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, 0)", sorted(_history(theirs, task.id)))
        new.add(task.id)
    for link in rows(theirs, "task_links"):
        if link["child_id"] in new:
            sql = "INSERT OR IGNORE INTO links SELECT id, ? FROM tasks WHERE id = ?"
            ours.execute(sql, (link["child_id"], link["parent_id"]))
    report.count("tasks", len(new))


def _as_task(account: Account, board: str, given: Json, summary: str | None, report: Report) -> Task:
    status, maker = given["status"], str(given.get("created_by", ""))
    folder, kind = given.get("workspace_path", ""), given.get("workspace_kind", "scratch")
    has_folder = kind != "scratch" and os.path.isabs(folder)
    task = Task(
        given["id"],
        board,
        str(given.get("title", "")),
        str(given.get("body", "")),
        given.get("assignee"),
        status if status in STATUSES and status != "running" else "blocked",
        int(given.get("priority", 0)),
        given.get("tenant"),
        maker if profile_exists(account, maker) else DEFAULT,
        workspace=f"dir:{os.path.realpath(folder)}" if has_folder else "scratch",
        skills=" ".join(json.loads(given.get("skills") or "[]")),
        idempotency_key=given.get("idempotency_key"),
        max_runtime=given.get("max_runtime_seconds"),
        created_at=time_in(given, "created_at"),
        result=given.get("result") or (summary if "completed_at" in given else None),
        completed_at=time_in(given, "completed_at") if status == "done" or "completed_at" in given else None,
        reason=summary or given.get("last_failure_error") if status == "blocked" else None,
    )
    if status in ("done", "archived"):
        return task
    if kind == "scratch" and os.path.isdir(folder) and os.listdir(folder):
        report.not_carried.append(f"The files of the task {task.id}, which starts afresh. They stay in {folder}.")
    why = "It was to have a worktree, but names no repository." if kind != "scratch" and not has_folder else ""
    why = (
        f"It was {status} in the original. See what has been done before you unblock it."
        if task.status != status
        else why
    )
    if why:
        report.different.append(f"The task {task.id} is blocked. {why}")
    return replace(task, status="blocked", reason=why) if why else task


def _checked(task: Task) -> Task:
    """One bad task keeps its whole board out, as others may wait for it."""
    try:
        if not re.fullmatch(r"[a-z0-9_-]{1,64}", task.id):
            raise ValueError("its id could not name a folder")
        return msgspec.convert(asdict(task), Task)
    except ValueError as error:
        raise HermesError(f"The task {task.id} is not in the original's format: {error}.") from None


def _history(theirs: Connection, task: str) -> Iterator[tuple[str, float, str, str, str]]:
    for each in rows(theirs, "task_comments", "WHERE task_id = ?", task):
        yield task, time_in(each, "created_at"), "comment", each.get("author", ""), each.get("body", "")
    for each in rows(theirs, "task_events", "WHERE task_id = ? AND kind NOT IN ('commented', 'heartbeat')", task):
        yield task, time_in(each, "created_at"), each["kind"], "", each.get("payload", "")
