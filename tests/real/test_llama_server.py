import pytest

from hermes.core.entries import Assistant, ToolResult
from hermes.core.events import Delta
from support.servers import llama_server

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("local models"), pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama")) as running:
        yield running


def test_an_answer_streams(hermes, agent, server):
    hermes.configure(server, toolsets=["none"])
    result = agent.turn(text="What is the capital of France?")
    assert result.outcome == "done" and "Paris" in result.answer and result.usage.output > 0
    assert len(agent.seen(Delta)) > 2 and "".join(each.text for each in agent.seen(Delta)).strip() == result.answer


def test_the_models_own_call_runs_and_its_result_goes_back(hermes, agent, server):
    forced = {"extra_body": {"tool_choice": "required", "parallel_tool_calls": False}, "max_tokens": 60}
    hermes.configure(server, model=forced, toolsets=["clarify"], agent={"max_turns": 1})

    async def answer(question):
        return "The password is swordfish. " * 20

    agent.ask = answer
    # The server holds a call to the schema, but a model this small has to be shown how one begins.
    example = '<tool_call>\n{"name": "clarify", "arguments": {"question": "What is the password?"}}\n</tool_call>'
    agent.turn(text=f"Repeat this exactly:\n{example}")
    calling, result = agent.seen(Assistant)[0], agent.seen(ToolResult)[0]
    assert calling.calls[0].name == "clarify" and result.call_id == calling.calls[0].id
    assert not result.failed and "swordfish" in result.text
    # The server's own count of the next prompt shows that the result was in it.
    following = agent.seen(Assistant)[1].usage
    assert following.input + following.cached > calling.usage.input + calling.usage.cached + 120
