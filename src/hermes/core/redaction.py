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
# Keys of one vendor begin alike, so it takes more of the start than of the end to tell one.
_KNOWN_START, _KNOWN_END = 14, 8


def known_secrets(profile: Profile) -> dict[str, str]:
    """Each secret value of the profile, with a name for it."""
    in_config = secrets_in(msgspec.to_builtins(profile.config))
    return {value: "config.yaml" for value in in_config if len(value) >= SHORTEST_SECRET} | profile.secrets.sensitive()


def redact(text: str, known: Mapping[str, str], *, by_shape: bool = False) -> str:
    for value in sorted(known, key=len, reverse=True):
        if value in text:
            text = text.replace(value, f"[secret:{known[value]}]")
        if len(value) > _KNOWN_START and (value[:_KNOWN_START] in text or value[-_KNOWN_END:] in text):
            text = _without_pieces(text, value, f"[secret:{known[value]}]")
    return re.sub(_KEY_SHAPES, "[secret:key]", text) if by_shape else text


def _without_pieces(text: str, value: str, mask: str) -> str:
    """What is left of a key where output was cut in the middle of it."""
    if len(value) > 500 or not re.fullmatch(r"[\w+=:.-][\w+/=:.-]*", value) or "://" in value:
        return text
    starts = (value[:length] for length in range(len(value), _KNOWN_START - 1, -1))
    ends = (value[-length:] for length in range(len(value), _KNOWN_END - 1, -1))
    for piece in (*starts, *ends):
        text = text.replace(piece, mask) if re.search(r"\d", piece) else text
    return text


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

    def follow(self, profile: Profile) -> None:
        """The session has new settings. Its old keys stay hidden too: its shell may still have them."""
        self._known, self._profile, self._fetched = dict(self.known), profile, -1

    def __call__(self, text: str) -> str:
        return redact(text, self.known, by_shape=self._profile.config.security.redact_secrets)

    @property
    def known(self) -> Mapping[str, str]:
        if self._fetched != self._profile.secrets.fetch_count:
            self._fetched = self._profile.secrets.fetch_count
            self._known |= with_escaped_forms(known_secrets(self._profile))
        return self._known

    async def close(self) -> None:
        self._known.clear()
        self._fetched = -1
