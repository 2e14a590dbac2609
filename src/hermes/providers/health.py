from hermes.core.profile import Profile
from hermes.providers.endpoint import resolve_endpoint, wants_embedded


def describe_model(profile: Profile) -> str:
    """Which model answers, without using the network. Raises HermesError if the settings cannot work."""
    settings = profile.config.model
    if wants_embedded(profile, settings):
        return f"{settings.default or 'chosen at first use'} (embedded)"
    endpoint = resolve_endpoint(profile, settings)
    return f"{settings.default} ({endpoint.vendor.id}) at {endpoint.base_url}"
