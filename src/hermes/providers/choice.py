"""Which model does a piece of work: the profile's own, one picked for a run, or one set aside for a task."""

from msgspec.structs import replace

from hermes.core.config.models import ModelConfig
from hermes.core.model import Task
from hermes.core.profile import Profile
from hermes.providers.provider import EMBEDDED, find_provider, given, provider_of, wants_embedded

_MODEL_VARIABLE, _PROVIDER_VARIABLE = "HERMES_INFERENCE_MODEL", "HERMES_INFERENCE_PROVIDER"


def with_model(profile: Profile, provider: str | None, name: str | None) -> Profile:
    """Flags win over the shell's variables, those over config.yaml, and that over the same variables in .env."""
    model, shell = profile.config.model, profile.account.environ
    provider, name = provider or shell.get(_PROVIDER_VARIABLE), name or shell.get(_MODEL_VARIABLE)
    if not provider and model.provider == "auto" and not model.base_url:
        provider = profile.secrets.get(_PROVIDER_VARIABLE)
    if not name and not model.default:
        name = profile.secrets.get(_MODEL_VARIABLE)
    return using(profile, switched(profile, provider, name))


def using(profile: Profile, model: ModelConfig) -> Profile:
    return profile.with_config(model=model)


def switched(profile: Profile, provider: str | None, name: str | None) -> ModelConfig:
    model = profile.config.model
    if provider and not is_main_provider(profile, provider):
        # One provider's address and key must never be used for another.
        is_unbound = model.provider == "auto" and not (model.base_url or model.api_key or model.key_env)
        model = replace(model, provider=provider) if is_unbound else ModelConfig(provider=provider)
    return renamed(model, name)


def is_main_provider(profile: Profile, name: str) -> bool:
    model = profile.config.model
    configured = provider_of(profile, model).id if model.provider == "auto" and model.base_url else model.provider
    return (find_provider(profile, name) or name.lower()) == (find_provider(profile, configured) or configured.lower())


def route(profile: Profile, task: Task | None) -> list[ModelConfig]:
    """The models to try for a task, in order. Text that was sent to a provider of its own stays there."""
    config = profile.config
    fallbacks = fallbacks_of(profile)
    if task is None:
        return [config.model, *(beside_main(profile, each) for each in fallbacks)]
    own = _settings_for(profile, task)
    return [beside_main(profile, each) for each in (own, *(fallbacks if _stays_with_main(own) else ()))]


def working_on(profile: Profile, task: Task) -> Profile:
    """For a session whose main model is the task's."""
    if not given(_settings_for(profile, task)):
        return profile
    first, *others = route(profile, task)
    config = replace(profile.config, model=first, fallback_providers=tuple(others), fallback_model=())
    return replace(profile, config=config)


def _settings_for(profile: Profile, task: Task) -> ModelConfig:
    section = profile.config.delegation if task == "delegation" else getattr(profile.config.auxiliary, task)
    return ModelConfig(**{key: getattr(section, key) for key in ModelConfig.__struct_fields__})


def fallbacks_of(profile: Profile) -> list[ModelConfig]:
    return [each for each in (*profile.config.fallback_providers, *profile.config.fallback_model) if given(each)]


def beside_main(profile: Profile, settings: ModelConfig) -> ModelConfig:
    """Settings that name no provider mean the main one, whatever other keys are lying about."""
    main = profile.config.model
    if not _stays_with_main(settings):
        if settings.provider.lower() == "custom" == main.provider.lower() and not settings.base_url:
            return beside_main(profile, replace(settings, provider="main"))
        return replace(settings, provider="auto") if settings.provider.lower() == "main" else settings
    provider = EMBEDDED if wants_embedded(profile, main) else provider_of(profile, main).id
    return replace(renamed(main, settings.default), **(given(settings) | {"provider": provider}))


def _stays_with_main(settings: ModelConfig) -> bool:
    return settings.provider.lower() in ("auto", "main") and not settings.base_url


def renamed(model: ModelConfig, name: str | None) -> ModelConfig:
    if not name or name == model.default:
        return model
    # One model's window and price say nothing of another's.
    return (
        replace(model, default=name, context_length=None, price=None) if model.default else replace(model, default=name)
    )
