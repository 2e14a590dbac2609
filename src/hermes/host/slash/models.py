import re

from hermes.core.errors import HermesError, did_you_mean
from hermes.core.profile import Profile
from hermes.host.session import Session
from hermes.host.slash.table import Outcome, slash
from hermes.journal.usage import read_bill
from hermes.profiles.load import load_profile
from hermes.providers.choice import is_main_provider, route, switched, using
from hermes.providers.meter import period_starts
from hermes.providers.provider import EMBEDDED, all_providers, find_provider
from hermes.providers.spending import grouped, model_of, standing

_USAGE = "[PROVIDER:]NAME [--global]"
# What follows the colon in Ollama's names.
_SIZE = r"(?i)(\d[\d.x]*[bm]|latest)(-|$)"
_TAG = r"(?i)[qve]?\d|fp\d|(latest|instruct|text|chat|code|cloud)(-|$)"


@slash("model", usage=f"[{_USAGE}]")
async def model(session: Session, argument: str) -> Outcome:
    """Show the model, or change it for this session; --global also saves it."""
    if not argument:
        info = session.model.info
        window = f", window {info.context_length:,} tokens" if info.context_length else ""
        fallbacks = [f"Fallback: {each.default} ({each.provider})" for each in route(session.profile, None)[1:]]
        advice = f"Change it with /model {_USAGE}. `{session.profile.command} model list` shows the names."
        return "\n".join([f"Model: {info.label}{window}", *fallbacks, advice])
    words = argument.split()
    provider, name = _parse(session.profile, [word for word in words if word != "--global"])
    saved = load_profile(session.profile.account, session.profile.name)
    # Going back to the saved provider brings back its address and key.
    base = saved if provider and is_main_provider(saved, provider) else session.profile
    await session.reconfigure(using(session.profile, settings := switched(base, provider, name)))
    if "--global" not in words:
        return f"Now using {session.model.info.label}, in this session."
    from hermes.profiles.settings import change_settings
    from hermes.providers.saving import ModelChange

    change = ModelChange(saved, settings, {})
    change_settings(saved.account, saved.name, change.changes)
    return "\n".join([f"Now using {session.model.info.label}, in new sessions too.", *change.losses])


@slash("usage", "insights")
async def usage(session: Session, argument: str) -> Outcome:
    """Show the tokens and cost of this session, of today and of this month."""
    month = period_starts(session.profile)[1]
    own, all_sessions = await session.caller.store.run(
        lambda db: (read_bill(db, session=session.id), read_bill(db, month))
    )
    lines = [
        f"  {name}: {tally.requests} request{'s' * (tally.requests != 1)}, {tally.input:,} fresh, {tally.cached:,} "
        f"cached and {tally.output:,} output tokens, cost {tally.describe_cost()}"
        for name, tally in grouped((model_of(line), line) for line in own).items()
    ]
    return "\n".join(["This session:" + " nothing yet" * (not lines), *lines, *standing(session.profile, all_sessions)])


def _parse(profile: Profile, words: list[str]) -> tuple[str | None, str | None]:
    match words:
        case [name, "--provider", provider] | ["--provider", provider, name]:
            return provider, name
        case ["--provider", provider]:
            return provider, None
        case []:
            return None, None
        case [word] if not word.startswith("-"):
            return _split(profile, word)
    raise HermesError(f"Write it as /model {_USAGE}, or as /model NAME --provider ID.")


def _split(profile: Profile, word: str) -> tuple[str | None, str | None]:
    """Names have colons of their own, as in llama3:8b, and so do providers, as in custom:mine."""
    if word == profile.config.model.default:
        return None, word
    parts = word.split(":")
    for count in (2, 1):
        head, rest = ":".join(parts[:count]), ":".join(parts[count:])
        found = find_provider(profile, head)
        if found and found.id == found.vendor.id and found.vendor.needs_key and re.match(_SIZE, rest):
            return None, word  # qwen:7b
        if head.lower() == "custom" and ":" in rest:
            _refuse_typo(profile, word, *rest.split(":", 1))
        if found or head == EMBEDDED:
            return head, rest or None
    if len(parts) > 1:
        _refuse_typo(profile, word, *word.split(":", 1))
    return None, word


def _refuse_typo(profile: Profile, word: str, head: str, rest: str) -> None:
    from difflib import get_close_matches

    providers = all_providers(profile)
    # Among so many vendors, any word is a little like one.
    vendors = [name for each in providers for name in (each.vendor.id, *each.vendor.aliases)]
    names = [each.id.removeprefix("custom:") for each in providers if each.id != each.vendor.id]
    names += get_close_matches(head.lower(), vendors, cutoff=0.8)
    if "/" not in head and not re.match(_TAG, rest) and (hint := did_you_mean(head.lower(), names)):
        raise HermesError(f"Unknown provider '{head}'.{hint} If that is all one name: /model {word} --provider ID.")
