from datetime import datetime

from msgspec.structs import replace

from hermes.core import limits
from hermes.core.clock import time_zone
from hermes.core.errors import HermesError
from hermes.core.language import Verbatim
from hermes.core.text import one_line
from hermes.host.session import Session
from hermes.host.slash.table import Leave, Outcome, slash
from hermes.journal.catalog import copy_session, list_sessions, rename_session
from hermes.journal.sessions import find_session, new_session, refuse_if_guests


@slash("resume", "sessions", usage="[ID or TITLE]")
async def resume(session: Session, argument: str) -> Outcome:
    """Go on with an earlier session, or list the latest."""
    store = session.caller.store
    if argument:
        refuse_if_guests(found := await store.run(lambda connection: find_session(connection, argument)))
        return Leave(found)
    listed = await store.run(lambda connection: list_sessions(connection, limit=15))
    zone = time_zone(session.profile.config.timezone)
    lines = [f"{each.id}  {datetime.fromtimestamp(each.updated_at, zone):%m-%d %H:%M}  {each.title}" for each in listed]
    return Verbatim("\n".join(lines)) or "There is no session yet."


@slash("title", usage="[TITLE]")
async def title(session: Session, argument: str) -> Outcome:
    """Show this session's title, or set it."""
    journal, store = session.journal, session.caller.store
    if argument:
        journal.session = replace(journal.session, title=one_line(argument, limits.TITLE_CHARACTERS))
        await store.run(lambda connection: rename_session(connection, session.id, journal.session.title))
    elif journal.is_stored:
        journal.session = await store.run(lambda connection: find_session(connection, session.id))
    return f"Title: {journal.session.title or 'none yet'}"


@slash("branch", "fork", usage="[TITLE]")
async def branch(session: Session, argument: str) -> Outcome:
    """Go on in a copy of this session, and leave this one as it is."""
    async with session.between_turns() as ctx:
        if not ctx.journal.entries:
            raise HermesError("There is nothing to branch from yet.")
        store = session.caller.store
        record = await store.run(lambda connection: find_session(connection, session.id))
        name = one_line(argument, limits.TITLE_CHARACTERS) or f"{record.title} (branch)"
        copy = replace(new_session(session.briefing.platform, record.cwd), title=name)
        await store.run(lambda connection: copy_session(connection, record.id, copy))
    return Leave(copy)
