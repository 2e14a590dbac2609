"""An agent built on the ACP SDK alone. Its prompt is a shell command, which it runs if it is given permission."""

import asyncio
import os
import subprocess
import sys

import acp
from acp import schema


class ShellAgent:
    def on_connect(self, conn):
        self.client = conn

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        self.cwd = cwd
        return schema.NewSessionResponse(session_id="only")

    async def prompt(self, session_id, prompt, **_):
        command = prompt[0].text
        if command == "crash":
            print("out of memory", file=sys.stderr, flush=True)
            os._exit(1)
        await self.say("Let me see. ")
        start = schema.ToolCallStart(tool_call_id="1", title="Run it", kind="execute", raw_input={"command": command})
        await self.client.session_update(session_id="only", update=start)
        options = [
            schema.PermissionOption(option_id=kind, name=kind, kind=kind)
            for kind in ("allow_always", "allow_once", "reject_once")
        ]
        answer = await self.client.request_permission(
            session_id="only", tool_call=schema.ToolCallUpdate(tool_call_id="1"), options=options
        )
        await self.say(f"{answer.outcome.option_id}: ")
        if answer.outcome.option_id == "allow_once":
            await self.say((await asyncio.to_thread(subprocess.getoutput, f"cd {self.cwd}; {command}")) or "nothing")
        return schema.PromptResponse(stop_reason="end_turn")

    async def say(self, text):
        await self.client.session_update(
            session_id="only", update=schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))
        )


if __name__ == "__main__":
    print("a banner", flush=True)
    asyncio.run(acp.run_agent(ShellAgent()))
