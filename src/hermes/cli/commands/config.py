import argparse
import json
from typing import Any

from hermes.cli.kit import Options, Verbs, ask_secret, chosen, has_terminal, open_in_editor, print_json, settings_of
from hermes.cli.piped import read_piped_input
from hermes.core.errors import HermesError, UsageError
from hermes.core.masking import mask_settings
from hermes.host.configuring import set_setting, unset_setting
from hermes.host.inventory import take_inventory
from hermes.profiles import review
from hermes.profiles.account import make_root
from hermes.profiles.assign import checked_key, variable_named
from hermes.profiles.config_keys import judge_key
from hermes.profiles.load import read_profile
from hermes.profiles.visible import all_settings, visible_settings, visible_variable, visible_variables
from hermes.tui.output import say, show_answer, show_notice


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=show)
    verbs.add(show, json=True)
    getter = verbs.add(get, json=True)
    getter.add_argument("key", metavar="KEY")
    getter.add_argument("--reveal", action="store_true", help="print a secret in full")
    setter = verbs.add(set_)
    setter.add_argument("key", metavar="KEY", help="a dotted key, or an UPPER_CASE variable for .env")
    setter.add_argument("value", metavar="VALUE", nargs="?", help="left out, it is asked for or read from stdin")
    setter.add_argument("--force", action="store_true", help="write a key or name that Hermes does not know")
    verbs.add(unset).add_argument("key", metavar="KEY")
    verbs.add(edit)
    verbs.add(check, "migrate", json=True)
    for verb in (path, env_path):
        verbs.add(verb).set_defaults(works_confined=True)


def show(options: Options) -> None:
    """every setting in force, with secrets masked"""
    loaded = settings_of(options)
    settings, variables = visible_settings(loaded), visible_variables(loaded)
    if options.json:
        print_json(settings | {"env": variables})
        return
    lines = [f"# {loaded.profile.show('config.yaml')}"]
    lines += [f"{key}: {_as_text(value)}".rstrip() for key, value in review.flatten(settings)]
    lines += ["", f"# {loaded.profile.show('.env')}", *(f"{name}={value}" for name, value in variables.items())]
    show_answer("\n".join(lines))


def get(options: Options) -> None:
    """print one setting or variable"""
    account, name = chosen(options)
    loaded = read_profile(account, name, runs_commands=options.reveal)
    value: Any
    if variable := variable_named(options.key):
        if variable not in loaded.profile.secrets:
            raise HermesError(f"{variable} is not set in {loaded.profile.show('.env')}.")
        value = loaded.profile.secrets[variable]
        value = value if options.reveal else visible_variable(variable, value)
    else:
        verdict = judge_key(options.key)
        value = all_settings(loaded) if options.reveal else visible_settings(loaded)
        for part in (verdict.path if verdict.kind == "ours" else options.key).split("."):
            if not isinstance(value, dict) or part not in value:
                hint = f" Did you mean '{verdict.path}'?" if verdict.kind == "misspelt" else ""
                raise HermesError(f"'{options.key}' is not set.{hint}")
            value = value[part]
    if options.json or isinstance(value, dict):
        print_json(value)
    else:
        show_answer(_as_text(value))


def set_(options: Options) -> None:
    """change one setting, and nothing else in its file; secrets go to .env"""
    account, name = chosen(options)
    verdict = None if variable_named(options.key) else checked_key(options.key, force=options.force)
    text = _read_value(options.key) if options.value in (None, "-") else options.value
    changes = set_setting(account, name, options.key, text, force=options.force)
    for key, value in changes.items():
        is_variable = variable_named(key) == key
        shown = visible_variable(key, value) if is_variable else _as_text(mask_settings({"_": value})["_"])
        place = account.show(account.profile_home(name) / (".env" if is_variable else "config.yaml"))
        say(f"Set {key} = {'null' if value is None else shown} in {place}")
    if verdict and verdict.kind != "ours":
        show_notice(f"{verdict.path} is kept, but has no effect here.")


def unset(options: Options) -> None:
    """remove one setting or variable"""
    key, was_set = unset_setting(*chosen(options), options.key)
    say(f"Removed {key}") if was_set else show_notice(f"{key} was not set.")


def edit(options: Options) -> int:
    """open config.yaml in your editor, then check it"""
    account, name = chosen(options)
    make_root(account)
    open_in_editor(account, account.profile_home(name) / "config.yaml")
    return check(options)


def check(options: Options) -> int:
    """find settings that are misspelt or cannot work, and list the keys that have no effect"""
    from hermes.host.foresight import foreseen_problems

    loaded = settings_of(options)
    problems, unused = foreseen_problems(loaded, take_inventory(loaded.profile)), review.unused_keys(loaded)
    unused["original"] += review.unused_variables(loaded)
    if options.json:
        print_json({"problems": problems, "unsupported": unused["original"], "unknown": unused["unknown"]})
    else:
        headings = {
            "original": "Kept for the original, with no effect here",
            "unknown": "Unknown, and so with no effect",
        }
        notes = [f"{headings[kind]}: {', '.join(keys)}" for kind, keys in unused.items() if keys]
        say("\n".join([*(problems or [f"No problem in {loaded.profile.show('config.yaml')} or .env."]), *notes]))
    return 1 if problems else 0


def path(options: Options) -> None:
    """print where config.yaml is"""
    account, name = chosen(options)
    show_answer(str(account.profile_home(name) / "config.yaml"))


def env_path(options: Options) -> None:
    """print where .env is"""
    account, name = chosen(options)
    show_answer(str(account.profile_home(name) / ".env"))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _read_value(key: str) -> str:
    text = ask_secret(f"{key}: ") if has_terminal() else read_piped_input(expected=True)
    if not text.strip():
        raise UsageError(f"No value was given for {key}. To remove it, use `hermes config unset {key}`.")
    return text.strip()
