"""The shell scripts only ask `hermes completion --words` what fits, so they never go out of date."""

import argparse
from collections.abc import Iterable

from hermes.cli.kit import Options
from hermes.cli.parser import Parser, build_parser
from hermes.core.errors import UsageError
from hermes.profiles.account import current_account, profile_names
from hermes.tui.output import show_answer

_SCRIPTS = {
    "bash": """_hermes() {
  local IFS=$'\\n'
  COMPREPLY=($(hermes completion --words="${COMP_WORDS[*]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _hermes hermes""",
    "zsh": """#compdef hermes
_hermes() {
  local -a found
  found=(${(f)"$(hermes completion --words="${(pj:\\n:)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _hermes ]]; then _hermes; else compdef _hermes hermes; fi""",
    "fish": """function __hermes_complete
    set -l typed (commandline -ct)
    set -l words (string join \\x1f -- (commandline -opc)[2..] "$typed")
    hermes completion --words="$words" 2>/dev/null
    or __fish_complete_path (commandline -ct)
end
complete -c hermes -f -a '(__hermes_complete)'""",
}
_TAKE_A_PROFILE = ("profile", "clone_from", "first", "second")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'bash, zsh: eval "$(hermes completion SHELL)". fish: hermes completion fish | source'
    parser.add_argument("shell", nargs="?", choices=tuple(_SCRIPTS))
    parser.add_argument("--words", help=argparse.SUPPRESS)
    parser.set_defaults(run=_run)


def _run(options: Options) -> int:
    if options.words is not None:
        *before, typed = options.words.replace("\x1f", "\n").split("\n")
        fitting = [each for each in _candidates(before, typed) if each.startswith(typed)]
        print(*fitting, sep="\n", end="\n" * bool(fitting))
        return 0 if fitting else 1
    shell = options.shell or current_account().environ.get("SHELL", "").rpartition("/")[2]
    if shell not in _SCRIPTS:
        raise UsageError(f"Name the shell: {', '.join(_SCRIPTS)}.")
    show_answer(_SCRIPTS[shell])
    return 0


def _candidates(before: list[str], typed: str) -> Iterable[str]:
    parser: Parser = build_parser()
    parser.load()
    awaiting: argparse.Action | None = None
    filled = 0
    for word in before:
        positionals = parser._get_positional_actions()
        if word == "=":  # bash splits --profile=NAME into three words.
            continue
        if awaiting and not word.startswith("-"):
            awaiting = None
        elif word.startswith("-"):
            flag = parser._option_string_actions.get(word)
            awaiting = flag if flag and flag.nargs != 0 else None
        elif positionals and isinstance(positionals[0].choices, dict) and word in positionals[0].choices:
            parser, filled = positionals[0].choices[word], 0
            parser.load()
        else:
            filled += 1
    if typed.startswith("-"):
        return parser._option_string_actions
    action = awaiting or next(iter(parser._get_positional_actions()[filled:]), None)
    return _values(parser, action) if action else ()


def _values(parser: Parser, action: argparse.Action) -> Iterable[str]:
    about_a_profile = parser.prog.startswith("hermes profile ") and not parser.prog.endswith(("create", "import"))
    if action.dest in _TAKE_A_PROFILE or (action.dest == "name" and about_a_profile):
        return profile_names(current_account())
    if action.dest == "key" and parser.prog.startswith("hermes config "):
        import msgspec

        from hermes.core.config import Config
        from hermes.profiles.review import flatten

        return (key for key, _ in flatten(msgspec.to_builtins(Config())))
    return map(str, action.choices or ())
