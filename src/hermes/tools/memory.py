import asyncio
from typing import Annotated, Literal

from hermes.core.context import Context
from hermes.core.errors import ToolError
from hermes.core.events import Question
from hermes.core.language import plain_answer
from hermes.core.profile import Profile
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.tools.define import tool


def _unless_switched_off(profile: Profile) -> str | None:
    settings = profile.config.memory
    return None if settings.memory_enabled or settings.user_profile_enabled else "memory is switched off in the config."


@tool(toolset="memory", check=_unless_switched_off)
async def memory(
    ctx: Context,
    action: Literal["add", "replace", "remove"] = "add",
    target: Literal["memory", "user"] = "memory",
    content: str = "",
    old_text: Annotated[str, "Part of the entry to replace or remove"] = "",
) -> Json:
    """Keep a short fact for later sessions: target user is about the user, memory about all else."""
    from hermes.core.injection import find_injections
    from hermes.core.redaction import Redactor
    from hermes.memory.changes import change_memory
    from hermes.memory.notes import is_enabled

    content, old_text = content.strip() * (action != "remove"), old_text.strip() * (action != "add")
    if not is_enabled(ctx.profile, target):
        raise ToolError(f"The target '{target}' is switched off in the config.")
    if (action != "remove" and not content) or (action != "add" and not old_text):
        raise ToolError("add needs content, remove needs old_text, and replace needs both.")
    if findings := find_injections(content):
        raise ToolError(f"Not saved, as it would be in every later prompt, and its {findings[0]}")
    if ctx.use(Redactor)(content) != content:
        raise ToolError("Not saved: it holds a key. Note the name of its variable instead.")
    if ctx.profile.config.memory.approve:
        await _require_approval(ctx, target, old_text, content)
    change = await asyncio.to_thread(
        change_memory, ctx.profile, target, ctx.session, old_text=old_text, content=content
    )
    if change is None:
        return {"success": True, "message": "It was already there."}
    result: Json = {"success": True}
    if gone := change.removed + change.removed_from_archive:
        result["removed"] = gone
    if change.archived:
        result["moved_to_archive"] = [one_line(each, 100) for each in change.archived]
        result["message"] = "Saved. To make room, these moved to the archive, where session_search finds them."
    return result


async def _require_approval(ctx: Context, target: str, old_text: str, content: str) -> None:
    lines = [
        f"Change {target.upper()}.md?",
        old_text and f"  - the entry with: {old_text}",
        content and f"  + {content}",
    ]
    answer = await ctx.ask(Question("\n".join(filter(None, lines)), ("No", "Yes")))
    if plain_answer(answer or "") not in ("y", "yes"):
        raise ToolError(
            "Not saved: memory.approve is on, and " + ("the user refused." if answer else "nobody approved.")
        )
