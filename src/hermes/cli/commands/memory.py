import argparse

import msgspec

from hermes.cli.kit import Options, Verbs, as_minute, open_in_editor, print_json, print_table, settings_of
from hermes.cli.parser import count
from hermes.core.text import one_line, well_formed
from hermes.memory import changes, notes
from hermes.profiles.account import make_root
from hermes.storage.files import make_folder
from hermes.tui.output import say, show_answer, show_notice, translate


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=show)
    parser.set_defaults(archive=False)
    verbs.add(show, "list", "status", json=True).add_argument(
        "--archive", action="store_true", help="the archive instead"
    )
    verbs.add(search, json=True).add_argument("words", metavar="TEXT", nargs="+")
    for handler, meaning in ((add, "the entry"), (remove, "part of the entry")):
        verb = verbs.add(handler)
        verb.add_argument("words", metavar="TEXT", nargs="+", type=well_formed, help=meaning)
        verb.add_argument(
            "--user", dest="target", action="store_const", const="user", default="memory", help="in USER.md"
        )
    verbs.add(edit).add_argument("target", nargs="?", choices=notes.TARGETS, default="memory")
    verbs.add(history, json=True)
    verbs.add(undo).add_argument("number", metavar="NUMBER", nargs="?", type=count, help="by default, the latest")


def show(options: Options) -> None:
    """what the agent remembers"""
    profile = settings_of(options).profile
    entries = {target: notes.read_entries(profile, target, archive=options.archive) for target in notes.TARGETS}
    if options.json:
        print_json(entries)
        return
    for target, texts in entries.items():
        fullness = (
            ""
            if options.archive
            else f", {len(notes.SEPARATOR.join(texts)):,} of {notes.limit_of(profile, target):,} characters"
        )
        say(profile.account.show(notes.notes_path(profile, target, archive=options.archive)) + fullness)
        show_answer("\n".join("  - " + text.replace("\n", "\n    ") for text in texts) or translate("  (empty)"))


def search(options: Options) -> None:
    """find entries, archived ones too"""
    found = notes.search_notes(settings_of(options).profile, " ".join(options.words), 100)
    if options.json:
        print_json([{"entry": entry} for entry in found])
    elif found:
        show_answer(notes.SEPARATOR.join(found))
    else:
        show_notice("No entry has those words.")


def add(options: Options) -> None:
    """add an entry"""
    _report(
        changes.change_memory(settings_of(options).profile, options.target, "user", content=" ".join(options.words))
    )


def remove(options: Options) -> None:
    """remove an entry"""
    _report(
        changes.change_memory(
            settings_of(options).profile, options.target, "user", old_text=" ".join(options.words).strip()
        )
    )


def edit(options: Options) -> None:
    """open MEMORY.md or USER.md in your editor"""
    profile = settings_of(options).profile
    make_folder(profile.home / "memories", make_root(profile.account))
    open_in_editor(profile.account, notes.notes_path(profile, options.target))


def history(options: Options) -> None:
    """every change, and who made it"""
    past = changes.history(profile := settings_of(options).profile)
    if options.json:
        print_json([msgspec.structs.asdict(each) for each in past])
    else:
        rows = ((each.number, as_minute(each.time, profile), each.by, each.target, _gist(each)) for each in past)
        print_table(("Number", "Time", "By", "Target", "Change"), rows)


def undo(options: Options) -> None:
    """take back a change"""
    change = changes.undo_change(settings_of(options).profile, options.number)
    say(f"Took back change {change.number}: {_gist(change)}")


def _report(change: changes.Change | None) -> None:
    show_answer(_gist(change) if change else translate("Nothing needed to change."))


def _gist(change: changes.Change) -> str:
    parts = {
        "removed": change.removed + change.removed_from_archive,
        "added": change.added,
        "archived": change.archived,
    }
    return "; ".join(
        f"{translate(verb)} “{one_line(entry, 70)}”" for verb, entries in parts.items() for entry in entries
    )
