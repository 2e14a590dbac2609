import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from hermes.core import limits
from hermes.core.errors import UsageError
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.dashboard.routes import Call, route
from hermes.dashboard.transcript import item_for
from hermes.host.erasing import erase_sessions
from hermes.journal import catalog, messages
from hermes.journal.opening import own_store
from hermes.journal.search.search import Hit, Wanted, search_sessions
from hermes.journal.sessions import GUEST, find_session
from hermes.journal.transcript import as_markdown

_SESSIONS = "/profiles/{profile}/sessions"
_WINDOW = 100


class Query(Struct):
    text: str = ""
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 50
    at: int = 0
    """The message around which to show a session. By default its last."""


class Title(Struct):
    title: str


@route("GET", _SESSIONS)
def latest(call: Call) -> list[catalog.Listed]:
    with call.database() as db:
        return catalog.list_sessions(db, limit=call.given(Query).limit)


@route("GET", "/profiles/{profile}/search")
async def search(call: Call) -> list[Hit]:
    query, profile = call.given(Query), await asyncio.to_thread(call.profile)
    async with own_store(call.home, call.dashboard.warn) as store:
        return await search_sessions(profile, store, Wanted(query.text, query.limit), lambda _: None)


@route("GET", _SESSIONS + "/{session}")
def show(call: Call) -> Json:
    with call.database() as db:
        record = find_session(db, call.path["session"], surely=True)
        first, last = messages.span(db, record.id)
        near = messages.around(db, call.given(Query).at or last, _WINDOW)
    said = [each for each in near if each.session == record.id]
    return {
        "session": record,
        "is_guests": record.source.endswith(GUEST),
        "items": [{"id": each.id, **(item_for(each.entry) or {})} for each in said],
        "earlier": said[0].id if said and said[0].id > first else None,
        "later": said[-1].id if said and said[-1].id < last else None,
    }


@route("GET", _SESSIONS + "/{session}/markdown")
def export(call: Call) -> str:
    with call.database() as db:
        return "\n".join(as_markdown(db, find_session(db, call.path["session"], surely=True)))


@route("PATCH", _SESSIONS + "/{session}")
def rename(call: Call) -> None:
    if not (title := one_line(call.given(Title).title, limits.TITLE_CHARACTERS)):
        raise UsageError("The title is empty.")
    with call.database() as db:
        catalog.rename_session(db, find_session(db, call.path["session"], surely=True).id, title)


@route("DELETE", _SESSIONS + "/{session}")
async def delete(call: Call) -> None:
    profile = await asyncio.to_thread(call.profile)
    async with own_store(call.home, call.dashboard.warn) as store:
        record = await store.run(lambda db: find_session(db, call.path["session"], surely=True))
        await erase_sessions(profile, store, [record.id])
    await call.dashboard.chats.end(call.name, record.id)
