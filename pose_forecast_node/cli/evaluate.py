"""Score forecasts against what happened next."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import (
    RECORDING,
    add_pipeline_options,
    given,
    positive,
    settings_from,
)

FAILED_GATE = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=RECORDING)
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument(
        "--stream",
        action="store_true",
        help="run an .npz through the whole pipeline, as a bag is, instead of window by window",
    )
    parser.add_argument(
        "--report", nargs="?", type=Path, const=Path("report.html"), help="an HTML page to create"
    )
    parser.add_argument("--csv", type=Path, help="a CSV file of the scores to create")
    parser.add_argument("--compare", metavar="MODEL", help="a second model; 'shipped' is ours")
    parser.add_argument(
        "--fail-above",
        type=positive,
        metavar="MM",
        help=f"exit with {FAILED_GATE} if the error at 1 s is above this",
    )
    parser.add_argument(
        "--robot",
        help="also say what it would have meant for this robot, given as the parameter is",
    )
    add_pipeline_options(parser)


def run(arguments: Namespace) -> int:
    from pose_forecast_node._util.files import refuse_existing, staged
    from pose_forecast_node.evaluation.arm import format_arm
    from pose_forecast_node.evaluation.evaluation import Evaluation
    from pose_forecast_node.evaluation.losses import Losses
    from pose_forecast_node.evaluation.report.spreadsheet import as_csv
    from pose_forecast_node.evaluation.scorecard import format_summary
    from pose_forecast_node.settings import parse_settings

    for output in filter(None, (arguments.report, arguments.csv)):
        refuse_existing(output)
    if arguments.report:  # before the work, in case its libraries are missing
        from pose_forecast_node.evaluation.report.page import write_report

    settings = parse_settings(given(arguments, "robot"), settings_from(arguments))
    evaluation = Evaluation(settings, arguments.compare, detailed=bool(arguments.report))
    evaluation.add(arguments.inputs, stream=arguments.stream)
    summary, *others = (summaries := evaluation.summaries()).values()
    summary = summary | {"compared": others[0]} if others else summary
    losses = Losses.pooled(recording.losses for recording in evaluation.inputs)
    if arguments.csv:
        with staged(arguments.csv) as scratch:
            scratch.write_bytes(as_csv(summaries).encode())
    if arguments.report:
        write_report(arguments.report, evaluation)
        print(f"Wrote {arguments.report}.", file=sys.stderr)
    text = "\n\n".join([format_summary(summary), *losses.lines()])
    if arm := evaluation.arm:
        text += f"\n\n{format_arm(arm)}"
        summary = summary | {"robot": {policy: total.summary() for policy, total in arm.items()}}
    print(json.dumps(summary | {"lost": losses.summary()}, indent=2) if arguments.json else text)

    error = summary["mpjpe_mm"]["1000"]
    if arguments.fail_above and (error is None or error > arguments.fail_above):
        found = "could not be measured" if error is None else f"is {error:.0f} mm"
        print(f"The error at 1 s {found}; the limit is {arguments.fail_above:g}.", file=sys.stderr)
        return FAILED_GATE
    return 0
