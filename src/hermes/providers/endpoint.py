"""From a profile's settings to the one place where its text will go."""

from urllib.parse import urlsplit

from msgspec import Struct

from hermes.core.config.models import ModelConfig
from hermes.core.errors import HermesError, did_you_mean
from hermes.core.profile import Profile
from hermes.core.text import unset_variable
from hermes.providers.vendors import CUSTOM, VENDORS, Vendor, find_vendor

EMBEDDED = "embedded"


class Endpoint(Struct, frozen=True):
    vendor: Vendor
    base_url: str
    key: str
    key_source: str
    """Where the key came from, or where one belongs, for messages."""
    settings: ModelConfig

    def __repr__(self) -> str:
        return f"Endpoint({self.settings.default} at {self.base_url})"


def wants_embedded(profile: Profile, settings: ModelConfig) -> bool:
    """The embedded model is for a profile that asks for it or has nothing else. It is never a fallback."""
    if settings.provider.lower() != "auto":
        return settings.provider.lower() == EMBEDDED
    return not (settings.default or settings.api_key or _guess_vendor(profile, settings))


def resolve_endpoint(profile: Profile, settings: ModelConfig) -> Endpoint:
    vendor = _choose_vendor(profile, settings)
    base_url = _base_url(profile, settings, vendor)
    if not settings.default:
        raise HermesError(
            f"No model is named for the provider '{vendor.id}'. Pass -m NAME, or set model.default in "
            f"{profile.show('config.yaml')}. To use the local model instead, pass --provider embedded."
        )
    return Endpoint(vendor, base_url, *_key(profile, settings, vendor), settings)


def _choose_vendor(profile: Profile, settings: ModelConfig) -> Vendor:
    if settings.provider.lower() != "auto":
        if vendor := find_vendor(settings.provider):
            return vendor
        known = [*(vendor.id for vendor in VENDORS), EMBEDDED]
        hint = did_you_mean(settings.provider.lower(), known)
        raise HermesError(f"Unknown provider '{settings.provider}'.{hint} Known: {', '.join(known)}.")
    if vendor := _guess_vendor(profile, settings):
        return vendor
    variables = [variable for vendor in VENDORS for variable in vendor.key_variables]
    raise HermesError(
        f"Nothing says who serves the model '{settings.default}'. Set model.provider or model.base_url in "
        f"{profile.show('config.yaml')}, or put a key such as {variables[0]} in {profile.show('.env')}."
        + shell_key_hint(profile, *variables)
    )


def _guess_vendor(profile: Profile, settings: ModelConfig) -> Vendor | None:
    if settings.base_url:
        address = settings.base_url.rstrip("/")
        return next((vendor for vendor in VENDORS if vendor.base_url == address and vendor.needs_key), CUSTOM)
    if CUSTOM.url_variable in profile.secrets:
        return CUSTOM
    hosted = (vendor for vendor in VENDORS if vendor.needs_key)
    return next((each for each in hosted if any(name in profile.secrets for name in each.key_variables)), None)


def _base_url(profile: Profile, settings: ModelConfig, vendor: Vendor) -> str:
    source = (
        "model.base_url" if settings.base_url or vendor.url_variable not in profile.secrets else vendor.url_variable
    )
    url = settings.base_url or profile.secrets.get(vendor.url_variable) or vendor.base_url
    if not url:
        raise HermesError(f"The provider '{vendor.id}' needs model.base_url in {profile.show('config.yaml')}.")
    _require_expanded(profile, source, url)
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not parts.netloc.isascii() or " " in url:
        raise HermesError(f"{source} is '{url}', which is not an address. Write it like http://localhost:8080/v1.")
    if parts.username:
        raise HermesError(f"{source} holds a login, which would not be sent. Remove it, and set model.api_key.")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions")).geturl()


def _key(profile: Profile, settings: ModelConfig, vendor: Vendor) -> tuple[str, str]:
    candidates = [(settings.api_key, f"model.api_key in {profile.show('config.yaml')}")]
    candidates += [(profile.secrets.get(name, ""), name) for name in vendor.key_variables]
    key, source = next((each for each in candidates if each[0]), candidates[0])
    if not key and vendor.needs_key:
        variable = vendor.key_variables[0]
        raise HermesError(
            f"The provider '{vendor.id}' needs a key. Put {variable}=... in {profile.show('.env')}."
            + shell_key_hint(profile, *vendor.key_variables)
        )
    _require_expanded(profile, source, key)
    if not (key.isascii() and key.isprintable()):
        raise HermesError(f"{source} has a character that no key has. Copy the key again, as plain text.")
    return key.strip(), source


def _require_expanded(profile: Profile, source: str, value: str) -> None:
    if name := unset_variable(value):
        remedy = f"Write it as ${{{name}}}" if name in profile.secrets else f"Set it in {profile.show('.env')}"
        raise HermesError(
            f"{source} refers to the variable {name}, which has no value here. {remedy}."
            + shell_key_hint(profile, name)
        )


def shell_key_hint(profile: Profile, *variables: str) -> str:
    for name in variables:
        if profile.account.environ.get(name) and name not in profile.secrets:
            return (
                f" Your shell has {name}, but a named profile takes keys from there only after "
                f"`{profile.command} config set secrets.inherit true`."
            )
    return ""
