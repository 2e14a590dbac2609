from hypothesis import given
from hypothesis import strategies as st

from hermes.agent.view import view
from hermes.core.entries import Assistant, Note, Prefix, ToolCall, ToolResult, TurnEnd, User

ids = st.sampled_from("abc")
texts = st.sampled_from(["one", "two"])
entries = st.one_of(
    st.builds(User, texts),
    st.builds(Note, texts),
    st.builds(Prefix, texts),
    st.builds(ToolResult, ids, st.just("tool"), texts),
    st.builds(TurnEnd, st.sampled_from(["done", "cancelled"])),
    st.builds(
        Assistant,
        st.sampled_from(["", "reply"]),
        st.lists(ids, unique=True).map(lambda chosen: tuple(ToolCall(each, "tool") for each in chosen)),
        overtook=st.integers(0, 3),
    ),
)


@given(st.lists(entries, max_size=30))
def test_any_history_gives_a_valid_request_with_every_input(history):
    messages = view(history).messages
    due = []
    for message in messages:
        if isinstance(message, ToolResult):
            assert message.call_id == due.pop(0)
        else:
            assert not due and (message.text or message.calls)
            due = [call.id for call in getattr(message, "calls", ())]
    assert not due
    assert sum(isinstance(each, User) for each in messages) == sum(isinstance(each, User | Note) for each in history)


def test_results_follow_the_order_of_the_calls_and_late_input_follows_them():
    reply = Assistant(calls=(ToolCall("a", "t"), ToolCall("b", "t")), overtook=1)
    second, first = ToolResult("b", "t", "B"), ToolResult("a", "t", "A")
    history = [User("go"), User("during the reply"), reply, second, User("during the tools"), first]
    assert view(history).messages == (history[0], reply, first, second, history[1], history[4])
