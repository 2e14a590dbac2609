"""The four examples of CONTRIBUTING.md."""

import asyncio
import json
from types import SimpleNamespace

from hermes.backends.remote.program import Program
from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from hermes.providers import provider, vendors
from hermes.providers.choice import switched
from hermes.providers.endpoint import resolve_endpoint
from support.command import wait_until
from support.examples import blocks
from support.gateway import Gateway, echo
from support.site import Reply, Site

TOOL, VENDOR, PLATFORM, BACKEND = blocks("../CONTRIBUTING.md", "python")


def defined(code, name):
    exec(code, names := {})
    return names[name]


def test_the_tool():
    output = asyncio.run(defined(TOOL, "roll").run(SimpleNamespace(services={}), {"sides": 1}))
    assert output.data == {"result": 1}


def test_the_vendor(hermes, monkeypatch):
    for module in (vendors, provider):
        monkeypatch.setattr(module, "VENDORS", (defined(VENDOR, "EXAMPLE"),))
    profile = open_profile(current_account(hermes.env | {"EXAMPLE_API_KEY": "k"}))
    endpoint = resolve_endpoint(profile, switched(profile, "example", "m"))
    assert (endpoint.url("models"), endpoint.keys[0].read(profile)) == ("https://api.example.com/v1/models", "k")


def test_the_platform(hermes, model):
    model.script = echo
    hermes.write("plugins/pager/plugin.yaml", "name: pager")
    hermes.write("plugins/pager/__init__.py", f"{PLATFORM}\ndef register(ctx): ctx.register_platform(MANIFEST)")
    with Site() as site:
        site.pages = {"/wait": Reply('[{"id": "1", "from": "me", "text": "Hello"}]'), "/send": Reply('{"id": 2}')}
        hermes.write(".env", f"PAGER_URL={site.url}\nPAGER_ALLOWED_USERS=me")
        hermes.run("plugins", "enable", "pager")
        Gateway(hermes).start()
        sent = wait_until(lambda: [each.body for each in site.requests if each.method == "POST"])
    assert json.loads(sent[0]) == {"to": "me", "text": "echo Hello"}


def test_the_back_end(hermes, monkeypatch):
    hermes.write(".env", "POD=box")
    monkeypatch.setattr(Program, "start", lambda command, *_: asyncio.sleep(0, command))
    place = defined(BACKEND, "PLACE")(open_profile(current_account(hermes.env)), ".", print)
    assert asyncio.run(place.open(["true"], print, print)) == ["kubectl", "exec", "-i", "box", "--", "true"]
