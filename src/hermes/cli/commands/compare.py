import argparse
import asyncio
import contextlib
import os
import shutil
import time

from hermes.cli.kit import Options, print_json, print_table
from hermes.cli.rollout_kit import add_rollout_flags, add_task_flags, new_results_folder, plan_of, run_to_the_end
from hermes.core.errors import HermesError, UsageError
from hermes.core.language import Verbatim
from hermes.core.layout import wrapped
from hermes.core.profile import Profile
from hermes.core.text import printable
from hermes.core.tool import Json
from hermes.journal.usage import dollars
from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from hermes.tui.output import say, show_answer, show_notice

_NARROWEST = 24


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profiles", required=True, metavar="A,B", help="the profiles to compare")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("-q", "--query", dest="question", metavar="TEXT", help="ask each this, as in its own chat")
    subject.add_argument("--env", dest="environment", metavar="ENV", help="evaluate each one's model, as `eval` does")
    add_task_flags(parser)
    add_rollout_flags(parser, on_one_profile=False)
    parser.set_defaults(run=_run)


def _run(options: Options) -> None:
    names = dict.fromkeys(options.profiles.lower().replace(",", " ").split())
    if not names or (options.question is not None and not options.question.strip()):
        raise UsageError("Name the profiles, and what to compare them on: --profiles work,home -q QUESTION.")
    if options.question and (options.samples > 1 or options.limit or options.tasks):
        raise UsageError("-k, --limit and --task go with --env, not with -q.")
    profiles = [open_profile(current_account(), name) for name in names]
    rows = run_to_the_end((_ask_each if options.question else _evaluate_each)(options, profiles))
    if options.json:
        print_json(rows)
    else:
        (_print_answers if options.question else _print_scores)(rows)
    if problems := [f"{each['profile']}: {each['error']}" for each in rows if each["error"]]:
        raise HermesError("\n".join(["Not every profile came through.", *problems]))


async def _ask_each(options: Options, profiles: list[Profile]) -> list[Json]:
    from msgspec.structs import replace

    from hermes.core.entries import Assistant
    from hermes.host.host import Host
    from hermes.providers.choice import with_model

    async def ask(profile: Profile) -> Json:
        row: Json = {"profile": profile.name, "model": None, "answer": ""}
        agent, started = profile.config.agent, time.monotonic()
        try:
            profile = with_model(profile, None, None)
            model = profile.config.model
            body = model.extra_body | ({} if options.temperature is None else {"temperature": options.temperature})
            model = replace(model, extra_body=body, max_tokens=options.max_tokens or model.max_tokens)
            agent = replace(agent, max_turns=options.max_turns or agent.max_turns)
            profile = profile.with_config(model=model, agent=agent)
            async with await host.open_session(profile, os.getcwd(), lambda event: None, source="compare") as session:
                result = await session.run(options.question)
        except HermesError as error:
            return row | {"error": str(error)}
        costs = [each.cost for each in session.journal.entries if isinstance(each, Assistant)]
        show_notice(f"{profile.name} has {'answered' if result.outcome == 'done' else 'stopped'}.")
        return row | {
            "model": session.model.info.name,
            "answer": result.answer,
            "error": result.detail or None,
            "session_id": session.id,
            "input_tokens": result.usage.input + result.usage.cached,
            "output_tokens": result.usage.output,
            "cost": None if None in costs else sum(filter(None, costs)),
            "seconds": round(time.monotonic() - started, 1),
        }

    async with Host(shared=True) as host:
        return await asyncio.gather(*map(ask, profiles))


async def _evaluate_each(options: Options, profiles: list[Profile]) -> list[Json]:
    from hermes.rl.environments.finding import find_environment
    from hermes.rl.evaluation import Evaluation
    from hermes.rl.progress import Progress

    environment = find_environment(options.environment)
    plans = (plan_of(options, each, environment) for each in profiles)
    evaluations = [Evaluation(each, samples=options.samples, limit=options.limit, only=options.tasks) for each in plans]

    async def evaluate(profile: Profile, evaluation: Evaluation) -> Json:
        try:
            summary = await evaluation.run(new_results_folder(profile, environment), progress, resume=False)
        except HermesError as error:
            return {"profile": profile.name, "error": str(error)}
        failed = sum(summary["failed"].values())
        return summary | {"error": f"{failed} rollouts failed, and are not scored." if failed else None}

    with contextlib.closing(Progress(evaluations[0].count() * len(profiles))) as progress:
        return await asyncio.gather(*map(evaluate, profiles, evaluations))


def _print_answers(rows: list[Json]) -> None:
    """Side by side, as many at a time as the window has room for."""
    room = shutil.get_terminal_size((120, 24)).columns
    at_a_time = max(1, min(len(rows), room // _NARROWEST))
    for start in range(0, len(rows), at_a_time):
        shown = rows[start : start + at_a_time]
        texts = [wrapped(printable(_column(each)).expandtabs(4), room // at_a_time - 2) for each in shown]
        lines = (
            [each[at] if at < len(each) and each[at] else " " for each in texts] for at in range(max(map(len, texts)))
        )
        print_table([Verbatim(each["profile"]) for each in shown], lines)


def _column(row: Json) -> str:
    if not row["model"]:
        return f"Failed: {row['error']}"
    cost = "cost unknown" if row["cost"] is None else dollars(row["cost"])
    facts = (
        f"{row['model']}\n{row['seconds']} s, {row['input_tokens']:,} tokens in, {row['output_tokens']:,} out, {cost}"
    )
    return "\n\n".join(filter(None, (facts, row["answer"], row["error"] and f"Failed: {row['error']}")))


def _print_scores(rows: list[Json]) -> None:
    from hermes.rl.scores import in_words

    figures = [in_words(each) if "by_task" in each else {} for each in rows]
    tasks = [{each["task"]: f"{each['passed']}/{each['scored']}" for each in row.get("by_task", ())} for row in rows]
    for title, cells in (("Task", tasks), (" ", figures)):
        names = dict.fromkeys(name for each in cells for name in each)
        print_table(
            (title, *(each["profile"] for each in rows)),
            ((name, *(each.get(name) for each in cells)) for name in names),
        )
        show_answer("")
    say("\n".join(f"Report: {each['report']}" for each in rows if "report" in each))
