"""Each back end's counterpart, and a profile that is set up for it. Nothing here leaves loopback."""

import contextlib
import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from support import fake_docker
from support.ports import free_port
from support.servers import program, running


class Counterpart:
    def __init__(self, hermes, model, terminal=None, secrets=None):
        self.terminal = terminal or {}
        self.secrets = secrets or {}
        self._hermes = hermes
        self._model = model

    def configure(self, profile="default", **terminal):
        self._hermes.configure(self._model, profile, terminal=self.terminal | terminal)
        self._hermes.write(".env", "".join(f"{name}={value}\n" for name, value in self.secrets.items()), profile)


@contextlib.contextmanager
def local(hermes, model, folder, monkeypatch):
    yield Counterpart(hermes, model)


class Sshd(Counterpart):
    def give_keys(self, home):
        (keys := home / ".ssh").mkdir(parents=True, exist_ok=True)
        shutil.copy(self.folder / "id", keys / "id_ed25519")
        (keys / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {(self.folder / 'host.pub').read_text()}")
        return keys

    @property
    def logins(self):
        return (self.folder / "log").read_text().count("Accepted publickey")

    def go_down(self):
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def ssh(hermes, model, folder, monkeypatch):
    port, remote_home = free_port(), folder / "home"
    remote_home.mkdir()
    (remote_home / ".bashrc").write_text("echo Welcome; echo to the server >&2\n")
    for name in ("host", "id"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    options = ["ListenAddress=127.0.0.1", f"AuthorizedKeysFile={folder}/id.pub", "StrictModes=no", "UsePAM=no"]
    options += ["PidFile=none", "PasswordAuthentication=no", "PermitUserRC=no", f"SetEnv=HOME={remote_home}"]
    options += ["AcceptEnv=*", "PermitOpen=127.0.0.1:*"]
    argv = [program("sshd"), "-D", "-e", "-f", os.devnull, "-h", folder / "host", "-p", str(port)]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    terminal = {"ssh_host": "127.0.0.1", "ssh_port": port, "ssh_user": getpass.getuser(), "cwd": "~"}
    server = Sshd(hermes, model, {"backend": "ssh", **terminal})
    server.folder, server.port = folder, port
    server.give_keys(hermes.home)
    with running([*argv, *(f"-o{each}" for each in options)], is_listening, folder / "log") as server.process:
        yield server


class Engine(Counterpart):
    @property
    def containers(self):
        return sorted(self.state.glob("hermes-*"))

    @property
    def definitions(self):
        return [json.loads((each / "settings").read_text()) for each in self.containers]

    @property
    def running(self):
        return sum(map(fake_docker.is_running, self.containers))

    def go_down(self):
        (self.state / "down").touch()


@contextlib.contextmanager
def docker(hermes, model, folder, monkeypatch):
    engine = Engine(hermes, model, {"backend": "docker"})
    engine.state, engine.program = folder, folder / "bin" / "docker"
    engine.program.parent.mkdir()
    command = shlex.join([sys.executable, "-I", "-S", fake_docker.__file__, str(folder)])
    engine.program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    engine.program.chmod(0o755)
    hermes.env["HERMES_DOCKER_BINARY"] = str(engine.program)  # So that no real engine can be reached by mistake.
    try:
        yield engine
    finally:
        for container in engine.containers:
            fake_docker.stop(container)


@contextlib.contextmanager
def real_engine(hermes, model, folder, monkeypatch):
    """Only on request: TEST_CONTAINER_ENGINE=docker, or podman."""
    hermes.env |= {name: os.environ[name] for name in ("DOCKER_HOST", "XDG_RUNTIME_DIR") if name in os.environ}
    hermes.env["HERMES_DOCKER_BINARY"] = program(os.environ["TEST_CONTAINER_ENGINE"])
    image = os.environ.get("TEST_CONTAINER_IMAGE", "docker.io/library/python:3.12-slim")
    yield Counterpart(hermes, model, {"backend": "docker", "docker_image": image, "container_persistent": False})


class Cloud(Counterpart):
    @property
    def definitions(self):
        return self.fake.definitions

    @property
    def running(self):
        return sum(machine.is_running for machine in self.fake.machines.values())

    def go_down(self):
        self.fake.is_down = True


@contextlib.contextmanager
def _cloud(hermes, model, monkeypatch, name, fake, tokens, variable):
    for each in list(os.environ):
        if each.upper().startswith(("MODAL_", "DAYTONA_", "OTEL_")) or each.upper().endswith("_PROXY"):
            monkeypatch.delenv(each)
    monkeypatch.setenv(variable, fake.url)  # The SDKs take their address from the environment alone.
    hermes.env[variable] = fake.url
    cloud = Cloud(hermes, model, {"backend": name}, dict(tokens))
    with fake as cloud.fake:
        yield cloud
    assert not fake.unexpected, fake.unexpected


@contextlib.contextmanager
def modal(hermes, model, folder, monkeypatch):
    from modal.config import config

    from support.fake_modal import TOKENS, FakeModal

    with _cloud(hermes, model, monkeypatch, "modal", FakeModal(folder), TOKENS, "MODAL_SERVER_URL") as cloud:
        assert config["server_url"] == cloud.fake.url
        yield cloud


@contextlib.contextmanager
def daytona(hermes, model, folder, monkeypatch):
    from daytona import AsyncDaytona, DaytonaConfig

    from support.fake_daytona import TOKENS, FakeDaytona

    with _cloud(hermes, model, monkeypatch, "daytona", FakeDaytona(folder), TOKENS, "DAYTONA_V2_API_URL") as cloud:
        assert AsyncDaytona(DaytonaConfig(api_key="unused")).v2._api_url == cloud.fake.url
        yield cloud


def command_lines():
    """Those of every process on this machine."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            yield (process / "cmdline").read_bytes().decode(errors="replace")
