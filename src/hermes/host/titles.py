"""A session is named after its first line at once. In a chat, a model then finds a better name, in the background."""

from hermes.core.entries import User
from hermes.core.errors import HermesError
from hermes.core.model import Request
from hermes.core.text import one_line
from hermes.host.session import Session
from hermes.journal.catalog import rename_session
from hermes.journal.journal import TITLE_WIDTH, provisional_title
from hermes.storage.log import log

_INSTRUCTIONS = "Name this conversation in three to seven words, in its own language. Reply with the name alone."


def awaits_title(session: Session) -> bool:
    """Asked before a turn. The embedded model names nothing, as that would hold up its next answer."""
    return not (session.journal.is_stored or session.journal.session.title or session.model.info.provider == "embedded")


async def improve_title(session: Session, question: str, answer: str) -> None:
    models, caller = session.models, session.caller
    request = Request(_INSTRUCTIONS, (User(f"User: {question[:1000]}\n\nAssistant: {answer[:1000]}"),))
    try:
        reply = await (await models.open(caller, "title_generation")).reply(request, lambda _: None)
        if title := one_line(reply.text.strip().partition("\n")[0].strip("#*\"'“”「」 ."), TITLE_WIDTH):
            first = provisional_title(question)  # If it is no longer that, the user has named the session.
            await caller.store.run(
                lambda connection: rename_session(connection, caller.session, title, unless_changed_from=first)
            )
    except HermesError as error:
        log(caller.profile, "WARNING", f"Session {caller.session} keeps its first line as its title: {error}")
