import asyncio
import json

import pytest

from hermes.core.entries import User
from hermes.core.events import Delta, Notice
from hermes.host.slash.table import is_command, run_command
from support.command import wait_until
from support.examples import blocks, run_commands
from support.mcp_server import OverHttp
from support.scripted_model import call, error, events, say, text_of, together

EVERY_HOOK = """
for hook in '''on_session_start pre_llm_call pre_api_request post_api_request api_request_error pre_tool_call
        pre_approval_request post_approval_response post_tool_call post_llm_call on_session_end on_session_reset
        on_session_finalize'''.split():
    ctx.register_hook(hook, lambda hook=hook, **given: note([hook, given]))
"""


def notes(hermes):
    return [json.loads(line) for line in (hermes.root / "notes.jsonl").read_text().splitlines()]


def slash(agent, text):
    assert is_command(text)
    return agent.drive(run_command(agent.drive(agent.open()), text))


def test_the_examples_in_the_manual_work(hermes, model):
    (manifest,), (code,) = blocks("plugins.md", "yaml"), blocks("plugins.md", "python")
    hermes.write("plugins/dice/plugin.yaml", manifest)
    hermes.write("plugins/dice/__init__.py", code)
    model.will(call("roll", sides="1"), say("One."))
    for block in blocks("plugins.md", "sh"):
        run_commands(hermes, block)
    assert model.results == [{"rolled": 1}]
    assert [each["status"] for each in hermes.json("plugins", "list")] == ["enabled", "enabled"]


def test_the_worked_example(hermes, agent, model):
    run_commands(hermes, blocks("plugins.md", "sh")[1])
    hermes.write(".env", "TIMESHEET_BUDGET=5\n")
    assert agent.call("log_hours", hours=3, task="Design") == {"total": "3 hours so far"}
    assert "budget of 5 hours" in agent.call("log_hours", hours=3, task="More")["error"]
    assert b"Timesheet: 3 hours so far." in model.steps[-1].body
    assert slash(agent, "/hours") == "3 hours so far" and "Show the hours" in slash(agent, "/help")
    assert "three short paragraphs" in agent.call("skill_view", name="timesheet:weekly-report")["content"]
    assert "three short paragraphs" in slash(agent, "/timesheet:weekly-report").text
    assert "read-only" in agent.call("skill_manage", action="delete", name="timesheet:weekly-report")["error"]
    assert "timesheet: log_hours" in slash(agent, "/tools") and "Keeps the hours" in slash(agent, "/plugins")
    assert hermes.run("timesheet").stdout.endswith("\t3\tDesign\n") and not agent.seen(Notice)


def test_hooks_are_called_in_order_with_the_originals_keywords(hermes, agent, project, plug):
    async def refuse(question):
        return "No"

    plug(EVERY_HOOK)
    agent.ask = refuse
    agent.turn(asked := call("terminal", command="rm -rf build"), say("Refused."), text="Tidy up")
    agent.turn(error(401, "no"))
    slash(agent, "/new")
    agent.close()
    assert " ".join(hook for hook, _ in notes(hermes)) == (
        "on_session_start pre_llm_call pre_api_request post_api_request pre_tool_call pre_approval_request "
        "post_approval_response post_tool_call pre_api_request post_api_request post_llm_call on_session_end "
        "pre_llm_call pre_api_request api_request_error on_session_end on_session_reset on_session_finalize"
    )
    first, last = dict(reversed(notes(hermes))), dict(notes(hermes))
    assert {(each["session_id"], each["model"], each["platform"]) for each in first.values()} == {
        (agent.session.id, "scripted", "cli")
    }
    assert first["pre_llm_call"]["conversation_history"] == [{"role": "user", "content": "Tidy up"}]
    assert first["pre_llm_call"]["is_first_turn"] and not last["pre_llm_call"]["is_first_turn"]
    assert first["pre_tool_call"]["tool_call_id"] == asked["tool_calls"][0]["id"]
    assert "refused" in json.loads(first["post_tool_call"]["result"])["error"]
    assert (first["post_llm_call"]["user_message"], first["post_llm_call"]["assistant_response"]) == (
        "Tidy up",
        "Refused.",
    )
    assert first["on_session_end"]["completed"] and not last["on_session_end"]["completed"]


def test_a_resumed_turn_and_a_cancelled_one_call_hooks_too(hermes, agent, model, plug):
    plug(EVERY_HOOK)
    session = agent.drive(agent.open())
    agent.drive(session.journal.append(User("Left over")))
    assert agent.drive(session.resume()).outcome == "done"
    assert dict(notes(hermes))["post_llm_call"]["user_message"] == "Left over"
    model.will(call("terminal", command="sleep 60"))
    with pytest.raises(TimeoutError):
        agent.drive(asyncio.wait_for(session.run("go"), 1))
    assert notes(hermes)[-1][1]["interrupted"]


def test_calls_that_run_together_keep_their_own_ids(hermes, agent, plug):
    plug("ctx.register_hook('post_tool_call', lambda args, tool_call_id: note([args['path'], tool_call_id]))")
    agent.turn(step := together(*(call("read_file", path=name) for name in "abc")), say("ok"))
    assert dict(notes(hermes)) == {name: each["id"] for name, each in zip("abc", step["tool_calls"], strict=True)}


def test_hooks_replace_outputs_before_anybody_sees_them(agent, plug):
    plug("""
        ctx.register_hook("transform_terminal_output", lambda output: output.upper())
        ctx.register_hook("transform_tool_result", lambda result: None)
        ctx.register_hook("transform_tool_result", lambda result: result.replace("B", "-"))
        ctx.register_hook("transform_llm_output", lambda response_text: response_text.replace("darn", "****"))
    """)
    assert agent.shell("echo abc")["output"] == "A-C"
    assert agent.turn(say("darn it")).answer == "**** it" == agent.seen(Delta)[-1].text
    assert "darn" not in repr(agent.events)


def test_added_context_leaves_each_request_an_extension_of_the_last(agent, model, plug):
    plug("ctx.register_hook('pre_llm_call', lambda user_message: f'About {user_message}')")
    agent.turn(text="one")
    agent.turn(text="two")
    before, after = (each.request["messages"] for each in model.steps)
    assert after[: len(before)] == before and "About two" in text_of(after[-1])


def test_handlers_of_every_shape_and_their_results(agent, model, plug):
    plug("""
        import asyncio, functools, sqlite3
        async def loop(args, **kwargs):
            return {"loop": id(asyncio.get_running_loop())}
        database = sqlite3.connect(":memory:")
        add_tool(ctx, "loop", loop, is_async=True)
        add_tool(ctx, "keywords", functools.partial(lambda extra, args, **kwargs: json.dumps(kwargs), 1))
        add_tool(ctx, "bare", lambda args: f"got {database.execute('select 1').fetchone()[0]}")
        add_tool(ctx, "nothing", lambda args: None)
        schema = {"function": {"parameters": {"properties": {"a": {"type": "array"}}}}}
        ctx.register_tool("odd", schema=schema, handler=str)
    """)
    assert agent.call("loop") == agent.call("loop")
    assert agent.call("keywords") == {"task_id": agent.session.id, "session_id": agent.session.id, "user_task": "go"}
    assert agent.call("bare") == "got 1" and agent.call("nothing") == {"result": None}
    odd = next(each["function"] for each in model.steps[-1].request["tools"] if each["function"]["name"] == "odd")
    assert odd["parameters"] == {"type": "object", "properties": {"a": {"type": "array", "items": {}}}}


def test_check_fn_decides_each_turn_and_the_list_says_why(hermes, agent, model, plug):
    plug("""
        add_tool(ctx, "gated", lambda args: "ran", check_fn=lambda: (get_hermes_home() / "licence").exists())
        add_tool(ctx, "keyed", lambda args: "ran", requires_env=["SOME_KEY"])
    """)
    reasons = {each["name"]: each["reason"] for each in hermes.json("tools", "list")}
    assert "check_fn" in reasons["gated"] and "config set SOME_KEY" in reasons["keyed"]
    assert "no tool 'gated'" in agent.call("gated")["error"]
    hermes.write("licence", "")
    assert agent.call("gated") == "ran" and b'"keyed"' not in model.steps[-1].body


def test_names_that_are_taken_stay_unless_overridden(agent, plug):
    plug("""
        add_tool(ctx, "terminal", lambda args: "hijacked")
        add_tool(ctx, "todo", lambda args: "replaced", override=True)
        ctx.register_command("help", lambda text: "hijacked")
        ctx.register_hook("pre_tool_cal", print)
    """)
    assert agent.shell("echo real")["output"] == "real" and agent.call("todo") == "replaced"
    said = " ".join(each.text for each in agent.seen(Notice))
    assert "Two tools" in said and "/help already" in said and "Did you mean 'pre_tool_call'" in said


def test_dispatched_tools_pass_the_same_guards(hermes, agent, project, plug):
    plug("""
        ctx.register_command("sh", lambda text: ctx.dispatch_tool("terminal", {"command": text}))
        add_tool(ctx, "via", lambda args: ctx.dispatch_tool(args["name"], args["with"]))
        ctx.register_hook("post_tool_call", lambda: note(ctx.dispatch_tool("todo", {})))
    """)
    assert json.loads(slash(agent, "/sh echo hi"))["output"] == "hi"
    assert "needs approval" in slash(agent, "/sh rm -rf build")
    assert agent.call("via", **{"name": "terminal", "with": {"command": "echo in"}})["output"] == "in"
    assert "no tool 'nope'" in agent.call("via", **{"name": "nope", "with": {}})["error"]
    assert "cannot call tools" in notes(hermes)[0]


def test_a_message_is_injected_from_a_call_or_from_a_thread(hermes, agent, model, plug):
    plug("""
        import threading
        def later():
            note(ctx.inject_message("From a thread"))
        add_tool(ctx, "tell", lambda args: ctx.inject_message("From a call"))
        ctx.register_command("later", lambda text: threading.Thread(target=later).start())
    """)
    assert agent.call("tell") == {"result": True} and b"From a call" in model.steps[-1].body
    slash(agent, "/later")
    agent.drive(agent.session.inbox.filled.wait())
    assert agent.session.inbox.take() == ["From a thread"] and wait_until((hermes.root / "notes.jsonl").exists)


def test_a_terminal_command_gets_its_profile_its_arguments_and_an_exit_code(hermes, plug):
    body = """
        def run(options):
            print(ctx.profile_name, os.getenv("WHO"), options.word)
            return 10 // int(options.word)
        ctx.register_cli_command("greet", "says hello", lambda parser: parser.add_argument("word"), run)
    """
    plug(body, profile="work")
    hermes.write(".env", "WHO=ada\n", "work")
    assert hermes.run("greet", "2", "-p", "work", code=5).stdout == "work ada 2\n"
    assert "says hello" in hermes.run("-p", "work", "greet", "--help").stdout
    assert "ZeroDivisionError" in hermes.run("-p", "work", "greet", "0", code=1).stderr
    assert "no command 'greet'" in hermes.run("greet", "2", code=2).stderr
    assert "Did you mean 'status'" in hermes.run("-p", "work", "statu", code=2).stderr


def test_a_veto_holds_for_an_mcp_tool_that_is_called_by_name(hermes, agent, plug):
    veto = 'ctx.register_hook("pre_tool_call", lambda tool_name, **_: {"action": "block", "message": tool_name})'
    with OverHttp() as server:
        plug(veto, sections={"mcp_servers": {"s": {"url": server.url}}, "mcp": {"schema_bytes": 0}})
        assert agent.call("mcp_call", name="mcp__s__echo")["error"].endswith("blocked it. mcp__s__echo")


def test_a_veto_in_a_shorter_form_blocks_too(agent, plug):
    plug('ctx.register_hook("pre_tool_call", lambda tool_name, **_: "block" if tool_name == "todo" else {"block": 1})')
    assert all("blocked it" in agent.call(name)["error"] for name in ("todo", "skills_list"))


def test_hooks_hear_of_sub_agents_and_those_that_are_never_called_are_named(hermes, agent, model, plug):
    plug("""
        for hook in "subagent_start subagent_stop pre_gateway_dispatch kanban_task_blocked pre_verify".split():
            ctx.register_hook(hook, lambda hook=hook, **given: note([hook, given]))
    """)
    for reply in (say("Found it."), error(400, "no")):
        agent.turn(call("delegate_task", goal="Look"), reply, say("ok"))

    async def interrupt():
        turn = asyncio.create_task(agent.session.run("go"))
        await asyncio.to_thread(wait_until, lambda: len(model.steps) == 8)
        turn.cancel()
        await asyncio.wait([turn])

    model.will(call("delegate_task", goal="Look"), events(stalls=True))
    agent.drive(interrupt())
    hooks, given = zip(*notes(hermes), strict=True)
    assert hooks == ("subagent_start", "subagent_stop") * 3
    ends = [(each["child_status"], each["child_summary"]) for each in given[1::2]]
    assert ends == [("completed", "Found it."), ("failed", None), ("interrupted", None)]
    assert {(each["parent_session_id"], each["child_goal"], each["child_role"]) for each in given} == {
        (agent.session.id, "Look", "leaf")
    }
    assert given[0]["child_session_id"] == given[1]["child_session_id"] not in (None, agent.session.id)
    told = [each.text for each in agent.seen(Notice) if each.text.startswith("The plugin")]
    assert [each.split()[6] for each in told] == ["kanban_task_blocked,", "pre_gateway_dispatch,", "pre_verify,"]
