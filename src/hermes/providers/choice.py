"""A model that the user picks for one run or one session, over the profile's own."""

from msgspec.structs import replace

from hermes.core.config.models import ModelConfig
from hermes.core.profile import Profile
from hermes.providers.vendors import find_vendor


def with_model(profile: Profile, provider: str | None, name: str | None) -> Profile:
    model = profile.config.model
    if provider and not _is_same_provider(provider, model):
        # One provider's address and key must never be used for another.
        is_unbound = model.provider == "auto" and not (model.base_url or model.api_key)
        model = replace(model, provider=provider) if is_unbound else ModelConfig(provider=provider)
    return replace(profile, config=replace(profile.config, model=replace(model, default=name or model.default)))


def _is_same_provider(provider: str, model: ModelConfig) -> bool:
    configured = "custom" if model.provider == "auto" and model.base_url else model.provider
    return (find_vendor(provider) or provider.lower()) == (find_vendor(configured) or configured.lower())
