import argparse
import contextlib
import http.client
import json
import os
import time
from datetime import UTC, datetime
from typing import Any

from hermes.cli.kit import (
    Options,
    Verbs,
    chosen_profile,
    opened_database,
    print_fields,
    print_json,
    print_table,
    settings_of,
)
from hermes.core.errors import HermesError, UsageError, did_you_mean
from hermes.core.profile import DEFAULT, Profile
from hermes.delivery.control import read_status
from hermes.delivery.targets import find_target
from hermes.gateway.platforms import platforms_of
from hermes.platforms._webhook.routes import Route, configured, read_route, subscribed, subscriptions_file, valid_name
from hermes.platforms._webhook.signatures import SCHEMES, sign
from hermes.platforms.base.serving import LOOPBACK, endpoint_of, prefix_of
from hermes.platforms.webhook import USUAL_PORT, WEBHOOK
from hermes.profiles.account import make_root, profile_lock
from hermes.profiles.load import read_profile
from hermes.profiles.settings import change_settings
from hermes.skills.library import Library
from hermes.storage.files import replace_file
from hermes.tui.output import say, show_notice

_START_SECONDS = 5


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=_list)
    add = verbs.add(_subscribe, "add", json=True)
    verbs.add(_list, "ls", json=True)
    remove, test = verbs.add(_remove, "rm"), verbs.add(_test)
    for each in (add, remove, test):
        each.add_argument("route", metavar="NAME")
    add.add_argument("--prompt", default="", help="a template, with {a.b} and {__raw__} for parts of the payload")
    add.add_argument("--events", default="", help="the kinds of event to take, with commas; by default, all")
    add.add_argument("--description", default="", help="a note for `webhook list`")
    add.add_argument("--skills", default="", help="skills for the model to follow, with commas")
    add.add_argument("--deliver", default="log", metavar="TARGET", help="log, github_comment or PLATFORM[:CHAT]")
    add.add_argument("--deliver-chat-id", default="", metavar="CHAT", help="by default, the platform's home chat")
    add.add_argument("--deliver-only", action="store_true", help="send the filled template on, without the model")
    add.add_argument("--secret", default="", help="by default, a new random one")
    add.add_argument("--scheme", default="", choices=list(SCHEMES), help="take only this kind of signature")
    test.add_argument("--payload", metavar="JSON", help="the body to post")
    test.add_argument("--event", help="by default, the first that the route takes")


def _subscribe(options: Options) -> None:
    """add a route, or replace one; a running gateway takes it at once"""
    profile, name = chosen_profile(options), valid_name(options.route)
    settings = WEBHOOK.settings(profile)
    _refuse_if_configured(profile, name)
    if options.deliver_chat_id and options.deliver.lower() in ("log", "github_comment"):
        raise UsageError("--deliver-chat-id needs the chat's platform, such as --deliver telegram.")
    make_root(profile.account)
    with profile_lock(profile.account, profile.name):
        routes = subscribed(profile)
        before: dict[str, Any] = routes[name] if isinstance(routes.get(name), dict) else {}
        written = {key: getattr(options, key) for key in ("description", "events", "prompt", "skills", "deliver")} | {
            "secret": options.secret or before.get("secret") or os.urandom(24).hex(),
            "scheme": options.scheme,
            "deliver_extra": {"chat_id": options.deliver_chat_id} if options.deliver_chat_id else {},
            "deliver_only": options.deliver_only,
            "created_at": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        }
        route = read_route(settings, written)
        _check_skills_and_chat(profile, route)
        url = _url(profile, name)
        _save(profile, routes | {name: written | {"events": route.events, "skills": route.skills}})
    if not settings.text("ENABLED"):
        change_settings(profile.account, profile.name, {settings.variable("ENABLED"): "true"})
        show_notice(f"Webhooks are now switched on, in {profile.show('.env')}.")
    elif not WEBHOOK.is_configured(profile):
        show_notice(f"Webhooks are switched off. `{profile.command} config set WEBHOOK_ENABLED true` changes that.")
    if options.json:
        return print_json({"name": name, "url": url, "secret": route.secret})
    print_fields({"Replaced" if before else "Subscribed": name, "URL": url, "Secret": route.secret})
    is_running = read_status(profile.account, profile.name)
    return show_notice(f"Next: {profile.command} {f'webhook test {name}' if is_running else 'gateway start'}")


def _list(options: Options) -> None:
    """list the routes, without their secrets"""
    profile, rows = settings_of(options).profile, []
    settings = WEBHOOK.settings(profile)
    fixed = configured(settings)
    for name, written in sorted((subscribed(profile) | fixed).items()):
        try:
            route = read_route(settings, written)
            state = "on" if route.enabled and WEBHOOK.is_configured(profile) else "off"
        except HermesError as error:
            route, state = Route(deliver=""), f"broken: {error}"
        row: dict[str, Any] = {"name": name, "url": _url(profile, name), "events": route.events}
        row |= {"deliver": route.target or route.deliver, "deliver_only": route.deliver_only, "state": state}
        rows.append(row | {"source": "config" if name in fixed else "subscription", "description": route.description})
    if options.json:
        print_json(rows)
    elif rows:
        keys = "name", "url", "events", "deliver", "state", "description"
        shown = (each | {"events": ", ".join(each["events"]) or "all"} for each in rows)
        print_table(("Name", "URL", "Events", "Deliver", "State", "Note"), ([each[k] for k in keys] for each in shown))
    else:
        show_notice(f"There is no route. `{profile.command} webhook subscribe NAME` adds one.")


def _remove(options: Options) -> None:
    """take a route away"""
    profile, name = settings_of(options).profile, "-".join(options.route.lower().split())
    make_root(profile.account)
    with profile_lock(profile.account, profile.name):
        if name not in (routes := subscribed(profile)):
            _refuse_if_configured(profile, name)
            raise _no_such_route(profile, name, routes)
        del routes[name]
        _save(profile, routes)
    say(f"Removed {name}.")


def _test(options: Options) -> None:
    """post a signed event to the running gateway"""
    profile, name = chosen_profile(options), "-".join(options.route.lower().split())
    settings = WEBHOOK.settings(profile)
    if name not in (routes := subscribed(profile) | configured(settings)):
        raise _no_such_route(profile, name, routes)
    route = read_route(settings, routes[name])
    _wait_for_listener(profile)
    body = os.fsencode(options.payload or json.dumps({"test": True, "message": "A test.", "sent_at": time.time()}))
    kind = options.event or next(iter(route.events), "test")
    headers = sign(route.scheme or "standard", route.secret, body) | {"X-GitHub-Event": kind}
    host, port, path = _address(profile, name)
    try:
        with contextlib.closing(http.client.HTTPConnection(host, port, timeout=30)) as connection:
            connection.request("POST", path, body, {key: os.fsencode(each) for key, each in headers.items()})
            reply = connection.getresponse()
            answer = json.loads(reply.read())
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise HermesError(f"No answer from {_url(profile, name)}: {error}.") from None
    if reply.status != 202:
        raise HermesError(f"The event was not taken (HTTP {reply.status}): {answer.get('error') or json.dumps(answer)}")
    is_logged = route.deliver == "log"
    where = f"the log (`{profile.command} logs gateway`)" if is_logged else route.target or route.deliver
    say(f"Accepted (HTTP 202). The answer goes to {where}.")


def _wait_for_listener(profile: Profile) -> None:
    """A gateway takes a moment to notice that the first subscription has switched webhooks on."""
    if not WEBHOOK.is_configured(profile):
        raise HermesError(f"Webhooks are switched off. Run `{profile.command} config set WEBHOOK_ENABLED true`.")
    deadline = time.monotonic() + _START_SECONDS
    while status := read_status(profile.account, profile.name):
        line = status.platforms.get(WEBHOOK.name)
        if line and line.state == "connected":
            return
        if time.monotonic() > deadline:
            raise HermesError(f"The gateway does not listen for webhooks. {line.error if line else status.problem}")
        time.sleep(0.05)
    raise HermesError(f"The gateway is not running. Start it with `{profile.command} gateway start`.")


def _check_skills_and_chat(profile: Profile, route: Route) -> None:
    library = Library(profile, str(profile.home), WEBHOOK.name)
    for skill in map(library.find, route.skills):
        if reason := library.why_hidden(skill):
            raise HermesError(f"The skill '{skill.name}' is {reason}.")
    if route.target and "{" not in route.target:
        with opened_database(profile) as connection:
            find_target(connection, profile, platforms_of(profile, show_notice), route.target)


def _address(profile: Profile, name: str) -> tuple[str, int, str]:
    settings, prefix = WEBHOOK.settings(profile), ""
    host, port = endpoint_of(settings, USUAL_PORT)
    status = read_status(profile.account, profile.name)
    if status and status.serves_all and profile.name != DEFAULT:
        default = read_profile(profile.account, DEFAULT, runs_commands=False).profile
        shared = endpoint_of(WEBHOOK.settings(default), USUAL_PORT)
        if not settings.text("PORT") or port == shared[1]:
            (host, port), prefix = shared, prefix_of(profile)
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host), port, f"{prefix}/webhooks/{name}"


def _url(profile: Profile, name: str) -> str:
    host, port, path = _address(profile, name)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}{path}"


def _save(profile: Profile, routes: dict[str, Any]) -> None:
    text = json.dumps(routes, indent=2, ensure_ascii=False) + "\n"
    replace_file(subscriptions_file(profile), text.encode(errors="backslashreplace"))


def _refuse_if_configured(profile: Profile, name: str) -> None:
    if name in configured(WEBHOOK.settings(profile)):
        raise HermesError(f"The route '{name}' is in {profile.show('config.yaml')}. Change it there.")


def _no_such_route(profile: Profile, name: str, routes: dict[str, Any]) -> HermesError:
    return HermesError(f"There is no route '{name}'.{did_you_mean(name, routes)} See `{profile.command} webhook list`.")
