"""The table of commands. A command's module has `configure(parser)`, which sets `run`."""

import argparse
import importlib
import itertools
import keyword
import sys
from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from hermes import __version__
from hermes.core.errors import UsageError, did_you_mean
from hermes.tui.output import known_language, language, profile_flag

COMMANDS = {
    "chat": "talk to the agent, or ask it one question (the default)",
    "profile": "create, switch, clone and share profiles",
    "config": "show and change the profile's settings",
    "setup": "choose a provider and a model, and try them",
    "model": "list the models, or pick one",
    "auth": "add, list, remove and test keys",
    "fallback": "the models that take over when the main one fails",
    "usage": "tokens and cost, by day, model or profile",
    "sessions": "list, search, export and delete conversations",
    "memory": "show, edit and undo what the agent remembers",
    "prompt": "show the system prompt, and the size of each part",
    "skills": "list, install and update skills",
    "tools": "list the tools, and switch toolsets on and off",
    "mcp": "add and test MCP servers, or be one",
    "acp": "be an editor's agent, over the Agent Client Protocol",
    "plugins": "list, install and enable plugins",
    "cron": "schedule jobs, and see how they ran",
    "kanban": "the board on which profiles give each other tasks",
    "eval": "score a model on a set of tasks, or make data to train it",
    "compare": "put a question or a set of tasks to several profiles",
    "batch": "turn a file of prompts into trajectories",
    "gateway": "be reachable from chat apps, mail, webhooks and HTTP",
    "pairing": "let in those who have asked to talk",
    "webhook": "let other programs start the agent with an event",
    "send": "send a message to a known chat",
    "trust": "let the model read a file that was flagged",
    "dashboard": "all profiles on one page, in your browser",
    "status": "the profile at a glance",
    "doctor": "find what is wrong, and how to fix it",
    "audit": "the tool calls, approvals and denials of the profile's agent",
    "logs": "show the profile's log",
    "backup": "save the profile, or all of them, keys included",
    "import": "bring a backup back",
    "migrate": "bring over the original's sessions, jobs, boards and pairings",
    "completion": "print the completion script for bash, zsh or fish",
    "version": "print the version",
}
_ALIASES = {"usage": ["insights"]}
_TEXT_FLAGS = ("-q", "--query", "-z", "--oneshot")


class UnknownCommandError(UsageError):
    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


class Parser(argparse.ArgumentParser):
    """Takes the flags that every command has, and loads a command's module only if it is the one chosen."""

    def __init__(self, *, module: str | None = None, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self._module = module
        self._has_common_flags = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.load()
        return super().parse_known_args(args, namespace)

    def load(self) -> None:
        if not self._has_common_flags:
            self._has_common_flags = True
            # With a default here, a subcommand would overwrite what was given before it.
            unset = argparse.SUPPRESS
            self.add_argument("-p", "--profile", metavar="NAME", default=unset, help="the profile to use")
            self.add_argument("-v", "--verbose", action="store_true", default=unset, help="show tracebacks")
            if self._module:
                importlib.import_module(f"hermes.cli.commands.{self._module}").configure(self)

    def format_help(self, *formatter: Any, **named: Any) -> str:  # It is given one since Python 3.15.
        if not language():
            return super().format_help(*formatter, **named)
        from hermes.cli.translated_help import TranslatingFormatter

        self.formatter_class, self.color = TranslatingFormatter, False  # Colour codes would count as cells.
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:].rstrip('.')}. See `{self.prog} --help`.")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if isinstance(action.choices, dict) and value not in action.choices:
            hint = did_you_mean(value, COMMANDS if self.prog == "hermes" else action.choices)
            if not hint and self.prog == "hermes":
                hint = ' To ask a question, use: hermes -z "QUESTION"'
            problem = f"`{self.prog}` has no command '{value}'.{hint or f' See `{self.prog} --help`.'}"
            raise UnknownCommandError(problem, value) if self.prog == "hermes" else UsageError(problem)
        super()._check_value(action, value)


def build_parser(only: Collection[str] | None = None) -> Parser:
    """With `only`, it has just the commands among those words: making all would add 3% to a one-shot."""
    parser = Parser(prog="hermes", module="chat", description="A self-hosted AI agent. With no command, it chats.")
    parser.add_argument("-V", "--version", action="version", version=f"hermes {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    for name, summary in COMMANDS.items():
        module, aliases = name + "_" * keyword.iskeyword(name), _ALIASES.get(name, [])
        if only is None or any(each in only for each in (name, *aliases)):
            commands.add_parser(name, module=module, aliases=aliases, help=summary, description=summary)
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    try:
        return _parse(argv)
    except UsageError as error:
        from hermes.cli.originals import refuse_originals

        refuse_originals(argv, error.name if isinstance(error, UnknownCommandError) else "")
        raise


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    options = argparse.Namespace(profile=None, verbose=False, works_confined=False)
    known_language.set(None)
    profile_flag.set(_profile_among(argv))
    wants_help = "-h" in argv or "--help" in argv
    parser = build_parser(None if wants_help else argv)
    try:
        strays = parser.parse_known_args(_keep_text_whole(argv), options)[1]
    except UnknownCommandError as error:
        from hermes.cli.plugin_command import run_if_registered

        run_if_registered(argv, error.name)
        raise
    profile_flag.set(options.profile)
    if strays:
        is_question = options.command == "chat" and not strays[0].startswith("-")
        parser.error(f"unrecognised: {' '.join(strays)}" + '. To ask, use: hermes chat -q "QUESTION"' * is_question)
    if options.command not in (None, "chat") and (hasattr(options, "query") or hasattr(options, "oneshot")):
        raise UsageError(f"The question ends before the word '{options.command}'. Put all of it in quotes.")
    return options


def _profile_among(argv: Sequence[str]) -> str | None:
    """Help and errors come before parsing has ended, and are in the profile's language too."""
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--profile=") else [word])]
    return next((name for flag, name in itertools.pairwise(words) if flag in ("-p", "--profile")), None)


def _keep_text_whole(argv: Sequence[str]) -> list[str]:
    """argparse would take a question such as "-p means what?" for a flag."""
    words = list(argv)
    for index, word in enumerate(words[:-1]):
        if word in _TEXT_FLAGS and words[index + 1].startswith("-") and len(words[index + 1].split()) > 1:
            return [*words[:index], f"{word}={words[index + 1]}", *words[index + 2 :]]
    return words


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return min(int(text), sys.maxsize // 2)
