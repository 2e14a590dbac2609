"""The keeper: a small process that starts one session's commands and ends them all when Hermes goes.

It notices by its socket closing, so this holds after kill -9 too. It runs as `python -I -S` and may
import only the standard library. It is confined before it starts, and its commands inherit that.

A request is a length, with any descriptors attached, and a marshalled tuple. Each gets one REPLY, in
order; the end of a process is reported in between as its pid and exit code.
"""

import _socket  # `socket`, `signal` and `contextlib` would double the time that it takes to start.
import errno
import fcntl
import marshal
import os
import select
import struct
import sys
import termios
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

LENGTH = struct.Struct("I")
REPORT = struct.Struct("ii")
REPLY = 0
BAD_FOLDER = 1000
"""Added to the errno of a start that failed at its working folder."""
GRACE_SECONDS = 2.0


def serve(line: _socket.socket) -> None:
    # Each command leads a session of its own, named by its pid. Its children stay in it even if they
    # form new process groups, as `timeout` and interactive shells do.
    sessions: set[int] = set()
    child_ended, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while True:
            ready, _, _ = select.select([line.fileno(), child_ended], [], [], 1 if sessions else None)
            if child_ended in ready:
                os.read(child_ended, 4096)
                for report in _reap():
                    line.sendall(REPORT.pack(*report))
            if line.fileno() in ready:
                line.sendall(REPORT.pack(REPLY, _handle(line, sessions)))
            if not ready:  # Forget the empty ones before their ids can go to strangers.
                sessions.intersection_update(_members(sessions).values())
    except (EOFError, ConnectionError):
        pass
    finally:
        _end(sessions)


def _handle(line: _socket.socket, sessions: set[int]) -> int:
    header, attached, _, _ = line.recvmsg(LENGTH.size, _socket.CMSG_LEN(3 * LENGTH.size))
    descriptors = [each for _, _, data in attached for (each,) in LENGTH.iter_unpack(data)]
    header += _receive(line, LENGTH.size - len(header))
    verb, *arguments = marshal.loads(_receive(line, LENGTH.unpack(header)[0]))
    if verb == "count":
        # As process 1 of a namespace, it would take the daemons with it too.
        return sum(map(str.isdigit, os.listdir("/proc"))) - 1 if os.getpid() == 1 else len(_members(sessions))
    if verb == "signal":
        return _send(sessions & {arguments[0]}, arguments[1])
    try:
        pid = _start(descriptors, *arguments)
    except OSError as error:
        return -(error.errno or errno.EIO)
    except ValueError:  # A NUL, say. The session's other processes must not end for that.
        return -errno.EINVAL
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
    if pid > 0:
        sessions.add(pid)
    return pid


def _receive(line: _socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (piece := line.recv(count - len(data))):
            raise EOFError
        data += piece
    return data


def _start(descriptors: list[int], argv: tuple[str, ...], cwd: str, env: dict[str, str], pty: bool) -> int:
    """The new process's pid, or a negative errno."""
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    try:
        os.chdir(cwd)  # noqa: TID251 (this process has no other use for its folder)
    except OSError as error:
        return -(BAD_FOLDER + (error.errno or 0))
    program = _find(argv[0], env.get("PATH", os.defpath))
    restored = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)
    if not pty:
        actions = [(os.POSIX_SPAWN_DUP2, descriptor, target) for target, descriptor in enumerate(descriptors)]
        try:
            return os.posix_spawn(program, argv, env, file_actions=actions, setsid=True, setsigdef=restored)
        except NotImplementedError:  # conda's and uv's Pythons are built for a C library that has no `setsid` there.
            pass
    complaint, complain = os.pipe()  # A start that works closes it.
    if pid := os.fork():  # Slower than posix_spawn, but that cannot claim a terminal.
        os.close(complain)
        reason = os.read(complaint, 1)
        os.close(complaint)
        if reason:
            os.waitpid(pid, 0)
        return -reason[0] if reason else pid
    try:
        os.setsid()
        for target, descriptor in enumerate(descriptors):
            os.dup2(descriptor, target)
        if pty:
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        for number in restored:
            signal.signal(number, signal.SIG_DFL)
        os.execve(program, argv, env)
    except (OSError, ValueError) as error:
        os.write(complain, bytes([getattr(error, "errno", None) or errno.EINVAL]))
    finally:
        os._exit(127)


def _find(program: str, path: str) -> str:
    if "/" in program:
        return program
    for folder in (*path.split(":"), *os.defpath.split(":")):
        candidate = f"{folder}/{program}"
        if folder.startswith("/") and os.access(candidate, os.X_OK) and os.path.isfile(candidate):
            return candidate
    raise FileNotFoundError(errno.ENOENT, program)


def _reap() -> list[tuple[int, int]]:
    ended = []
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(child[1])
            ended.append((child[0], code if code >= 0 else 128 - code))
    except ChildProcessError:
        pass
    return ended


def _members(sessions: set[int]) -> dict[int, int]:
    """What to signal, and the session that each belongs to. Without /proc, whole process groups."""
    members: dict[int, int] = {}
    if not os.path.exists("/proc/self/stat"):
        return {-session: session for session in sessions if _kill(-session, 0)}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc") if sessions else ())):
        try:
            if (session := os.getsid(pid)) in sessions:
                with open(f"/proc/{pid}/stat", "rb") as status:
                    if not status.read().rpartition(b") ")[2].startswith(b"Z"):
                        members[pid] = session
        except OSError:
            continue
    return members


def _send(sessions: set[int], number: int) -> int:
    """Returns how many processes there were to signal."""
    members = _members(sessions)
    for pid in members:
        _kill(pid, number)
    return len(members)


def _kill(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def _end(sessions: set[int]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        deadline = time.monotonic() + GRACE_SECONDS
        alive = _send(sessions, number)
        while alive and time.monotonic() < deadline:
            time.sleep(0.005)
            _reap()
            alive = _send(sessions, number if number == signal.SIGKILL else 0)


if __name__ == "__main__":
    # The copy is not inherited, and has a number that `select` takes, which a busy gateway's has not.
    connection = _socket.socket(fileno=os.dup(int(sys.argv[1])))
    os.close(int(sys.argv[1]))
    serve(connection)
    os._exit(0)
