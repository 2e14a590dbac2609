"""Whether a profile's model settings can work, as far as that shows without the network."""

from hermes.core.config.models import ModelConfig
from hermes.core.errors import HermesError
from hermes.core.model import TASKS
from hermes.core.profile import Profile
from hermes.providers.choice import route, with_model
from hermes.providers.endpoint import resolve_endpoint
from hermes.providers.provider import EMBEDDED, wants_embedded


def describe_model(profile: Profile) -> str:
    """Which model answers. Raises HermesError if its settings cannot work, or a fallback's or a task's."""
    profile = with_model(profile, None, None)
    main, *fallbacks = route(profile, None)
    description = describe(profile, main)
    if not wants_embedded(profile, main):
        resolve_endpoint(profile, main).keys[0].read(profile)
    others = {f"Fallback {number}": each for number, each in enumerate(fallbacks, 1)}
    others |= {f"The model for {task}": route(profile, task)[0] for task in TASKS}
    for role, settings in others.items():
        try:
            describe(profile, settings)
        except HermesError as error:
            raise HermesError(f"{role} cannot work. {error}") from error
    return description


def describe(profile: Profile, settings: ModelConfig) -> str:
    if wants_embedded(profile, settings):
        return f"{settings.default or 'chosen at first use'} ({EMBEDDED})"
    endpoint = resolve_endpoint(profile, settings)
    return f"{endpoint.model} ({endpoint.provider}) at {endpoint.place}"
