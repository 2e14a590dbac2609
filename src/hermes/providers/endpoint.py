"""From a profile's settings to the one place where its text will go."""

from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from hermes.core.config.models import ModelConfig
from hermes.core.errors import HermesError, did_you_mean
from hermes.core.profile import Profile
from hermes.net.proxy import is_address, is_loopback
from hermes.providers.keys import NO_KEY, Key, keys_in, require_expanded, shell_key_hint, variable_for
from hermes.providers.provider import Provider, provider_of, vendor_at
from hermes.providers.vendors import CUSTOM, Vendor, Wire

API_MODES: dict[str, Wire] = {
    "chat_completions": "chat_completions",
    "codex_responses": "responses",
    "anthropic_messages": "messages",
}
_OTHER_SPELLINGS: dict[str, Wire] = {
    "openai_chat": "chat_completions",
    "responses": "responses",
    "messages": "messages",
}
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class Endpoint(Struct, frozen=True):
    provider: str
    vendor: Vendor
    base_url: str
    wire: Wire
    keys: tuple[Key, ...]
    """Never empty: a server that takes no key has an empty one."""
    settings: ModelConfig

    @property
    def model(self) -> str:
        return self.settings.default

    @property
    def is_official(self) -> bool:
        """It is the vendor's own service, not a proxy or a clone."""
        return _same_host(self.base_url, self.vendor.base_url)

    @property
    def is_local(self) -> bool:
        return self.vendor.is_local or is_loopback(self.base_url)

    @property
    def place(self) -> str:
        """The address for messages and caches. Its query is left out, as that may hold a key."""
        return self.base_url.partition("?")[0]

    def url(self, path: str) -> str:
        parts = urlsplit(self.base_url)
        needs_version = self.wire == "messages" and not parts.path.endswith("/v1")
        return parts._replace(path=f"{parts.path}{'/v1' * needs_version}/{path}").geturl()

    def __repr__(self) -> str:
        return f"Endpoint({self.model} at {self.place})"


def resolve_endpoint(profile: Profile, settings: ModelConfig) -> Endpoint:
    endpoint = locate(profile, settings)
    if not endpoint.model:
        raise HermesError(
            f"No model is named for the provider '{endpoint.provider}'. Run `{profile.command} model`, pass -m NAME, "
            f"or set model.default in {profile.show('config.yaml')}. For the local model, pass --provider embedded."
        )
    return endpoint


def locate(profile: Profile, settings: ModelConfig) -> Endpoint:
    """An endpoint that may not have a model yet. It uses no network, and reads no key."""
    provider = provider_of(profile, settings)
    settings = provider.complete(settings)
    base_url = address_of(profile, settings, provider)
    _require_sense(profile, settings, provider.vendor)
    effort = _effort(settings.reasoning_effort or profile.config.agent.reasoning_effort)
    settings = replace(settings, reasoning_effort=effort)
    if _same_host(base_url, provider.vendor.base_url):
        settings = replace(settings, default=_own_name(settings.default, provider.vendor))
    wire = _wire(settings.api_mode, provider.vendor, base_url)
    return Endpoint(provider.id, provider.vendor, base_url, wire, _keys(profile, settings, provider), settings)


def _require_sense(profile: Profile, settings: ModelConfig, vendor: Vendor) -> None:
    owner = vendor_at(settings.base_url)
    # `openai` is also what people call any compatible service.
    is_mixed_up = (
        owner.needs_key and vendor.needs_key and vendor.id not in ("openai-api", owner.id.removesuffix("-cn"), owner.id)
    )
    if is_mixed_up and not (settings.api_key or settings.key_env):
        raise HermesError(
            f"The provider is '{vendor.id}', but base_url is {owner.title}'s, which would get its key. "
            f"Remove one of the two from {profile.show('config.yaml')}."
        )
    if settings.price and None in (settings.price.input, settings.price.output):
        raise HermesError(f"A price needs both `input` and `output`. Add the other in {profile.show('config.yaml')}.")
    for name, value in settings.extra_headers.items():
        require_expanded(profile, f"extra_headers.{name}", value)
        if not ((name + value).isascii() and (name + value).isprintable()):
            raise HermesError(f"extra_headers.{name} has a character that HTTP does not allow. Use ASCII.")


def _own_name(model: str, vendor: Vendor) -> str:
    """People carry an aggregator's name for a model, such as anthropic/claude-opus-4.6, over to its maker."""
    maker, _, name = model.partition("/")
    if not (name and vendor.price_list and maker.lower() in (vendor.id, vendor.price_list, *vendor.aliases)):
        return model
    return name.replace(".", "-") if vendor.id == "anthropic" else name


def address_of(profile: Profile, settings: ModelConfig, provider: Provider) -> str:
    variable = provider.vendor.url_variable
    by_variable = not settings.base_url and provider.id == provider.vendor.id and variable in profile.secrets
    source = variable if by_variable else "model.base_url"
    url = profile.secrets[variable] if by_variable else settings.base_url or provider.vendor.base_url
    if not url:
        raise HermesError(f"The provider '{provider.id}' needs a base_url in {profile.show('config.yaml')}.")
    require_expanded(profile, source, url)
    if not is_address(url) or not (parts := urlsplit(url)).netloc.isascii() or " " in url:
        raise HermesError(f"{source} is '{url}', which is not an address. Write it like http://localhost:8080/v1.")
    if parts.username:
        raise HermesError(
            f"{source} holds a login, which would not be sent. Remove it, and run `{profile.command} setup`."
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses").removesuffix("/messages")
    return parts._replace(path=path).geturl()


def key_variables(profile: Profile, settings: ModelConfig, provider: Provider) -> tuple[str, ...]:
    if settings.key_env:
        return (settings.key_env.upper(),)
    own = variable_for(address_of(profile, settings, provider))
    if not provider.key_variables and keys_in(profile, (own,)):
        return (own,)
    # OPENAI_API_KEY is the main custom endpoint's key by tradition. No further endpoint may be handed it.
    is_main = provider.id == CUSTOM.id and settings.base_url in ("", profile.config.model.base_url)
    return tuple(dict.fromkeys(provider.key_variables + CUSTOM.key_variables * is_main))


def _keys(profile: Profile, settings: ModelConfig, provider: Provider) -> tuple[Key, ...]:
    is_main = settings.api_key == profile.config.model.api_key
    written = Key(f"{'model.' if is_main else 'its '}api_key in {profile.show('config.yaml')}", settings.api_key)
    if settings.api_key:
        return (replace(written, literal="") if settings.api_key == NO_KEY else written,)
    variables = key_variables(profile, settings, provider)
    if keys := keys_in(profile, variables):
        return keys
    if not (provider.vendor.needs_key or settings.key_env):
        return (written,)
    if not variables[0].isidentifier():
        raise HermesError("key_env must be the name of a variable, such as MY_API_KEY. The key itself goes in .env.")
    raise HermesError(
        f"The provider '{provider.id}' needs a key. Put {variables[0]}=... in {profile.show('.env')}."
        + shell_key_hint(profile, *variables)
        + f" {provider.vendor.notice}".rstrip()
    )


def _wire(api_mode: str, vendor: Vendor, base_url: str) -> Wire:
    if mode := api_mode.lower().replace("-", "_"):
        if wire := (API_MODES | _OTHER_SPELLINGS).get(mode):
            return wire
        hint = did_you_mean(mode, API_MODES)
        raise HermesError(f"api_mode is '{api_mode}'.{hint} It must be one of {', '.join(API_MODES)}.")
    if vendor.id == "anthropic" or urlsplit(base_url).path.removesuffix("/v1").endswith("/anthropic"):
        return "messages"
    # What stands in for a vendor at another address mostly speaks Chat Completions alone.
    return "responses" if vendor.wire == "responses" and _same_host(base_url, vendor.base_url) else "chat_completions"


def _effort(written: str) -> str:
    effort = "none" if written.lower() in ("off", "false", "no") else written.lower()
    if effort and effort not in EFFORTS:
        raise HermesError(f"reasoning_effort is '{written}'. It must be one of {', '.join(EFFORTS)}.")
    return effort


def _same_host(one: str, other: str) -> bool:
    return urlsplit(one).hostname == urlsplit(other).hostname
