"""Putting back what the latest turn that changed files did, after showing it."""

import contextlib
import difflib
import os
import stat

from hermes.backends.shell import Shell
from hermes.core.context import Context
from hermes.core.errors import HermesError
from hermes.core.events import Question
from hermes.core.language import Verbatim, plain_answer
from hermes.core.redaction import Redactor
from hermes.core.text import well_formed
from hermes.guards.checkpoints.keeping import Checkpoints
from hermes.guards.checkpoints.store import ABSENT, UNKEPT, Change

_SCOPE = "What commands did outside the working folder is in no checkpoint."
_DIFF_LINES = 200
_DIFFED_FILES = 50
_DIFFED_BYTES = 300_000


async def roll_back(ctx: Context, *, only_show: bool) -> tuple[str, list[str]]:
    """Returns what to tell the user, and the paths that were put back."""
    checkpoints = ctx.use(Checkpoints)
    turn = await checkpoints.settle()
    if turn is None:
        return f"No turn of this session has a change left to take back. {_SCOPE}", []
    prefix = ctx.use(Shell).backend.cwd.rstrip("/") + "/"
    plan, skipped = await _plan(checkpoints, turn, prefix)
    request = await checkpoints.run(lambda shelf: shelf.request_of(turn))
    heading = f"The latest checkpoint is of the turn “{request}”. {_SCOPE}"
    diff = ctx.use(Redactor)(f"{heading}\n{await _diff(checkpoints, plan, prefix)}")
    if only_show:
        return Verbatim(Question("\n".join([diff, *skipped])).worded(ctx.profile.translate).text), []
    if plan:
        question = "\n".join([diff, *skipped, f"Put back {len(plan)} file(s) as shown?"])
        if plain_answer(await ctx.ask(Question(well_formed(question), ("No", "Yes"))) or "") not in ("y", "yes"):
            return "Nothing was changed.", []
    restored, failures = [], []
    for change, content in sorted(
        plan, key=lambda step: step[1] is not None
    ):  # Removals first: they may be in the way.
        try:
            if await checkpoints.version_now(change.path) != change.after:
                raise HermesError("it changed just now")
            await _restore(checkpoints, change, content)
            restored.append(change.path.removeprefix(prefix))
        except (OSError, HermesError) as error:
            failures.append(
                f"Could not put back {change.path.removeprefix(prefix)}: {getattr(error, 'strerror', error)}"
            )
    if not failures:
        await checkpoints.run(lambda shelf: shelf.drop_turn(turn))
    return "\n".join([f"Put back {len(restored)} file(s).", *skipped, *failures]), restored


async def _plan(
    checkpoints: Checkpoints, turn: int, prefix: str
) -> tuple[list[tuple[Change, bytes | None]], list[str]]:
    """Each change with the content to write, None meaning removal; and a line for each that is left alone."""
    plan, skipped = [], []
    for change in await checkpoints.run(lambda shelf: list(shelf.changes(turn))):
        content = await checkpoints.run(lambda shelf: shelf.get(change.before.version))  # noqa: B023 (awaited at once)
        now, name = await checkpoints.version_now(change.path), change.path.removeprefix(prefix)
        if now == change.before.version != change.after:
            continue
        if change.after.startswith(UNKEPT) or (content is None and change.before.version != ABSENT):
            skipped.append(f"Left alone, as it was too large to keep: {name}")
        elif now != change.after:
            skipped.append(f"Left alone, as it has changed since: {name}")
        else:
            plan.append((change, content))
    return plan, skipped


async def _diff(checkpoints: Checkpoints, plan: list[tuple[Change, bytes | None]], prefix: str) -> str:
    lines: list[str] = []
    for count, (change, content) in enumerate(plan):
        name = change.path.removeprefix(prefix)
        verb = "remove" if content is None else "bring back" if change.after == ABSENT else "restore"
        lines.append(f"{verb} {name}")
        if verb == "restore" and count < _DIFFED_FILES and not stat.S_ISLNK(change.before.mode):
            now = await checkpoints.content_of(change.path)
            sides = [each for each in (now, content) if isinstance(each, bytes)]
            if len(sides) == 2 and all(len(each) < _DIFFED_BYTES and b"\0" not in each for each in sides):
                old, new = [each.decode(errors="replace").splitlines() for each in sides]
                lines += [f"  {line}" for line in list(difflib.unified_diff(old, new, lineterm=""))[2:_DIFF_LINES]]
    return "\n".join(lines)


async def _restore(checkpoints: Checkpoints, change: Change, content: bytes | None) -> None:
    path, backend = change.path, checkpoints.backend
    if checkpoints.is_local and os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
        raise HermesError("its folder has become a link")
    if change.after != ABSENT and (content is None or (checkpoints.is_local and os.path.islink(path))):
        await backend.remove(path)
    if content is None:
        return
    await backend.write(path, content)  # Through the back end, so that isolation applies.
    if stat.S_ISLNK(change.before.mode):
        await backend.remove(path)
        os.symlink(os.fsdecode(content), path)
    elif checkpoints.is_local:
        with contextlib.suppress(PermissionError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW)) as file:
            os.fchmod(file.fileno(), stat.S_IMODE(change.before.mode) & 0o777)
