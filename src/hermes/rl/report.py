"""An evaluation as one page, which loads nothing and runs no script."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from pathlib import Path

from hermes.core.language import translated
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.host.transcripts import read_content
from hermes.rl.results import Rollout
from hermes.rl.scores import in_words
from hermes.storage.files import private

Translate = Callable[[str], str]
_MOST_BARS = 100
_MOST_TRAJECTORIES = 1000
_LONGEST_TEXT = 6000
_HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: #8884; --good: #2a9560; --bad: #d0524a; --odd: #b98415 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
dl, .plots { display: flex; flex-wrap: wrap; gap: 1rem 2.5rem } dt, h3, small { opacity: .7 }
dd { margin: 0; font-size: 1.2rem; font-weight: 600 }
figure { margin: 0; flex: 1 1 24rem } figcaption { font-weight: 600 }
svg { width: 100%; font-size: 12px; fill: currentColor } .track { fill: var(--line) } .bar { fill: var(--good) }
details { border-top: 1px solid var(--line); padding: .4rem 0 } summary { cursor: pointer }
.passed { color: var(--good) } .missed { color: var(--bad) } .unscored { color: var(--odd) }
h3 { font-size: .8rem; margin: .8rem 0 .1rem } pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere;
  padding: .4rem .7rem; background: #8881; border-left: 3px solid var(--line) } .own { border-color: #4a82d0 }
</style>"""


def write_report(path: Path, summary: Json, rollouts: Iterable[Rollout], language: str = "") -> None:
    with open(path, "w", encoding="utf-8", errors="replace", opener=private) as file:
        file.write(f'<!doctype html><html lang="{language.replace("_", "-") or "en"}">')
        file.writelines(_page(summary, rollouts, lambda text: translated(text, language)))


def _page(summary: Json, rollouts: Iterable[Rollout], say: Translate) -> Iterator[str]:
    title = escape(say(f"{summary['model']} on {summary['environment']}"))
    figures = (
        f"<div><dt>{say(name)}</dt><dd>{escape(say(text))}</dd></div>"
        for name, text in in_words(summary).items()
        if text
    )
    yield f"{_HEAD}<title>{title}</title><main><h1>{title}</h1><dl>{''.join(figures)}</dl><div class='plots'>"
    tasks = sorted(summary["by_task"], key=lambda each: each["passed"] / (each["scored"] or 1))[:_MOST_BARS]
    shares = {
        each["task"]: (each["passed"] / (each["scored"] or 1), f"{each['passed']}/{each['scored']}") for each in tasks
    }
    yield _plot(say("Passes by task, the hardest first"), shares)
    yield "<div style='flex: 1 1 24rem'>"
    yield _plot("pass@k", {f"k = {k}": (chance, f"{chance:.0%}") for k, chance in summary["pass_at_k"].items()})
    count = sum(summary["endings"].values())
    yield _plot(
        say("How rollouts ended"), {say(name): (each / count, str(each)) for name, each in summary["endings"].items()}
    )
    yield f"</div></div><h2>{say('Trajectories')}</h2>"
    yield from (_trajectory(each, say) for _, each in zip(range(_MOST_TRAJECTORIES), rollouts, strict=False))
    rest = say(f"All {count:,} are in results.jsonl and failed.jsonl.")
    yield f"<p>{rest}</p>" * (count > _MOST_TRAJECTORIES) + "</main></html>"


def _plot(caption: str, bars: Mapping[str, tuple[float, str]]) -> str:
    rows = (
        f"<g transform='translate(0 {22 * at})'>"
        f"<text x='150' y='15' text-anchor='end'>{escape(one_line(name, 22))}</text>"
        f"<rect class='track' x='160' y='4' width='240' height='14'/>"
        f"<rect class='bar' x='160' y='4' width='{240 * share:.1f}' height='14'/>"
        f"<text x='408' y='15'>{label}</text></g>"
        for at, (name, (share, label)) in enumerate(bars.items())
    )
    picture = f"<svg viewBox='0 0 460 {22 * len(bars) + 16}'>{''.join(rows)}</svg>"
    return f"<figure><figcaption>{caption}</figcaption>{picture}</figure>"


def _trajectory(rollout: Rollout, say: Translate) -> str:
    result, reward = rollout.result, rollout.reward
    verdict = "unscored" if reward is None else "passed" if reward >= 1 else "missed"
    facts = f"{result.ended}, {result.turns_used} turns, {result.output_tokens:,} tokens out, {result.seconds:.1f} s"
    facts = facts if reward is None else f"reward {reward:g}, {facts}"
    mark = f"<b class='{verdict}'>{say('not passed' if verdict == 'missed' else verdict)}</b>"
    head = f"<summary>{mark} {escape(rollout.task_id)} <small>{say(facts)}</small></summary>"
    parts = [
        _block(say("error"), say(result.error)),
        *(part for each in result.messages for part in _message(each, say)),
    ]
    return f"<details>{head}{''.join(parts)}</details>\n"


def _message(message: Json, say: Translate) -> Iterator[str]:
    role, text = message["role"], read_content(message["content"])[0]
    yield _block(say("reasoning"), message.get("reasoning_content", ""), is_own=True)
    yield _block(say(role), _spelt_out(text) if role == "tool" else text, is_own=role == "assistant")
    for call in message.get("tool_calls", ()):
        yield _block(say(f"call of {call['function']['name']}"), _spelt_out(call["function"]["arguments"]), is_own=True)


def _spelt_out(text: str) -> str:
    """A JSON object as a line for each field, so that code and output read as they would in a terminal."""
    try:
        return "\n".join(f"{name}: {value}" for name, value in json.loads(text).items()) or text
    except (ValueError, AttributeError):
        return text


def _block(title: str, text: str, *, is_own: bool = False) -> str:
    text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}… ({len(text):,} characters)"
    return f"<h3>{escape(title)}</h3><pre class='{'own' * is_own}'>{escape(text)}</pre>" if text else ""
