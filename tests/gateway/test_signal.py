import pytest

from hermes.platforms._signal.adapter import words
from hermes.platforms.markup.parse import parse_markdown
from support.command import wait_until
from support.counterparts.signal import Signal
from support.fake_signal import RefusalError, failed, styled
from support.gateway import history
from support.other_python import run_in
from support.slow_reply import answer_after

GROUP = "Zm9v+12345678/Jhcg=="


@pytest.fixture
def signal(meet):
    return meet(Signal)


def in_group(group=GROUP):
    return {"groupInfo": {"groupId": group, "groupName": "Family", "revision": 1, "type": "DELIVER"}}


def mentioning(number):
    return {"mentions": [{"name": number, "number": number, "uuid": "1", "start": 0, "length": 1}]}


def quoting(number):
    author = {"author": number, "authorNumber": number, "authorUuid": "1"}
    return {"quote": {"id": 1, "text": "earlier", "attachments": [], **author}}


def test_styles_are_ranges_of_utf16_units():
    sent = words(parse_markdown("😀 **b😀 *i*** `c` [l](https://example.org) ~~s~~"))
    assert sent["message"] == "😀 b😀 i c l (https://example.org) s"
    assert styled(sent) == [
        ("BOLD", "b😀 "),
        ("BOLD", "i"),
        ("ITALIC", "i"),
        ("MONOSPACE", "c"),
        ("STRIKETHROUGH", "s"),
    ]


@pytest.mark.parametrize("groups", [GROUP, "*"])
def test_groups(signal, gateway, hermes, model, groups):
    account, owner = signal.account, signal.owner
    signal.set_up(hermes, SIGNAL_GROUP_ALLOWED_USERS=groups)
    answer_after(model, lambda: ("sendTyping", {"groupId": GROUP}) in account.calls)
    gateway.start()
    owner.say("among ourselves", **in_group())
    owner.say("\ufffc you too", **in_group(), **mentioning("+491709876543"))
    signal.stranger().say("\ufffc let me in", **in_group(), **mentioning(account.number))
    owner.say("/new", **in_group("b3RoZXI="))
    owner.say("\ufffc hello", **in_group(), **mentioning(account.number))
    assert wait_until(lambda: account.sent_to(GROUP))[0]["message"].startswith("echo hello")
    owner.say("and this?", **in_group(), **quoting(account.number))
    wait_until(lambda: len(account.sent_to(GROUP)) == 2)
    assert history(model)[-1].startswith("> earlier") and len(model.steps) == 2
    assert len(account.sent_to("b3RoZXI=")) == (groups == "*")


def test_hidden_numbers_notes_to_self_and_what_is_no_message(signal, gateway, hermes, model):
    account, owner, stranger = signal.account, signal.owner, signal.stranger()
    signal.set_up(hermes, SIGNAL_ALLOWED_USERS=f"{owner.target},{account.number}")
    gateway.start()
    owner.asked("shown")
    owner.hidden = stranger.hidden = True
    stranger.say("let me in")
    owner.say(None, reaction={"emoji": "👍"})
    account.events.append(account.envelope(owner.target, receiptMessage={"isRead": True}))
    assert owner.asked("hidden") == "echo hidden" and history(model)[0] == "shown"
    for to in (stranger.target, account.number):
        written = {"sentMessage": account.message(f"to {to}", destinationNumber=to)}
        account.events.append(account.envelope(account.number, syncMessage=written))
    assert wait_until(lambda: account.sent_to(account.number))[0]["message"] == f"echo to {account.number}"
    assert len(model.steps) == 3 and not stranger.texts()


def test_what_the_daemon_took_for_a_dead_connection_is_asked_for_again(signal, gateway):
    gateway.start()
    signal.owner.asked("before")
    gateway.kill()
    signal.owner.say("into the void")
    signal.account.received += 1
    gateway.start()
    wait_until(lambda: signal.owner.texts()[-1] == "echo into the void")


def test_failures_to_send(signal, hermes):
    send, faults = ("send", "-t", "signal:0049 170 1234567", "hello"), signal.account.faults
    faults.append(failed(-4, type="IDENTITY_FAILURE"))
    assert "signal-cli trust" in hermes.run(*send, code=1).stderr
    faults += [RefusalError(-32603, "Failed to send message: closed (IOException)")]
    hermes.run(*send)
    assert signal.owner.texts() == ["hello"]
    signal.set_up(hermes, SIGNAL_HTTP_URL=signal.variables()["SIGNAL_HTTP_URL"] + "v2")
    assert "SIGNAL_HTTP_URL" in hermes.run("gateway", "setup", "signal", code=1).stderr


@pytest.mark.real
def test_the_fakes_frames_and_ours_fit_the_types_made_from_signal_clis_source(signal, gateway, model):
    account, owner = signal.account, signal.owner
    answer_after(model, lambda: "sendTyping" in dict(account.calls))
    gateway.start()
    owner.asked("**one**", ("a.bin", b"1"))
    owner.say("\ufffc", **in_group(), **mentioning(account.number), **quoting(account.number))
    script = """
import dataclasses, re, dacite
from signal_cli_jsonrpc import rpc_types as types
from importlib.resources import files
snake = lambda name: re.sub("[A-Z]", lambda found: "_" + found[0].lower(), name)
def plain(value):
    if isinstance(value, dict):
        return {snake(key): plain(each) for key, each in value.items()}
    return tuple(map(plain, value)) if isinstance(value, list) else value
strict = dacite.Config(strict=True)
result = [dacite.from_dict(types.MessageEnvelope, plain(each), strict).data_message.message for each in given["events"]]
commands = (files("signal_cli_jsonrpc") / "rpc_commands.py").read_text()  # As text: this release cannot import it.
for method, params in given["calls"]:
    fields = commands.split(f"class {method[0].upper()}{method[1:]}(")[1].split("\\nclass ")[0]
    result += [f"{method} {name}" for name in params if not re.search(rf"\\n    {snake(name)}s?: ", fields)]
"""
    assert {"send", "sendTyping", "getAttachment"} <= {method for method, _ in account.calls}
    assert run_in("signal", script, {"events": account.events, "calls": account.calls}) == ["**one**", "\ufffc"]
