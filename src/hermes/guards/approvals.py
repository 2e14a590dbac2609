"""One policy for every front end: a risky command runs only after a yes."""

import asyncio
import fnmatch
from typing import TYPE_CHECKING

from hermes.core.context import Context
from hermes.core.errors import HermesError, ToolError
from hermes.core.events import Notice, Question, ask_nobody
from hermes.core.language import plain_answer
from hermes.storage.audit import audit

if TYPE_CHECKING:
    from hermes.guards.risk.assess import Assessment

NO, ONCE, SESSION, ALWAYS = CHOICES = "No", "Once", "For this session", "Always"
_SHORT_ANSWERS = {"y": ONCE, "yes": ONCE, "o": ONCE, "s": SESSION, "session": SESSION, "a": ALWAYS}
_NO_WAY_ROUND = "Do not try to reach the same end another way; tell the user."


class Approvals:
    """Lives as long as its session, and remembers what was allowed for that long."""

    def __init__(self, ctx: Context) -> None:
        self._allowed: set[str] = set()
        self._asking = asyncio.Lock()

    async def require(self, ctx: Context, tool: str, action: str, assessment: "Assessment") -> None:
        """Return if the action may go ahead, and raise a ToolError that tells the model why if it may not."""
        settings = ctx.profile.config.approvals
        for pattern in settings.deny:
            if any(fnmatch.fnmatchcase(command, pattern) for command in (action, *assessment.commands)):
                audit(ctx, "denial", by="approvals.deny", tool=tool, action=action, reason=pattern)
                raise ToolError(f"Not run: approvals.deny forbids `{pattern}`. {_NO_WAY_ROUND}")
        if not assessment.risks:
            return
        async with self._asking:
            risks = [risk for risk, commands in assessment.risks.items() if not self._covers(ctx, risk, commands)]
            if risks and settings.mode != "off":
                await self._ask(ctx, tool, action, risks)
            else:
                answer = "approvals are off" if risks else "allowed earlier"
                audit(ctx, "approval", tool=tool, action=action, risks=list(assessment.risks), answer=answer)

    async def close(self) -> None:
        self._allowed.clear()

    def _covers(self, ctx: Context, risk: str, commands: list[str]) -> bool:
        listed = ctx.profile.config.command_allowlist
        by_pattern = all(any(fnmatch.fnmatchcase(command, each) for each in listed) for command in commands)
        return risk in self._allowed or risk in listed or by_pattern

    async def _ask(self, ctx: Context, tool: str, action: str, risks: list[str]) -> None:
        said = await self._put_question(ctx, action, risks)
        named = {choice.lower(): choice for choice in CHOICES} | _SHORT_ANSWERS
        answer = named.get(plain_answer(said or ""), NO)
        if answer == NO:
            reason = self._why_not(ctx, said)
            audit(ctx, "denial", by="approvals", tool=tool, action=action, risks=risks, reason=reason)
            raise ToolError(f"Not run: it needs approval ({'; '.join(risks)}), and {reason}. {_NO_WAY_ROUND}")
        audit(ctx, "approval", tool=tool, action=action, risks=risks, answer=answer)
        if answer != ONCE:
            self._allowed.update(risks)
        if answer == ALWAYS:
            await self._remember(ctx, risks)

    async def _put_question(self, ctx: Context, action: str, risks: list[str]) -> str | None:
        # Characters that a screen would hide or obey are spelt out, so that what is approved is what is seen.
        visible = "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in action)
        shown = "\n".join(f"    {line}" for line in visible.split("\n"))
        scope = "For this session and Always also allow other commands of this kind."
        try:
            async with asyncio.timeout(ctx.profile.config.approvals.timeout):
                return await ctx.ask(Question(f"Allow {'; '.join(risks)}?\n{shown}\n{scope}", CHOICES))
        except TimeoutError:
            return None

    def _why_not(self, ctx: Context, said: str | None) -> str:
        if ctx.ask is ask_nobody:
            ctx.emit(
                Notice(
                    "A risky command was refused, as nobody is there to approve it. --yolo allows such.",
                    is_routine=True,
                )
            )
            return "nobody is there to ask, so policy refuses it (--yolo or command_allowlist would allow it)"
        if said is None:
            return "the user gave no answer"
        return "the user refused" + ("" if plain_answer(said) in ("n", "no") else f", saying: {said}")

    async def _remember(self, ctx: Context, risks: list[str]) -> None:
        from hermes.profiles.settings import extend_setting

        try:
            await asyncio.to_thread(extend_setting, ctx.profile.account, ctx.profile.name, "command_allowlist", risks)
        except (HermesError, OSError) as error:
            ctx.emit(Notice(f"Allowed for this session only, as it could not be saved: {error}"))
