"""Each key reaches its own endpoint, and a change of model loses nothing unsaid."""

import re

import pytest

from hermes.core.errors import HermesError
from hermes.host.slash.table import run_command
from hermes.providers.keys import variable_for
from support.scripted_model import ScriptedModel, error, say

SECRET = "secret-0123456789abcdefghij"


def serving():
    with ScriptedModel(lambda _: error(403, "no") if last_key(server) in server.refused else say("OK")) as server:
        server.refused = set()
        yield server


one, two = pytest.fixture(serving, name="one"), pytest.fixture(serving, name="two")


def last_key(server):
    return server.exchanges[-1].headers.get("authorization", "").removeprefix("Bearer ")


def env(hermes):
    return dict(line.split("=", 1) for line in (hermes.root / ".env").read_text().splitlines())


def at(server, **more):
    return {"provider": "custom", "model": "scripted", "base_url": server.url, **more}


@pytest.mark.parametrize("before", [{}, {"OPENAI_API_KEY": "openai-key"}])
@pytest.mark.parametrize("by_setup", [True, False])
def test_a_private_endpoints_key_gets_its_own_variable(hermes, one, before, by_setup):
    hermes.write(".env", "".join(f"{name}={value}\n" for name, value in before.items()))
    hermes.run("setup", "--base-url", one.url) if by_setup else hermes.configure(one)
    hermes.run("auth", "add", "custom", "--api-key", SECRET)
    hermes.run("-z", "hi")
    assert env(hermes) == before | {variable_for(one.url): SECRET} and last_key(one) == SECRET


@pytest.mark.parametrize("named", [True, False])
def test_a_new_main_key_leaves_a_fallbacks_alone(hermes, one, two, named):
    variable = variable_for(two.url)
    hermes.configure(one, fallback_providers=[at(two, **({"key_env": variable} if named else {}))])
    hermes.write(".env", f"{variable}=theirs\n")
    hermes.run("model", "set", "m10", "--base-url", two.url, "--api-key", "new")
    assert last_key(two) == "new" and env(hermes)[variable] == "theirs"
    assert "Replaced" in hermes.run("setup", "--api-key", "newer").stdout
    assert env(hermes) == {variable: "theirs", f"MAIN_{variable}": "newer", f"OLD_MAIN_{variable}": "new"}
    two.refused.add("newer")
    assert hermes.run("-z", "hi").stdout == "OK\n" and last_key(two) == "theirs"


def test_what_is_dropped_is_printed_and_secrets_are_kept(hermes, one, two):
    secrets = {"extra_headers": {"X-Org": SECRET}, "extra_body": {"token": SECRET + "b"}, "api_key": SECRET + "k"}
    hermes.configure(one, model={"price": {"input": 1, "output": 2}, "context_length": 9000, **secrets})
    said = hermes.run("model", "set", "s2").stdout
    assert "model.price" in said and "model.context_length (9000)" in said and "extra_headers" not in said
    hermes.write(".env", f"{variable_for(one.url)}=another\n")
    done = hermes.run("model", "set", "s3", "--base-url", two.url)
    assert all(f"Dropped model.{name}" in done.stdout for name in secrets) and SECRET not in done.stdout + done.stderr
    assert set(env(hermes).values()) == {SECRET, SECRET + "b", SECRET + "k", "another"}
    assert SECRET not in str(two.exchanges[-1].headers)


@pytest.mark.parametrize("case", ["keyless", "keyless fallback", "variable", "reference", "written"])
def test_a_refusal_names_a_command_that_mends_it(hermes, one, two, case):
    main = {"variable": {"key_env": "MINE"}, "reference": {"api_key": "${MINE}"}, "written": {"api_key": "wrong"}}
    hermes.configure(one, model=main.get(case, {}), fallback_providers=[at(two)] if "fallback" in case else [])
    hermes.write(".env", "MINE=wrong\n")
    one.refused = two.refused = {"", "wrong"}
    complaint = hermes.run("-z", "hi", code=1).stderr
    assert "set model.api_key" not in complaint
    commands = re.findall(r"`hermes ([^`]+)`", complaint)
    command = next(each for each in commands if "fallback" not in case or two.url in each).split()
    hermes.run(*(command[:-1] if command[-1] == "KEY" else [*command, "--api-key"]), SECRET)
    assert hermes.run("-z", "hi").stdout == "OK\n" and last_key(two if "fallback" in case else one) == SECRET


def test_a_forgotten_v1_is_suggested(hermes, one):
    assert f"try {one.url}." in hermes.run("setup", "--base-url", one.url.removesuffix("/v1"), code=1).stderr


def test_lists_tell_endpoints_apart(hermes, one, two):
    hermes.configure(one, model={"key_env": "A"}, fallback_providers=[at(two, key_env="B"), {"model": "small"}])
    hermes.write(".env", "A=a\nB=b\n")
    assert [each["address"] for each in hermes.json("fallback", "list")] == [two.url, one.url]
    assert [(each["number"], each["address"]) for each in hermes.json("auth", "list")] == [(1, one.url), (2, two.url)]
    hermes.run("auth", "remove", "custom", "2", "-y")
    assert env(hermes) == {"A": "a"}


def test_slash_model_tells_providers_from_names(hermes, agent, model, one):
    hermes.configure(model, providers={"ant": {"base_url": one.url, "model": "its-own"}})
    session = agent.drive(agent.open())

    def slash(argument):
        return agent.drive(run_command(session, f"/model {argument}"))

    for name in ("llama3:8b", "llama3:instruct", "qwen:7b", "qwen3:latest", "openai/gpt:free", "mine:tuned"):
        assert f"{name} (custom)" in slash(name)
    for typo in ("antt:claude-x", "custom:antt:claude-x"):
        with pytest.raises(HermesError, match="Did you mean 'ant'"):
            slash(typo)
    assert "its-own (custom:ant)" in slash("ant")
