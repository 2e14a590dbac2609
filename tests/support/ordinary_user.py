"""Lets root run a command as an ordinary user, even if Python lies in a folder that only root may enter.

In a mount namespace of the command's own, each such folder is covered by an empty one, and only what is needed is
mounted back. Nothing changes on the machine.
"""

import os
import subprocess
import sys
from pathlib import Path

USER = 1  # Not nobody, who seems to own every foreign file in a user namespace.
REPOSITORY = Path(__file__).parents[2]


def is_possible():
    return os.getuid() == 0 and subprocess.run("unshare -m true", shell=True, capture_output=True).returncode == 0


def as_ordinary_user(scratch, *argv):
    """The command line that runs `argv` as that user, to whom `scratch` is handed over."""
    for path in (scratch, *scratch.rglob("*")):
        os.lchown(path, USER, USER)
    return ["unshare", "-m", sys.executable, __file__, str(scratch), *argv]


def _expose(paths):
    handles = {path: os.open(path, os.O_PATH) for path in sorted(paths)}
    for path, handle in handles.items():
        for folder in reversed(path.parents):
            if folder.exists() and not folder.stat().st_mode & 0o001:
                subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder], check=True)
        if not path.exists():
            path.mkdir(parents=True)
            subprocess.run(["mount", "-c", "--bind", f"/proc/{os.getpid()}/fd/{handle}", path], check=True)


if __name__ == "__main__":
    os.umask(0o022)
    _expose({Path(each).resolve() for each in (sys.base_prefix, sys.prefix, REPOSITORY, sys.argv[1])})
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)
    os.execv(sys.argv[2], sys.argv[2:])
