import asyncio
import contextlib
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from hermes.core.context import Context
from hermes.core.errors import ToolError
from hermes.core.events import Notice, Question
from hermes.core.language import plain_answer
from hermes.core.text import one_line, without_escapes
from hermes.core.tool import Json, Output, failure
from hermes.storage.capture import Capture
from hermes.tools._availability import unless_static
from hermes.tools.define import tool

if TYPE_CHECKING:
    from hermes.backends.jobs import Job

_TIMED_OUT = 124
_SETTLE_SECONDS = 0.3
_LOG_LINES = 200
_NO, _YES = "No", "Yes, this once"


@tool(toolset="terminal", check=unless_static)
async def terminal(
    ctx: Context,
    command: str,
    timeout: Annotated[float | None, "Seconds"] = None,
    workdir: Annotated[str | None, "For this call only"] = None,
    background: Annotated[bool, "For servers and long or interactive jobs; see process"] = False,
    pty: bool = False,
    notify_on_complete: bool = False,
    watch_patterns: Annotated[list[str] | None, "Be told when a background job prints one"] = None,
    unconfined: Annotated[bool, "Ask the user to lift isolation for it"] = False,
) -> Output | Json:
    """Run a bash command, with no stdin. The folder and exported variables carry over between calls."""
    from hermes.backends.jobs import Jobs

    if not command.strip():
        raise ToolError("The command is empty.")
    if unconfined and background:  # Its input would be a way to run more than the user saw.
        raise ToolError("An unconfined command cannot run in the background.")
    if unconfined:
        await _require_approval(ctx, command, workdir)
    if background:
        jobs = ctx.use(Jobs)
        job = await jobs.start(command, workdir=workdir, pty=pty, notify=notify_on_complete, watch=watch_patterns or ())
        return {"session_id": job.id, "status": "running"}
    with contextlib.closing(Capture(ctx)) as output:
        return await _run(ctx, command, output, _seconds(ctx, timeout), workdir, pty, unconfined)


async def _require_approval(ctx: Context, command: str, workdir: str | None) -> None:
    """Asked every time and whatever the approval mode: no setting and no earlier answer stands in for the user."""
    from hermes.backends.shell import Shell

    folder = ctx.use(Shell).resolve(workdir or ".")
    if not (command.replace("\n", "").replace("\t", "") + folder).isprintable():
        raise ToolError(
            "Not run: the command or its folder holds invisible characters, so the user could not check it."
        )
    shown = "\n".join(f"    {line}" for line in command.split("\n"))
    text = f"Run this outside isolation, in {folder}? It can reach all that you can, other profiles too.\n{shown}"
    answer = await ctx.ask(Question(text, (_NO, _YES)))
    if answer is None:
        raise ToolError("Not run: leaving isolation takes the user's approval, and nobody gave it.")
    if plain_answer(answer) not in ("y", "yes", _YES.lower()):
        raise ToolError(f"Not run: the user did not approve it. They answered: {answer}")


async def _run(
    ctx: Context, command: str, output: Capture, seconds: float, workdir: str | None, pty: bool, unconfined: bool
) -> Output:
    from hermes.backends.shell import Shell

    shell = ctx.use(Shell)
    started = await shell.start(command, output.add, workdir=workdir, takes_input=False, pty=pty, unconfined=unconfined)
    try:
        async with asyncio.timeout(seconds):
            if pty:
                with contextlib.suppress(ToolError, OSError):  # It may have ended already.
                    await started.process.close_input()
            code = await started.process.wait()
    except TimeoutError:
        await started.process.stop()
        problem = f"Timed out after {seconds:g} s and was stopped. Raise timeout, or use background."
        return failure(problem, output=readable(output.text(ctx.room())), exit_code=_TIMED_OUT)
    except asyncio.CancelledError:
        await started.process.stop()
        raise
    before = shell.cwd
    if not unconfined:
        shell.adopt(started, folder=not workdir)
    moved = {"cwd": shell.cwd} if shell.cwd != before else {}
    text = readable(output.text(ctx.room()))
    denied = explain_denial(ctx, text) if code and not unconfined else {}
    return Output({"output": text, "exit_code": code, **moved, **denied}, failed=code != 0)


def explain_denial(ctx: Context, output: str) -> Json:
    """If isolation is why a command failed, the model and the user both hear it."""
    from hermes.backends.shell import Shell

    if why := ctx.use(Shell).backend.explain(output):
        ctx.emit(Notice(why))
    return {"denied": why} if why else {}


@tool(toolset="terminal", check=unless_static)
async def process(
    ctx: Context,
    action: Literal["list", "poll", "log", "wait", "kill", "write", "submit", "close"],
    session_id: str = "",
    data: str = "",
    timeout: float | None = None,
    offset: int | None = None,
    limit: int = _LOG_LINES,
) -> Json:
    """Manage background jobs. poll: new output. log: lines from offset. write, submit (adds Enter), close: stdin."""
    from hermes.backends.jobs import Jobs

    jobs = ctx.use(Jobs)
    if action == "list":
        return {"processes": [_status(job) | {"command": one_line(job.command, 200)} for job in jobs.all.values()]}
    job = jobs.find(session_id)
    match action:
        case "log":
            return _status(job) | await _log(ctx, job, offset, limit)
        case "wait":
            await _await_end(job, _seconds(ctx, timeout))
        case "kill":
            job.is_awaited = True
            await job.process.stop()
            await _await_end(job, _SETTLE_SECONDS)
        case "write" | "submit" | "close" if job.exit_code is not None:
            raise ToolError(f"{job.id} has ended, with exit code {job.exit_code}.")
        case "write" | "submit":
            await job.process.write((data + "\n" * (action == "submit")).encode())
            await _await_end(job, _SETTLE_SECONDS)  # Time for a prompt reply, which saves a poll.
        case "close":
            await job.process.close_input()
            await _await_end(job, _SETTLE_SECONDS)
    text = readable(job.unread_output(ctx.room()))
    return _status(job) | {"output": text} | (explain_denial(ctx, text) if job.exit_code else {})


async def _await_end(job: "Job", seconds: float) -> None:
    job.is_awaited = True
    try:
        await asyncio.wait([job.ended], timeout=seconds)
    finally:
        job.is_awaited = False


async def _log(ctx: Context, job: "Job", offset: int | None, limit: int) -> Json:
    from hermes.tools.text.paging import Pager

    def page(path: Path) -> Json:
        pager = Pager(first=max(offset or 1, 1), limit=max(limit, 1), room=ctx.room(), numbered=False)
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            while (chunk := file.read(1 << 20)) and pager.feed(chunk):
                pass
        result = pager.finish(at_end=not chunk)
        return {"output": readable(result.pop("content")), **result}

    if offset is not None and (saved := job.output.saved_copy()):
        return await asyncio.to_thread(page, saved)
    room = ctx.room()
    tail = job.output.text(room, after=max(0, job.output.size - room))
    return {"output": "\n".join(readable(tail).splitlines()[-max(limit, 1) :])}


def _status(job: "Job") -> Json:
    if job.exit_code is None:
        return {"session_id": job.id, "status": "running", "seconds": round(time.monotonic() - job.started)}
    return {"session_id": job.id, "status": "exited", "exit_code": job.exit_code}


def _seconds(ctx: Context, timeout: float | None) -> float:
    return min(timeout, 1e7) if timeout and timeout > 0 else ctx.profile.config.terminal.timeout


def readable(output: str) -> str:
    """Colour codes and a terminal's line endings only cost tokens."""
    return without_escapes(output).replace("\r\n", "\n").rstrip("\n")
