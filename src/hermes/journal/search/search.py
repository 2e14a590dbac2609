import itertools
import sqlite3
import time
from collections.abc import Iterable, Iterator

from msgspec import Struct

from hermes.core.errors import HermesError
from hermes.core.events import Emit, Notice
from hermes.core.profile import Profile
from hermes.journal import messages
from hermes.journal.messages import KINDS, SELECT, Said
from hermes.journal.search import index
from hermes.journal.search.query import Term, loosened, parse_query, snippet
from hermes.journal.store import Store
from hermes.storage.database import transaction

_RANKED_AT_ONCE = 5000
"""A word that is everywhere is ranked among its newest matches, so that it costs no more than a rare one."""
_PROGRESS_SECONDS = 2


class Wanted(Struct, frozen=True):
    query: str
    limit: int
    session: str = ""
    roles: tuple[str, ...] = ()

    def takes(self, said: Said) -> bool:
        fits = self.session in ("", said.session) and (not self.roles or said.role in self.roles)
        return fits and index.is_searchable(said)


class Hit(Struct, frozen=True):
    session_id: str
    title: str
    message_id: int
    role: str
    time: float
    snippet: str


async def search_sessions(
    profile: Profile, store: Store, wanted: Wanted, emit: Emit, *, loosen: bool = False
) -> list[Hit]:
    """The best first. With `loosen`, if nothing has all of the words, messages that have some will do."""
    terms = parse_query(wanted.query)
    try:
        found = await _by_words(store, wanted, terms, emit, loosen)
    except HermesError as error:
        if not isinstance(error.__cause__, sqlite3.DatabaseError) or "BUSY" in error.__cause__.sqlite_errorname:
            raise
        emit(Notice("The search index was damaged, and is being rebuilt from the messages.", is_routine=True))
        await store.run(_drop_index)
        found = await _by_words(store, wanted, terms, emit, loosen)
    if profile.config.session_search.semantic:
        from hermes.journal.search.meaning import by_meaning

        found = _merged(found, await by_meaning(profile, store, wanted, emit))[: wanted.limit]
    return await store.run(lambda connection: [_hit(connection, said, terms) for said in found])


async def update_index(store: Store, emit: Emit) -> None:
    said_at = time.monotonic()
    while left := await store.run(index.catch_up):
        if time.monotonic() - said_at > _PROGRESS_SECONDS:
            said_at = time.monotonic()
            emit(Notice(f"Indexing messages for search: about {left:,} to go.", is_routine=True))


async def _by_words(store: Store, wanted: Wanted, terms: list[list[Term]], emit: Emit, loosen: bool) -> list[Said]:
    await update_index(store, emit)
    found = await store.run(lambda connection: _find(connection, wanted, terms))
    if not found and loosen and len(looser := loosened(terms)) > 1:
        return await store.run(lambda connection: _find(connection, wanted, looser))
    return found


def _find(connection: sqlite3.Connection, wanted: Wanted, alternatives: list[list[Term]]) -> list[Said]:
    def fitting(rows: Iterable[tuple[int, str, float, str]], among: list[list[Term]]) -> Iterator[Said]:
        for said in filter(wanted.takes, messages.from_rows(rows)):
            if said.id not in found and any(all(term.is_in(said.text) for term in terms) for terms in among):
                yield said

    found: dict[int, Said] = {}
    if worded := [terms for terms in alternatives if any(term.phrase for term in terms)]:
        expression = " OR ".join(f"({' '.join(term.phrase for term in terms)})" for terms in worded)
        ranked = fitting(_ranked(connection, expression, wanted.session), worded)
        found |= {said.id: said for said in itertools.islice(ranked, wanted.limit)}
    if signs := [terms for terms in alternatives if terms not in worded]:  # Only punctuation, which no index has.
        newest = fitting(connection.execute(f"{SELECT} WHERE kind IN {KINDS} ORDER BY id DESC"), signs)
        found |= {said.id: said for said in itertools.islice(newest, wanted.limit - len(found))}
    return list(found.values())


def _ranked(connection: sqlite3.Connection, expression: str, session: str) -> Iterator[tuple[int, str, float, str]]:
    low, high = 0, 2**62
    if session:
        low, high = connection.execute("SELECT min(id), max(id) FROM entries WHERE session = ?", (session,)).fetchone()
    sql = "SELECT rowid, rank FROM search WHERE search MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?"
    while batch := connection.execute(sql, (expression, low, high, _RANKED_AT_ONCE)).fetchall():
        high = batch[-1][0] - 1
        for row_id, _ in sorted(batch, key=lambda row: row[1]):
            yield from connection.execute(f"{SELECT} WHERE id = ?", (row_id,)).fetchall()
        if len(batch) < _RANKED_AT_ONCE:
            return


def _merged(*rankings: Iterable[Said]) -> list[Said]:
    """By reciprocal rank: a message that both ways find comes first."""
    scores: dict[int, float] = {}
    by_id: dict[int, Said] = {}
    for ranking in rankings:
        for rank, said in enumerate(ranking):
            scores[said.id], by_id[said.id] = scores.get(said.id, 0) + 1 / (60 + rank), said
    return [by_id[each] for each in sorted(scores, key=scores.__getitem__, reverse=True)]


def _hit(connection: sqlite3.Connection, said: Said, terms: list[list[Term]]) -> Hit:
    title = connection.execute("SELECT title FROM sessions WHERE id = ?", (said.session,)).fetchone()
    return Hit(said.session, title[0] if title else "", said.id, said.role, said.time, snippet(said.text, terms))


def _drop_index(connection: sqlite3.Connection) -> None:
    with transaction(connection):
        index.drop(connection)
