"""What the model is told about skills without asking."""

from collections import Counter
from collections.abc import Callable, Collection

from hermes.core.context import Context
from hermes.core.entries import Assistant, Note, ToolResult
from hermes.core.history import this_turn
from hermes.core.text import one_line
from hermes.skills.library import Library

_DESCRIPTION_CHARACTERS = 160
_NOTICES = 5
_CATEGORIES = 30
_NUDGE = Note(
    "This is a long task. Carry on. When it is done, if you found a method worth using again, or a mistake in a "
    "skill, save that with skill_manage before you answer."
)


def skills_guidance(tools: Collection[str]) -> str:
    advice = {
        "skill_view": "If a skill fits the task, read it first with skill_view.",
        "skill_manage": "Save a hard-won method as a skill, and patch one that proves wrong.",
    }
    return " ".join(text for tool, text in advice.items() if tool in tools)


def skills_index(library: Library, notify: Callable[[str], None]) -> str:
    wanted = [skill for skill in library.everything() if not library.why_hidden(skill)]
    problems = [skill.problem for skill in wanted if skill.problem]
    for problem in problems[:_NOTICES]:
        notify(problem)
    if more := problems[_NOTICES:]:
        notify(f"{len(more)} more skills are left out. See `{library.profile.command} skills list`.")
    skills = [skill for skill in wanted if not skill.problem]
    lines, room = [], library.profile.config.skills.index_bytes
    for skill in skills:
        lines.append(f"- {skill.name}: {one_line(skill.description, _DESCRIPTION_CHARACTERS)}")
        if (room := room - len(lines[-1].encode()) - 1) < 0:
            counts = Counter(each.category.partition("/")[0] for each in skills if each.category)
            categories = ", ".join(f"{name} ({count})" for name, count in counts.most_common(_CATEGORIES))
            lines = [f"There are {len(skills):,}. Before a task, search them with skills_list."]
            lines += [f"Categories: {categories}"] * bool(categories)
            break
    return "\n".join(["# Skills", *lines]) if lines else ""


async def nudge_if_due(ctx: Context) -> None:
    """Once in a long turn. It goes with a request that is due anyway, so it reaches a one-shot too."""
    steps = ctx.profile.config.skills.creation_nudge_interval
    if not steps or not isinstance(ctx.journal.entries[-1], ToolResult):
        return
    turn = this_turn(ctx.journal.entries)
    replies = [entry for entry in turn if isinstance(entry, Assistant)]
    if len(replies) < steps or _NUDGE in turn:
        return
    if not any(call.name == "skill_manage" for reply in replies for call in reply.calls):
        await ctx.record(_NUDGE)
