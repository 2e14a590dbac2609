"""A keeper shares its confinement with its commands, so the host must survive whatever becomes of it."""

import asyncio
import fcntl
import marshal
import os
import random
import socket
import sys
import threading
import time

import pytest

from hermes.backends.shell import Shell
from hermes.core.backend import Launch
from hermes.core.errors import HermesError
from hermes.sandbox import keeper, keeper_main
from hermes.sandbox.keeper_main import LENGTH
from hermes.storage.descriptors import allow_many_descriptors
from support.command import is_locked, wait_until
from support.scripted_model import call

IMPOSTORS = {
    "silent": "time.sleep(300)",
    "stopped": "while True: os.kill(os.getpid(), signal.SIGSTOP)",
    "unasked replies": "os.write(line, bytes(800)); time.sleep(300)",
    "half a reply": "os.write(line, b'abc'); time.sleep(300)",
    "flood": "while True: os.write(line, b'\\1' * 65536)",
    "absurd errno": "os.read(line, 4); os.write(line, struct.pack('ii', 0, -2**31)); time.sleep(300)",
}


@pytest.mark.parametrize("behaviour", IMPOSTORS)
def test_a_keeper_that_misbehaves_gives_an_error_and_ends(monkeypatch, behaviour):
    monkeypatch.setattr(keeper, "_REPLY_SECONDS", 0.3)
    monkeypatch.setattr(keeper, "_CLOSE_SECONDS", 0.1)
    code = f"import os, signal, struct, sys, time\nline = int(sys.argv[-1])\n{IMPOSTORS[behaviour]}"

    async def use():
        impostor = keeper.Keeper([sys.executable, "-I", "-S", "-c", code])
        with open(os.devnull) as nothing, pytest.raises((HermesError, OSError)):
            await impostor.start(Launch(("true",), "/", {}), [nothing.fileno()] * 3)
        await impostor.close()
        assert not impostor.is_alive

    asyncio.run(use())


def test_a_mechanism_that_fails_to_start_is_quoted():
    async def use():
        broken = keeper.Keeper(["sh", "-c", "echo cannot mount >&2"])
        with pytest.raises(HermesError, match="cannot mount"):
            await broken.start(Launch(("true",), "/", {}), [])

    asyncio.run(use())


@pytest.mark.parametrize("signal", ["STOP", "KILL", "TERM"])
def test_the_next_command_is_confined_whatever_was_done_to_the_keeper(agent, isolate, other, mechanism, signal):
    isolate(mechanism=mechanism)
    agent.shell(f"kill -{signal} $PPID; sleep 0.1", timeout=0.5)
    assert "another profile" in agent.shell(f"cat {other}")["denied"]


def test_commands_end_when_hermes_is_killed(hermes, model, isolate, level, mechanism, project):
    isolate(level=level, mechanism=mechanism)
    model.will(call("terminal", command="flock held sh -c 'touch up; sleep 300'"))
    process = hermes.start("-p", "work", "-z", "go")
    wait_until((project / "up").exists)
    process.kill()
    wait_until(lambda: not is_locked(project / "held"))


def test_a_keeper_works_on_a_high_descriptor_and_outlives_a_launch_that_cannot_be(monkeypatch):
    """A gateway with many profiles has thousands of descriptors open."""

    def high_pair(usual=socket.socketpair):
        ours, theirs = usual()
        with theirs:
            return ours, socket.socket(fileno=fcntl.fcntl(theirs, fcntl.F_DUPFD, 2000))

    impossible = [(("true", "a\0b"), "/", {}), (("true",), "/\0", {}), (("true",), "/", {"A=B": ""})]

    async def use():
        monkeypatch.setattr(socket, "socketpair", high_pair)
        real = keeper.Keeper()
        with open(os.devnull) as nothing:
            for launch in impossible:
                with pytest.raises(OSError, match="Invalid argument"):
                    await real.start(Launch(*launch), [nothing.fileno()] * 3)
            _, exited = await real.start(Launch(("sh", "-c", f"exit {3:100000}"), "/", {}), [nothing.fileno()] * 3)
        assert await exited == 3
        await real.close()

    allow_many_descriptors()
    asyncio.run(use())


def test_a_request_is_read_however_it_is_cut():
    chance, (ours, theirs) = random.Random(1), socket.socketpair()

    def send(data):
        while data:
            data = data[ours.send(data[: chance.randint(1, 9)]) :]
            time.sleep(0.0005)
        ours.shutdown(socket.SHUT_WR)

    frames = [marshal.dumps(each) for each in [("count",), ("signal", 2**31 - 1, 0)] * 10]
    sender = threading.Thread(target=send, args=[b"".join(LENGTH.pack(len(each)) + each for each in frames)[:-1]])
    with ours, theirs:
        sender.start()
        assert [keeper_main._handle(theirs, set()) for _ in frames[1:]] == [0] * 19
        with pytest.raises(EOFError):
            keeper_main._handle(theirs, set())
        sender.join()


@pytest.mark.parametrize("pty", [False, True])
def test_a_program_that_cannot_start_is_told_from_one_that_fails(agent, project, pty):
    async def start(program):
        async with (await agent.open()).between_turns() as ctx:
            await (shell := ctx.use(Shell)).ready()
            await shell.backend.start(Launch((program,), str(project), {}, pty=pty), print, print)

    (project / "text").touch()
    for program, error in ((project / "absent", FileNotFoundError), (project / "text", PermissionError)):
        with pytest.raises(error):
            agent.drive(start(str(program)))
