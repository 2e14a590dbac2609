import argparse
import re
import sys
from typing import Any

from hermes.cli.kit import Options, Verbs, chosen, print_fields, print_json, print_table, settings_of
from hermes.core.errors import HermesError, UsageError
from hermes.core.masking import names_a_secret
from hermes.core.profile import Profile
from hermes.gateway.platforms import platforms_of
from hermes.gateway.service import report, running
from hermes.gateway.service.definition import Service
from hermes.gateway.service.managers import manager_of
from hermes.profiles.account import current_account, make_root, profile_names
from hermes.profiles.load import read_profile
from hermes.tui.output import say, show_notice


def configure(parser: argparse.ArgumentParser) -> None:
    verbs = Verbs(parser, default=_run)
    parser.set_defaults(all=False, shard=None, replace=False)
    for handler in (_run, _start, _stop, _restart, _install, _uninstall):
        verb = verbs.add(handler)
        verb.add_argument("--all", action="store_true", help="one process for every profile")
        verb.add_argument("--shard", metavar="K/N", type=_shard, help="with --all: the Kth of N such processes")
        if handler is _run:
            verb.add_argument("--replace", action="store_true", help="first stop the one that is running")
    verbs.add(_status, json=True)
    verbs.add(_list, json=True)
    verbs.add(_platforms, json=True)
    verbs.add_module("setup", "gateway_setup", "connect a platform")


def _run(options: Options) -> None:
    """serve in the foreground"""
    from hermes.gateway.process import serve
    from hermes.gateway.roster import Roster

    service = _service(options)
    if options.replace:
        _stop_to_start_again(service)
    elif not service.profile and running.is_running(service):
        raise HermesError(f"A gateway already serves {service.label}. See `hermes gateway list`, or add --replace.")
    serve(Roster(service.account, service.profile, service.shard or (1, 1)), show_notice)


def _start(options: Options) -> None:
    """serve in the background: as the service, if it is installed"""
    service = _service(options)
    if running.is_running(service):
        say(f"The gateway for {service.label} is running already.")
    else:
        say(f"The gateway for {service.label} runs {running.start(service)}")
    if service.profile:
        platforms = report.summary(service.account, service.profile)["platforms"]
        for name, each in platforms.items():
            show_notice(f"{name}: {each['state']}. {each['error']}".strip())
        if not platforms:
            show_notice(f"No platform is set up. See `{service.command('setup')}`.")


def _stop(options: Options) -> None:
    """stop serving; a turn under way goes on at the next start"""
    service = _service(options)
    say(f"The gateway for {service.label} {'has stopped' if running.stop(service) else 'was not running'}.")
    if options.all and not options.shard:
        for name in profile_names(service.account):
            if running.is_running(own := Service(service.account, name)):
                running.stop(own)
                say(f"The gateway for {own.label} has stopped.")


def _restart(options: Options) -> None:
    """stop, then start"""
    _stop_to_start_again(_service(options))
    _start(options)


def _install(options: Options) -> None:
    """have systemd or launchd start it, now and after a crash or a reboot"""
    manager = manager_of(service := _service(options))
    manager.install()
    say(f"Installed {service.account.show(manager.path)}")
    if not manager.is_reachable():
        show_notice(
            "No service manager answers here, so nothing starts it by itself yet. "
            f"`{service.command('start')}` runs it in the background."
        )
    else:
        say(f"Next: {service.command('restart' if running.is_running(service) else 'start')}")
        if sys.platform == "linux":
            show_notice("To keep it running while you are logged out: loginctl enable-linger")
    if service.profile and (keys := _only_in_the_shell(settings_of(options).profile)):
        show_notice(f"A service has no shell, so it lacks {', '.join(keys)}. Save each with `hermes config set`.")


def _uninstall(options: Options) -> None:
    """stop the service, and remove it"""
    manager = manager_of(service := _service(options))
    if not manager.is_installed:
        say(f"No service is installed for {service.label}.")
        return
    manager.uninstall()
    say(f"Removed {service.account.show(manager.path)}")


def _status(options: Options) -> None:
    """say whether it runs, how each platform does, and what waits"""
    account, name = chosen(options)
    facts = report.summary(account, name) | report.queues(account, name)
    if options.json:
        return print_json(facts)
    how = f" (pid {facts['pid']}{', with all profiles' * facts['serves_all']})" if facts["pid"] else ""
    fields = {"Profile": name, "Gateway": facts["state"] + how, "Service": facts["service"] or "not installed"}
    fields |= {name: f"{each['state']} {each['error']}" for name, each in facts["platforms"].items()}
    fields |= {"Waiting": f"{facts['unanswered']} to answer, {facts['unsent']} to send"}
    if refused := facts["refused"]:
        fields["Refused"] = f"{len(refused)} in the last 30 days, the latest because: {refused[-1]}"
    return print_fields(fields | ({"Problem": facts["problem"]} if facts["problem"] else {}))


def _list(options: Options) -> None:
    """list every profile's gateway"""
    account = current_account()
    rows = [report.summary(account, name) for name in profile_names(account)]
    if options.json:
        return print_json(rows)
    states = (", ".join(f"{name} ({at['state']})" for name, at in each["platforms"].items()) for each in rows)
    cells = ((each["profile"], each["state"], each["pid"], state) for each, state in zip(rows, states, strict=True))
    return print_table(("Profile", "Gateway", "Pid", "Platforms"), cells)


def _platforms(options: Options) -> None:
    """list the platforms, and what each lacks"""
    profile = settings_of(options).profile
    manifests = sorted(platforms_of(profile, show_notice).items())
    rows: list[dict[str, Any]] = [
        {"name": name, "configured": manifest.is_configured(profile), "missing": manifest.missing(profile)}
        for name, manifest in manifests
    ]
    for caveat in filter(None, (manifest.caveat(manifest.settings(profile)) for _, manifest in manifests)):
        show_notice(caveat)
    if options.json:
        return print_json(rows)
    states = ("yes" if each["configured"] else "no" if each["missing"] else "switched off" for each in rows)
    cells = ((each["name"], state, ", ".join(each["missing"])) for each, state in zip(rows, states, strict=True))
    return print_table(("Platform", "Configured", "Lacks"), cells)


def _service(options: Options) -> Service:
    if options.shard and not options.all:
        raise UsageError("--shard divides all the profiles among processes, so it needs --all.")
    service = Service(current_account(), None, options.shard) if options.all else Service(*chosen(options))
    make_root(service.account)
    return service


def _stop_to_start_again(service: Service) -> None:
    """One that runs on its earlier settings is better than none."""
    if service.profile and running.is_running(service):
        try:
            read_profile(service.account, service.profile, runs_commands=False)
        except HermesError as error:
            raise HermesError(f"{error} The gateway was left running.") from None
    running.stop(service)


def _only_in_the_shell(profile: Profile) -> list[str]:
    saved = {*profile.secrets.own, *map(str.upper, profile.config.secrets.commands)}
    return [name for name in profile.secrets if name not in saved and names_a_secret(name)]


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is not a share such as 1/4, from 1/N to N/N")
    return int(found[1]), int(found[2])
