"""A server's question to the user, in the middle of a call."""

from typing import Any

from mcp import types

from hermes.agent.arguments import fit_arguments
from hermes.core.errors import ToolError
from hermes.core.events import Question
from hermes.core.language import plain_answer
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.mcp.schemas import mended_parameters
from hermes.mcp.servers import Target

_TRIES = 3


async def elicit(target: Target, request: types.ElicitRequestParams) -> types.ElicitResult:
    text = f"The MCP server '{target.name}' asks: {one_line(request.message, 2000)}"
    if isinstance(request, types.ElicitRequestURLParams):
        text += f"\nIf you agree, open {request.url}"
    agreed = await target.ask(Question(f"{text}\nGo on?", ("No", "Yes")))
    if plain_answer(agreed or "") not in ("y", "yes"):
        return types.ElicitResult(action="cancel" if agreed is None else "decline")
    if isinstance(request, types.ElicitRequestURLParams):
        return types.ElicitResult(action="accept")
    form = mended_parameters(request.requested_schema)
    content: Json = {}
    for name, field in form["properties"].items():
        if (value := await _field(target, name, field, name in form.get("required", ()))) is not None:
            content[name] = value
        elif name in form.get("required", ()):
            return types.ElicitResult(action="cancel")
    return types.ElicitResult(action="accept", content=content)


async def _field(target: Target, name: str, field: Json, is_required: bool) -> Any:
    """No answer leaves the default."""
    label = one_line(field.get("description") or field.get("title") or name, 300)
    label += f" (default: {field['default']})" if "default" in field else "" if is_required else " (optional)"
    options = field.get("enum") or [each["const"] for each in field.get("oneOf", ()) if "const" in each]
    choices = ("true", "false") if field.get("type") == "boolean" else tuple(map(str, options))
    complaint = ""
    for _ in range(_TRIES):
        if not (answer := await target.ask(Question(complaint + label, choices))):
            return field.get("default")
        given = [each.strip() for each in answer.split(",")] if field.get("type") == "array" else answer
        try:
            return fit_arguments({name: given}, {"properties": {name: field}})[name]
        except ToolError as error:
            complaint = f"{error} "
    return None
