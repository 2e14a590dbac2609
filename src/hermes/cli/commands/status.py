import argparse

from hermes.cli.kit import Options, add_json_flag, opened_database, print_fields, print_json, settings_of
from hermes.core.errors import HermesError
from hermes.core.masking import names_a_secret
from hermes.core.profile import Profile
from hermes.host.checkup import describe_isolation
from hermes.profiles.layout import gateway_state
from hermes.providers.health import describe_model
from hermes.tui.output import translate


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_flag(parser)
    parser.set_defaults(run=_run)


def _run(options: Options) -> None:
    profile = settings_of(options).profile
    try:
        model = describe_model(profile)
    except HermesError as error:
        model = f"not usable. {error}"
    keys = [name for name in (*profile.secrets.own, *profile.config.secrets.commands) if names_a_secret(name)]
    status = {
        "profile": profile.name,
        "path": str(profile.home),
        "model": model,
        "keys": keys,
        "terminal": profile.config.terminal.backend,
        "isolation": describe_isolation(profile),
        "sessions": _session_count(profile),
        "gateway": gateway_state(profile.home),
    }
    if options.json:
        print_json(status)
    else:
        shown = status | {"path": profile.show(""), "keys": ", ".join(keys), "model": translate(model)}
        print_fields({label.capitalize(): value for label, value in shown.items()})


def _session_count(profile: Profile) -> int:
    if not (profile.home / "sessions.db").exists():
        return 0
    with opened_database(profile) as connection:
        return int(connection.execute("SELECT count(*) FROM sessions").fetchone()[0])
