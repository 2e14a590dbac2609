"""A manner of speaking, laid over the profile's identity."""

from pathlib import Path
from typing import Any

from hermes.core.errors import did_you_mean
from hermes.core.profile import Profile
from hermes.host.prompt import Notify, checked_text
from hermes.storage.files import read_text

NONE = "none"
_BUILT_IN = {
    "concise": "Answer in as few words as will do. No preamble and no recap.",
    "technical": "Write for an expert: exact terms, numbers and trade-offs, and no basics.",
    "teacher": "Explain step by step, with a small example, and check that each idea has landed.",
    "creative": "Offer bold and varied ideas before you narrow them down.",
    "helpful": "Be warm and practical, and think of what the user will need next.",
}


def personalities(profile: Profile) -> dict[str, Any]:
    """By name: a file in `personalities/`, else what the config holds, else ours."""
    folder = profile.home / "personalities"
    files = {path.stem: path for path in sorted(folder.glob("*")) if path.suffix.lower() in (".md", ".txt")}
    found = _BUILT_IN | profile.config.agent.personalities | profile.config.personalities | files
    return {name.lower(): each for name, each in found.items() if each}


def explain_unknown(profile: Profile, name: str) -> str | None:
    known = personalities(profile)
    if name.lower() in (*known, NONE):
        return None
    hint = did_you_mean(name, known)
    return f"There is no personality '{name}'.{hint} Add one as {profile.show('personalities')}/NAME.md."


def personality_text(profile: Profile, name: str, notify: Notify) -> str:
    if problem := explain_unknown(profile, name):
        notify(problem)
    found = personalities(profile).get(name.lower(), "")
    if isinstance(found, Path):
        return checked_text(profile, found, read_text(found), notify)
    if isinstance(found, dict):
        traits = (f"{key.capitalize()}: {found[key]}" for key in ("tone", "style") if found.get(key))
        return "\n".join([str(found.get("system_prompt") or ""), *traits]).strip()
    return str(found)
