import argparse
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from hermes.cli.kit import Options, chosen_profile, path_of, print_fields, print_json, print_table
from hermes.cli.rollout_kit import (
    add_rollout_flags,
    add_task_flags,
    new_results_folder,
    plan_of,
    run_to_the_end,
    stray_prints_on_stderr,
)
from hermes.core.errors import HermesError, UsageError
from hermes.core.text import one_line
from hermes.core.tool import Json
from hermes.tui.output import show_answer, show_notice

if TYPE_CHECKING:
    from hermes.rl.evaluation import Evaluation
    from hermes.rl.running import Plan

_MOST_ROWS = 40


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("environment", metavar="ENV", help="terminal, code-repair, tool-calls, a JSONL or Python file, or a folder")
    add("--out", metavar="DIR", help="where the results and the report go (default: the profile's evals/)")
    add("--check", action="store_true", help="ask no model: see that each solution scores 1, and doing nothing 0")
    add_task_flags(parser)
    add_rollout_flags(parser)
    add = parser.add_argument_group("for a trainer").add_argument
    add("--tensors", metavar="FILE.npz", help="write token ids, masks and rewards to this file")
    add("--atropos", metavar="URL", help="send them to this Atropos trajectory server")
    add("--tokenizer", metavar="NAME", help="a Hugging Face repository or a folder, unless the server gives token ids")
    add("--chat-template", metavar="FILE", help="the server's, if it is not the tokenizer's")
    parser.set_defaults(run=_run)


def _run(options: Options) -> None:
    from hermes.rl.environments.finding import find_environment
    from hermes.rl.evaluation import Evaluation

    if options.goes_on and not options.out:
        raise UsageError("--resume needs the --out of the run to go on with.")
    if (options.tokenizer or options.chat_template) and not (options.tensors or options.atropos):
        raise UsageError("A tokenizer or a chat template is of use only with --tensors or --atropos.")
    with stray_prints_on_stderr():
        profile, environment = chosen_profile(options), find_environment(options.environment)
        out = path_of(options.out) if options.out else new_results_folder(profile, environment)
        environment.hidden = (*environment.hidden, out)
        plan = plan_of(options, profile, environment, token_ids=bool(options.tensors or options.atropos))
        evaluation = Evaluation(plan, samples=options.samples, limit=options.limit, only=options.tasks)
        total = evaluation.count()
    if options.check:
        return _show_check(options, run_to_the_end(evaluation.check()))
    try:
        summary = run_to_the_end(_evaluate(options, plan, evaluation, out, total))
    except KeyboardInterrupt:
        show_notice(f"Stopped. What is finished is kept; go on with --resume --out {out}")
        raise
    if options.json:
        print_json(summary)
    else:
        _print(summary)
    if failed := sum(summary["failed"].values()):
        raise HermesError(
            f"{failed:,} of {total:,} rollouts failed, and are not scored. Try them again with --resume --out {out}"
        )
    return None


async def _evaluate(options: Options, plan: "Plan", evaluation: "Evaluation", out: Path, total: int) -> Json:
    from hermes.rl.progress import Progress
    from hermes.rl.tensors.pipe import RLTensorPipe

    with contextlib.closing(Progress(total)) as progress:
        if not (options.tensors or options.atropos):
            return await evaluation.run(out, progress, resume=options.goes_on)
        async with RLTensorPipe(
            file=options.tensors,
            atropos=options.atropos,
            tokenizer=options.tokenizer,
            chat_template=options.chat_template,
            name=plan.environment.name,
            profile=plan.profile,
            notify=progress.say,
        ) as pipe:
            return await evaluation.run(out, progress, resume=options.goes_on, pipe=pipe) | {
                "groups": dict(pipe.counts)
            }


def _print(summary: Json) -> None:
    from hermes.rl.scores import in_words

    if len(tasks := summary["by_task"]) <= _MOST_ROWS:
        print_table(
            ("Task", "Passed"),
            ((each["task"], (each["scored"] and f"{each['passed']}/{each['scored']}") or None) for each in tasks),
        )
        show_answer("")
    groups = ", ".join(f"{count} {fate.replace('_', ' ')}" for fate, count in summary.get("groups", {}).items())
    print_fields(
        {**in_words(summary), **({"Groups": groups or 0} if "groups" in summary else {}), "Report": summary["report"]}
    )


def _show_check(options: Options, rows: list[Json]) -> None:
    if options.json:
        print_json(rows)
    else:
        cells = ((each["task"], each["reference"], each["idle"], one_line(each["error"] or "", 200)) for each in rows)
        print_table(("Task", "Reference", "Doing nothing", "Error"), cells)
    if unsound := [each["task"] for each in rows if not each["sound"]]:
        raise HermesError(
            f"These do not score 1 for their solution and 0 for doing nothing: {', '.join(unsound[:20])}."
        )
