"""A session is named after its first line at once. In a chat, a model then finds a better name, in the background."""

from hermes.core.entries import User
from hermes.core.errors import HermesError
from hermes.core.model import Request
from hermes.core.text import one_line
from hermes.journal.catalog import rename_session
from hermes.journal.journal import TITLE_WIDTH, provisional_title
from hermes.providers.models import Caller, Models
from hermes.storage.log import log

_INSTRUCTIONS = "Name this conversation in three to seven words, in its own language. Reply with the name alone."


async def improve_title(models: Models, caller: Caller, question: str, answer: str) -> None:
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
