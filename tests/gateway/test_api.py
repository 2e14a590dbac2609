import base64
import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from support.command import is_locked, wait_until
from support.examples import blocks, run_commands, run_python
from support.gateway import Gateway, asked, echo, history, last_words
from support.oddly import with_odd_values
from support.ports import free_port
from support.posting import add_variables, request
from support.scripted_model import call, chunk, error, events, say, text_of, tool_results

KEY = "the-default-profiles-key"
AS_OWNER = {"Authorization": f"Bearer {KEY}"}
ODDS = (None, "", "\ud83d\0", 7, 1e300, float("nan"), 10**30, True, [], [None], [[]], {}, {"\ud83d": {}})


@pytest.fixture
def port(hermes, model):
    model.script = echo
    add_variables(hermes, API_SERVER_KEY=KEY, API_SERVER_PORT=(port := free_port()))
    return port


@pytest.fixture
def client(port, gateway):
    gateway.start()
    with client_of(port) as opened:
        yield opened


def client_of(port, key=KEY, prefix=""):
    url = f"http://127.0.0.1:{port}{prefix}/v1"
    return openai.OpenAI(base_url=url, api_key=key, timeout=30, _strict_response_validation=True)


def user(content):
    return {"role": "user", "content": content}


def chat(client, *messages, **more):
    said = [user(each) if isinstance(each, str) else each for each in messages]
    return client.chat.completions.create(model="hermes-agent", messages=said, **more)


def respond(client, text, **more):
    return client.responses.create(model="hermes-agent", input=text, **more)


def streamed(chunks):
    return "".join(each.choices[0].delta.content or "" for each in chunks if each.choices)


def metrics(port, prefix="", key=KEY):
    text = request(port, "GET", f"{prefix}/metrics", headers={"Authorization": f"Bearer {key}"}).body.decode()
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {" ".join((each.name, *each.labels.values())): each.value for each in samples}


def test_the_example_in_the_docs(hermes, model, port, gateway):
    run_commands(hermes, blocks("http-api.md", "sh")[0].splitlines()[0])
    gateway.start()
    done = run_python(hermes, "-c", blocks("http-api.md", "python")[0].replace("8642", str(port)))
    assert done.stdout == "echo Hello\necho Which number?\n"
    assert history(model) == ["Remember the number 7", "echo Remember the number 7", "Which number?"]


def test_a_chat_has_its_history_system_text_images_and_tools(client, model):
    assert [each.id for each in client.models.list()] == [client.models.retrieve("hermes-agent").id]
    answer = chat(client, {"role": "system", "content": "Speak Welsh."}, "one", say("un"), "two", "three")
    assert (answer.choices[0].message.content, answer.choices[0].finish_reason) == ("echo two\n\nthree", "stop")
    assert history(model) == ["one", "un", "two\n\nthree"] and answer.usage.completion_tokens == 8
    assert "Speak Welsh." in text_of(model.steps[-1].request["messages"][0])

    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    url = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    chat(client, user([{"type": "image_url", "image_url": {"url": url}}]))
    respond(client, [user([{"type": "input_text", "text": "see"}, {"type": "input_image", "image_url": url}])])
    assert all(b"data:image/png" in each.body for each in model.steps[-2:])

    chat(client, "no tools", tool_choice="none")
    assert not model.exchanges[-1].request.get("tools")


def test_streams_have_all_that_is_said_around_tool_calls(client, model):
    pieces = events(chunk({"content": "It is "}), chunk({"content": "42."}), chunk({}, "stop"))
    steps = call("terminal", command="echo $((6 * 7))") | {"content": "I will look."}, pieces
    model.will(*steps * 3)
    chunks = list(chat(client, "go", stream=True, stream_options={"include_usage": True}))
    assert streamed(chunks) == "I will look.\n\nIt is 42." and "42" in tool_results(model.steps[-1].request)[0]
    assert chunks[0].choices[0].delta.role == "assistant" and chunks[-2].choices[0].finish_reason == "stop"
    assert chunks[-1].usage.total_tokens and not chunks[-1].choices
    with client.responses.stream(model="hermes-agent", input="go") as stream:
        heard, final = list(stream), stream.get_final_response()
    assert [each.sequence_number for each in heard] == list(range(len(heard)))
    assert "".join(each.delta for each in heard if each.type.endswith("delta")) == "I will look.\n\nIt is 42."
    assert final.output_text == client.responses.retrieve(final.id).output_text == "I will look.\n\nIt is 42."
    assert chat(client, "go").choices[0].message.content == "It is 42."


def test_responses_chain_branch_outlive_a_kill_and_are_deleted(client, model, gateway):
    first = respond(client, "one", instructions="Be brief.", metadata={"a": "b"})
    second = respond(client, "two", previous_response_id=first.id)
    assert b"Be brief." in model.steps[0].body and b"Be brief." not in model.steps[1].body
    gateway.kill()
    gateway.start()
    respond(client, "other", previous_response_id=first.id)
    assert history(model) == ["one", "echo one", "other"]
    respond(client, "three", previous_response_id=second.id)
    assert history(model) == ["one", "echo one", "two", "echo two", "three"]
    assert client.responses.retrieve(first.id) == first
    client.responses.delete(first.id)
    for gone in (first.id, respond(client, "unlisted", store=False).id):
        with pytest.raises(openai.NotFoundError):
            client.responses.retrieve(gone)
        with pytest.raises(openai.NotFoundError):
            respond(client, "more", previous_response_id=gone)
    for text in "ab":
        respond(client, text, conversation="my project")
    assert history(model) == ["a", "echo a", "b"]


def test_a_session_goes_on_by_its_header_one_request_at_a_time(hermes, client, model):
    raw = client.chat.completions.with_raw_response.create(model="x", messages=[user("one")], temperature=0.5)
    assert raw.headers["X-Hermes-Ignored"] == "temperature"
    chat(client, "one", say("resent"), "two", extra_headers={"X-Hermes-Session-Id": raw.headers["X-Hermes-Session-Id"]})
    assert history(model) == ["one", "echo one", "two"]
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda text: chat(client, text, extra_headers={"X-Hermes-Session-Id": "mine"}), "abcd")
        assert [each.choices[0].message.content for each in answers] == [f"echo {each}" for each in "abcd"]
    assert len(history(model)) == 7 and "echo d" in hermes.run("sessions", "show", "mine").stdout


def test_an_idempotency_key_runs_one_turn(client, model, gateway):
    once = {"extra_headers": {"Idempotency-Key": "k"}}
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: chat(client, "pay", **once).id, range(3)))) == 1
    gateway.kill()
    gateway.start()
    assert streamed(chat(client, "pay", stream=True, **once)) == "echo pay" and len(model.steps) == 1
    with pytest.raises(openai.UnprocessableEntityError):
        chat(client, "pay more", **once)


def test_what_cannot_be_done_is_refused_by_name(client, model, port):
    tool = {"type": "function", "function": {"name": "f"}}
    image = "data:image/png;base64,AAAA"
    for path, body, word in [
        ("chat/completions", {"tools": [tool]}, "`tools`"),
        ("chat/completions", {"n": 2}, "`n`"),
        ("chat/completions", {"response_format": {"type": "json_object"}}, "`response_format`"),
        ("chat/completions", {"stream": "yes"}, "`stream`"),
        ("chat/completions", {"messages": []}, "last message"),
        ("chat/completions", {"messages": [user("a"), say("b")]}, "last message"),
        ("chat/completions", {"messages": "hi"}, "list"),
        ("chat/completions", {"messages": [user([{"image_url": f"http://127.0.0.1:{port}/a"}])]}, "data URL"),
        ("chat/completions", {"messages": [user([{"image_url": image}])]}, "not an image"),
        ("responses", {"background": True}, "`background`"),
        ("responses", {"text": {"format": {"type": "json_schema"}}}, "`text.format`"),
        ("responses", {"input": [{"type": "function_call_output"}]}, "function_call_output"),
        ("responses", {"input": [user([{"type": "input_file"}])]}, "input[0]"),
        ("responses", {"input": 3}, "`input`"),
    ]:
        answer = request(port, "POST", f"/v1/{path}", {"messages": [user("hi")], "input": "hi"} | body, AS_OWNER)
        assert answer.status == 400 and word in answer.json["error"]["message"], (body, answer)
    for body in (b"{", b"[]", b"\xff", b"[" * 100_000):
        assert request(port, "POST", "/v1/responses", body, AS_OWNER).status == 400
    assert request(port, "POST", "/v1/responses", None, AS_OWNER | {"Content-Length": "99999999"}).status == 413
    assert request(port, "POST", "/v1/responses", {"input": "a"}, AS_OWNER | {"X-Hermes-Session-Id": "../a"})[0] == 400
    assert request(port, "GET", "/v1/responses", None, AS_OWNER).status == 405
    assert "/v1/responses" in request(port, "POST", "/v1/runs", {}, AS_OWNER).json["error"]["message"]
    assert not model.exchanges
    odd = {"input": "half \ud83d", "instructions": "\ud83d", "metadata": {"a": "\ud83d"}, "\n": 1, "tools": []}
    assert request(port, "POST", "/v1/responses", odd, AS_OWNER).status == 200


def test_an_odd_value_anywhere_in_a_body_is_answered_or_refused(client, port):
    parts = [{"type": "text", "text": "a"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]
    called = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]}
    messages = [called, {"role": "tool", "tool_call_id": "1", "content": "b"}, user(parts[:1])]
    for path, body in (
        ("chat/completions", {"messages": messages, "n": 1, "stream_options": {}}),
        ("chat/completions", {"messages": [user(parts[1:])]}),
        ("responses", {"input": [user("a")], "instructions": "", "metadata": {"a": "b"}, "conversation": {"id": "c"}}),
    ):
        for odd in with_odd_values(body, ODDS):
            assert request(port, "POST", f"/v1/{path}", odd, AS_OWNER).status in (200, 400), odd


def test_keys_and_origins(hermes, port, gateway):
    add_variables(hermes, API_SERVER_CORS_ORIGINS="https://app.example/")
    gateway.start()
    assert request(port, "GET", "/health").json["status"] == "ok"
    for path in ("/v1/models", "/metrics", "/v1/responses/x", "/nothing"):
        for given in ("", "Bearer ", f"Bearer {KEY}x", KEY, "Bearer é"):
            assert request(port, "GET", path, headers={"Authorization": given}).status == 401
    page = {"Origin": "https://app.example"}
    allowed = request(port, "OPTIONS", "/v1/responses", headers=page | {"Access-Control-Request-Headers": "x-a"})
    stream = request(port, "POST", "/v1/responses", {"input": "a", "stream": True}, page | AS_OWNER)
    assert allowed.headers["Access-Control-Allow-Headers"] == "x-a"
    for each in (allowed, stream, request(port, "GET", "/v1/models", headers=page)):
        assert each.headers["Access-Control-Allow-Origin"] == "https://app.example"
    assert request(port, "GET", "/v1/models", headers={"Origin": "https://other.example"} | AS_OWNER).status == 403
    with socket.create_connection(("127.0.0.1", port)) as garbled:
        garbled.sendall(b"GET / HTTP/1.1\r\nno colon\r\n\r\n")
        assert b" 400 " in garbled.recv(100)


def test_failures_are_errors_that_the_client_does_not_repeat(client, model):
    model.script = lambda request: error(400, "no such luck")
    for stream in (False, True):
        with pytest.raises(openai.InternalServerError, match="no such luck"):
            chat(client, "hi", stream=stream)
    assert len(model.steps) == 2
    for begin in (chat, respond):
        model.will(call("todo") | {"content": "So far."}, error(400, "no such luck"))
        stream = begin(client, "hi", stream=True)
        with pytest.raises(openai.APIError, match="no such luck"):
            list(stream)
    model.will(events(chunk({"content": "Half of"}), done=False), say("Another answer."))
    with pytest.raises(openai.APIError, match="broke off"):
        list(chat(client, "hi", stream=True))


def test_limits_of_steps_and_silence_show_and_nothing_is_approved(hermes, model, port, gateway):
    hermes.configure(model, agent={"max_turns": 1, "gateway_timeout": 2})
    gateway.start()
    kept = hermes.write("workspace/kept/file", "")
    model.will(call("terminal", command="rm -rf kept"), say("I could not."), events(stalls=True))
    assert chat(client_of(port), "tidy").choices[0].finish_reason == "length" and kept.exists()
    assert request(port, "POST", "/v1/responses", {"input": "hang"}, AS_OWNER).status == 504


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_cancels_the_turn_and_its_command(hermes, client, model, port, stream):
    model.will(call("terminal", command="flock held sleep 60") | {"content": "Wait."})
    held, body = hermes.write("workspace/held", ""), json.dumps({"input": "go", "stream": stream})
    with socket.create_connection(("127.0.0.1", port)) as caller:
        head = f"POST /v1/responses HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {len(body)}"
        caller.sendall(f"{head}\r\n\r\n{body}".encode())
        wait_until(lambda: is_locked(held))
    wait_until(lambda: not is_locked(held) and metrics(port).get("hermes_turns_total api_server cancelled") == 1)
    assert len(model.steps) == 1


def test_turns_share_the_profiles_slots_outlive_new_settings_and_are_counted(hermes, bot, model, port, gateway):
    config = json.loads((path := hermes.root / "config.yaml").read_text())
    path.write_text(json.dumps(config | {"gateway": {"turns_at_once": 1}}))
    gateway.start()
    asked(bot, "hello")
    release, client = threading.Event(), client_of(port)
    model.script = lambda request: release.wait(60) and (error(400, "no") if last_words(request) == "b" else say("ok"))
    with ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(chat, client, text) for text in "ab"]
        wait_until(lambda: metrics(port)["hermes_queue_depth turns"] == metrics(port)["hermes_turns_running"] == 1)
        add_variables(hermes, API_SERVER_MODEL_NAME="renamed")
        wait_until(lambda: request(port, "GET", "/v1/models", headers=AS_OWNER).json["data"][0]["id"] == "renamed")
        release.set()
    assert answers[0].result().choices[0].message.content == "ok" and answers[1].exception().status_code == 502
    assert (found := metrics(port)).items() >= {
        "hermes_messages_total telegram accepted": 1,
        "hermes_messages_total api_server accepted": 2,
        "hermes_turns_total telegram done": 1,
        "hermes_turns_total api_server failed": 1,
        "hermes_errors_total": 1,
        "hermes_queue_depth inbox": 0,
        "hermes_platform_state api_server connected": 1,
    }.items()
    assert found["process_resident_memory_bytes"] > 10**7
    for _ in range(30):
        chat(client, "again")
    assert 0 < metrics(port)["process_open_fds"] < found["process_open_fds"] + 10


def test_each_profile_opens_only_to_its_own_key_as_profiles_and_keys_change(hermes, model, port, gateway):
    def status(prefix, key, at=port):
        return request(at, "GET", f"{prefix}/v1/models", headers={"Authorization": f"Bearer {key}"}).status

    old, new, apart = "the-first-key-of-work", "the-second-key-of-work", "the-key-of-the-one-apart"
    hermes.configure(model, "keyless")
    hermes.configure(model, "apart")
    add_variables(hermes, "apart", API_SERVER_KEY=apart, API_SERVER_PORT=(own := free_port()))
    gateway.start("--all")
    hermes.configure(model, "work", model={"api_key": "works-model-key"})
    add_variables(hermes, "work", API_SERVER_KEY=old)
    gateway.wait_for("work")
    mine = respond(client_of(port, old, "/p/work"), "hello")
    assert model.steps[-1].headers["authorization"] == "Bearer works-model-key"
    with pytest.raises(openai.NotFoundError):
        client_of(port).responses.retrieve(mine.id)
    assert metrics(port, "/p/work", old)["hermes_turns_total api_server done"] == 1
    assert not [each for each in metrics(port) if "turns_total" in each or "work" in each]
    keys = {"": KEY, "/p/default": KEY, "/p/work": old, "/p/apart": apart, "/p/keyless": None, "/p/nobody": None}
    for prefix, right in keys.items():
        for key in (KEY, old, apart):
            assert status(prefix, key) == (200 if key == right else 401), (prefix, key)
    assert (status("", apart, own), status("", KEY, own), status("/p/work/../..", old)) == (200, 401, 404)
    hermes.write(".env", f"API_SERVER_KEY={new}", "work")
    wait_until(lambda: status("/p/work", new) == 200)
    assert status("/p/work", old) == 401
    add_variables(hermes, API_SERVER_PORT=(moved := free_port()))
    wait_until(lambda: gateway.output.count("default: The HTTP API: connected") == 2)
    wait_until(lambda: status("/p/work", new, moved) == 200)


def test_a_port_in_use_names_its_holder_and_the_other_platforms_run(hermes, bot, model, port, gateway):
    hermes.configure(model, "holder")
    add_variables(hermes, "holder", API_SERVER_KEY="the-key-of-the-holder", API_SERVER_PORT=port)
    holder = Gateway(hermes).start(profile="holder")
    gateway.start(wait=False)
    assert asked(bot, "hello") == "echo hello"
    problem = wait_until(lambda: gateway.platforms().get("api_server", {}).get("error"))
    assert problem.startswith(f"PortInUseError: Port {port} is in use by the profile 'holder'")
    holder.stop()
    gateway.wait_for()
    assert chat(client_of(port), "mine").choices[0].message.content == "echo mine"


def test_it_does_not_start_without_a_good_key(hermes, model, gateway):
    add_variables(hermes, API_SERVER_ENABLED="true", API_SERVER_PORT=free_port())
    listed = hermes.run("gateway", "platforms", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert {"name": "api_server", "configured": False, "missing": ["API_SERVER_KEY"]} in json.loads(listed.stdout)
    assert "hermes.gateway.api" in listed.stderr and "aiohttp" not in listed.stderr
    gateway.start(wait=False)
    wait_until(lambda: "does not start without API_SERVER_KEY" in gateway.output)
    gateway.stop()
    add_variables(hermes, API_SERVER_KEY="short")
    assert "16 characters" in hermes.run("gateway", "run", code=1).stderr
