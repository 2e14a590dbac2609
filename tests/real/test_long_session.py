import pytest

from hermes.core.entries import Assistant, Compaction
from support.servers import llama_server

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("local models"), pytest.mark.timeout(900)]


def test_a_small_window_carries_a_long_session_and_the_cache_is_used_between_compressions(hermes, agent, tmp_path):
    with llama_server(tmp_path, context=1536) as server:
        # The window is not configured: Hermes has to learn it from the server.
        # A model this small can ramble for minutes, so a grammar keeps its replies and summaries short.
        briefly = {"extra_body": {"grammar": "root ::= [A-Z] [a-z]{1,8}"}}
        hermes.configure(server, toolsets=["none"], model=briefly, auxiliary={"compression": briefly})
        for number in range(24):
            report = " ".join(f"Crate {number}-{crate} holds {crate * 7} pears." for crate in range(7))
            assert agent.turn(text=f"{report} Reply with the word OK.").outcome == "done"
    entries = agent.seen(Assistant | Compaction)
    compressions = [at for at, entry in enumerate(entries) if isinstance(entry, Compaction)]
    assert len(compressions) >= 3
    for start, end in zip(compressions, compressions[1:], strict=False):  # noqa: RUF007
        first, *later = entries[start + 1 : end]
        assert later and all(each.usage.cached >= first.usage.input + first.usage.cached - 8 for each in later)
