"""The flags of `hermes mcp add`, as an entry of `mcp_servers`."""

import os
import re
import shlex
from typing import Any

from hermes.cli.kit import Options
from hermes.core.errors import UsageError
from hermes.core.masking import names_a_secret


def entry_from(options: Options) -> dict[str, Any]:
    arguments, variables = list(options.args), list(options.env)
    # A program's own --env, such as Docker's, is never the last thing on its line.
    while found := re.search(r"(?:^|\0)--env((?:\0\w+=[^\0]*)+)\Z", "\0".join(arguments)):
        pairs = found[1].split("\0")[1:]
        arguments, variables = arguments[: -len(pairs) - 1], [*pairs, *variables]
    if (options.url and (arguments or variables)) or (options.program and (options.header or options.auth)):
        raise UsageError("--args and --env go with --command; --header and --auth go with --url.")
    entry = {
        "command": options.program and _from_any_folder(options.program),
        "args": [os.path.abspath(each) if _is_script(each) else each for each in arguments],
        "env": _pairs(variables, "=", "--env takes NAME=VALUE."),
        "url": options.url,
        "headers": _pairs(options.header, ":", "--header takes 'NAME: VALUE'."),
        "transport": options.transport,
        "auth": options.auth,
    }
    return {key: value for key, value in entry.items() if value}


def _from_any_folder(command: str) -> str:
    """A server starts in each session's folder, where a relative path would mean something else."""
    if os.path.isfile(command) or not re.fullmatch(r"[^'\"\\]*", command):
        return os.path.abspath(command) if _is_script(command) and "/" in command else command
    program, *rest = command.split() or [""]
    words = [(program, "/" in program), *((each, True) for each in rest)]
    return " ".join(shlex.quote(os.path.abspath(each)) if may and _is_script(each) else each for each, may in words)


def _is_script(word: str) -> bool:
    return not os.path.isabs(word) and os.path.isfile(word) and bool(re.search(r"[./]", word))


def _pairs(given: list[str], sign: str, usage: str) -> dict[str, str]:
    parts = [each.partition(sign) for each in given]
    if not all(found and re.fullmatch(r"[\w-]+", name.strip()) for name, found, _ in parts):
        raise UsageError(usage)
    return {name.strip(): value.strip() for name, _, value in parts}


def move_keys_out(server: str, entry: dict[str, Any]) -> dict[str, str]:
    """config.yaml is shown and shared, so it gets a reference, and `.env` gets the key."""
    keys = {}
    for pairs in (entry.get("env", {}), entry.get("headers", {})):
        for name, value in pairs.items():
            if value and names_a_secret(name) and not re.search(r"\$\{\w+\}|^\$\w+$", value):
                scheme = re.match(r"(?i)((bearer|basic|token) )?", value)
                assert scheme
                keys[variable_for(server, name)] = value[scheme.end() :]
                pairs[name] = f"{scheme[0]}${{{variable_for(server, name)}}}"
    return keys


def variable_for(server: str, name: str) -> str:
    return re.sub(r"[^A-Z0-9]", "_", f"MCP_{server}_{name}".upper())
