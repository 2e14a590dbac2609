"""A stand-in for the `docker` command that really executes, and refuses any flag that it does not know.

Run as `fake_docker.py STATE ARGUMENTS...`. A container is a folder in STATE. Its commands run in the source of
the mount at its working folder or, if STATE has a file `bubblewrap`, in a namespace with the very mounts asked for.
"""

import argparse
import contextlib
import fcntl
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path


def parse(arguments):
    parser = argparse.ArgumentParser(prog="docker", allow_abbrev=False)
    verbs = parser.add_subparsers(dest="verb", required=True)
    for verb, switches, options in (
        ("ps", "--all", "--filter --format"),
        ("create", "--init --rm", "--name --pids-limit --cpus --memory --user --workdir --entrypoint --network"),
        ("start", "", ""),
        ("exec", "--interactive", ""),
        ("stop", "", "-t"),
        ("rm", "--force", ""),
    ):
        command = verbs.add_parser(verb, allow_abbrev=False)
        for switch in switches.split():
            command.add_argument(switch, action="store_true")
        for option in options.split():
            command.add_argument(option)
        if verb == "create":
            for option in ("--cap-drop", "--cap-add", "--security-opt", "--volume", "--label", "--env", "--userns"):
                command.add_argument(option, action="append", default=[])
        if verb != "ps":
            command.add_argument("subject")
        if verb in ("create", "exec"):
            command.add_argument("argv", nargs=argparse.REMAINDER)
    return parser.parse_args(arguments)


def is_running(container):
    with contextlib.suppress(FileNotFoundError), open(container / "main") as main:
        try:
            fcntl.flock(main, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def become(container, argv):
    settings = json.loads((container / "settings").read_text())
    mounts = [volume.split(":") for volume in settings["volume"]]
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": f"{container}/root", "TMPDIR": f"{container}/tmp"}
    if (container.parent / "programs").exists():  # An image that has only these.
        env["PATH"] = str(container.parent / "programs")
    if (container.parent / "bubblewrap").exists():
        binds = [("--ro-bind", folder, folder) for folder in ("/usr", "/etc", "/bin", "/lib", "/lib64")]
        binds = [each for each in binds if os.path.exists(each[1])]
        binds += [("--bind", f"{container}/{name}", f"/{name}") for name in ("root", "tmp")]
        binds += [("--ro-bind" if rest == ["ro"] else "--bind", source, target) for source, target, *rest in mounts]
        flags = ["--dev", "/dev", "--unshare-pid", "--proc", "/proc", "--cap-drop", "ALL"]
        argv = ["bwrap", *(word for each in binds for word in each), *flags, "--chdir", settings["workdir"], *argv]
        env |= {"HOME": "/root", "TMPDIR": "/tmp"}
    else:
        os.chdir(next((each[0] for each in mounts if each[1] == settings["workdir"]), container / "workdir"))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(argv[0], argv, env)


def start(container):
    main = os.open(container / "main", os.O_RDWR | os.O_CREAT | os.O_TRUNC)
    fcntl.flock(main, fcntl.LOCK_EX)
    if pid := os.fork():
        os.write(main, str(pid).encode())
        return
    os.setsid()
    os.set_inheritable(main, True)
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    settings = json.loads((container / "settings").read_text())
    become(container, [settings["entrypoint"], *settings["argv"]])


def stop(container):
    while is_running(container):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(int((container / "main").read_text()), signal.SIGKILL)
        time.sleep(0.005)


def main(state, *arguments):
    with open(state / "calls", "a") as log:
        print(json.dumps(arguments), file=log)
    call = parse(arguments)
    if (state / "down").exists():
        sys.exit("Cannot connect to the Docker daemon. Is the docker daemon running?")
    if call.verb == "ps":
        print(*(each.name for each in state.glob(f"*{call.filter.removeprefix('name=')}*")), sep="\n")
    elif call.verb == "create":
        if (container := state / call.name).exists():
            sys.exit(f'Conflict. The container name "/{call.name}" is already in use.')
        if "keep-id" in call.userns and call.user.startswith("0:"):
            sys.exit("Error: keep-id is only supported in rootless mode")
        for name in ("root", "tmp", "workdir"):
            (container / name).mkdir(parents=True)
        (container / "settings").write_text(json.dumps(vars(call)))
    elif not (container := state / call.subject).exists():
        sys.exit(f"Error response from daemon: No such container: {call.subject}")
    elif call.verb == "exec":
        if not is_running(container):
            sys.exit(f"Error response from daemon: container {call.subject} is not running")
        assert call.interactive
        become(container, call.argv)
    elif call.verb == "start":
        if not is_running(container):
            start(container)
    else:
        stop(container)
        if call.verb == "rm":
            shutil.rmtree(container)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
