"""`hermes acp`, driven by the SDK's own client and by acpx."""

import asyncio
import base64
import contextlib
import io
import json
import subprocess
import sys

import acp
import pytest
from acp import schema
from PIL import Image

from support.command import EXECUTABLE, is_locked, wait_until
from support.scripted_model import call, error, say, text_of
from support.servers import CACHE

MCP_SERVER = """
from mcp.server import MCPServer
server = MCPServer("editor")
@server.tool()
def selection() -> str:
    return "the selected words"
server.run()
"""


class Editor:
    def __init__(self):
        self.updates, self.questions, self.choice = [], [], "Once"

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append((tool_call, {each.option_id: each.kind for each in options}))
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=self.choice))

    def seen(self, kind):
        return [each for each in self.updates if isinstance(each, kind)]

    @property
    def text(self):
        return "".join(each.content.text for each in self.seen(schema.AgentMessageChunk))

    async def prompt(self, session, text, *more):
        reply = await self.agent.prompt(session_id=session, prompt=[schema.TextContentBlock(text=text), *more])
        return reply.stop_reason


@contextlib.asynccontextmanager
async def editor_on(hermes, *flags):
    editor, pipe = Editor(), subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        EXECUTABLE, *flags, "acp", env=hermes.env, cwd="/", stdin=pipe, stdout=pipe, limit=1 << 24
    )
    editor.agent = acp.connect_to_agent(editor, process.stdin, process.stdout)
    try:
        assert (await editor.agent.initialize(acp.PROTOCOL_VERSION)).agent_capabilities.load_session
        yield editor
        process.stdin.close()
        assert await process.wait() == 0
    finally:
        await editor.agent.close()
        with contextlib.suppress(ProcessLookupError):
            process.kill()


def test_a_turn_in_the_editors_folder_with_diffs_a_plan_and_permission(hermes, model, project):
    hermes.configure(model, "work", terminal={"cwd": "/"})
    (project / "AGENTS.md").write_text("Use tabs.")
    (project / "a.txt").write_text("old\n")
    (project / "victim").mkdir()
    model.will(
        call("todo", todos=[{"id": "1", "content": "Edit", "status": "in_progress"}]),
        call("patch", path="a.txt", old_string="old", new_string="new"),
        call("terminal", command="rm -rf victim; echo to stdout; cat; echo $HERMES_PROFILE"),
        say("All done."),
    )

    async def use():
        async with editor_on(hermes, "-p", "work") as editor:
            session = (await editor.agent.new_session(cwd=str(project), mcp_servers=[])).session_id
            link = schema.ResourceContentBlock(name="a", uri=f"file://{project}/a%20b.txt")
            assert await editor.prompt(session, "edit", link) == "end_turn"
            return editor

    editor = asyncio.run(use())
    assert editor.text == "All done." and not (project / "victim").exists()
    messages = model.steps[0].request["messages"]
    assert "Use tabs." in text_of(messages[0]) and f"{project}/a b.txt" in text_of(messages[1])
    assert editor.seen(schema.AgentPlanUpdate)[0].entries[0].status == "in_progress"
    starts, (_, edited, ran) = editor.seen(schema.ToolCallStart), editor.seen(schema.ToolCallProgress)
    assert [each.kind for each in starts] == ["think", "edit", "execute"] and "work" in ran.content[0].content.text
    assert (edited.content[0].path, edited.content[0].old_text, edited.content[0].new_text) == (
        f"{project}/a.txt",
        "old\n",
        "new\n",
    )
    ((asked, options),) = editor.questions
    assert asked.tool_call_id == starts[2].tool_call_id and (options["Once"], options["No"]) == (
        "allow_once",
        "reject_once",
    )
    assert "model" in {each.name for each in editor.seen(schema.AvailableCommandsUpdate)[0].available_commands}


def test_cancel_in_a_tool_then_a_failure_then_a_command_then_a_turn(hermes, model, project, tmp_path):
    model.will(call("terminal", command=f"flock {tmp_path}/lock sleep 99"), error(400, "no such model"), say("again"))

    async def use():
        async with editor_on(hermes) as editor:
            session = (await editor.agent.new_session(cwd=str(project), mcp_servers=[])).session_id
            running = asyncio.create_task(editor.prompt(session, "work"))
            await asyncio.to_thread(wait_until, lambda: is_locked(tmp_path / "lock"))
            await editor.agent.cancel(session_id=session)
            assert await running == "cancelled" and editor.seen(schema.ToolCallProgress)[0].status == "failed"
            with pytest.raises(acp.RequestError, match="no such model"):
                await editor.prompt(session, "fail")
            await editor.prompt(session, "/whoami")
            assert await editor.prompt(session, "next") == "end_turn"
            assert "Profile: default" in editor.text and editor.text.endswith("again")

    asyncio.run(use())
    assert not is_locked(tmp_path / "lock")


def test_loading_replays_the_history_first_and_the_editors_mcp_servers_work(hermes, model, project):
    model.will(call("terminal", command="echo then"), say("before"), call("mcp__editor__selection"), say("after"))
    session = hermes.json("-z", "earlier")["session_id"]
    server = schema.McpServerStdio(name="editor", command=sys.executable, args=["-c", MCP_SERVER], env=[])

    async def use():
        async with editor_on(hermes) as editor:
            for unknown in ("nothing", session[:10]):
                with pytest.raises(acp.RequestError, match="has no session"):
                    await editor.agent.load_session(cwd=str(project), session_id=unknown, mcp_servers=[])
            assert [each.session_id for each in (await editor.agent.list_sessions(cwd=str(project))).sessions] == [
                session
            ]
            await editor.agent.load_session(cwd=str(project), session_id=session, mcp_servers=[server])
            told = [each.session_update for each in editor.updates if "commands" not in each.session_update]
            assert told == ["user_message_chunk", "tool_call", "tool_call_update", "agent_message_chunk"]
            await editor.prompt(session, "now")

    asyncio.run(use())
    assert "the selected words" in str(model.results[-1])


def test_broken_settings_reach_the_editor_as_an_error(hermes, project):
    hermes.write("config.yaml", "model: [")

    async def use():
        async with editor_on(hermes) as editor:
            with pytest.raises(acp.RequestError, match=r"config\.yaml"):
                await editor.agent.new_session(cwd=str(project), mcp_servers=[])

    asyncio.run(use())


def test_odd_messages_are_answered_a_picture_can_be_cancelled_and_one_over_the_limit_ends_it(hermes, model, project):
    process = hermes.start("acp", stdin=subprocess.PIPE)

    def send(method, **fields):
        print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=process.stdin)

    def reply():
        process.stdin.flush()
        return next(message for message in map(json.loads, process.stdout) if "method" not in message)

    send("session/new", id=1, params={"cwd": str(project), "mcpServers": []})
    session = reply()["result"]
    for block in (None, {"type": "text", "text": 1}, {"type": "image", "data": "é", "mimeType": ""}, {"type": []}):
        send("session/prompt", id=2, params=session | {"prompt": [block]})
        assert "error" in reply()
    for params in ({"cwd": "/\0"}, {"cwd": "/\ud83d"}, {"cwd": str(project), "sessionId": "\ud83d"}):
        send("session/load", id=3, params=session | {"mcpServers": []} | params)
        assert reply()["error"]["message"] != "Internal error"
    send("session/load", id=3, params=session | {"cwd": str(project), "mcpServers": []})
    assert "result" in reply()
    send("session/prompt", id=4, params=session | {"prompt": [{"type": "text", "text": "half \ud83d \0"}]})
    assert reply()["result"]["stopReason"] == "end_turn"
    Image.new("RGB", (2000, 2000)).save(picture := io.BytesIO(), "PNG")
    block = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture.getvalue()).decode()}
    send("session/prompt", id=5, params=session | {"prompt": [block]})
    send("session/cancel", params=session)
    assert reply()["result"]["stopReason"] == "cancelled" and len(model.steps) == 1
    assert "over the limit of 64 MB" in process.communicate("x" * (65 << 20))[1] and process.returncode == 1


@pytest.mark.real
@pytest.mark.parametrize("flag, is_run", [("--approve-all", True), ("--deny-all", False)])
def test_acpx_holds_a_conversation_with_tools(hermes, model, project, flag, is_run):
    (project / "victim").mkdir()
    model.will(
        call("write_file", path="new.txt", content="hello"), call("terminal", command="rm -rf victim"), say("Finished.")
    )
    env = hermes.env | {"PATH": f"{CACHE}/node22/bin:{hermes.env['PATH']}"}
    argv = [
        CACHE / "acpx/node_modules/.bin/acpx",
        "--agent",
        f"{EXECUTABLE} acp",
        flag,
        "--format",
        "json",
        "exec",
        "go",
    ]
    done = subprocess.run(argv, env=env, cwd=project, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert any(
        json.loads(line).get("result", {}).get("stopReason") == "end_turn" for line in done.stdout.splitlines()
    ), done
    assert "Finished." in done.stdout and '"type":"diff"' in done.stdout and (project / "victim").exists() != is_run
