import pytest

from support.scripted_model import text_of


@pytest.fixture
def skill(hermes):
    """Write a skill below a profile's `skills/`, or into any folder."""

    def write(place, description="Does it.", body="Step one.", extra="", profile="default"):
        folder = hermes.profile_home(profile) / "skills" / place
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: {description}\n{extra}---\n{body}\n")
        return folder

    return write


@pytest.fixture
def system(hermes, model):
    """The system prompt of a new one-shot."""

    def ask(*arguments):
        hermes.run(*arguments, "-z", "hi")
        return text_of(model.steps[-1].request["messages"][0])

    return ask
