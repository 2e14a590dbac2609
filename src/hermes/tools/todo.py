from typing import Literal, NotRequired, TypedDict

import msgspec

from hermes.core import limits
from hermes.core.context import Context
from hermes.core.entries import Todo, Todos
from hermes.core.errors import ToolError
from hermes.core.history import current_todos
from hermes.core.tool import Json
from hermes.tools.define import tool


class Item(TypedDict):
    id: str
    content: NotRequired[str]
    status: NotRequired[Literal["pending", "in_progress", "completed", "cancelled"]]


@tool(toolset="todo")
async def todo(ctx: Context, todos: list[Item] | None = None, merge: bool = False) -> Json:
    """Your plan for a task of several steps. todos replaces it, or with merge updates it by id; none reads it."""
    items = {each.id: each for each in current_todos(ctx.journal.entries)}
    if todos is not None:
        known, items = items, dict(items) if merge else {}
        for given in todos:
            old = known.get(given["id"], Todo(given["id"], ""))
            items[old.id] = Todo(old.id, given.get("content") or old.content, given.get("status", old.status))
        if empty := [each.id for each in items.values() if not each.content]:
            raise ToolError(f"These items have no content: {', '.join(empty)}.")
        if len(items) > limits.TODO_ITEMS:
            raise ToolError(f"The list is over the limit of {limits.TODO_ITEMS} items. Drop the finished ones.")
        await ctx.record(Todos(tuple(items.values())))
    return {"todos": msgspec.to_builtins(list(items.values()))}
