from collections.abc import Sequence

from hermes.core.entries import Assistant, Entry, Note, Undo, User
from hermes.core.errors import HermesError
from hermes.core.history import last_turn, standing
from hermes.host.session import Session
from hermes.host.slash.table import Outcome, Redraft, Send, slash


@slash("undo")
async def undo(session: Session, argument: str) -> Redraft:
    """Take back the last turn."""
    turn = await _take_back(session)
    used_tools = any(isinstance(entry, Assistant) and entry.calls for entry in turn)
    notice = "The last turn is taken back." + " What it did to files stays; /rollback takes that back." * used_tools
    return Redraft(notice, _all_said_in(turn).text)


@slash("retry")
async def retry(session: Session, argument: str) -> Outcome:
    """Take back the last answer, and ask again."""
    said = _all_said_in(await _take_back(session))
    return Send(said.text or "Try again.", said.images)


def _all_said_in(turn: Sequence[Entry]) -> User:
    said = [entry for entry in turn if isinstance(entry, User)]
    return User("\n\n".join(each.text for each in said), images=tuple(image for each in said for image in each.images))


async def _take_back(session: Session) -> Sequence[Entry]:
    async with session.between_turns(whole=True) as ctx:
        turn = last_turn(standing(ctx.journal.entries))
        if not turn:
            raise HermesError("There is no turn to take back.")
        await ctx.record(Undo())
    return turn


@slash("rollback", usage="[diff]")
async def rollback(session: Session, argument: str) -> Outcome:
    """Take back the last turn's changes to files, after showing them."""
    from hermes.guards.checkpoints.rollback import roll_back

    if argument.lower() not in ("", "diff"):
        raise HermesError("/rollback goes back one turn at a time. `/rollback diff` only shows what it would do.")
    async with session.between_turns() as ctx:
        report, restored = await roll_back(ctx, only_show=bool(argument))
        if restored:
            await ctx.record(Note(f"The user took back your changes to these files: {', '.join(restored[:50])}"))
    return report


@slash("yolo")
async def yolo(session: Session, argument: str) -> Outcome:
    """Stop asking before risky commands in this session, or start again."""
    was_off = session.profile.config.approvals.mode == "off"
    await session.reconfigure(session.profile.with_section("approvals", mode="manual" if was_off else "off"))
    return "Risky commands ask first." if was_off else "Risky commands now run without asking. Isolation still holds."
