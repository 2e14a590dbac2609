from typing import Annotated

from msgspec import Meta, Struct

from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT
from hermes.core.tool import Json
from hermes.dashboard.markdown import markdown_tree
from hermes.dashboard.routes import USER, Call, route
from hermes.kanban.board import Board
from hermes.kanban.boards import all_boards, chosen_board
from hermes.kanban.tasks import BY_HAND, Status, Task, details, find, matching, opened_board, summary
from hermes.kanban.workers import end_worker
from hermes.profiles.account import Choice, require_profile

_TASK = "/board/tasks/{task}"
_CLAIM_SECONDS = 900
_ON_A_CARD = ("id", "title", "assignee", "status", "priority", "reason", "completed_at")
# No task is put in `todo`: one that is to be ready waits there until its parents are done.
_MOVES: dict[Status, tuple[Status, ...]] = {
    "triage": ("ready", "blocked", "done", "archived"),
    "todo": ("triage", "blocked", "done", "archived"),
    "ready": ("triage", "running", "blocked", "done", "archived"),
    "running": ("triage", "ready", "blocked", "done", "archived"),
    "blocked": ("triage", "ready", "done", "archived"),
    "done": ("ready", "archived"),
    "archived": (),
}


class Which(Struct):
    board: str = ""


class Draft(Which, kw_only=True):
    title: str
    body: str = ""
    assignee: str = ""
    priority: Annotated[int, Meta(ge=-1000, le=1000)] = 0
    triage: bool = False


class Move(Struct):
    to: Status


class Text(Struct):
    text: str


@route("GET", "/board")
def show(call: Call) -> Json:
    with opened_board(call.account) as db:
        board = chosen_board(db, call.given(Which).board)
        cards = [{field: getattr(task, field) for field in _ON_A_CARD} for task in matching(db, None, board=board)]
        return {"board": board, "boards": all_boards(db), "tasks": cards, "moves": _MOVES}


@route("GET", _TASK)
def show_task(call: Call) -> Json:
    with opened_board(call.account) as db:
        task = find(db, call.path["task"])
        trees = {"body_tree": markdown_tree(task.body), "result_tree": markdown_tree(task.result or "")}
        return details(db, task) | trees


@route("POST", "/board/tasks")
def create(call: Call) -> Json:
    draft = call.given(Draft)
    with opened_board(call.account) as db:
        status: Status = "triage" if draft.triage else "todo"
        board, assignee = chosen_board(db, draft.board), _assignee(call, draft.assignee)
        task = Task("", board, draft.title, draft.body, assignee, status, draft.priority, created_by=DEFAULT)
        return summary(Board(db, USER).create(task))


@route("POST", f"{_TASK}/move")
def move(call: Call) -> Json:
    to = call.given(Move).to
    with opened_board(call.account) as db:
        before = find(db, call.path["task"])
        task = _moved(Board(db, USER), before, to)
    if before.status == "running" or to != "ready":  # One that has just become ready may have a new worker already.
        end_worker(call.account, task.id)
    return summary(task)


@route("POST", f"{_TASK}/assignee")
def assign(call: Call) -> Json:
    with opened_board(call.account) as db:
        return summary(Board(db, USER).assign(call.path["task"], _assignee(call, call.given(Text).text)))


@route("POST", f"{_TASK}/comments")
def comment(call: Call) -> Json:
    with opened_board(call.account) as db:
        return summary(Board(db, USER).comment(call.path["task"], call.given(Text).text))


def _moved(board: Board, task: Task, to: Status) -> Task:
    match to:
        case "ready" if task.status == "running":
            return board.release(task.id, task.claim, "released", "It was put back by hand.", most=None, pause=0)
        case "ready" if task.status == "done":
            return board.reopen(task.id)
        case "triage":
            return board.hold(task.id)
        case "ready":
            return board.unblock(task.id)
        case "running":
            return board.claim(task.id, _CLAIM_SECONDS, BY_HAND)
        case "blocked":
            return board.block(task.id, "It was put on hold by hand.")
        case "done":
            return board.complete(task.id, "")
        case "archived":
            return board.archive(task.id)
    raise HermesError("A task is in todo only while it waits for another. Move it to ready or triage.")


def _assignee(call: Call, written: str) -> str | None:
    if name := written.strip().lower():
        require_profile(call.account, Choice(name, "flag"))
    return name or None
