from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.host.session import Session
from hermes.host.slash.table import Outcome, slash
from hermes.journal.usage import read_bill
from hermes.profiles.load import load_profile
from hermes.providers.choice import is_main_provider, route, switched, using
from hermes.providers.meter import period_starts
from hermes.providers.provider import EMBEDDED, find_provider
from hermes.providers.saving import model_changes
from hermes.providers.spending import grouped, model_of, standing

_USAGE = "[PROVIDER:]NAME [--global]"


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

    change_settings(saved.account, saved.name, model_changes(saved, settings))
    return f"Now using {session.model.info.label}, in new sessions too."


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
            # Names have colons of their own, as in llama3:8b, and so do providers, as in custom:mine.
            parts = word.split(":")
            for count in (2, 1):
                provider = ":".join(parts[:count])
                if len(parts) > count and (provider == EMBEDDED or find_provider(profile, provider)):
                    return provider, ":".join(parts[count:])
            return None, word
    raise HermesError(f"Write it as /model {_USAGE}, or as /model NAME --provider ID.")
