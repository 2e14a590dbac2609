from typing import Annotated

from hermes.core.context import Context
from hermes.core.tool import Json, read_only
from hermes.tools.define import tool


@tool(toolset="session_search", access=read_only)
async def session_search(
    ctx: Context,
    query: str = "",
    role_filter: str = "",
    limit: int = 5,
    session_id: str = "",
    around_message_id: Annotated[int | None, "Read this message whole, and window others on each side"] = None,
    window: int = 1,
    offset: int = 0,
) -> Json:
    """Search all conversations, this one's compressed part too, and archived memories. No query lists sessions."""
    from hermes.tools.recall import answers

    limit, offset = min(max(limit, 1), 50), min(max(offset, 0), 2**31)
    if around_message_id:  # Some models fill in every parameter.
        return await answers.around(ctx, around_message_id, min(max(window, 0), 20), offset)
    if query.strip():
        return await answers.search(ctx, query, role_filter, session_id, limit, offset)
    return await answers.browse(ctx, session_id, limit, offset)
