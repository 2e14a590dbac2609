import asyncio
import time

from hermes.core.context import Context
from hermes.core.errors import ToolError
from hermes.core.injection import find_injections
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.journal import messages
from hermes.journal.catalog import list_sessions
from hermes.journal.journal import StoredJournal
from hermes.journal.search.search import Hit, Wanted, search_sessions
from hermes.journal.sessions import find_session
from hermes.journal.store import Store
from hermes.memory.notes import search_notes

_NEIGHBOUR_WIDTH = 400


async def search(ctx: Context, query: str, roles: str, session: str, limit: int, offset: int) -> Json:
    store = _store(ctx)
    if session:
        session = (await store.run(lambda connection: find_session(connection, session))).id
    wanted = Wanted(query, limit + offset, session, tuple(roles.lower().replace(",", " ").split()))
    if unknown := set(wanted.roles) - {"user", "assistant", "tool"}:
        raise ToolError(f"There is no role '{min(unknown)}'. role_filter takes user, assistant and tool.")
    hits = (await search_sessions(ctx.profile, store, wanted, ctx.emit, loosen=True))[offset:]
    result: Json = {"results": [_shown(ctx, hit) for hit in hits]}
    if not session and (notes := await asyncio.to_thread(search_notes, ctx.profile, query, limit)):
        result["memories"] = [note[:2000] for note in notes if not find_injections(note)]
    return result


async def around(ctx: Context, message_id: int, window: int, offset: int) -> Json:
    found = await _store(ctx).run(lambda connection: messages.around(connection, message_id, window))
    centre = next((each for each in found if each.id == message_id), None)
    if centre is None:
        raise ToolError(f"This profile has no message {message_id}. Search to find one.")
    end = offset + max(ctx.room() * 2 // 3 - _NEIGHBOUR_WIDTH * (len(found) - 1), 500)
    shown = [
        {
            "message_id": each.id,
            "role": each.role,
            "text": each.text[offset:end] if each is centre else one_line(each.text, _NEIGHBOUR_WIDTH),
        }
        for each in found
    ]
    more = {"hint": f"The message goes on: pass offset={end}."} if end < len(centre.text) else {}
    return {"session_id": centre.session, "messages": shown, **more}


async def browse(ctx: Context, session: str, limit: int, offset: int) -> Json:
    store = _store(ctx)
    if not session:
        listed = (await store.run(lambda connection: list_sessions(connection, limit=limit + offset)))[offset:]
        return {
            "sessions": [{"session_id": each.id, "title": each.title, "when": _day(each.updated_at)} for each in listed]
        }
    record = await store.run(lambda connection: find_session(connection, session))
    said = await store.run(
        lambda connection: [each for each in messages.of_session(connection, record.id) if each.role != "tool"]
    )
    shown = [
        {"message_id": each.id, "role": each.role, "text": one_line(each.text, _NEIGHBOUR_WIDTH)}
        for each in said[offset : offset + 30]
    ]
    return {"title": record.title, "total": len(said), "messages": shown}


def _store(ctx: Context) -> Store:
    if not isinstance(ctx.journal, StoredJournal):
        raise ToolError("This session is not stored, so there is nothing to search.")
    return ctx.journal.store


def _shown(ctx: Context, hit: Hit) -> Json:
    where = {"session_id": hit.session_id, "title": "(this session)" if hit.session_id == ctx.session else hit.title}
    return {"message_id": hit.message_id, **where, "when": _day(hit.time), "role": hit.role, "snippet": hit.snippet}


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
