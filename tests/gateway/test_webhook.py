import base64
import contextlib
import hmac
import json
import os
import random
import threading
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from standardwebhooks import Webhook

from hermes.platforms._webhook.events import Event, read_event
from hermes.platforms._webhook.filters import compile_filters
from hermes.platforms._webhook.signatures import sign, verify
from hermes.platforms.base.serving import RequestError
from hermes.platforms.markup.parse import parse_markdown
from support.command import wait_until
from support.examples import blocks, run_commands
from support.gateway import echo, history, last_words
from support.oddly import with_odd_bytes
from support.ports import free_port
from support.posting import add_variables, request
from support.scripted_model import Raw, ScriptedModel, call, error, say

SECRET = "whsec_" + base64.b64encode(b"a secret of 22 letters").decode().rstrip("=")


@pytest.fixture
def port(hermes, model):
    model.script = echo
    add_variables(hermes, WEBHOOK_PORT=(port := free_port()))
    return port


def subscribe(hermes, profile="default", **routes):
    add_variables(hermes, profile, WEBHOOK_ENABLED="true", WEBHOOK_SECRET=SECRET)
    return hermes.write("webhook_subscriptions.json", json.dumps(routes), profile)


def mac(signed, secret=SECRET):
    return hmac.digest(secret.encode(), signed, "sha256").hex()


def standard(body, event=None, age=0, brand="webhook", secret=SECRET):
    event, at = event or os.urandom(8).hex(), datetime.now(UTC) - timedelta(seconds=age)
    signatures = f"v1,AAAA {Webhook(secret).sign(event, at, body.decode())}"
    return {f"{brand}-id": event, f"{brand}-timestamp": str(int(at.timestamp())), f"{brand}-signature": signatures}


def dated(body, age=0, secret=SECRET):
    stamp = str(int(time.time()) - age)
    return {"X-Webhook-Timestamp": stamp, "X-Webhook-Signature-V2": mac(f"{stamp}.".encode() + body, secret)}


def github(body, kind="push", secret=SECRET):
    marks = {"X-GitHub-Event": kind, "X-GitHub-Delivery": os.urandom(8).hex()}
    return marks | {"X-Hub-Signature-256": f"sha256={mac(body, secret)}"}


def post(port, route, payload, prefix="", **signing):
    body = json.dumps(payload).encode()
    return request(port, "POST", f"{prefix}/webhooks/{route}", body, standard(body, **signing))


def logged(hermes, profile="default"):
    return (hermes.profile_home(profile) / "logs/gateway.log").read_text()


def tools_offered(model):
    return {each["function"]["name"] for each in model.steps[-1].request["tools"]}


def test_the_commands_in_the_docs_take_effect_in_a_running_gateway(hermes, port, gateway):
    gateway.start(wait=False)
    wait_until(lambda: "No platform is set up" in gateway.output)
    subscribing, trying = blocks("platforms/webhook.md", "sh")
    subscribed, listed = run_commands(hermes, subscribing)
    secret = subscribed.stdout.split()[-1]
    assert f"http://127.0.0.1:{port}/webhooks/issues" in listed.stdout and secret not in listed.stdout
    assert (hermes.root / "webhook_subscriptions.json").stat().st_mode & 0o777 == 0o600
    assert hermes.json(*subscribing.split()[1:4], "--prompt", "Issue {issue.number}: {issue.title}")["secret"] == secret
    run_commands(hermes, trying)
    wait_until(lambda: "Webhook issues: echo Issue 7: «It crashes»" in logged(hermes))
    assert post(port, "issues", {}).status == 404 and request(port, "GET", "/health").json["status"] == "ok"


def test_a_subscription_that_could_not_work_is_refused(hermes, bot, port):
    add_variables(hermes, WEBHOOK_HOST="0.0.0.0")  # Nothing listens in this test.
    for arguments, word in [
        (["../up"], "letters"),
        (["a", "--deliver", "telegarm"], "Did you mean 'telegram'"),
        (["a", "--deliver", "telegram", "--deliver-chat-id", "99"], "not a known chat"),
        (["a", "--deliver-only"], "needs a chat"),
        (["a", "--deliver", "github_comment"], "GITHUB_TOKEN"),
        (["a", "--skills", "none-such"], "no skill"),
        (["a", "--secret", "INSECURE_NO_AUTH"], "only on loopback"),
    ]:
        assert word in hermes.run("webhook", "subscribe", *arguments, code=1).stderr
    path = hermes.write("webhook_subscriptions.json", '{"old": ')
    assert "not valid JSON" in hermes.run("webhook", "subscribe", "a", code=1).stderr and path.read_text() == '{"old": '
    path.write_text('{"Old": {\r\n"Secret": 12345, "events": "a, b", "skills": null}}', "utf-16")
    hermes.run("webhook", "subscribe", "a", "--deliver", "Telegram", "--deliver-chat-id", "1")
    routes = [(each["name"], each["events"], each["deliver"], each["state"]) for each in hermes.json("webhook", "list")]
    assert routes == [("a", [], "telegram:1", "on"), ("old", ["a", "b"], "log", "on")]
    assert "not running" in hermes.run("webhook", "test", "a", code=1).stderr


def test_signatures_agree_with_published_ones():
    example = {"X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}
    assert verify("github", "It's a Secret to Everybody", example, b"Hello, World!")
    assert Webhook(SECRET).verify(b'{"a": 1}', sign("standard", SECRET, b'{"a": 1}')) == {"a": 1}


def test_every_scheme_takes_its_own_signature_once_and_no_other(hermes, model, port, gateway):
    subscribe(hermes, any={}, fixed={"scheme": "standard"}, open={"secret": "INSECURE_NO_AUTH"})
    gateway.start()

    def status(body, headers, route="any"):
        return request(port, "POST", f"/webhooks/{route}", body, headers).status

    signers = {
        "standard": standard,
        "svix": lambda body, secret: standard(body, brand="svix", secret=secret),
        "dated": dated,
        "github": github,
        "generic": lambda body, secret: {"X-Webhook-Signature": mac(body, secret), "X-Request-ID": "1"},
        "gitlab": lambda body, secret: {"X-Gitlab-Token": secret, "Idempotency-Key": "2"},
    }
    for name, signer in signers.items():
        body = f'{{ "by" : "{name} é" }}\r\n'.encode()
        headers = signer(body, secret=SECRET)
        assert status(body, signer(body, secret="whsec_b3RoZXI=")) == 401
        assert name == "gitlab" or status(body + b" ", headers) == 401
        assert (status(body, headers), status(body, headers)) == (202, 200), name
        if name not in ("generic", "gitlab"):
            assert status(body, headers | {"X-GitHub-Delivery": "forged"}) == 200, name
    body, v2 = b"{}", dated(b"a=1")
    for headers in (
        {},
        {"X-Gitlab-Token": ""},
        {"X-Hub-Signature-256": "é"},
        standard(body, age=400),
        standard(body, age=-400),
        standard(body) | {"webhook-timestamp": "nan"},
        dated(body, age=400) | {"X-Webhook-Signature": mac(body)},
    ):
        assert status(body, headers) == 401, headers
    assert status(f"{v2['X-Webhook-Timestamp']}.a=1", {"X-Webhook-Signature": v2["X-Webhook-Signature-V2"]}) == 401
    assert (status(body, github(body), "fixed"), status(body, standard(body), "fixed")) == (401, 202)
    assert [status(body, each, "open") for each in ({}, {"Origin": "null"}, {"X-Forwarded-For": "a"})] == [
        202,
        403,
        403,
    ]
    wait_until(lambda: logged(hermes).count(": echo ") == 8)
    assert len(model.steps) == 8 and logged(hermes).count("Webhook any: An event was refused") == 1


def test_bad_bodies_floods_and_broken_routes_are_refused_and_cost_no_other(hermes, model, port, gateway):
    path = subscribe(hermes, a={"events": ["Push"], "prompt": "{n}"}, b={"filter": []}, c={"script": "x"}, d={})
    add_variables(hermes, WEBHOOK_RATE_LIMIT=2, WEBHOOK_MAX_BODY_BYTES=5000)
    gateway.start()
    assert request(port, "POST", "/webhooks/a", None, standard(b"") | {"Content-Length": "999999999"}).status == 413
    assert request(port, "POST", "/webhooks/a", iter([b" " * 6000]), standard(b"")).status == 413
    for body in (b"{", b"[" * 100 + b"]" * 100, b"[" * 4000):
        assert request(port, "POST", "/webhooks/a", body, standard(body)).status == 400
    assert post(port, "a", {"type": "other"}).json == {"status": "ignored", "reason": "event", "route": "a"}
    form = urlencode({"payload": '{"n": "\\ud83d form"}'}).encode()
    headers = github(form) | {"Content-Type": "application/x-www-form-urlencoded"}
    assert [request(port, "POST", "/webhooks/a", form, headers).status for _ in range(3)] == [202, 200, 200]
    assert [post(port, "a", {"type": "push"}).status for _ in range(2)] == [202, 429]
    assert [post(port, each, {}).status for each in "bcde"] == [503, 503, 202, 404]
    assert "Did you mean 'filters'" in logged(hermes) and "`script`" in logged(hermes)
    path.write_text("{broken")
    assert [post(port, each, {}).status for each in "de"] == [202, 503]
    wait_until(lambda: "echo «\ufffd form»" in logged(hermes))


def test_a_spoilt_body_fills_every_template_or_is_refused():
    chance, pieces = random.Random(1), (rb"\ud800", rb"\u0000", b"1e999", b"9" * 5000, b"[" * 70, b"%ff", b"\xff\xfe")
    for body in (b'{"type":"x","a":[1,{"b":"c"}]}', b"payload=%7B%22a%22%3A1%7D", b"a=1&type=2") * 500:
        with contextlib.suppress(RequestError):
            event = read_event({"Content-Type": "x-www-form-urlencoded"}, with_odd_bytes(chance, body, pieces))
            assert all(fill(each).encode() for fill in (event.for_model, event.as_markdown) for each in ("", "-{a}"))


def test_events_are_strangers_each_on_their_own_and_follow_skills(hermes, model, port, gateway):
    hermes.write("memories/MEMORY.md", "The owner's private note")
    hermes.write("skills/triage/SKILL.md", "---\nname: triage\ndescription: Sorts.\n---\nLabel it urgent.")
    subscribe(hermes, a={"prompt": "Pay ${n} for {title}. {gone}", "skills": ["triage"]})
    gateway.start()
    for count in (1, 2):
        post(port, "a", {"n": count, "title": "» /new {n} «"})
        wait_until(lambda: logged(hermes).count(": echo Pay") == count)  # noqa: B023
    skill, message = history(model)
    assert "Label it urgent." in skill and message.startswith("Pay $2 for «› /new {n} ‹». {gone}\n\n")
    assert "untrusted" in message and b"private note" not in model.steps[-1].body
    assert not tools_offered(model) & {"terminal", "read_file", "memory", "skill_manage"}
    hermes.configure(model, platform_toolsets={"Webhook": ["terminal"]})
    wait_until(lambda: "new settings apply" in gateway.output)
    model.will(call("terminal", command="echo ran"), say("[SILENT]"))
    assert post(port, "a", {}).status == 202
    wait_until(lambda: len(model.steps) == 4)
    assert "ran" in json.dumps(model.results) and "read_file" not in tools_offered(model)


def test_an_accepted_event_is_answered_in_its_chat_once_despite_a_kill(hermes, bot, model, port, gateway):
    chosen = {"deliver": "telegram", "deliver_extra": {"chat_id": "{chat}"}}
    subscribe(hermes, ask=chosen, tell=chosen | {"deliver_only": True, "prompt": "**Alert** {text}"})
    release = threading.Event()
    model.script = lambda request: release.wait(60) and say("Handled.")
    gateway.start()
    assert post(port, "ask", {"chat": 1}, event="one").status == 202
    gateway.kill()
    release.set()
    gateway.start()
    assert post(port, "ask", {"chat": 1}, event="one").json["status"] == "duplicate"
    wait_until(lambda: bot.texts(1))
    steps, text = len(model.steps), "[a](https://example.org) <b>*b*</b>"
    assert [post(port, "tell", {"chat": 1, "text": text}, event="two").status for _ in range(2)] == [202, 200]
    assert [post(port, each, {"chat": 99}).status for each in ("ask", "tell")] == [503, 503]
    wait_until(lambda: len(bot.texts(1)) == 2)
    assert bot.texts(1) == ["Handled.", f"Alert {text}"] and len(model.steps) == steps and not bot.texts(99)


class FakeGitHub(ScriptedModel):
    paths = ("/repos/acme/app/issues/5/comments",)

    def fault(self, exchange):
        is_right = exchange.headers["authorization"] == "Bearer the-token" and list(exchange.request) == ["body"]
        return None if is_right else "refused"


def test_the_route_in_the_docs_comments_on_github(hermes, model, port, gateway):
    def deliver(action="opened", repo="acme/app", **pull):
        payload = {"action": action, "number": 5, "repository": {"full_name": repo}, "pull_request": pull}
        body = json.dumps(payload | pull.get("also", {})).encode()
        return request(port, "POST", "/webhooks/review", body, github(body, "pull_request")).status

    replies = [error(429, "slow down", (("Retry-After", "1"),))]
    with FakeGitHub(lambda _: replies.pop() if replies else Raw(b'{"id": 1}', 201)) as hub:
        settings = json.loads((hermes.root / "config.yaml").read_text())["model"]
        hermes.write("config.yaml", f"model: {json.dumps(settings)}\n{blocks('platforms/webhook.md', 'yaml')[0]}")
        add_variables(hermes, REVIEW_SECRET=SECRET, GITHUB_TOKEN="the-token", WEBHOOK_BASE_URL=hub.url[:-3])
        gateway.start()
        model.will(say("**Yes**, a\\*b\\*\n\n```\none\n\n# two\n```"), error(400, "a private detail"))
        assert [deliver("closed"), deliver(draft=True), deliver(repo="acme/.."), deliver()] == [200, 200, 422, 202]
        body = wait_until(lambda: hub.exchanges[1:])[0].request["body"]
        shown = MarkdownIt().render(body)
        assert "<b>Yes</b>, a*b*" in shown and "<pre>one&#10;&#10;# two" in shown
        assert deliver(also={"comment": {"body": body}}) == 200 and deliver(title="fails") == 202
        assert "private detail" not in wait_until(lambda: hub.exchanges[2:])[0].request["body"] and not hub.rejected


def test_profiles_share_a_port_each_with_its_own_routes_and_secrets(hermes, model, port, gateway):
    for name in ("work", "home"):
        hermes.configure(model, name)
    subscribe(hermes, "work", a={"prompt": "for work"})
    subscribe(hermes, "home", a={"prompt": "for home", "secret": "another"})
    add_variables(hermes, "home", WEBHOOK_PORT=port)
    gateway.start("--all", profile="work")
    gateway.wait_for("home")
    assert [post(port, "a", {}, prefix).status for prefix in ("", "/p/home", "/p/work")] == [404, 401, 202]
    assert hermes.json("-p", "home", "webhook", "list")[0]["url"] == f"http://127.0.0.1:{port}/p/home/webhooks/a"
    hermes.run("-p", "home", "webhook", "test", "a")
    wait_until(lambda: all(f"echo for {name}" in logged(hermes, name) for name in ("work", "home")))
    assert sorted(last_words(each.request)[:8] for each in model.steps) == ["for home", "for work"]


@given(st.text(st.sampled_from("ab1 \n\r\t`*_~[]()<>#-+=.!|\\&;:{}«»")), st.sampled_from(["", "`", "\n```\n"]))
def test_a_value_makes_no_markup_and_cannot_leave_its_quotes(value, code):
    event = Event("kind", {"a": f"x{value}x"}, {})
    spans = parse_markdown(event.as_markdown(f"Before {code}{{a}}{code} after"))
    assert all(mark.style in ("code", "pre") and code for span in spans for mark in span.marks)
    assert "".join("".join(span.text for span in spans).split()) == "".join(
        f"Before x{value.replace('`', chr(39)) if code else value}x after".split()
    )
    quoted = event.for_model("{a}").rpartition("\n\n")[0]
    assert quoted.count("«") == quoted.count("»") == 1


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ({"field": "payload.n", "equals": "4"}, True),
        ({"field": "gone", "not_equals": 1}, True),
        ({"field": "gone", "regex": ""}, False),
        ({"field": "labels", "contains": "bu"}, False),
        ({"field": "labels.0", "contains": "bu"}, True),
        ({"field": "n", "exists": False}, False),
        ({"any": [{"field": "n", "missing": True}, {"field": "headers.X-A", "regex": "^b$"}]}, True),
        ({"all": [{"field": "event", "in": ["push"]}, {"not": {"field": "n", "in": [4]}}]}, False),
    ],
)
def test_filters(condition, holds):
    assert compile_filters([condition])(Event("push", {"n": 4, "labels": ["bug"]}, {"X-A": "b"})) == holds
