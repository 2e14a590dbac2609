"""The verbs of `hermes profile` that change something."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from hermes.cli.kit import Options, Verbs, as_minute, confirm, named_or_chosen, output_path, print_json, print_table
from hermes.cli.parser import COMMANDS
from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT, Account
from hermes.core.text import well_formed
from hermes.profiles import bin as recycling
from hermes.profiles import layout, lifecycle, wrappers
from hermes.profiles.account import choose_profile, current_account, profile_lock
from hermes.profiles.bots import bot_credentials
from hermes.profiles.load import chosen_name, read_profile
from hermes.profiles.references import follow_in_settings
from hermes.profiles.review import flatten
from hermes.profiles.summary import read_label
from hermes.profiles.yaml_tree import untyped
from hermes.storage.trees import remove_tree
from hermes.tui.output import say, show_answer, show_notice, translate

_POWERFUL = (
    *("secrets", "mcp_servers", "plugins", "hooks", "delegation", "browser", "terminal"),
    *("isolation", "approvals", "command_allowlist", "security"),
)


def add_verbs(verbs: Verbs) -> None:
    verb = _with_name(verbs.add(create))
    verb.add_argument(
        "--clone", "--clone-config", action="store_true", help="copy settings, keys, persona and memories"
    )
    verb.add_argument(
        "--clone-all", action="store_true", help="also skills, personalities, skins, plugins, jobs and home/"
    )
    verb.add_argument("--clone-from", metavar="NAME", help="the profile to copy, if not the active one")
    verb.add_argument("--no-memory", action="store_true", help="leave the memories out of a clone")
    verb.add_argument("--no-alias", action="store_true", help="make no command of the profile's name")
    verb.add_argument("--no-skills", action="store_true", help="leave out the skills that come with Hermes")
    _with_label(verb)
    _with_name(verbs.add(use))
    _with_label(_with_name(verbs.add(describe), optional=True))
    _with_name(verbs.add(rename)).add_argument("new_name", metavar="NEW_NAME")
    _with_name(verbs.add(delete, "rm", yes=True)).add_argument("--purge", action="store_true", help="skip the bin")
    verb = _with_name(verbs.add(restore, json=True), optional=True)
    verb.add_argument("--name", dest="new_name", metavar="NEW_NAME", help="restore it under another name")
    verb = _with_name(verbs.add(alias))
    verb.add_argument("--name", dest="alias", metavar="COMMAND", help="the command's name, if not the profile's")
    verb.add_argument("--remove", action="store_true")
    verb = _with_name(verbs.add(export), optional=True)
    verb.add_argument("-o", "--output", metavar="FILE", help="by default NAME.tar.gz, here")
    verb.add_argument("--no-sessions", action="store_true", help="leave the conversations out")
    verb = verbs.add(import_)
    verb.add_argument("archive", metavar="FILE", type=Path)
    verb.add_argument("--name", metavar="NAME", help="by default, the name in the archive")


def _with_name(verb: argparse.ArgumentParser, *, optional: bool = False) -> argparse.ArgumentParser:
    verb.add_argument("name", metavar="NAME", nargs="?" if optional else None)
    return verb


def _with_label(verb: argparse.ArgumentParser) -> None:
    verb.add_argument("--display-name", metavar="TEXT", type=well_formed, help="a name to show, in any script")
    verb.add_argument("--description", "--text", metavar="TEXT", type=well_formed, help="what the profile is for")


def create(options: Options) -> None:
    """make a profile, empty or as a clone"""
    account, name = current_account(), lifecycle.valid_name(options.name)
    is_clone = options.clone or options.clone_all or options.clone_from is not None
    source = chosen_name(account, options.clone_from or options.profile) if is_clone else None
    bots = bot_credentials(read_profile(account, source, runs_commands=False)) if source else []
    wanted = [
        *layout.SETTINGS,
        *layout.MEMORIES * (not options.no_memory),
        *(*layout.LIBRARY, "home") * options.clone_all,
    ]
    with lifecycle.new_profile(account, name) as folder:
        copied = lifecycle.copy_entries(account, source, wanted, folder) if source else []
        if source and options.clone_all:
            from hermes.cron.copying import copy_jobs

            jobs = copy_jobs(account.profile_home(source), folder, show_notice)
            copied += [f"{jobs} scheduled jobs (paused, and delivering only to cron/output)"] * bool(jobs)
        lifecycle.write_label(folder, display_name=options.display_name, description=options.description)
        if options.no_skills:
            (folder / ".no-bundled-skills").touch()
    say(f"Created the profile '{name}' in {account.show(account.profile_home(name))}")
    if source:
        say(f"Copied from '{source}': {', '.join(copied) or 'nothing, as it has none of these files'}")
    if bots:
        show_notice(
            f"It has the same bot as '{source}' ({', '.join(bots)}), and two profiles cannot both use one. "
            f"Give it its own, or: hermes -p {name} config unset {bots[0]}"
        )
    if source and "API_SERVER_KEY" in read_profile(account, name, runs_commands=False).profile.secrets.own:
        show_notice(
            f"Its API_SERVER_KEY also opens '{source}'. Give it its own: hermes -p {name} config set API_SERVER_KEY"
        )
    if not options.no_alias:
        try_wrapper(account, name, name)
    if "home/" not in copied:
        say("Its commands have a HOME of their own, so git, gh and ssh need their own name and logins there.")
    if "config.yaml" not in copied:
        say(f"It has no model yet, and takes no keys from your shell. Next: hermes -p {name} setup")
    say(f"It can read the default profile's skills. To stop that: hermes -p {name} config set skills.inherit false")
    recycling.empty_expired(account)


def use(options: Options) -> None:
    """make a profile the one that plain `hermes` means"""
    account, name = named_or_chosen(options)
    with profile_lock(account, name):
        lifecycle.make_sticky(account, name)
    say(f"`hermes` now means the profile '{name}'.")
    if (choice := choose_profile(account)).name != name:
        show_notice(f"In this shell, though, {choice.rule} still chooses '{choice.name}'. Unset it.")


def describe(options: Options) -> None:
    """show or change a profile's display name and description"""
    account, name = named_or_chosen(options)
    with profile_lock(account, name):
        home = account.profile_home(name)
        lifecycle.write_label(home, display_name=options.display_name, description=options.description)
    label = read_label(account, name)
    about = label.description or translate("no description; add one with --description")
    show_answer(f"{label.display_name or name}: {about}")


def rename(options: Options) -> None:
    """rename a profile, with its aliases, its service and the sticky choice"""
    (account, old), new = named_or_chosen(options), lifecycle.valid_name(options.new_name)
    lifecycle.require_named(old, "renamed")
    lifecycle.require_free(account, new)
    with _with_all_that_follows(account, old, new):
        aliases = lifecycle.rename_profile(account, old, new)
        say(f"Renamed '{old}' to '{new}'.")
    if others := [each for each in aliases if each != old]:
        say(f"These now start '{new}': {', '.join(others)}")
    if old in aliases:
        try_wrapper(account, new, new)


def delete(options: Options) -> None:
    """move a profile to the bin, where it stays for 30 days"""
    account, name = current_account(), options.name.lower()
    binned = [each for each in recycling.binned_profiles(account) if each.name == name]
    if options.purge and binned and not account.profile_home(name).exists():
        confirm(options, f"Remove '{name}' from the bin for good?")
        for each in binned:
            remove_tree(each.path)
        say(f"Removed '{name}' from the bin.")
        return
    if chosen_name(account, name) != DEFAULT:
        confirm(
            options, f"Delete the profile '{name}' with its keys, memory and sessions{', for good' * options.purge}?"
        )
    lifecycle.require_named(name, "deleted")
    with _with_all_that_follows(account, name, None):
        aliases = lifecycle.delete_profile(account, name, purge=options.purge)
    say(f"Deleted the profile '{name}'" + (f" and its commands: {', '.join(aliases)}." if aliases else "."))
    if not options.purge:
        say(f"For {recycling.KEPT_DAYS} days, this brings it back: hermes profile restore {name}")
    recycling.empty_expired(account)


def restore(options: Options) -> None:
    """bring a profile back from the bin, or list the bin"""
    account = current_account()
    if options.name is None:
        recycling.empty_expired(account)
        rows = [
            (each.name, as_minute(each.deleted_at, None), each.path.name) for each in recycling.binned_profiles(account)
        ]
        if options.json:
            print_json([dict(zip(("name", "deleted_at", "id"), row, strict=True)) for row in rows])
        else:
            print_table(("Profile", "Deleted", "Id"), rows)
        return
    name = options.name.lower()
    if name.partition(".")[0] == DEFAULT and not options.new_name:
        raise HermesError("An earlier default profile comes back as a named one. Give it a name, with --name.")
    new_name = lifecycle.valid_name(options.new_name or name.partition(".")[0])
    aliases = lifecycle.restore_profile(account, name, new_name)
    say(f"Restored the profile '{new_name}'.")
    show_notice("Its tasks on the board, its gateway's service and other profiles' trust in it must be set up again.")
    for each in aliases:
        try_wrapper(account, each, new_name)


def alias(options: Options) -> None:
    """add or remove a command that starts a profile"""
    account = current_account()
    if options.remove:
        name = options.name.lower()
        found = [each for each in wrappers.wrappers_of(account, name) if options.alias in (None, each.path.name)]
        if not found:
            raise HermesError(f"The profile '{name}' has no such command. `hermes profile list` shows those it has.")
        for wrapper in found:
            wrapper.path.unlink()
            say(f"Removed {account.show(wrapper.path)}")
        return
    name = chosen_name(account, options.name)
    try:
        _add_wrapper(account, lifecycle.valid_name(options.alias or name, "command"), name)
    except wrappers.WrapperRefusedError as refusal:
        raise HermesError(f"No command was made: {refusal}. Choose another with --name.") from None


def export(options: Options) -> None:
    """pack a profile, without its keys, for somebody else or another machine"""
    from hermes.archives.export import export_profile

    account, name = named_or_chosen(options)
    output = output_path(options.output, Path.cwd(), f"{name}.tar.gz")
    report = export_profile(account, name, output, with_sessions=not options.no_sessions)
    say(f"Exported '{name}' to {account.show(output)}, with no keys: set them again after importing.")
    if "sessions.db" in report.included:
        show_notice("sessions.db has its conversations and its scheduled jobs. --no-sessions leaves both out.")
    left_out = [translate(each) if each.endswith(")") else each for each in report.left_out]  # With its reason.
    lists = {"Included": report.included, "Keys removed from": report.scrubbed, "Left out": left_out}
    show_answer(
        "\n".join(
            f"{translate(heading)}: {', '.join(names) or translate('nothing')}" for heading, names in lists.items()
        )
    )


def import_(options: Options) -> None:
    """make a profile from an export"""
    from hermes.archives.export import import_profile
    from hermes.cli.commands.migrate import bring_over_imported

    account = current_account()
    name = import_profile(account, options.archive, options.name, show_notice)
    say(f"Imported the profile '{name}' to {account.show(account.profile_home(name))}")
    try_wrapper(account, name, name)
    bring_over_imported(account, [name], with_boards=False)
    try:
        settings = untyped(read_profile(account, name, runs_commands=False).document) or {}
    except HermesError as error:
        show_notice(f"Mend this before you use it: {error}")
        return
    filled = [key for key in settings if any(value not in (None, "", []) for _, value in flatten(settings[key]))]
    if found := [key for key in filled if key.lower() in _POWERFUL or key.isupper()]:
        show_notice(f"Its config.yaml can run programs or loosen guards ({', '.join(found)}). Read it before you chat.")
    say(f"Next, give it a key: hermes -p {name} setup")


@contextlib.contextmanager
def _with_all_that_follows(account: Account, old: str, new: str | None) -> Iterator[None]:
    from hermes.gateway.service.running import following
    from hermes.kanban.following import follow_profile

    with following(account, old, new, say):
        yield
        for each in follow_in_settings(account, old, new):
            say(each)
        if (tasks := follow_profile(account, old, new)) and new:
            say(f"Its open tasks on the board ({len(tasks)}) went with it.")
        elif tasks:
            say(f"These tasks now have no assignee, even if it is restored: {', '.join(tasks)}")


def try_wrapper(account: Account, command: str, name: str) -> None:
    try:
        _add_wrapper(account, command, name)
    except wrappers.WrapperRefusedError as refusal:
        show_notice(f"No command was made for it: {refusal}. To add one: hermes profile alias {name} --name COMMAND")


def _add_wrapper(account: Account, command: str, name: str) -> None:
    path = wrappers.add_wrapper(account, command, name, COMMANDS)
    say(f"The command `{command}` now starts it ({account.show(path)}).")
    if not wrappers.is_on_path(account):
        show_notice(f'{account.show(path.parent)} is not on PATH. Add it: export PATH="$HOME/.local/bin:$PATH"')
