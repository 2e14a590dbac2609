"""What to write into a profile's files to make a model its own."""

import re
from typing import Any

from msgspec.structs import asdict

from hermes.core.config.models import ModelConfig
from hermes.core.profile import Profile
from hermes.net.proxy import host_of
from hermes.providers.keys import NO_KEY
from hermes.providers.provider import given


def model_changes(profile: Profile, new: ModelConfig) -> dict[str, Any]:
    """Only what differs, so that comments and `${NAME}` references in the rest stay as they are."""
    old = profile.config.model
    changed = [name for name, value in asdict(new).items() if value != getattr(old, name)]
    changes = {f"model.{name}": given(new).get(name) for name in changed}
    if (
        "api_key" in changed
        and not old.api_key.startswith("$")
        and old.api_key not in ("", NO_KEY, *profile.secrets.own.values())
    ):
        changes[variable_for(old.base_url or f"//{old.provider}")] = old.api_key  # It may be the user's only copy.
    return changes


def variable_for(base_url: str) -> str:
    """Where the key of an endpoint that is no vendor's is kept. Each address has its own."""
    return f"CUSTOM_{re.sub(r'[^A-Z0-9]+', '_', host_of(base_url).upper()).strip('_')}_API_KEY"
