import argparse
from pathlib import Path

from hermes.archives.restore import restore_backup
from hermes.cli.commands.migrate import bring_over_imported
from hermes.cli.kit import Options, confirm
from hermes.cli.profile_changes import try_wrapper
from hermes.profiles.account import current_account
from hermes.profiles.wrappers import all_wrappers
from hermes.tui.output import say, show_notice


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A backup of one profile goes back to that profile, or to the one that -p names."
    parser.add_argument("archive", metavar="FILE", type=Path)
    parser.add_argument("-y", "--yes", "-f", "--force", action="store_true", help="do not ask before replacing")
    parser.set_defaults(run=_run)


def _run(options: Options) -> None:
    replaced: list[str] = []

    def ask(names: list[str]) -> None:
        confirm(options, f"Replace {', '.join(names)} with the backup? What is there now goes to the bin.")
        replaced.extend(names)

    names, passed_over = restore_backup(
        current_account(), options.archive, options.profile and options.profile.lower(), ask
    )
    say(f"Restored: {', '.join(names)}")
    if passed_over:
        show_notice(f"Links and special files were left out: {', '.join(passed_over[:20])}")
    account = current_account()
    with_command = {"default", *replaced, *(wrapper.profile for wrapper in all_wrappers(account))}
    for name in (name for name in names if name not in with_command):
        try_wrapper(account, name, name)
    if replaced:
        say(f"What {', '.join(replaced)} held before is in the bin: see `hermes profile restore`.")
    bring_over_imported(account, names, with_boards="default" in names)
