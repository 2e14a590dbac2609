"""The calls that a script makes. Each takes the same way as the model's own: audit, approval, isolation."""

import asyncio
import json
import os

from msgspec.structs import replace

from hermes.agent.dispatch import execute
from hermes.core import limits
from hermes.core.backend import Process, Sink
from hermes.core.context import Context
from hermes.core.entries import ToolCall
from hermes.core.errors import ToolError
from hermes.core.redaction import Redactor
from hermes.core.text import well_formed
from hermes.core.tool import Json

# In the original's order. `terminal` has no background here, and no way out of isolation.
_PARAMETERS = {
    "read_file": "path offset limit column",
    "write_file": "path content",
    "patch": "path old_string new_string replace_all mode patch",
    "search_files": "pattern target path file_glob limit offset output_mode context",
    "terminal": "command timeout workdir",
    "web_search": "query limit",
    "web_extract": "urls char_limit",
}
_CALL = b"\x1e"
_ROOM = 4 * limits.MB


class Calls:
    def __init__(self, ctx: Context, output: Sink) -> None:
        self.offered = {name: each.split() for name, each in _PARAMETERS.items() if name in ctx.tools}
        self.made = 0
        self.errors = 0
        self.has_read_the_web = False
        self._ctx = _with_room(ctx)
        self._output = output
        self._id = f"script-{os.urandom(3).hex()}"
        self._unread = bytearray()
        self._has_arrived = asyncio.Event()

    def feed(self, data: bytes) -> None:
        if not self._unread:  # Python's own complaints at start-up come this way too.
            stray, mark, rest = data.partition(_CALL)
            self._output(stray)
            data = mark + rest
        if len(self._unread) <= limits.SCRIPT_CALL_BYTES:
            self._unread += data
        if b"\n" in data or len(self._unread) > limits.SCRIPT_CALL_BYTES:
            self._has_arrived.set()

    async def serve(self, process: Process, code: str) -> None:
        """Until it is cancelled, or raises ToolError at a limit."""
        await _send(process, {"code": code, "tools": self.offered})
        while await self._has_arrived.wait():
            self._has_arrived.clear()
            line, self._unread = self._unread, bytearray()
            await _send(process, await self._answer(self._parse(line)))

    def _parse(self, line: bytearray) -> ToolCall:
        most = self._ctx.profile.config.code_execution.max_tool_calls
        if self.made >= most:
            raise ToolError(f"Stopped at the limit of {most} tool calls (code_execution.max_tool_calls).")
        if len(line) > limits.SCRIPT_CALL_BYTES:
            raise ToolError(f"Stopped: a call is over the limit of {limits.size_label(limits.SCRIPT_CALL_BYTES)}.")
        try:  # The script can write here what it likes.
            request = json.loads(line[1:])
            name, arguments = request["tool"], request["arguments"]
            if not set(arguments.keys()) <= set(self.offered[name]):
                raise KeyError(name)
            text = well_formed(json.dumps(arguments, ensure_ascii=False, allow_nan=False))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ToolError("Stopped: the script made a call that hermes_tools does not offer.") from None
        self.made += 1
        return ToolCall(f"{self._id}.{self.made}", name, text)

    async def _answer(self, call: ToolCall) -> Json:
        output = await execute(self._ctx, self._ctx.tools, call)
        result = dict(output.data) if isinstance(output.data, dict) else {"content": output.data}
        self.has_read_the_web |= call.name.startswith("web_")
        if output.images:
            result = {"error": "This is a picture. A script cannot look at it."}
        if result.get("error"):
            self.errors += 1
            result["error"] = self._ctx.use(Redactor)(str(result["error"]))
        return {"output": "", "exit_code": -1, "error": None, **result} if call.name == "terminal" else result


async def _send(process: Process, message: Json) -> None:
    await process.write(json.dumps(message, default=str).encode() + b"\n")


def _with_room(ctx: Context) -> Context:
    """Results are cut to spare the model's window, which these never enter."""
    profile = ctx.profile.with_section("tool_output", max_bytes=_ROOM, turn_bytes=1 << 60)
    return replace(ctx, profile=profile.with_section("web", extract_char_limit=_ROOM), context_length=None)
