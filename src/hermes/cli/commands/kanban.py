import argparse
import os
import re
import time
from collections import Counter
from collections.abc import Callable

from hermes.cli.kanban_kit import Desk, add_board_flag, opened, task_line
from hermes.cli.kit import Handler, Options, Verbs, print_fields, print_json
from hermes.core.errors import HermesError
from hermes.kanban.board import Board
from hermes.kanban.tasks import BY_HAND, STATUSES, Task, board_path, children_of, details, find, summary
from hermes.kanban.workers import end_worker, log_path
from hermes.profiles.account import Choice, require_profile
from hermes.profiles.layout import gateway_state
from hermes.tui.output import say, show_answer, show_notice, translate

_USER = "user"


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(add_board_flag(parser), default=_list)
    parser.set_defaults(status=None, assignee=None, tenant=None, archived=False)

    def verb(handler: Handler, *words: str, aliases: tuple[str, ...] = (), json: bool = False) -> Callable[..., object]:
        """A word that ends in + or * takes several."""
        added = add_board_flag(verbs.add(handler, *aliases, json=json))
        for word in words:
            added.add_argument(name := word.rstrip("+*"), metavar=name.upper(), nargs=word[len(name) :] or None)
        return added.add_argument

    verb(_init)
    add = verb(_create, "title", json=True)
    add("--body", default="")
    add("--assignee", metavar="PROFILE")
    add("--parent", metavar="TASK", action="append", default=[], help="wait for it, and get its result")
    add("--priority", type=int, choices=range(-1000, 1001), metavar="N", default=0, help="higher goes first")
    add("--tenant", help="a label to list by")
    add("--workspace", default="scratch", help="scratch, dir:FOLDER or worktree[:REPOSITORY]")
    add("--triage", action="store_true", help="hold it until `unblock`")
    add("--idempotency-key", metavar="KEY", help="make no second task with this key")
    add("--skill", action="append", default=[], metavar="NAME", help="one of the assignee's, to have at hand")
    add("--max-runtime", type=_seconds, metavar="TIME", help="such as 90s, 30m or 2h")
    add = verb(_list, aliases=("ls",), json=True)
    add("--status", type=str.lower, choices=STATUSES)
    add("--assignee", type=str.lower)
    add("--tenant")
    add("--archived", action="store_true", help="archived ones too")
    verb(_show, "task", json=True)
    verb(_assign, "task", "assignee")
    verb(_link, "parent", "child")
    verb(_unlink, "parent", "child")
    verb(_claim, "task")("--ttl", type=_seconds, default=900, metavar="TIME", help="by default 15m")
    verb(_comment, "task", "text+")("--author", default=_USER)
    add = verb(_complete, "tasks+")
    add("--result", default="")
    add("--summary", default="")
    verb(_block, "task", "reason*")
    verb(_unblock, "tasks+")
    verb(_archive, "tasks+")
    verb(_log, "task")
    verb(_stats, json=True)
    verbs.add_module("dispatch", "kanban_dispatch", "start workers for the tasks that are ready")
    verbs.add_module("watch", "kanban_watch", "show the board as it changes")
    verbs.add_module("boards", "kanban_boards", "list, create, switch and remove boards")


def _init(options: Options) -> None:
    """make the board's database, as any other verb also does"""
    with opened(options) as desk:
        say(f"The board is in {desk.account.show(board_path(desk.account))}")


def _create(options: Options) -> None:
    """make a task"""
    with opened(options) as desk:
        draft = Task(
            "",
            desk.board,
            options.title,
            options.body,
            _assignee(desk, options.assignee),
            "triage" if options.triage else "todo",
            options.priority,
            options.tenant,
            desk.profile,
            workspace=_workspace(options.workspace),
            skills=" ".join(options.skill),
            idempotency_key=options.idempotency_key,
            max_runtime=options.max_runtime,
        )
        task = Board(desk.connection, _USER).create(draft, options.parent)
    if options.json:
        return print_json(summary(task))
    say(f"Created {task.id}  ({task.status}, assignee={task.assignee or '-'})")
    homes = (desk.account.profile_home(name) for name in ("default", desk.profile, task.assignee or "default"))
    if task.assignee and task.status == "ready" and "running" not in map(gateway_state, homes):
        show_notice("No gateway is running to start it. To do that now: hermes kanban dispatch --wait")
    return None


def _list(options: Options) -> None:
    """list the tasks; with a named profile, those that it made or holds"""
    with opened(options) as desk:
        statuses = [options.status, *["archived"] * (options.archived and not options.status)]
        tasks = [
            each for at in statuses for each in desk.tasks(status=at, assignee=options.assignee, tenant=options.tenant)
        ]
        desk.mention_the_others()
    if options.json:
        return print_json(list(map(summary, tasks)))
    return show_answer("\n".join(map(task_line, tasks))) if tasks else show_notice("There is no such task.")


def _show(options: Options) -> None:
    """show a task with its result, comments and history"""
    with opened(options) as desk:
        task = details(desk.connection, find(desk.connection, options.task))
    if options.json:
        return print_json(task)
    names = "id", "title", "status", "assignee", "priority", "tenant", "board", "workspace", "created_by"
    links = {"Parents": [f"{each['id']} ({each['status']})" for each in task["parents"]], "Children": task["children"]}
    print_fields(
        {name.replace("_", " ").capitalize(): task[name] for name in names}
        | {key: ", ".join(each) for key, each in links.items()}
    )
    history = (
        f"{time.strftime('%m-%d %H:%M:%S', time.localtime(at['at']))}  {at['kind']}  {at['text']}"
        for at in task["events"]
    )
    comments = "\n".join(f"{each['author']}: {each['body']}" for each in task["comments"])
    parts = {
        "Body": task["body"],
        "Blocked": task["reason"],
        "Result": task["result"],
        "Comments": comments,
        "History": "\n".join(history),
    }
    return show_answer("".join(f"\n{translate(name)}:\n{text}\n" for name, text in parts.items() if text).rstrip())


def _assign(options: Options) -> None:
    """give a task to a profile, or to `none`"""
    with opened(options) as desk:
        _say(Board(desk.connection, _USER).assign(options.task, _assignee(desk, options.assignee)))


def _link(options: Options) -> None:
    """make a task wait for another"""
    with opened(options) as desk:
        _say(Board(desk.connection, _USER).link(options.parent, options.child))


def _unlink(options: Options) -> None:
    """undo a link"""
    with opened(options) as desk:
        _say(Board(desk.connection, _USER).unlink(options.parent, options.child))


def _claim(options: Options) -> None:
    """take a ready task yourself for a while, so that no worker starts on it"""
    with opened(options) as desk:
        _say(Board(desk.connection, _USER).claim(options.task, options.ttl, BY_HAND))


def _comment(options: Options) -> None:
    """add a note, which the task's worker reads"""
    with opened(options) as desk:
        _say(Board(desk.connection, options.author).comment(options.task, " ".join(options.text)))


def _complete(options: Options) -> None:
    """mark tasks as done, and end their workers"""
    result = "\n\n".join(dict.fromkeys(filter(None, (options.summary, options.result))))
    _take_from_workers(options, options.tasks, lambda board, task: board.complete(task, result))


def _block(options: Options) -> None:
    """hold a task until `unblock`, and end its worker"""
    reason = " ".join(options.reason) or "No reason was given."
    _take_from_workers(options, [options.task], lambda board, task: board.block(task, reason))


def _unblock(options: Options) -> None:
    """let blocked or triaged tasks go on"""
    with opened(options) as desk:
        for task in options.tasks:
            _say(Board(desk.connection, _USER).unblock(task))


def _archive(options: Options) -> None:
    """take tasks off the board, and end their workers; their workspaces stay"""
    _take_from_workers(options, options.tasks, Board.archive)
    with opened(options) as desk:
        for parent in (find(desk.connection, each) for each in options.tasks):
            for child in children_of(desk.connection, parent) if not parent.completed_at else ():
                if child.status not in ("done", "archived"):
                    show_notice(
                        f"{child.id} still waits for it. To free that: hermes kanban unlink {parent.id} {child.id}"
                    )


def _log(options: Options) -> None:
    """show what a task's workers printed"""
    with opened(options) as desk:
        path = log_path(desk.account, find(desk.connection, options.task))
    show_answer(path.read_text(errors="replace")) if path.exists() else show_notice("No worker has run for it.")


def _stats(options: Options) -> None:
    """count the tasks by status and by assignee"""
    with opened(options) as desk:
        tasks = desk.tasks()
        desk.mention_the_others()
    by_status = {str(status): sum(each.status == status for each in tasks) for status in STATUSES[:-1]}
    by_assignee = Counter(each.assignee or "(unassigned)" for each in tasks if each.status != "done")
    if options.json:
        return print_json({"by_status": by_status, "open_by_assignee": by_assignee})
    return print_fields({**by_status, **{f"open for {name}": count for name, count in by_assignee.items()}})


def _take_from_workers(options: Options, tasks: list[str], change: Callable[[Board, str], Task]) -> None:
    with opened(options) as desk:
        for task in [find(desk.connection, each) for each in tasks]:
            _say(change(Board(desk.connection, _USER), task.id))
            if desk.account.environ.get("HERMES_KANBAN_TASK") != task.id:
                end_worker(desk.account, task.id)


def _say(task: Task) -> None:
    show_answer(task_line(task))


def _assignee(desk: Desk, name: str | None) -> str | None:
    if (name := (name or "none").strip().lower()) == "none":
        return None
    require_profile(desk.account, Choice(name, "flag"))
    return name


def _workspace(written: str) -> str:
    kind, _, given = written.partition(":")
    if written == "scratch":
        return written
    if kind not in ("dir", "worktree") or (kind == "dir" and not given):
        raise HermesError(f"'{written}' is not a workspace. Write scratch, dir:FOLDER or worktree[:REPOSITORY].")
    folder = os.path.realpath(os.path.expanduser(given or "."))
    if not os.path.isdir(folder) or (kind == "worktree" and not os.path.exists(f"{folder}/.git")):
        raise HermesError(f"{folder} is not {'a folder' if kind == 'dir' else 'the top of a git repository'}.")
    return f"{kind}:{folder}"


def _seconds(text: str) -> int:
    if not (found := re.fullmatch(r"([1-9][0-9]{0,6})([smhd]?)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 90s, 30m or 2h")
    return int(found[1]) * {"m": 60, "h": 3600, "d": 86_400}.get(found[2], 1)
