"""Which endpoints use which key, and how to give one another."""

import contextlib
from collections.abc import Iterator

from hermes.core.config.models import ModelConfig
from hermes.core.errors import HermesError
from hermes.core.model import TASKS
from hermes.core.profile import Profile
from hermes.providers.choice import route
from hermes.providers.endpoint import Endpoint, locate
from hermes.providers.keys import Key
from hermes.providers.provider import all_providers, provider_of
from hermes.storage.files import read_text


def models_in_use(profile: Profile) -> list[ModelConfig]:
    """The main model, then its fallbacks and the tasks' models."""
    models = [profile.config.model]
    for task in (None, *TASKS):
        with contextlib.suppress(HermesError):
            models += route(profile, task)
    return models


def endpoints_of(profile: Profile, models: list[ModelConfig]) -> Iterator[Endpoint]:
    for settings in models:
        with contextlib.suppress(HermesError):  # It has no key, or no address.
            yield locate(profile, settings)


def is_used(profile: Profile, variable: str) -> bool:
    """By a model in use, or by a provider of the user's own other than the main model's."""
    main = provider_of(profile, profile.config.model).id
    named = [ModelConfig(provider=each.id) for each in all_providers(profile) if each.id not in (main, each.vendor.id)]
    keys = [key for endpoint in endpoints_of(profile, models_in_use(profile) + named) for key in endpoint.keys]
    value = profile.secrets.own.get(variable)
    return any(key.source == variable or (value and key.literal == value) for key in keys)


def key_remedy(profile: Profile, endpoint: Endpoint, key: Key) -> str:
    """A sentence to append to a refusal, with the command that sets this very key."""
    if key.literal == "":
        address = "" if endpoint.vendor.key_variables and endpoint.is_official else f" --base-url {endpoint.place}"
        return f" To add one: `{profile.command} auth add {endpoint.provider}{address}`."
    variable = key.source if key.literal is None else _referred_to(profile, key.literal)
    if variable in map(str.upper, profile.config.secrets.commands):
        return " It comes from secrets.commands."
    if variable:
        return f" To replace it in {profile.show('.env')}: `{profile.command} config set {variable} KEY`."
    if key.literal == profile.config.model.api_key:
        return f" To replace it: `{profile.command} setup --api-key KEY`."
    return ""


def _referred_to(profile: Profile, key: str) -> str:
    """The variable behind an `api_key: ${NAME}`."""
    written = read_text(profile.home / "config.yaml").upper()
    return next((name for name, value in profile.secrets.own.items() if value == key and f"${{{name}}}" in written), "")
