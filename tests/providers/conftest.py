import pytest

from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from support.any_format import MODES, AnyFormatModel
from support.scripted_model import ScriptedModel, in_order, say


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("hermes.providers.chain._FIRST_DELAY", 0)


@pytest.fixture
def model(hermes):
    """In these tests, the scripted model speaks every format and checks requests against the SDKs' types."""
    with AnyFormatModel(in_order()) as server:
        hermes.configure(server)
        yield server
    assert not server.rejected


@pytest.fixture(params=MODES)
def mode(request, hermes, model):
    hermes.configure(model, model={"api_mode": request.param})
    return request.param


@pytest.fixture
def backup():
    with AnyFormatModel(lambda request: say("from the backup")) as server:
        yield server
    assert not server.rejected


@pytest.fixture
def bystander():
    """A provider that must hear nothing."""
    with ScriptedModel(in_order()) as server:
        yield server
    assert not server.exchanges


@pytest.fixture
def load(hermes):
    return lambda name=None, **env: open_profile(current_account(hermes.env | env), name)
