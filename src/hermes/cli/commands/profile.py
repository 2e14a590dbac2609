import argparse
from typing import Any

from hermes.cli import profile_changes as changes
from hermes.cli.kit import Options, Verbs, named_or_chosen, print_fields, print_json, print_table
from hermes.core.errors import HermesError
from hermes.core.language import Verbatim
from hermes.core.profile import Account
from hermes.profiles.account import choose_profile, current_account, profile_names, require_profile
from hermes.profiles.layout import gateway_state
from hermes.profiles.summary import model_name, read_label
from hermes.profiles.wrappers import all_wrappers
from hermes.tui.output import say, show_notice, translate

_RULES = {
    "flag": "the -p flag",
    "HERMES_PROFILE": "the variable HERMES_PROFILE",
    "HERMES_HOME": "the variable HERMES_HOME",
    "active_profile": "`hermes profile use` (active_profile)",
    "default": "default: nothing names another",
}


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=current)
    verbs.add(list_, "ls", json=True)
    verbs.add(current, json=True).set_defaults(works_confined=True)
    verbs.add(show, "info", json=True).add_argument("name", metavar="NAME", nargs="?")
    comparison = verbs.add(diff, json=True)
    comparison.add_argument("first", metavar="A")
    comparison.add_argument("second", metavar="B")
    changes.add_verbs(verbs)
    verbs.add_module("verify", "profile_verify", "try to cross between scratch profiles, and say what held")


def list_(options: Options) -> None:
    """every profile"""
    account = current_account()
    profiles = _summaries(account, profile_names(account), _active(account, options))
    if options.json:
        print_json(profiles)
        return
    rows = (
        (
            ("◆" if each["active"] else " ") + each["name"],
            each["model"],
            each["gateway"],
            ", ".join(each["aliases"]),
            ": ".join(filter(None, (each["display_name"], each["description"]))),
        )
        for each in profiles
    )
    print_table((" Profile", "Model", "Gateway", "Alias", "About"), rows)


def current(options: Options) -> None:
    """which profile is in use, and which rule chose it"""
    account = current_account()
    choice = choose_profile(account, options.profile)
    require_profile(account, choice)
    home = account.profile_home(choice.name)
    if options.json:
        print_json({"name": choice.name, "rule": choice.rule, "path": str(home)})
    else:
        say(f"{choice.name} ({account.show(home)}), chosen by {_RULES[choice.rule]}")


def show(options: Options) -> None:
    """one profile in detail"""
    account, name = named_or_chosen(options)
    home = account.profile_home(name)
    (summary,) = _summaries(account, [name], _active(account, options))
    files = [each for each in ("config.yaml", ".env", "SOUL.md", "sessions.db") if (home / each).is_file()]
    skills = len(list(home.glob("skills/**/SKILL.md")))
    if options.json:
        print_json(summary | {"files": files, "skills": skills})
        return
    print_fields(
        {
            "Profile": name + translate(" (active)") * summary["active"],
            "Name": summary["display_name"],
            "About": summary["description"],
            "Path": account.show(home),
            "Model": summary["model"],
            "Gateway": summary["gateway"],
            "Alias": ", ".join(summary["aliases"]),
            "Files": ", ".join(files),
            "Skills": skills,
        }
    )


def diff(options: Options) -> None:
    """the settings in which two profiles differ, with secrets masked"""
    import msgspec

    from hermes.profiles.load import chosen_name, read_profile
    from hermes.profiles.review import flatten
    from hermes.profiles.visible import visible_settings, visible_variables
    from hermes.profiles.yaml_tree import untyped

    account = current_account()
    names = [chosen_name(account, each) for each in (options.first, options.second)]
    both = [read_profile(account, name, runs_commands=False) for name in names]
    shown = [dict(flatten(visible_settings(each))) | visible_variables(each) for each in both]
    # Two secrets can differ and look alike once masked, so it is the real values that are compared.
    real = [
        dict(flatten(untyped(each.document)))
        | dict(flatten(msgspec.to_builtins(each.profile.config)))
        | each.profile.secrets.own
        for each in both
    ]
    keys = [key for key in shown[0] | shown[1] if real[0].get(key) != real[1].get(key)]
    if options.json:
        print_json([{"key": key, "a": shown[0].get(key), "b": shown[1].get(key)} for key in keys])
    elif keys:
        print_table(("Setting", *map(Verbatim, names)), ((key, shown[0].get(key), shown[1].get(key)) for key in keys))
    else:
        say("Their settings are the same.")


def _active(account: Account, options: Options) -> str | None:
    """A stale choice is only mentioned: these are the commands with which to see what is wrong."""
    try:
        choice = choose_profile(account, options.profile)
        require_profile(account, choice)
    except HermesError as error:
        if options.profile is not None:
            raise
        show_notice(str(error))
        return None
    return choice.name


def _summaries(account: Account, names: list[str], active: str | None) -> list[dict[str, Any]]:
    aliases: dict[str, list[str]] = {}
    for wrapper in all_wrappers(account):
        aliases.setdefault(wrapper.profile, []).append(wrapper.path.name)
    return [
        {
            "name": name,
            "path": str(home := account.profile_home(name)),
            "active": name == active,
            "model": model_name(account, name),
            "gateway": gateway_state(home),
            "aliases": aliases.get(name, []),
            "display_name": (label := read_label(account, name)).display_name,
            "description": label.description,
        }
        for name in names
    ]
