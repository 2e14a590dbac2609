from hermes.core.config import Config
from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT, Account, Profile, Secrets
from hermes.profiles.account import choose_profile, require_profile
from hermes.profiles.config_file import ConfigReader
from hermes.profiles.env_file import parse_env
from hermes.profiles.yaml_tree import Node, YamlError, parse_yaml
from hermes.storage.files import read_text


def open_profile(account: Account, flag: str | None = None) -> Profile:
    choice = choose_profile(account, flag)
    require_profile(account, choice)
    return load_profile(account, choice.name)


def load_profile(account: Account, name: str) -> Profile:
    """Read a profile's two files, and nobody else's. Reading creates and changes nothing."""
    home = account.profile_home(name)
    try:
        document = parse_yaml(read_text(home / "config.yaml"))
        shell = account.environ if name == DEFAULT or _inherits_keys(document) else {}
        own = parse_env(read_text(home / ".env"), account.show(home / ".env"), shell)
        secrets = Secrets(shell, own)
        config = ConfigReader(secrets).read(document)
    except YamlError as error:
        raise HermesError(f"{account.show(home / 'config.yaml')}, {error}") from None
    return Profile(name, account, config, secrets)


def _inherits_keys(document: Node) -> bool:
    """This one setting is read early, as it decides what `${NAME}` means in all the others."""
    sections = document.value if isinstance(document.value, dict) else {}
    alone = {key: node for key, node in sections.items() if key.lower() == "secrets"}
    config: Config = ConfigReader({}).read(Node(alone, document.line))
    return config.secrets.inherit
