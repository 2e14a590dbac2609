"""The process that works on a task. It holds the task's lock for as long as it lives, so there is never a second."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT, Account
from hermes.core.text import decode_text
from hermes.kanban.tasks import Task, board_path
from hermes.profiles.account import machine_variables, profile_exists, root_lock
from hermes.profiles.load import read_profile
from hermes.storage.files import make_folder, private
from hermes.storage.installation import hermes_command
from hermes.storage.locks import FileLock, is_held

# The lock's file gets the process group's id, and the file beside it the exit code: the dispatcher may be gone by then.
_WRAPPER = 'echo $$ > "$0"; "$@"; echo $? > "$0.exit"'


def task_lock(account: Account, task_id: str) -> FileLock:
    return root_lock(account, f"task-{task_id}")


def log_path(account: Account, task: Task) -> Path:
    return account.profile_home(task.assignee or DEFAULT) / "logs" / "kanban" / f"{task.id}.log"


def start_worker(account: Account, task: Task, lock: FileLock) -> "subprocess.Popen[bytes]":
    """The lock passes to the worker."""
    name = task.assignee or ""
    if not profile_exists(account, name):
        raise HermesError(f"There is no profile '{name}' any more. Assign the task to another.")
    folder, log = _workspace(account, task), log_path(account, task)
    skills = ",".join(["kanban-worker", *task.skills.split()])
    argv = [
        *shlex.split(hermes_command()),
        "-p",
        name,
        "--skills",
        skills,
        "chat",
        "-q",
        f"Work on the task {task.id}.",
    ]
    env = _environment(account, name) | {
        "HERMES_KANBAN_TASK": task.id,
        "HERMES_KANBAN_CLAIM": task.claim or "",
        "HERMES_KANBAN_BOARD": task.board,
        "HERMES_KANBAN_WORKSPACE": str(folder),
        "HERMES_KANBAN_DB": str(board_path(account)),
    }
    make_folder(log.parent, account.profile_home(name))
    with open(log, "ab", opener=private) as output, lock.handed_over() as descriptor:
        return subprocess.Popen(
            ["/bin/sh", "-c", _WRAPPER, str(lock.path), *argv],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[descriptor],
            start_new_session=True,
        )


def take_exit_code(lock: FileLock) -> int | None:
    """None if the last worker was killed, or never started."""
    path, code = Path(f"{lock.path}.exit"), None
    with contextlib.suppress(OSError, ValueError):
        code = int(path.read_text())
    path.unlink(missing_ok=True)
    return code


def end_worker(account: Account, task_id: str) -> None:
    """While the lock is held, the id in it can be no stranger's."""
    path = task_lock(account, task_id).path
    with contextlib.suppress(OSError, ValueError):
        if (group := int(path.read_text())) > 1 and is_held(path):
            os.killpg(group, signal.SIGKILL)


def _environment(account: Account, name: str) -> dict[str, str]:
    """Only a profile that takes keys from the user's shell gets the shell's variables, and none that a profile set."""
    takes_keys = name == DEFAULT or read_profile(account, name, runs_commands=False).profile.config.secrets.inherit
    foreign = account.environ.get("HERMES_PASSED_ON", "").split(",")
    shell = {
        key: value for key, value in account.environ.items() if not key.startswith("HERMES_") and key not in foreign
    }
    own = {"HOME": str(account.home), "HERMES_HOME": str(account.profile_home(name)), "HERMES_PROFILE": name}
    return (shell if takes_keys else machine_variables(account)) | own


def _workspace(account: Account, task: Task) -> Path:
    kind, _, given = task.workspace.partition(":")
    if given and (not os.path.isdir(given) or os.path.realpath(given) != given):
        raise HermesError(f"Its folder {given} is gone, or has become a link.")
    if kind == "dir":
        return Path(given)
    folder = make_folder(account.root / "tasks" / task.id, account.root)
    if kind == "worktree" and not (folder / ".git").exists():
        # This runs unconfined, so nothing that an agent may have put into the repository's hooks is to run with it.
        git = ["git", "-C", given, "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]
        env, branch = machine_variables(account) | {"HOME": str(account.home)}, f"kanban/{task.id}"
        # If only the folder was deleted, the branch is still there, with the work of an earlier attempt.
        for verb in (("branch", branch), ("worktree", "add", "-f", str(folder), branch)):
            done = subprocess.run([*git, *verb], env=env, capture_output=True)
        if done.returncode:
            raise HermesError(f"git could not make its worktree: {decode_text(done.stderr).strip()}")
    return folder
