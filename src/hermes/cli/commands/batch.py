import argparse
import contextlib

from hermes.cli.kit import Options, chosen_profile, path_of, print_fields, print_json, print_table
from hermes.cli.rollout_kit import add_rollout_flags, plan_of, run_to_the_end
from hermes.core.errors import HermesError
from hermes.core.tool import Json
from hermes.core.toolsets import is_enabled
from hermes.journal.usage import dollars
from hermes.tui.output import show_answer, show_notice


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("prompts", metavar="PROMPTS.jsonl", help='a line such as {"prompt": "..."} for each')
    add("--out", required=True, metavar="DIR", help="where trajectories.jsonl goes")
    add("--format", choices=("sharegpt", "openai"), default="sharegpt", type=str.lower, help="default: sharegpt")
    add("-t", "--toolsets", metavar="A,B", help="offer only these toolsets, or `none`")
    add("--system", default="", metavar="TEXT", help="added to the system prompt")
    add_rollout_flags(parser)
    parser.set_defaults(run=_run)


def _run(options: Options) -> None:
    from hermes.rl.batch import Unscored, run_batch
    from hermes.rl.progress import Progress
    from hermes.rl.scratch import TOOLSETS

    profile, prompts, out = chosen_profile(options), path_of(options.prompts), path_of(options.out)
    usual = [each for each in TOOLSETS if is_enabled(profile.config, each)]
    toolsets = usual if options.toolsets is None else options.toolsets.lower().replace(",", " ").split()
    plan = plan_of(options, profile, Unscored([each for each in toolsets if each != "none"], options.system, (out,)))
    try:
        with contextlib.closing(Progress()) as progress:
            summary = run_to_the_end(run_batch(plan, prompts, out, options.format, progress, resume=options.goes_on))
    except KeyboardInterrupt:
        show_notice("Stopped. What is finished is kept; go on with --resume.")
        raise
    if options.json:
        print_json(summary)
    else:
        _print(summary, options.out)
    problems = [f"{summary['failed']:,} failed, which failed.jsonl explains"] * bool(summary["failed"])
    problems += [f"{len(summary['bad_lines']):,} could not be read"] * bool(summary["bad_lines"])
    if problems:
        raise HermesError(f"Of the prompts, {' and '.join(problems)}. --resume tries just those again.")
    if not summary["rows"]:
        raise HermesError(f'{options.prompts} has no prompts. Write a line like {{"prompt": "What is 2 + 2?"}}.')


def _print(summary: Json, out: str) -> None:
    print_fields(
        {
            "Trajectories": f"{summary['rows']:,} in {out.rstrip('/')}/trajectories.jsonl",
            "Completed": f"{summary['completed']:,}",
            "Tokens in": f"{summary['input_tokens'] + summary['cached_tokens']:,}",
            "Tokens out": f"{summary['output_tokens']:,}",
            "Cost": "unknown" if summary["cost"] is None else dollars(summary["cost"]),
        }
    )
    if used := [
        (name, each["count"], each["failure"]) for name, each in summary["tool_stats"].items() if each["count"]
    ]:
        show_answer("")
        print_table(("Tool", "Calls", "Failed"), used)
