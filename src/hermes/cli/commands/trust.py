import argparse

from hermes.cli.kit import Options, add_yes_flag, confirm, has_terminal, path_of, settings_of
from hermes.core.errors import HermesError
from hermes.profiles.trust import trust, untrusted_lines
from hermes.storage.files import read_text
from hermes.tui.output import say, show_answer


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=path_of)
    add_yes_flag(parser)
    parser.set_defaults(run=_run)


def _run(options: Options) -> None:
    profile, path = settings_of(options).profile, options.file
    if not path.is_file():
        raise HermesError(f"There is no file {path}. Give the path that the notice named.")
    findings = untrusted_lines(profile, path, read_text(path))
    if not findings:
        say("Nothing in it is flagged.")
        return
    show_answer("\n".join(map(str, findings)))
    if has_terminal():
        confirm(options, "Let the model read it all the same?")
    trust(profile, path, findings)
    say(f"New sessions of '{profile.name}' will read {profile.account.show(path)}.")
