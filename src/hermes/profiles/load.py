import functools
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from hermes.core.config import Config, SecretsConfig
from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT, Account, Profile, Secrets
from hermes.profiles.account import choose_profile, refuse_if_confined, require_profile
from hermes.profiles.config_file import ConfigReader, UnknownKey
from hermes.profiles.env_file import parse_env
from hermes.profiles.setting_variables import with_variables
from hermes.profiles.swap import finish_swap
from hermes.profiles.yaml_tree import Node, YamlError, parse_yaml
from hermes.storage.files import read_text


class Loaded(Struct, frozen=True):
    profile: Profile
    document: Node
    """`config.yaml` as it is written."""
    unknown: list[UnknownKey]


def chosen_name(account: Account, flag: str | None = None) -> str:
    choice = choose_profile(account, flag)
    require_profile(account, choice)
    return choice.name


def open_profile(account: Account, flag: str | None = None) -> Profile:
    return load_profile(account, chosen_name(account, flag))


def load_profile(account: Account, name: str) -> Profile:
    return read_profile(account, name).profile


def load_with_keys(account: Account, name: str) -> Profile:
    """It asks the password manager now, so that a process that serves others can do this in a thread."""
    profile = load_profile(account, name)
    for variable in profile.config.secrets.commands:
        profile.secrets[variable]
    return profile


def read_profile(account: Account, name: str, *, runs_commands: bool = True) -> Loaded:
    """Read a profile's two files, and nobody else's. Reading creates and changes nothing.

    Without `runs_commands`, a key that comes from a command is there, but with a stand-in for its value.
    """
    refuse_if_confined(account)
    finish_swap(account)
    home = account.profile_home(name)
    try:
        document = parse_yaml(read_text(home / "config.yaml"))
        secrets = _read_secrets(account, name, document, runs_commands)
        reader = ConfigReader(secrets)
        config = with_variables(reader.read(document), document, secrets)
        config = replace(config, timezone=config.timezone or secrets.get("HERMES_TIMEZONE", ""))
    except YamlError as error:
        raise HermesError(f"{account.show(home / 'config.yaml')}, {error}") from None
    strays = stray_variables(document)
    unknown = [key for key in reader.unknown if key.path not in strays]
    return Loaded(Profile(name, account, config, secrets), document, unknown)


def stray_variables(document: Node) -> dict[str, str]:
    """The original's `config set` put most upper-case names at the top of config.yaml."""
    entries = document.value.items() if isinstance(document.value, dict) else ()
    return {
        key: node.value
        for key, node in entries
        if key.isupper() and isinstance(node.value, str) and key.lower() not in Config.__struct_fields__
    }


def _read_secrets(account: Account, name: str, document: Node, runs_commands: bool) -> Secrets:
    settings = _secrets_section(document)
    shell = _shell_variables(account, name) if name == DEFAULT or settings.inherit else {}
    path = account.profile_home(name) / ".env"
    own = stray_variables(document) | parse_env(read_text(path), account.show(path), shell)
    commands = {
        variable: functools.partial(_fetch, account, variable, command) if runs_commands else lambda: "(from-a-command)"
        for variable, command in settings.commands.items()
    }
    return Secrets(own, shell=shell, commands=commands)


def _fetch(account: Account, variable: str, command: str) -> str:
    from hermes.profiles.key_commands import fetch_key

    return fetch_key(account, variable, command)


def _secrets_section(document: Node) -> SecretsConfig:
    """This section is read first, as it decides what `${NAME}` means in all the others."""
    sections = document.value if isinstance(document.value, dict) else {}
    alone = {key: node for key, node in sections.items() if key.lower() == "secrets"}
    return ConfigReader({}).read(Node(alone, document.line)).secrets


def _shell_variables(account: Account, name: str) -> Mapping[str, str]:
    """If another profile's command started this process, what that profile handed down is not the shell's."""
    environ = account.environ
    if environ.get("HERMES_PROFILE") == name:
        return environ
    handed_down = environ.get("HERMES_PASSED_ON", "").split(",")
    return {variable: value for variable, value in environ.items() if variable not in handed_down}
