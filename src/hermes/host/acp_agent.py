"""Having another program do a task, over the Agent Client Protocol."""

import asyncio
import contextlib
from typing import Any, cast

import acp
import msgspec
from acp import schema
from msgspec.structs import replace

from hermes import __version__
from hermes.core.context import Context
from hermes.core.entries import ToolCall
from hermes.core.errors import HermesError, ToolError
from hermes.core.events import ToolStart
from hermes.core.text import well_formed, well_formed_json
from hermes.core.tool import Json
from hermes.guards.approvals import Approvals
from hermes.guards.risk.assess import Assessment
from hermes.guards.risk.rules import Place
from hermes.sandbox.program import Program
from hermes.storage.files import make_folder

_HANDSHAKE_SECONDS = 120
_GOODBYE_SECONDS = 1


async def ask_agent(ctx: Context, name: str, task: str) -> Json:
    profile, entry = ctx.profile, ctx.profile.config.delegation.agents[name]
    env = {key: profile.account.expand(value) for key, value in entry.env.items()}
    cwd = str(make_folder(profile.home / "workspace", profile.home)) if profile.config.terminal.is_remote else ctx.cwd
    program = Program(profile, replace(entry, env=env), cwd, ctx.emit, entry.read, entry.write)
    wire, client = _Wire(program), _Client(ctx, name, program.cwd)
    try:
        async with asyncio.timeout(entry.timeout), program.running(wire.take, wire.end):
            agent = acp.connect_to_agent(cast(acp.Client, client), wire)
            try:
                reason = await _converse(cast(acp.Agent, agent), entry.remote_cwd or program.cwd, task)
            finally:
                await agent.close()
    except TimeoutError:
        raise ToolError(f"{name} did not answer in time. {program.explain()}".strip()) from None
    except acp.RequestError as error:
        raise ToolError(f"{name} answered with an error: {error} {error.data or ''}".strip()) from None
    except (ConnectionError, ValueError) as error:
        raise ToolError(f"{name} failed: {program.explain() or error}") from None
    except HermesError as error:
        raise ToolError(f"{name} could not be started: {error}.") from None
    finally:
        await program.close()
    if reason == "end_turn" and client.answer:
        return {"status": "completed", "summary": client.answer}
    return {"status": "failed", "summary": client.answer or None, "error": f"It stopped with {reason}, and no result."}


async def _converse(agent: acp.Agent, cwd: str, task: str) -> str:
    async with asyncio.timeout(_HANDSHAKE_SECONDS):
        await agent.initialize(
            acp.PROTOCOL_VERSION, client_info=schema.Implementation(name="hermes", version=__version__)
        )
        session = (await agent.new_session(cwd=cwd, mcp_servers=[])).session_id
    try:
        return (await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(text=task)])).stop_reason
    except asyncio.CancelledError:
        with contextlib.suppress(TimeoutError, ConnectionError):  # On another machine, ending our side may not end it.
            await asyncio.wait_for(agent.cancel(session_id=session), _GOODBYE_SECONDS)
        raise


class _Wire:
    """The SDK's transport, over a confined program."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._received: asyncio.Queue[Json | None] = asyncio.Queue()

    def take(self, line: str) -> None:
        self._received.put_nowait(msgspec.json.decode(well_formed_json(line), type=dict))

    def end(self) -> None:
        self._received.put_nowait(None)

    async def send(self, message: Json) -> None:
        await self._program.send(msgspec.json.encode(message))

    async def receive(self) -> Json | None:
        return await self._received.get()

    async def close(self) -> None:
        self.end()


class _Client:
    """It offers the agent no files and no terminal of ours: the agent uses its own, within its confinement."""

    def __init__(self, ctx: Context, name: str, cwd: str) -> None:
        self._ctx = ctx
        self._name = name
        self._cwd = cwd
        self._said: list[str] = []
        self._is_before_a_call = False
        self._calls: dict[str, schema.ToolCallStart] = {}

    @property
    def answer(self) -> str:
        """What it said last, without its words on the way."""
        return well_formed("".join(self._said)).strip()

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                if self._is_before_a_call:
                    self._said, self._is_before_a_call = [], False
                self._said.append(text)
            case schema.ToolCallStart():
                self._calls[update.tool_call_id], self._is_before_a_call = update, True
                self._ctx.emit(ToolStart(ToolCall(update.tool_call_id, well_formed(update.title)), self._name))

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """What we remember is ours to remember, so the agent is only ever told "once"."""
        wanted = "allow_once" if await self._is_allowed(tool_call) else "reject_once"
        for option in (each for each in options if each.kind == wanted):
            return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=option.option_id))
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome())

    async def _is_allowed(self, call: schema.ToolCallUpdate) -> bool:
        known = self._calls.get(call.tool_call_id, call)
        given = call.raw_input or known.raw_input
        command = str(given.get("command") or "") if isinstance(given, dict) else ""
        action = (
            well_formed("\n".join(dict.fromkeys(filter(None, (call.title or known.title, command)))))
            or "(not described)"
        )
        assessment = Assessment(Place(self._cwd, self._cwd, str(self._ctx.profile.account.home)), {})
        assessment.shell(command)
        assessment.risks[f"the agent {self._name} to {call.kind or known.kind or 'act'}"] = [command or action]
        try:
            await self._ctx.use(Approvals).require(self._ctx, "delegate_task", action, assessment)
        except ToolError:
            return False
        return True
