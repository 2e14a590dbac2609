"""What would fail at first use, for a reason that the settings show, is found by `config check` and by `doctor`."""

import pytest

from hermes.host.foresight import foreseen_problems
from hermes.host.inventory import take_inventory
from hermes.profiles.account import current_account
from hermes.profiles.load import read_profile
from hermes.voice.remote import endpoint_of

HALF = {"price": {"input": 1}}
THERE = {"base_url": "http://127.0.0.1:1/v1"}
FAULTS = [
    ({"model": HALF}, "both `input` and `output`"),
    ({"model": {"api_mode": "chat"}}, "api_mode is 'chat'"),
    ({"model": {"base_url": "localhost:80"}}, "not an address"),
    ({"model": {"provider": "opnrouter"}}, "Did you mean 'openrouter'"),
    ({"model": {"provider": "opnrouter"}, "fallback_providers": ["other"]}, "Did you mean 'openrouter'"),
    ({"model": {"key_env": "MINE"}}, "Put MINE="),
    ({"model": {"api_key": "${MINE}"}}, "the variable MINE"),
    ({"model": {"api_key": "clé"}}, "a character that no key has"),
    ({"model": {"extra_headers": {"x": "é"}}}, "extra_headers.x"),
    ({"model": {"extra_headers": {"x": "a\nb"}}}, "extra_headers.x"),
    ({"agent": {"reasoning_effort": "huge"}}, "reasoning_effort is 'huge'"),
    ({"fallback_providers": [THERE]}, "Fallback 1 cannot work. No model is named"),
    ({"auxiliary": {"vision": HALF}}, "The model for vision cannot work"),
    ({"delegation": {"provider": "anthropic", "model": "m"}}, "ANTHROPIC_API_KEY"),
    ({"providers": {"spare": THERE | HALF}}, "The provider 'custom:spare' cannot work"),
    ({"custom_providers": [{"name": "spare"}]}, "needs a base_url"),
    ({"terminal": {"cwd": "/nowhere"}}, "/nowhere does not exist"),
    ({"terminal": {"backend": "ssh"}}, "needs terminal.ssh_host"),
    ({"terminal": {"backend": "ssh", "ssh_host": "127.0.0.1", "ssh_key": "~/none"}}, "which is not a file"),
    ({"terminal": {"backend": "docker", "docker_volumes": ["data"]}}, "Write SOURCE:/TARGET"),
    ({"terminal": {"backend": "modal"}}, "MODAL_TOKEN_ID"),
    ({"terminal": {"backend": "daytona"}}, "DAYTONA_API_KEY"),
    ({"web": {"backend": "brav"}}, "Did you mean 'brave'"),
    ({"web": {"backend": "tavily"}}, "TAVILY_API_KEY"),
    ({"security": {"website_blocklist": {"shared_files": ["none.txt"]}}}, "none.txt"),
    ({"browser": {"executable_path": "/none"}}, "browser.executable_path"),
    ({"mcp_servers": {"s": {"timeout": 5}}}, "either a command or a url"),
    ({"mcp_servers": {"s": {"url": "http://127.0.0.1:port"}}}, "The MCP server 's' cannot work"),
    ({"mcp_servers": {"s": {"url": "${ITS_URL}"}}}, "the variable ITS_URL"),
    ({"delegation": {"agents": {"other": {"args": ["acp"]}}}}, "delegation.agents.other"),
    ({"delegation": {"agents": {"other": "no-such-agent"}}}, "there is no program 'no-such-agent'"),
    ({"mcp_servers": {"s": {"command": "no-such-server"}, "t": {"command": "./here"}}}, "no program 'no-such-server'"),
    ({"model": {"provider": "embedded", "default": "/none.gguf"}}, "'/none.gguf' was not found"),
    ({"mcp_servers": {"s": {"command": 'npx "half'}}}, "No closing quotation"),
    ({"plugins": {"enabled": ["absent"]}}, "no plugin 'absent'"),
    ({"stt": "whisper"}, "stt.provider is 'whisper'"),
    ({"stt": "groq"}, "GROQ_API_KEY"),
    ({"tts": "elevenlabs"}, "tts.provider is 'elevenlabs'"),
    ({"tts": "openai"}, "OPENAI_API_KEY"),
    ({"timezone": "Europe/Berln"}, "Europe/Berlin"),
    ({"display": {"personality": "consise"}}, "Did you mean 'concise'"),
    ({"gateway": {"routes": [{"chat": "1", "profile": "gone"}]}}, "the profile 'gone'"),
    ({"HTTPS_PROXY": "ftp://127.0.0.1"}, "HTTPS_PROXY is not"),
    ({"SSL_CERT_FILE": "/none.pem"}, "/none.pem"),
    ({"SEARXNG_URL": "http://"}, "SEARXNG_URL is not an address"),
]


def test_each_fault_is_named_once(hermes, model):
    for sections, words in FAULTS:
        hermes.configure(model, **{name: value for name, value in sections.items() if name.islower()})
        variables = {name: value for name, value in sections.items() if name.isupper()}
        loaded = read_profile(current_account(hermes.env | variables), "default")
        problems = foreseen_problems(loaded, take_inventory(loaded.profile))
        assert [words in each for each in problems] == [True], (sections, problems)
    assert not (model.exchanges or model.looked_up)


@pytest.mark.parametrize("command", [("config", "check"), ("doctor",)])
def test_all_faults_are_named_together(hermes, model, command):
    hermes.configure(model, model=HALF, timezone="Nowhere", fallback_providers=[THERE])
    assert len(hermes.json(*command, code=1)["problems"]) == 3


def test_the_speech_providers_that_the_manual_names_have_an_address(hermes):
    hermes.write(".env", "GROQ_API_KEY=g\nMISTRAL_API_KEY=m\nOPENAI_API_KEY=o\n")
    profile = read_profile(current_account(hermes.env), "default").profile
    for name in ("groq", "mistral", "openai"):
        endpoint = endpoint_of(profile, name, getattr(profile.config.stt, name))
        assert f"//api.{name}." in endpoint.base_url and endpoint.keys[0].read(profile) == name[0]
