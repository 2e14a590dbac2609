"""The bill, summed up for people."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from hermes.core.profile import Profile
from hermes.journal.usage import Line, Tally, dollars, horizon, total
from hermes.providers.meter import period_starts


def model_of(line: Line) -> str:
    return f"{line.model} ({line.provider})"


def grouped(named: Iterable[tuple[str, Line]]) -> dict[str, Tally]:
    groups: defaultdict[str, list[Line]] = defaultdict(list)
    for name, line in named:
        groups[name].append(line)
    return {name: total(groups[name]) for name in sorted(groups)}


def standing(profile: Profile, this_month: Sequence[Line]) -> list[str]:
    """What today and this month have cost, against their budgets."""
    budget, sentences = profile.config.budget, []
    for name, start, limit in zip(
        ("Today", "This month"), period_starts(profile), (budget.daily, budget.monthly), strict=True
    ):
        cost = total(line for line in this_month if start <= line.time < horizon()).describe_cost()
        sentences.append(f"{name}: {cost}" + ("" if limit is None else f" of a budget of {dollars(limit)}"))
    return sentences
