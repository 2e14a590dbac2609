import argparse
import os

import msgspec

from hermes.cli.kit import Options, Verbs, as_minute, print_json, print_table, settings_of
from hermes.core.errors import HermesError
from hermes.core.text import one_line
from hermes.profiles.account import make_root
from hermes.skills import changes, installing
from hermes.skills.fetching import Package
from hermes.skills.library import Library, Skill
from hermes.skills.reading import Reader
from hermes.skills.report import summary
from hermes.tui.output import say, show_answer, show_error, show_notice


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=list_)
    verbs.add(list_, "ls", json=True)
    showing = verbs.add(show, "inspect", json=True)
    showing.add_argument("name", metavar="NAME")
    showing.add_argument("file", metavar="FILE", nargs="?", default="", help="one of its other files")
    adding = verbs.add(install, yes=True)
    adding.add_argument("source", metavar="SOURCE", help="a folder, or a git URL with an optional #FOLDER")
    adding.add_argument("--category", metavar="NAME", default="", help="the folder to put it in")
    updating = verbs.add(update)
    updating.add_argument("name", metavar="NAME", nargs="?", help="by default, all that were installed")
    for verb in (adding, updating):
        verb.add_argument("--trust", action="store_true", help="accept the lines that the check flags")
    for verb in (verbs.add(uninstall, "remove", "rm", yes=True), verbs.add(lock), verbs.add(unlock)):
        verb.add_argument("name", metavar="NAME")
    verbs.add(history, json=True)
    verbs.add(undo).add_argument("which", metavar="NAME|NUMBER", nargs="?", default="", help="by default, the latest")


def list_(options: Options) -> None:
    """every skill, and where it comes from"""
    library = _library(options)
    skills = sorted(library.everything(), key=lambda skill: skill.name)
    for source, folder in library.sources():
        if source == "external" and not os.path.isdir(folder):
            show_notice(f"There is no folder {folder}. Check skills.external_dirs.")
    for problem in filter(None, (skill.problem for skill in skills)):
        show_notice(problem)
    if options.json:
        print_json([summary(library, skill) for skill in skills])
        return
    rows = (
        (each.name, each.category, each.source, _state(library, each), one_line(each.description, 70))
        for each in skills
    )
    print_table(("Name", "Category", "Source", "State", "Description"), rows)


def show(options: Options) -> None:
    """print a skill"""
    library = _library(options)
    skill, reader = library.find(options.name), Reader(library)
    content, files = reader.text(skill, options.file), reader.side_files(skill)
    if skill.problem:
        show_notice(skill.problem)
    if options.json:
        print_json(summary(library, skill) | {"content": content, "files": files})
    else:
        show_notice(", ".join([library.profile.account.show(skill.folder), *files]))
        show_answer(content.rstrip("\n"))


def install(options: Options) -> None:
    """check the skills in a folder or git repository, and copy them in"""
    show_notice("Fetching and checking…")
    names = installing.install(_library(options), options.source, options.category, trusting=options.trust)
    say(f"Installed {', '.join(names)}.")


def update(options: Options) -> int:
    """fetch installed skills again; files that were edited here are kept"""
    library = _library(options)
    skills = [library.find(options.name)] if options.name else list(filter(installing.origin_of, library.everything()))
    fetched: dict[str, list[Package]] = {}
    code = 0
    for skill in skills:
        if not options.name and changes.is_locked(skill.folder):
            say(f"{skill.name}: locked, so left as it is.")
            continue
        try:
            result = installing.update(library, skill, fetched, trusting=options.trust)
        except HermesError as error:
            show_error(f"{skill.name}: {error}")
            code = 1
            continue
        done = [f"updated {', '.join(result.changed)}"] * bool(result.changed)
        done += [f"kept your edit of {', '.join(result.kept)}, which the source has changed too"] * bool(result.kept)
        say(f"{skill.name}: {'; '.join(done) or 'up to date'}.")
    present = {each.name for each in library.everything()}
    for source, packages in fetched.items():
        if new := [each.name for each in packages if each.name not in present]:
            show_notice(
                f"Its source also has {', '.join(new)}. To add: {library.profile.command} skills install {source}"
            )
    if not skills:
        show_notice("No skill here was installed from a folder or a git URL.")
    return code


def uninstall(options: Options) -> None:
    """remove one of the profile's own skills; undo brings it back"""
    library = _library(options)
    with changes.one_writer(library.profile):
        skill = changes.own_skill(library, options.name)
        changes.remove_skill(library, skill, "user", "uninstall")
    say(f"Removed {skill.name}. To bring it back: {library.profile.command} skills undo {skill.name}")


def lock(options: Options) -> None:
    """keep the agent and update from changing a skill"""
    say(f"Locked {changes.set_locked(_library(options), options.name, True).name}.")


def unlock(options: Options) -> None:
    """let a locked skill be changed again"""
    say(f"Unlocked {changes.set_locked(_library(options), options.name, False).name}.")


def history(options: Options) -> None:
    """every change, and who made it"""
    past = changes.history(profile := settings_of(options).profile)
    if options.json:
        print_json(msgspec.to_builtins(past))
        return
    rows = ((each.number, as_minute(each.time, profile), each.by, _gist(each)) for each in past)
    print_table(("Number", "Time", "By", "Change"), rows)


def undo(options: Options) -> None:
    """put a skill back as it was before a change"""
    profile = settings_of(options).profile
    change, record = changes.undo_change(profile, options.which)
    say(f"Took back change {change.number}: {_gist(change)}")
    show_notice(f"What it replaced is kept. To have that again: {profile.command} skills undo {record}")


def _library(options: Options) -> Library:
    profile = settings_of(options).profile
    make_root(profile.account)
    return Library(profile, str(profile.home / "workspace"))


def _state(library: Library, skill: Skill) -> str:
    return "left out" if skill.problem else library.why_hidden(skill) or "locked" * changes.is_locked(skill.folder)


def _gist(change: changes.Change) -> str:
    return f"{change.action} {', '.join(change.skills)}" + (f" (change {change.undoes})" if change.undoes else "")
