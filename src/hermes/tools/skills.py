import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from hermes.core.context import Context
from hermes.core.errors import ToolError
from hermes.core.events import Notice
from hermes.core.tool import Json, read_only
from hermes.skills.library import session_library
from hermes.tools.define import tool

_LISTED = 50
_NEEDS = {
    "patch": "old_string and new_string",
    "write_file": "file_path and file_content",
    "remove_file": "file_path",
    "delete": "no file_path, as it removes the whole skill; remove_file removes one file",
}


@tool(toolset="skills", access=read_only)
async def skills_list(ctx: Context, category: str = "", query: str = "") -> Json:
    """List the skills, or search them by keywords."""
    from hermes.skills.search import search_skills

    skills = await asyncio.to_thread(ctx.use(session_library).offered)
    if category := category.strip(" /").lower():
        skills = [each for each in skills if f"{each.category.lower()}/".startswith(f"{category}/")]
    if query.strip():
        skills = search_skills(skills, query)
    rows = [{"name": each.name, "description": each.description, "category": each.category} for each in skills]
    result: Json = {"skills": rows[:_LISTED], "count": len(rows)}
    return result | ({"hint": f"These are the first {_LISTED}. Narrow the query."} if rows[_LISTED:] else {})


@tool(toolset="skills", access=read_only)
async def skill_view(ctx: Context, name: str, file_path: str = "") -> Json:
    """Read a skill's instructions, or one of its files."""
    from hermes.skills.reading import Reader

    def read() -> Json:
        library = ctx.use(session_library)
        skill, reader = library.find(name), Reader(library)
        result: Json = {"name": skill.name, "content": reader.for_model(skill, file_path)}
        if not file_path and (files := reader.side_files(skill)):
            result |= {"folder": str(skill.folder), "files": files}
        if missing := [each for each in skill.variables if each not in ctx.profile.secrets]:
            result["unset_variables"] = missing
        return result

    with _flags_shown_to_user(ctx):
        return await asyncio.to_thread(read)


@tool(toolset="skills")
async def skill_manage(
    ctx: Context,
    action: Literal["create", "patch", "edit", "delete", "write_file", "remove_file"],
    name: str,
    content: str = "",
    old_string: str = "",
    new_string: str | None = None,
    replace_all: bool = False,
    category: str = "",
    file_path: str = "",
    file_content: str | None = None,
) -> Json:
    """Change your skills. create and edit take a whole SKILL.md as content: YAML front matter with name and
    description, then the steps."""
    from hermes.skills.changes import one_writer
    from hermes.skills.editing import Editor

    def change() -> Path:
        editor = Editor(ctx.use(session_library), ctx.session)
        with one_writer(ctx.profile):
            match action:
                case "create" if content:
                    return editor.create(name, category, content)
                case "edit" if content:
                    return editor.write(action, name, file_path, lambda _: content)
                case "patch" if old_string and new_string is not None:
                    return editor.write(
                        action, name, file_path, lambda text: _patched(text, old_string, new_string, replace_all)
                    )
                case "write_file" if file_path and file_content is not None:
                    return editor.write(action, name, file_path, lambda _: file_content)
                case "remove_file" if file_path:
                    return editor.remove_file(name, file_path)
                case "delete" if not file_path:
                    return editor.delete(name)
        raise ToolError(f"{action} needs {_NEEDS.get(action, 'content')}.")

    with _flags_shown_to_user(ctx):
        return {"success": True, "path": str(await asyncio.to_thread(change))}


def _patched(text: str, old: str, new: str, everywhere: bool) -> str:
    old = old.replace("\r\n", "\n")
    if (count := text.count(old)) == 0:
        raise ToolError("old_string is not in the file. Copy it exactly from skill_view.")
    if count > 1 and not everywhere:
        raise ToolError(f"old_string is there {count} times. Quote more of it, or set replace_all.")
    return text.replace(old, new)


@contextlib.contextmanager
def _flags_shown_to_user(ctx: Context) -> Iterator[None]:
    from hermes.skills.reading import FlaggedError

    try:
        yield
    except FlaggedError as error:
        ctx.emit(Notice(str(error)))
        raise ToolError("That file is flagged or broken, so it is left out. The user has been told why.") from None
