"""What a long history costs: resuming it, and searching it. Usage: scripts/benchmark history"""

import contextlib
import itertools
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from hermes.core.entries import Assistant, TurnEnd, User
from hermes.journal.schema import MIGRATIONS
from hermes.storage.database import connect, transaction
from side_by_side import ANSWER, Agent, Run
from support.scripted_model import ScriptedModel, say

HERMES = str(Path(sys.executable).with_name("hermes"))
RUNS = 11
WORDS = [f"w{number}" for number in range(20_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


@contextlib.contextmanager
def writing(agent: Agent) -> Iterator[sqlite3.Connection]:
    with contextlib.closing(connect(agent.home / ".hermes/sessions.db", MIGRATIONS, print)) as db, transaction(db):
        yield db


def add_messages(db: sqlite3.Connection, session: str, count: int, words: int, chance: random.Random) -> None:
    db.execute("INSERT OR IGNORE INTO sessions VALUES (?, 'cli', ?, '/', 0)", (session, session))
    for _ in range(count // 2):
        question, answer = (" ".join(chance.choices(WORDS, cum_weights=ZIPF, k=words)) for _ in "qa")
        entries = User(question), Assistant(answer), TurnEnd("done")
        rows = [(session, each.__struct_config__.tag, msgspec.json.encode(each).decode()) for each in entries]
        db.executemany("INSERT INTO entries VALUES (NULL, ?, ?, 0, ?)", rows)


def compare(what: str, base: Callable[[], Run], other: Callable[[], Run]) -> None:
    pairs = [(base().seconds, other().seconds) for _ in range(RUNS)]
    first, second = (statistics.median(side) * 1000 for side in zip(*pairs, strict=True))
    print(f"{what}: {first:.0f} ms and {second:.0f} ms, {second / first:.2f}x", flush=True)


def resuming(agent: Agent, model: ScriptedModel) -> None:
    """A real turn follows every 250 messages, so that the session is compressed as a real one would be."""
    chance = random.Random(1)
    for _ in range(40):
        with writing(agent) as db:
            add_messages(db, "long", 250, 40, chance)
        agent.run("-r", "long", "-z", "go on", expect=ANSWER)
    print(f"the resumed request has {len(model.steps[-1].request['messages']):,} messages")
    compare(
        "a new session, and one of 10,000 messages",
        lambda: agent.ask("go on"),
        lambda: agent.run("-r", "long", "-z", "go on"),
    )


def searching(small: Agent, large: Agent) -> None:
    for agent, count in ((small, 100_000), (large, 1_000_000)):
        chance = random.Random(2)
        with writing(agent) as db:
            for session in range(count // 1000):
                add_messages(db, f"s{session}", 1000, 12, chance)
        agent.ask("the rare word is xylophone")
        started = time.perf_counter()
        agent.run("sessions", "search", "xylophone", expect="rare word")
        print(f"indexing {count:,} messages, once: {time.perf_counter() - started:.1f} s")
    for kind, word in (("rare", "xylophone"), ("the commonest", WORDS[0])):
        searches = (lambda agent=agent, word=word: agent.run("sessions", "search", word) for agent in (small, large))
        compare(f"{kind} word in 100,000 messages, and in 1,000,000", *searches)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(lambda request: say(ANSWER)) as model:
        long, small, large = (Agent(HERMES, Path(scratch, name), model.url) for name in ("long", "small", "large"))
        resuming(long, model)
        searching(small, large)


if __name__ == "__main__":
    main()
