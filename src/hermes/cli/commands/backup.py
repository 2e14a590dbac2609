import argparse
import time

from hermes.archives.backup import back_up
from hermes.cli.kit import Options, chosen, output_path
from hermes.core.limits import size_label
from hermes.profiles.account import current_account, profile_names
from hermes.tui.output import say, show_error, show_notice

_PROGRESS_SECONDS = 2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="by default ~/hermes-backup-DATE-TIME.zip")
    parser.add_argument("--all", action="store_true", help="every profile, and not only the chosen one")
    parser.set_defaults(run=_run)


def _run(options: Options) -> int:
    account, name = (current_account(), None) if options.all else chosen(options)
    output = output_path(options.output, account.home, f"hermes-backup-{time.strftime('%Y-%m-%d-%H%M%S')}.zip")
    reported = time.monotonic()

    def progress(files: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > _PROGRESS_SECONDS:
            reported = time.monotonic()
            show_notice(f"{files:,} files so far")

    report = back_up(account, name, output, progress)
    scope = f"the profile '{name}'" if name else "every profile"
    say(f"Backed up {scope} to {account.show(output)}: {report.files:,} files, {size_label(output.stat().st_size)}")
    if name and len(profile_names(account)) > 1:
        show_notice("The other profiles are not in it. For all of them: hermes backup --all")
    if report.with_keys:
        more = f" and {len(report.with_keys) - 12} more" if len(report.with_keys) > 12 else ""
        say(f"Keep it private. It holds keys and logins: {', '.join(report.with_keys[:12])}{more}")
    for each in report.left_out:
        show_error(f"{each} is not in the backup, as its name is not UTF-8. Rename it.")
    return bool(report.left_out)
