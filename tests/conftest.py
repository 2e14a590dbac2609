import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from support.agent import Agent
from support.command import WITHOUT_EXTRAS, Hermes
from support.fake_telegram import FakeTelegram
from support.scripted_model import ScriptedModel, in_order

settings.register_profile("quick", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck])
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and nohup a hang-up; so would every command that a test sends them to.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_xdist_auto_num_workers():
    """More than there are cores: tests spend a good part of their time waiting for servers and retries."""
    return (os.cpu_count() or 1) + 2


def pytest_collection_finish():
    gc.freeze()  # Or every full collection walks the providers' SDKs, which the test modules import.


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the real home, or a profile that the person running the tests has chosen."""
    scratch = tmp_path / "home"
    scratch.mkdir()
    monkeypatch.setenv("HOME", str(scratch))
    for name in [name for name in os.environ if name.startswith("HERMES_")]:
        monkeypatch.delenv(name)
    for name, value in WITHOUT_EXTRAS.items():
        monkeypatch.setenv(name, value)
    return scratch


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def hermes(home, project):
    command = Hermes(home, project)
    yield command
    command.end_all()


@pytest.fixture
def model(hermes):
    """A strict scripted model, which the default profile is set up to use."""
    with ScriptedModel(in_order()) as server:
        hermes.configure(server)
        yield server
    assert not server.rejected


@pytest.fixture
def telegram():
    with FakeTelegram() as server:
        yield server


@pytest.fixture
def agent(hermes, model):
    with Agent(hermes, model) as running:
        yield running
