"""What the fake cloud services run commands on: a home folder, and real processes whose output is kept."""

import contextlib
import os
import signal
import subprocess
import threading


class Machine:
    def __init__(self, home):
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self.is_running = True
        self.executions = []

    def execute(self, argv):
        assert self.is_running
        self.executions.append(Execution(argv, self.home))
        return self.executions[-1]

    def halt(self):
        self.is_running = False
        for execution in self.executions:
            execution.kill()


class Execution:
    """As in the services, it goes on when its client has gone, and its input stays open."""

    def __init__(self, argv, home):
        self.argv = argv
        self.frames = []
        self._open_streams = 2
        self._changed = threading.Condition()
        env = {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._process = subprocess.Popen(argv, cwd="/", env=env, start_new_session=True, **pipes)
        for name in ("stdout", "stderr"):
            threading.Thread(target=self._record, args=[name], daemon=True).start()

    def write(self, data, *, end):
        self._process.stdin.write(data)
        self._process.stdin.flush()
        if end:
            self._process.stdin.close()

    def frames_after(self, count):
        """Waits for some. None come once both streams have ended."""
        with self._changed:
            self._changed.wait_for(lambda: len(self.frames) > count or not self._open_streams)
            return self.frames[count:]

    def kill(self):
        with self._changed:
            self._open_streams = 0
            self._changed.notify_all()
        if self._process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._process.wait()

    def _record(self, name):
        with getattr(self._process, name) as stream:
            while data := stream.read1(1 << 16):
                with self._changed:
                    if self._open_streams:
                        self.frames.append((name, data))
                    self._changed.notify_all()
        with self._changed:
            self._open_streams = max(0, self._open_streams - 1)
            self._changed.notify_all()
