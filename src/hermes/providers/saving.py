"""What to write into a profile's files to make a model its own."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import asdict

from hermes.core.config.models import ModelConfig
from hermes.core.masking import mask_settings, masked, secrets_in
from hermes.core.profile import Profile
from hermes.providers.keys import NO_KEY, as_variable, variable_for
from hermes.providers.provider import given


class ModelChange:
    """Only what differs, so that comments and `${NAME}` references in the rest stay as they are."""

    def __init__(self, profile: Profile, new: ModelConfig, variables: Mapping[str, str]) -> None:
        self.changes: dict[str, Any] = dict(variables)
        self.losses: list[str] = []
        """A sentence for each thing that is dropped, safe to show."""
        self._profile = profile
        for name, key in variables.items():
            if (previous := profile.secrets.own.get(name, key)) != key:
                self.losses.append(f"Replaced {name}: {masked(previous)}.{self._keep(previous, f'OLD_{name}')}")
        before, after = given(profile.config.model), given(new)
        for name, value in asdict(profile.config.model).items():
            if value != getattr(new, name):
                self.changes[f"model.{name}"] = after.get(name)
                is_lost = name in before and (name == "base_url" or name not in after)
                if is_lost and name not in ("default", "provider") and (name, value) != ("api_key", NO_KEY):
                    self._drop(name, msgspec.to_builtins(value), new)

    def _drop(self, name: str, value: Any, new: ModelConfig) -> None:
        old = self._profile.config.model
        own = variable_for(old.base_url or f"//{old.provider}")
        stem = f"OLD_{own.removesuffix('_API_KEY')}"
        if name == "api_key":
            # Under its address's own name it is found again, unless that would hand it to the new model.
            is_free = own != variable_for(new.base_url) and not self._is_taken(own)
            shown, kept = masked(value), self._keep(value, own if is_free else f"OLD_{own}")
        elif name == "extra_headers":  # A header of any name may hold a secret.
            shown = ", ".join(f"{header}: {masked(text)}" for header, text in value.items())
            kept = "".join(self._keep(text, f"{stem}_{as_variable(header)}_SECRET") for header, text in value.items())
        else:
            safe = mask_settings({name: value}, self._profile.secrets.sensitive())[name]
            shown = safe if isinstance(safe, str) else msgspec.json.encode(safe).decode()
            kept = "".join(self._keep(secret, f"{stem}_SECRET") for secret in secrets_in(value, name))
        self.losses.append(f"Dropped model.{name} ({shown}).{kept}")

    def _keep(self, secret: str, variable: str) -> str:
        """It may be the user's only copy."""
        if not secret or secret.startswith("${"):
            return ""
        held = self._profile.secrets.own | self.changes
        place = next((name for name, value in held.items() if value == secret and name.isupper()), None)
        if not place:
            place, number = variable, 1
            while self._is_taken(place):
                place = f"{variable}_{(number := number + 1)}"
            self.changes[place] = secret
        return f" Kept as {place} in {self._profile.show('.env')}."

    def _is_taken(self, variable: str) -> bool:
        return variable in self._profile.secrets or variable in self.changes
