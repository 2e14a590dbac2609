import pytest

from support import places
from support.agent import Agent


@pytest.fixture
def place(request, hermes, model, tmp_path, monkeypatch):
    """The counterpart that the test's parameter names, with the default profile set up for it."""
    (tmp_path / "there").mkdir()
    with getattr(places, request.param)(hermes, model, tmp_path / "there", monkeypatch) as counterpart:
        counterpart.configure()
        yield counterpart


@pytest.fixture
def agent(place, hermes, model):
    """It leaves before its counterpart does."""
    with Agent(hermes, model) as running:
        yield running
