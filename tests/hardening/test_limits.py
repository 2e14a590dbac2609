"""Each limit, from just below and from far above, with memory and processor time capped by the kernel."""

import functools
import resource

import pytest

from support import sized_inputs as given
from support.scripted_model import say
from support.sized_inputs import KB, MB, TAKEN

# They are far above what any of these needs, and far below what a careless reading of it would.
MEMORY, SECONDS = 600 * MB, 60
LIMITS = [
    (given.config_file, 1000 * KB, 20 * MB, "limit of 1 MB"),
    (given.env_file, 1000 * KB, 20 * MB, "limit of 1 MB"),
    (given.yaml_nesting, 62, 400_000, "limit of 64 levels"),
    (given.yaml_nesting_by_aliases, 62, 20_000, "limit of 64 levels"),
    (given.yaml_aliases, 16, 60, "limit of 200,000 values"),
    (given.yaml_aliases_of_a_text, 100, 100_000, "limit of 200,000 values"),
    (given.variables_that_double, 20, 60, "limit of 4,000,000 characters"),
    (given.unclosed_variables, 1000 * KB, 2 * MB, "limit of 1 MB"),
    (given.skill_file, 1000 * KB, 20 * MB, "limit of 1 MB"),
    (given.piped_input, 8 * MB, 10_000 * MB, "limit of 8 MB"),
    (given.stream_line, 15 * MB, 40 * MB, "limit of 16 MB"),
    (given.nested_event, 60, 1_000_000, "is not JSON"),
    (given.nested_arguments, 60, 1_000_000, "limit of 64 levels"),
    (given.archive_size, 100 * MB, 10**15, "it unpacks to more than"),
    (given.archive_entries, 2_000, 1_000_001, "limit of 1,000,000 entries"),
    (given.attachment, 19 * MB, 60 * MB, "limit of 50 MB"),
    (given.messages_in_a_minute, 120, 1_200, "limit of 120 messages a minute"),
    (given.api_body, 24 * MB, 60 * MB, "limit of 25 MB"),
    (given.nested_api_body, 60, 1_000_000, "limit of 64 levels"),
]


@pytest.fixture
def give(hermes, model):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    hermes.start = functools.partial(hermes.start, preexec_fn=cap)
    model.script = lambda request: say(TAKEN)
    return lambda kind, size: kind(hermes, model, size)[-2000:]


@pytest.mark.parametrize(("kind", "size"), [each[:2] for each in LIMITS])
def test_just_below_a_limit_the_input_is_taken(give, kind, size):
    said = give(kind, size)
    assert TAKEN in said and "limit of" not in said


@pytest.mark.parametrize(("kind", "size", "refusal"), [(each[0], *each[2:]) for each in LIMITS])
def test_past_a_limit_comes_a_refusal_that_names_it(give, kind, size, refusal):
    assert refusal in give(kind, size)


def test_no_setting_makes_a_file_that_could_not_be_read_again(hermes):
    hermes.run("config", "set", "SOME_KEY", input="k" * 600 * KB)
    assert "limit of 1 MB" in hermes.run("config", "set", "OTHER_KEY", input="k" * 600 * KB, code=1).stderr
    assert [*hermes.json("config", "show")["env"]] == ["SOME_KEY"]
