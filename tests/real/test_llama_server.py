import pytest

from hermes.core.entries import Assistant, ToolResult, User
from hermes.core.events import Delta
from hermes.core.model import ContextOverflowError, Request
from support.any_format import MESSAGES, MODES
from support.servers import llama_server

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("local models"), pytest.mark.timeout(600)]
in_each_format = pytest.mark.parametrize("mode", MODES)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama"), flash_attention="off") as running:
        yield running


@in_each_format
def test_an_answer_streams(hermes, agent, server, mode):
    hermes.configure(server, model={"api_mode": mode, "max_tokens": 60}, toolsets=["none"])
    result = agent.turn(text="What is the capital of France?")
    assert result.outcome == "done" and "Paris" in result.answer and result.usage.output > 0
    assert len(agent.seen(Delta)) > 2 and "".join(each.text for each in agent.seen(Delta)).strip() == result.answer
    assert agent.turn(text="And of Italy?").usage.cached > 0


@in_each_format
def test_the_models_own_call_runs_and_its_result_goes_back(hermes, agent, server, mode):
    forced = {"tool_choice": {"type": "any"} if mode == MESSAGES else "required", "parallel_tool_calls": False}
    settings = {"api_mode": mode, "extra_body": forced, "max_tokens": 60, "text_tool_calls": False}
    hermes.configure(server, model=settings, toolsets=["clarify"], agent={"max_turns": 1})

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


def test_setup_finds_its_model_and_its_window(hermes, agent, server):
    hermes.run("setup", "--provider", "llama.cpp", "--base-url", server.url)
    assert agent.drive(agent.open()).model.info.context_length == 8192


@in_each_format
def test_its_overflow_is_known_for_one_and_gives_the_window(hermes, agent, server, mode):
    hermes.configure(server, model={"api_mode": mode})
    model = agent.drive(agent.open()).model
    with pytest.raises(ContextOverflowError) as raised:
        agent.drive(model.reply(Request("", (User("a b " * 5000),)), agent.events.append))
    assert raised.value.limit == model.info.context_length == 8192
