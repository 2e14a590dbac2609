import argparse
import asyncio
import os

import msgspec

from hermes.agent.tokens import text_tokens
from hermes.cli.kit import Options, add_json_flag, chosen_profile, print_json, print_table
from hermes.core.events import Event, Notice
from hermes.core.profile import Profile
from hermes.host.host import Host
from hermes.host.prompt import ephemeral_part, prompt_parts
from hermes.tui.output import show_answer, show_notice


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sizes", action="store_true", help="only the size of each part")
    add_json_flag(parser)
    parser.set_defaults(run=_run)


def _run(options: Options) -> None:
    parts = asyncio.run(_parts(chosen_profile(options)))
    sized = [
        {"name": name, "bytes": len(text.encode()), "tokens": text_tokens(text), "text": text}
        for name, text in parts.items()
    ]
    if options.json:
        print_json(sized)
        return
    if not options.sizes:
        show_answer("\n\n".join(text for name, text in parts.items() if name != "tool schemas") + "\n")
    whole = "".join(parts.values())
    rows = [
        *((each["name"], each["bytes"], each["tokens"]) for each in sized),
        ("in all", len(whole.encode()), text_tokens(whole)),
    ]
    print_table(("Part", "Bytes", "Tokens, about"), rows)


async def _parts(profile: Profile) -> dict[str, str]:
    """As a new session in this folder would send them."""

    def emit(event: Event) -> None:
        if isinstance(event, Notice):
            show_notice(event.text)

    async with Host() as host, await host.open_session(profile, os.getcwd(), emit) as session:
        tools = session.offered_tools()
        parts = prompt_parts(session.prompt_setting(tools), show_notice) | {"ephemeral": ephemeral_part(profile)}
        parts["tool schemas"] = msgspec.json.encode([tool.spec for tool in tools.values()]).decode() * bool(tools)
    return {name: text for name, text in parts.items() if text}
