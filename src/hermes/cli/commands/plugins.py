import argparse
from collections.abc import Sequence

from msgspec.structs import replace

from hermes.cli.kit import Options, Verbs, chosen_profile, confirm, print_json, print_table, settings_of
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.core.toolsets import is_enabled, on_platform
from hermes.host.inventory import take_inventory
from hermes.plugins import installing
from hermes.plugins.catalog import Plugin, all_plugins, enabled_plugins, find_plugin, why_not_ready
from hermes.plugins.running import Offer
from hermes.profiles.account import root_lock
from hermes.profiles.settings import change_settings
from hermes.tui.output import say, show_notice


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=list_)
    verbs.add(list_, "ls", json=True)
    for verb in (enable, disable):
        verbs.add(verb).add_argument("names", metavar="NAME", nargs="+")
    adding = verbs.add(install)
    adding.add_argument("source", metavar="SOURCE", help="a folder, a git URL with an optional #FOLDER, or OWNER/REPO")
    adding.add_argument("--enable", action=argparse.BooleanOptionalAction, help="switch it on at once")
    verbs.add(update).add_argument("name", metavar="NAME")
    verbs.add(uninstall, "remove", "rm", yes=True).add_argument("name", metavar="NAME")


def list_(options: Options) -> None:
    """every plugin, and what the enabled ones bring or why they fail"""
    profile = chosen_profile(options)
    running = take_inventory(profile).plugins
    offers, failures = (running.offers, running.failures) if running else ({}, {})
    enabled = enabled_plugins(profile)
    rows = [
        _row(each, each in enabled, offers.get(each.name), failures.get(each.name) or why_not_ready(profile, each))
        for each in dict.fromkeys((*all_plugins(profile), *enabled))
    ]
    if options.json:
        print_json(rows)
    elif rows:
        table = (
            (row["name"], row["version"], row["status"], _brings(row), one_line(row["description"], 60)) for row in rows
        )
        print_table(("Plugin", "Version", "Status", "Brings", "Description"), table)
        for row in rows:
            if row["problem"]:
                show_notice(f"{row['name']}: {row['problem']}")
    else:
        show_notice(
            f"There are no plugins. Put one in {profile.show('plugins')}, or use `{profile.command} plugins install`."
        )


def enable(options: Options) -> None:
    """let a plugin's code run in this profile, with your rights and its keys"""
    profile = chosen_profile(options)
    plugins = [find_plugin(profile, name) for name in options.names]
    on_trial = replace(profile.config.plugins, **_lists(profile, plugins, "enabled"))
    inventory = take_inventory(profile.with_config(plugins=on_trial))
    running, terminal = inventory.plugins, on_platform(profile, "cli").config
    assert running
    for each in plugins:
        if reason := running.failures.get(each.name):
            raise HermesError(f"Nothing was enabled, as the plugin '{each.name}' does not load. {reason}")
    _switch(options, plugins, "enabled")
    say(f"Enabled {', '.join(each.name for each in plugins)}, from the next session on.")
    for warning in inventory.warnings:
        show_notice(warning)
    toolsets = {
        tool.toolset for each in plugins if (offer := running.offers.get(each.name)) for tool in offer.tools.values()
    }
    for toolset in sorted(each for each in toolsets if not is_enabled(terminal, each)):
        show_notice(f"Its toolset is not among those in use. Run: {profile.command} tools enable {toolset}")


def disable(options: Options) -> None:
    """switch a plugin off"""
    profile = settings_of(options).profile
    listed = {name: each for name in options.names for each in enabled_plugins(profile) if each.is_among([name])}
    plugins = [listed.get(name) or find_plugin(profile, name) for name in options.names]
    _switch(options, plugins, "disabled")
    say(f"Disabled {', '.join(each.name for each in plugins)}, from the next session on.")


def install(options: Options) -> None:
    """copy a plugin into this profile; it stays off until you enable it"""
    profile = settings_of(options).profile
    plugin = installing.install(profile, options.source)
    say(f"Installed {plugin.name} in {profile.show('plugins/' + plugin.name)}.")
    _switch(options, [plugin], None)  # An entry left by an earlier plugin of this name is no consent to this one.
    if options.enable:
        options.names = [plugin.name]
        enable(options)
    else:
        show_notice(f"Read its code, which is not confined. Then run: {profile.command} plugins enable {plugin.name}")


def update(options: Options) -> None:
    """fetch a plugin again, keeping the files that were edited or added here"""
    profile = settings_of(options).profile
    plugin = find_plugin(profile, options.name)
    kept = installing.update(profile, plugin)
    say(f"Updated {plugin.name}." + f" Kept as they were here: {', '.join(kept)}." * bool(kept))


def uninstall(options: Options) -> None:
    """remove a plugin's folder"""
    plugin = find_plugin(settings_of(options).profile, options.name)
    if plugin.folder:
        confirm(options, f"Remove {plugin.folder}, with whatever the plugin keeps there?")
    installing.uninstall(plugin)
    _switch(options, [plugin], None)
    say(f"Removed {plugin.name}.")


def _switch(options: Options, plugins: Sequence[Plugin], into: str | None) -> None:
    profile = settings_of(options).profile
    with root_lock(profile.account, f"lists-{profile.name}"):
        lists = _lists(settings_of(options).profile, plugins, into)
        change_settings(profile.account, profile.name, {f"plugins.{key}": [*lists[key]] or None for key in lists})


def _lists(profile: Profile, plugins: Sequence[Plugin], into: str | None) -> dict[str, tuple[str, ...]]:
    """`enabled` and `disabled`, with these plugins' names in that one of the two, or in neither."""
    settings, lists = profile.config.plugins, {}
    for key, names in (("enabled", settings.enabled), ("disabled", settings.disabled)):
        others = [name for name in names if not any(each.is_among([name]) for each in plugins)]
        lists[key] = (*others, *(each.name for each in plugins if key == into))
    return lists


def _row(plugin: Plugin, is_enabled: bool, offer: Offer | None, problem: str) -> Json:
    row: Json = {name: getattr(plugin, name) for name in ("name", "version", "description")}
    status = "failed" if is_enabled and problem else "enabled" if is_enabled else "off"
    row |= {
        "enabled": is_enabled,
        "status": status,
        "problem": problem or None,
        "source": plugin.folder or plugin.entry_point,
    }
    row |= {kind: list(getattr(offer, kind, ())) for kind in ("tools", "hooks", "commands", "cli_commands", "skills")}
    return row | {"platforms": offer.platforms if offer else 0}


def _brings(row: Json) -> str:
    commands = [*(f"/{name}" for name in row["commands"]), *(f"hermes {name}" for name in row["cli_commands"])]
    counts = {
        "tool": len(row["tools"]),
        "hook": len(row["hooks"]),
        "skill": len(row["skills"]),
        "platform": row["platforms"],
    }
    return ", ".join([*(f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count), *commands])
