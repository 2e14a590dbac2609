import argparse
import asyncio
import gc
import os
import re
import shlex

import msgspec

from hermes.cli.kit import (
    Options,
    Verbs,
    chosen_profile,
    confirm,
    has_terminal,
    print_json,
    print_table,
    settings_of,
    show_notices,
)
from hermes.cli.mcp_entry import entry_from, move_keys_out, variable_for
from hermes.core.config.mcp import McpServer
from hermes.core.errors import HermesError, UsageError, did_you_mean
from hermes.core.profile import Profile
from hermes.core.redaction import known_secrets, redact
from hermes.core.text import one_line
from hermes.mcp.catalog import Catalog, catalog_path, load_catalog, save_catalog
from hermes.mcp.offers import Offer, matches, offers_of
from hermes.mcp.servers import LoginNeededError, ServerError, Target
from hermes.mcp.tokens import tokens_path
from hermes.profiles.account import make_root
from hermes.profiles.config_file import ConfigReader
from hermes.profiles.settings import change_settings
from hermes.tui.output import say, show_notice


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, list_)
    verbs.add(list_, "ls", json=True)
    adding = verbs.add(add, yes=True)
    where = adding.add_mutually_exclusive_group(required=True)
    where.add_argument("--url", help="the address of a server that runs elsewhere")
    where.add_argument("--command", dest="program", metavar="PROGRAM", help="the program of one that runs here")
    adding.add_argument("--env", nargs="+", action="extend", default=[], metavar="NAME=VALUE", help="its variables")
    adding.add_argument("--header", action="append", default=[], metavar="'NAME: VALUE'", help="a header to send")
    adding.add_argument("--transport", choices=("http", "sse"), help="by default, both are tried")
    adding.add_argument("--auth", choices=("oauth", "none"), help="by default, OAuth if the server asks for it")
    adding.add_argument("--no-test", action="store_true", help="save it without trying it")
    adding.add_argument("--args", nargs=argparse.REMAINDER, default=[], help="all that follows goes to the program")
    for each in (adding, verbs.add(test, json=True), verbs.add(login), verbs.add(remove, "rm", yes=True)):
        each.add_argument("name", metavar="NAME", help="the server's name")
    verbs.add(serve)


def list_(options: Options) -> None:
    """the servers, without starting any"""
    profile = settings_of(options).profile
    rows = []
    for name, server in profile.config.mcp_servers.items():
        catalog = load_catalog(profile, name)
        rows.append(
            {
                "name": name,
                "transport": "stdio" if server.command else server.transport.lower() or "http",
                "target": redact(server.url or shlex.join((server.command, *server.args)), known_secrets(profile)),
                "enabled": server.enabled,
                "tools": len(offers_of(profile, {name: catalog})) if catalog else None,
            }
        )
    if options.json:
        print_json(rows)
    elif rows:
        shown = (row | {"enabled": "yes" if row["enabled"] else "no"} for row in rows)
        print_table(("Name", "Transport", "Target", "Enabled", "Tools"), (list(row.values()) for row in shown))
    else:
        say(f"There is no MCP server. Add one with `{profile.command} mcp add NAME --url URL`.")


def add(options: Options) -> None:
    """try a server, and add it to the profile"""
    profile, name = chosen_profile(options), options.name
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
        raise UsageError("A server's name has up to 64 letters, digits, hyphens and underscores.")
    entry = entry_from(options)
    if name in profile.config.mcp_servers:
        confirm(options, f"Replace the MCP server '{name}'?")
    server = msgspec.convert(ConfigReader(profile.secrets).expanded(entry), McpServer)
    trial = profile.with_config(mcp_servers={name: server})
    outcome = ""
    try:
        if not options.no_test:
            outcome = f", with {_count(_connect(trial, name, may_log_in=options.auth == 'oauth' and has_terminal()))}"
    except ServerError as error:
        if server.headers or not isinstance(error, LoginNeededError):
            raise HermesError(f"{error} Nothing was saved; --no-test, before any --args, saves it anyway.") from None
        outcome = f". It needs a login: run `{profile.command} mcp login {name}`"
    keys = move_keys_out(name, entry)
    change_settings(profile.account, profile.name, {**keys, f"mcp_servers.{name}": entry})
    say(f"Added the MCP server '{name}' to the profile '{profile.name}'{outcome}.")
    if keys:
        show_notice(f"Saved in {profile.show('.env')}: {', '.join(keys)}.")


def test(options: Options) -> None:
    """connect to a server, and list its tools afresh"""
    profile = chosen_profile(options)
    offers = _connect(profile, _known(profile, options.name))
    for pattern in profile.config.mcp_servers[options.name].tools.include or ():
        if not any(matches(each.listed.name, (pattern,)) for each in offers):
            show_notice(f"tools.include has '{pattern}', which matches none of its tools.")
    if options.json:
        print_json([{"name": each.name, "description": each.listed.description} for each in offers])
        return
    say(f"The MCP server '{options.name}' works, with {_count(offers)}.")
    if offers:
        print_table(("Tool", "Description"), ((each.name, one_line(each.listed.description, 80)) for each in offers))


def login(options: Options) -> None:
    """log in to a server with OAuth, in the browser"""
    profile = chosen_profile(options)
    server = profile.config.mcp_servers[_known(profile, options.name)]
    if not server.uses_oauth:
        why = "has an Authorization header, or `auth: none`" if server.url else "runs here, and takes its keys from env"
        raise HermesError(f"There is nothing to log in to: '{options.name}' {why}.")
    say(f"Logged in to '{options.name}', with {_count(_connect(profile, options.name, may_log_in=True))}.")


def remove(options: Options) -> None:
    """take a server out of the profile, with its login"""
    profile = settings_of(options).profile
    name = _known(profile, options.name)
    if "." in name:
        raise HermesError(f"A name with a dot cannot be removed here. Use `{profile.command} config edit`.")
    confirm(options, f"Remove the MCP server '{name}' from the profile '{profile.name}'?")
    server = profile.config.mcp_servers[name]
    ours = [variable_for(name, key) for key in (*server.env, *server.headers)]
    change_settings(profile.account, profile.name, {f"mcp_servers.{name}": None})
    rest = (profile.home / "config.yaml").read_bytes()
    change_settings(profile.account, profile.name, {each: None for each in ours if each.encode() not in rest})
    for path in (tokens_path(profile, name), catalog_path(profile, name)):
        path.unlink(missing_ok=True)
    say(f"Removed the MCP server '{name}'.")


def serve(options: Options) -> None:
    """be an MCP server on stdin and stdout, so that other agents can ask this profile"""
    profile = chosen_profile(options)
    from hermes.host.mcp_serving import serve_stdio

    if has_terminal():
        show_notice("Waiting for an MCP client on stdin. Ctrl-D ends it.")
    gc.enable()
    asyncio.run(serve_stdio(profile, _current_folder(profile), show_notices))


def _known(profile: Profile, name: str) -> str:
    servers = profile.config.mcp_servers
    if name not in servers:
        raise HermesError(
            f"There is no MCP server '{name}'.{did_you_mean(name, servers)} See `{profile.command} mcp list`."
        )
    return name


def _connect(profile: Profile, name: str, *, may_log_in: bool = False) -> list[Offer]:
    show_notice(f"Connecting to '{name}'…")
    from hermes.mcp.connection import Connection

    make_root(profile.account)
    catalogs: list[Catalog] = []

    async def visit() -> None:
        connection = Connection(
            Target(profile, name, _current_folder(profile), show_notices, may_log_in=may_log_in), catalogs.append
        )
        try:
            await connection.open()
            await connection.settled()
        finally:
            await connection.close()

    asyncio.run(visit())
    save_catalog(profile, name, catalogs[-1])
    return offers_of(profile, {name: catalogs[-1]})


def _count(offers: list[Offer]) -> str:
    return f"{len(offers)} tool{'s' * (len(offers) != 1)}"


def _current_folder(profile: Profile) -> str:
    from hermes.host.sense import starting_folder

    return starting_folder(profile, os.getcwd(), profile.config.terminal.cwd)
