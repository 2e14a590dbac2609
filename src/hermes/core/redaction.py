"""Taking keys out of text: those that a profile is known to have, and those that look like keys."""

import re
from collections.abc import Mapping

import msgspec

from hermes.core.context import Context
from hermes.core.masking import SHORTEST_SECRET, secrets_in
from hermes.core.profile import Profile
from hermes.core.text import well_formed

# Only shapes that nothing but a key has, so that source code and templates stay as they are.
_KEY_SHAPES = (
    r"(?<![\w-])(?:sk-(?=[\w-]*\d)[\w-]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|"
    r"xox[abprs]-\d[\w-]{15,}|xapp-\d[\w-]{15,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,}|"
    r"xai-[A-Za-z0-9]{30,}|gsk_[A-Za-z0-9]{30,}|tvly-[\w-]{20,}|[rs]k_live_[A-Za-z0-9]{20,}|\d{8,10}:AA[\w-]{33})|"
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w+/=:, \r\n\\|]|-(?!----)){40,20000}-----END [A-Z ]*PRIVATE KEY-----"
)


def known_secrets(profile: Profile) -> dict[str, str]:
    """Each secret value of the profile, with a name for it."""
    in_config = secrets_in(msgspec.to_builtins(profile.config))
    return {value: "config.yaml" for value in in_config if len(value) >= SHORTEST_SECRET} | profile.secrets.sensitive()


def redact(text: str, known: Mapping[str, str], *, by_shape: bool = False) -> str:
    for value in sorted(known, key=len, reverse=True):
        if value in text:
            text = text.replace(value, f"[secret:{known[value]}]")
    return re.sub(_KEY_SHAPES, "[secret:key]", text) if by_shape else text


def with_escaped_forms(known: Mapping[str, str]) -> dict[str, str]:
    """Results are JSON, and the journal is JSON again."""
    forms = dict(known)
    for _ in range(2):
        forms |= {msgspec.json.encode(well_formed(value)).decode()[1:-1]: name for value, name in forms.items()}
    return forms


class Redactor:
    """Masks text for one session."""

    def __init__(self, ctx: Context) -> None:
        self._profile = ctx.profile
        self._known: dict[str, str] = {}
        self._fetched = -1

    def __call__(self, text: str) -> str:
        if self._fetched != self._profile.secrets.fetch_count:
            self._fetched = self._profile.secrets.fetch_count
            self._known = with_escaped_forms(known_secrets(self._profile))
        return redact(text, self._known, by_shape=self._profile.config.security.redact_secrets)

    async def close(self) -> None:
        self._known.clear()
        self._fetched = -1
