import pytest

from hermes.sandbox.mechanism import MECHANISMS


@pytest.fixture(params=["landlock", pytest.param("bubblewrap", marks=pytest.mark.real)])
def mechanism(request):
    if obstacle := MECHANISMS[request.param].why_unusable():
        pytest.skip(obstacle)
    return request.param


@pytest.fixture(params=["profile", "strict"])
def level(request):
    return request.param


@pytest.fixture
def other(hermes):
    """Another profile's keys."""
    return hermes.write(".env", "KEY=canary\n", "other")


@pytest.fixture
def isolate(hermes, model, agent, other):
    """Puts the agent into the profile `work`, with these settings under `isolation`."""

    def configure(**isolation):
        hermes.configure(model, "work", isolation=isolation)
        agent.profile = "work"
        return hermes.profile_home("work")

    return configure
