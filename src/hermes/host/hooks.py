"""Calling plugins' hooks around a session's turns, requests and tool calls."""

import itertools
import json
import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from hermes.agent.loop import Fit
from hermes.agent.view import answer_of
from hermes.core.context import Context
from hermes.core.entries import Assistant, Note, TurnEnd
from hermes.core.errors import ToolError
from hermes.core.events import Ask, Delta, Emit, Event, Question, ask_nobody
from hermes.core.history import last_turn, this_turn
from hermes.core.model import Model, ModelError, ModelInfo, Request
from hermes.core.text import well_formed
from hermes.core.tool import Json, Output, Tool, failure
from hermes.host.transcripts import chat_messages
from hermes.plugins.offering import answering, as_output, as_text, user_message
from hermes.plugins.running import RunningPlugins
from hermes.plugins.worker import HungError, PluginError
from hermes.storage.audit import audit

VETO = "pre_tool_call"
_ON_APPROVALS = "pre_approval_request", "post_approval_response"
ON_TOOLS = VETO, "post_tool_call", "transform_tool_result", "transform_terminal_output", *_ON_APPROVALS
ON_SUBAGENTS = "subagent_start", "subagent_stop"
ON_REQUESTS = "pre_api_request", "post_api_request", "api_request_error", "transform_llm_output"
ON_TURNS = "pre_llm_call", "post_llm_call", *(f"on_session_{each}" for each in ("start", "end", "reset", "finalize"))


class Hooks:
    def __init__(self, running: RunningPlugins, about: Callable[[], Json], warn: Callable[[str], None]) -> None:
        self._running = running
        self._about = about
        """The keywords that every hook gets."""
        self._warn = warn
        self._callbacks: dict[str, list[tuple[str, str]]] = {}
        for plugin in running.plugins:
            offer = running.offers.get(plugin.name)
            # A guard that is broken must not pass for one that has no objection.
            declared = {VETO: [f"hook {VETO}"]} if VETO in plugin.provides_hooks else {}
            for hook, functions in (offer.hooks if offer else declared).items():
                self._callbacks.setdefault(hook, []).extend((plugin.name, each) for each in functions)
        self._claimed: set[str] = set()

    def has(self, *hooks: str) -> bool:
        return any(map(self._callbacks.get, hooks))

    async def fire(self, hook: str, ctx: Context | None, **given: Any) -> list[Any]:
        """What each callback returned. One that fails is reported, and one that hangs is not waited for again."""
        results = []
        for callback in list(self._callbacks.get(hook, ())):
            answer = answering(ctx, runs_tools=hook not in (*ON_TOOLS, *ON_SUBAGENTS)) if ctx else None
            seconds = self._running.profile.config.plugins.hook_callback_timeout
            try:
                results.append(await self._running.call(*callback, self._about() | given, seconds, answer))
            except PluginError as error:
                is_dropped = isinstance(error, HungError) and hook != VETO
                self._warn(str(error) + " It is left out for the rest of this session." * is_dropped)
                if is_dropped and callback in self._callbacks[hook]:
                    self._callbacks[hook].remove(callback)
                if hook == VETO:
                    results.append({"action": "block", "message": f"{error} So no tool may run. Tell the user."})
        return results

    def around_turn(self, ctx: Context, fit: Fit) -> Fit:
        """The first hooks run once the message is stored and within the turn, so nothing is lost if they hang."""
        has_begun = False

        async def begin_and_fit(ctx: Context, request: Request, refused: bool) -> bool:
            nonlocal has_begun
            if not has_begun:
                has_begun = True
                await self._begin_turn(ctx)
            return await fit(ctx, request, refused)

        ctx.after_turn.append(lambda: self.end_turn(ctx))
        return begin_and_fit

    async def _begin_turn(self, ctx: Context) -> None:
        entries = ctx.journal.entries
        is_first = len(this_turn(entries)) == len(entries) and not any(isinstance(each, Assistant) for each in entries)
        if is_first:
            await self.fire("on_session_start", ctx)
        if self.has("pre_llm_call"):
            given = {
                "user_message": user_message(ctx),
                "conversation_history": chat_messages(entries),
                "is_first_turn": is_first,
            }
            results = await self.fire("pre_llm_call", ctx, **given)
            texts = (each.get("context") if isinstance(each, dict) else each for each in results)
            if context := "\n\n".join(each for each in texts if isinstance(each, str) and each.strip()):
                await ctx.record(Note(well_formed(context)))

    async def end_turn(self, ctx: Context) -> None:
        entries = ctx.journal.entries
        self._claimed.clear()
        outcome = entries[-1].outcome if isinstance(entries[-1], TurnEnd) else "failed"
        if outcome == "done" and self.has("post_llm_call"):
            given = {
                "assistant_response": answer_of(last_turn(entries)),
                "conversation_history": chat_messages(entries),
            }
            await self.fire("post_llm_call", ctx, user_message=user_message(ctx), **given)
        await self.fire("on_session_end", ctx, completed=outcome == "done", interrupted=outcome == "cancelled")

    def around_model(self, ctx: Context, model: Model) -> Model:
        return _WatchedModel(self, ctx, model) if self.has(*ON_REQUESTS) else model

    def around_tool(self, tool: Tool) -> Tool:
        async def run(ctx: Context, arguments: Json) -> Output:
            is_by_name = tool.name == "mcp_call"  # A veto must hold however many MCP tools there are.
            call: Json = {
                "tool_name": arguments["name"] if is_by_name else tool.name,
                "args": arguments.get("arguments", {}) if is_by_name else arguments,
                "tool_call_id": self._call_id(ctx, tool, arguments),
            }
            started = time.monotonic()

            def outcome(output: Output) -> Json:
                return call | {"result": as_text(output), "duration_ms": round((time.monotonic() - started) * 1000)}

            try:
                await self._allow(ctx, call)
                output = await self._terminal_output(
                    ctx, call, await tool.run(replace(ctx, ask=self._asking(ctx, call)), arguments)
                )
            except Exception as error:
                await self.fire("post_tool_call", ctx, **outcome(failure(str(error))))
                raise
            await self.fire("post_tool_call", ctx, **outcome(output))
            if (text := _first_text(await self.fire("transform_tool_result", ctx, **outcome(output)))) is not None:
                return replace(output, data=as_output(text).data)
            return output

        return replace(tool, run=run) if self.has(*ON_TOOLS) else tool

    async def _allow(self, ctx: Context, call: Json) -> None:
        for verdict in await self.fire(VETO, ctx, **call):
            verdict = {"action": verdict} if verdict in ("block", "deny") else verdict
            if not isinstance(verdict, dict):
                continue
            if verdict.get("block") or str(verdict.get("action") or "allow").lower() != "allow":
                reason = well_formed(str(verdict.get("message") or "It gave no reason."))
                audit(ctx, "denial", by="plugin", tool=call["tool_name"], reason=reason)
                raise ToolError(f"Not run: a plugin blocked it. {reason}")

    async def _terminal_output(self, ctx: Context, call: Json, output: Output) -> Output:
        if call["tool_name"] != "terminal" or not isinstance(data := output.data, dict) or "exit_code" not in data:
            return output
        given = {"command": call["args"].get("command"), "output": data.get("output"), "returncode": data["exit_code"]}
        results = await self.fire(
            "transform_terminal_output", ctx, env_type=ctx.profile.config.terminal.backend, **given
        )
        return output if (text := _first_text(results)) is None else replace(output, data=data | {"output": text})

    def _asking(self, ctx: Context, call: Json) -> Ask:
        async def ask(question: Question) -> str | None:
            if not question.is_approval:
                return await ctx.ask(question)
            given = {"command": call["args"].get("command", call["tool_name"]), "description": question.text}
            await self.fire("pre_approval_request", ctx, **given)
            choice = await ctx.ask(question)
            await self.fire("post_approval_response", ctx, choice=choice, **given)
            return choice

        return ctx.ask if ctx.ask is ask_nobody else ask

    def _call_id(self, ctx: Context, tool: Tool, arguments: Json) -> str:
        """A tool is not told which call it answers. One that a script or a plugin calls answers none."""
        replies = (each for each in reversed(this_turn(ctx.journal.entries)) if isinstance(each, Assistant))
        calls = [
            each for each in next(replies, Assistant()).calls if each.name == tool.name and each.id not in self._claimed
        ]
        call = next((each for each in calls if json.loads(each.arguments) == arguments), calls[0] if calls else None)
        self._claimed.update([call.id] if call else [])
        return call.id if call else ""


class _WatchedModel:
    def __init__(self, hooks: Hooks, ctx: Context, model: Model) -> None:
        self._hooks = hooks
        self._ctx = ctx
        self._model = model
        self._counts = itertools.count(1)

    @property
    def info(self) -> ModelInfo:
        return self._model.info

    async def reply(self, request: Request, emit: Emit) -> Assistant:
        fire, ctx, is_held = self._hooks.fire, self._ctx, self._hooks.has("transform_llm_output")
        about: Json = {"provider": self.info.provider, "api_call_count": next(self._counts)}
        await fire("pre_api_request", ctx, message_count=len(request.messages), tool_count=len(request.tools), **about)

        def emit_unless_held(event: Event) -> None:
            if not (is_held and isinstance(event, Delta) and not event.reasoning):  # Nobody may see what is replaced.
                emit(event)

        started = time.monotonic()
        try:
            reply = await self._model.reply(request, emit_unless_held)
        except ModelError as error:
            await fire("api_request_error", ctx, error=str(error), api_duration=time.monotonic() - started, **about)
            raise
        used = reply.usage
        await fire(
            "post_api_request",
            ctx,
            api_duration=time.monotonic() - started,
            finish_reason="length" if reply.cut else "tool_calls" if reply.calls else "stop",
            usage={"input_tokens": used.input, "cache_read_tokens": used.cached, "output_tokens": used.output},
            **about,
        )
        if is_held and reply.text:
            results = [] if reply.calls else await fire("transform_llm_output", ctx, response_text=reply.text)
            reply = replace(reply, text=_first_text(list(filter(None, results))) or reply.text)
            emit(Delta(reply.text))
        return reply


def _first_text(results: list[Any]) -> str | None:
    return next((well_formed(each) for each in results if isinstance(each, str)), None)
