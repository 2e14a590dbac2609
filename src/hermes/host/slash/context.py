from hermes.core.errors import HermesError
from hermes.core.language import Verbatim
from hermes.host.personalities import NONE, explain_unknown, personalities
from hermes.host.session import Session
from hermes.host.slash.table import Outcome, slash
from hermes.memory.notes import TARGETS, read_entries


@slash("compress", "compact", usage="[FOCUS]")
async def compress(session: Session, argument: str) -> Outcome:
    """Summarise the conversation so far, to make room. All of it stays searchable."""
    return "" if await session.compress(argument) else "There is too little to compress yet."


@slash("personality", usage="[NAME or none]")
async def personality(session: Session, argument: str) -> Outcome:
    """List the personalities, or take one on for this session."""
    if not argument:
        return "Personalities: " + ", ".join([*sorted(personalities(session.profile)), NONE])
    if problem := explain_unknown(session.profile, argument):
        raise HermesError(problem)
    session.briefing.personality = argument.lower()
    return f"Personality: {session.briefing.personality}"


@slash("memory")
async def memory(session: Session, argument: str) -> Outcome:
    """Show what the agent remembers."""
    entries = [f"{target}: {entry}" for target in TARGETS for entry in read_entries(session.profile, target)]
    return Verbatim("\n".join(entries)) or "Nothing is remembered yet."
