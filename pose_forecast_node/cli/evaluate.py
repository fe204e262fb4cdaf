"""Score forecasts against what happened next."""

import itertools
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

from pose_forecast_node.cli.options import (
    RECORDING,
    add_pipeline_options,
    given,
    positive,
    settings_from,
)

FAILED_GATE = 3
OUTPUTS = ("report", "csv", "csv_by_input", "save_histories")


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
    parser.add_argument("--csv", type=Path, metavar="FILE", help="a CSV of the scores to create")
    parser.add_argument("--csv-by-input", type=Path, metavar="FILE", help="the same, of each input")
    parser.add_argument("--compare", metavar="MODEL", help="a second model; 'shipped' is ours")
    parser.add_argument(
        "--method",
        action="append",
        default=[],
        metavar="FILE.py:NAME",
        help="import and run a method of your own beside ours; or MODULE:NAME",
    )
    parser.add_argument(
        "--forecasts",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="an .npz of your own method's forecasts, a row for each of --save-histories",
    )
    parser.add_argument(
        "--save-histories",
        type=Path,
        metavar="FILE",
        help="an .npz to create, of the motion that each forecast starts from",
    )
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
    from pose_forecast_node._util.files import staged
    from pose_forecast_node.evaluation.evaluation import Evaluation, numbered, short_names
    from pose_forecast_node.evaluation.methods import load_callable
    from pose_forecast_node.evaluation.report.spreadsheet import as_csv
    from pose_forecast_node.evaluation.text import format_evaluation
    from pose_forecast_node.settings import parse_settings

    _check_outputs(arguments)
    if arguments.report:  # before the work, in case its libraries are missing
        from pose_forecast_node.evaluation.report.page import write_report

    settings = parse_settings(given(arguments, "robot"), settings_from(arguments))
    names = numbered(short_names([*map(Path, arguments.method), *arguments.forecasts]))
    with redirect_stdout(sys.stderr):  # what a method prints must not spoil the JSON
        methods = [*map(load_callable, arguments.method), *arguments.forecasts]
        evaluation = Evaluation(
            arguments.inputs,
            settings,
            compare=arguments.compare,
            methods=dict(zip(names, methods, strict=True)),
            stream=arguments.stream,
            detailed=bool(arguments.report),
            save_histories=arguments.save_histories,
        )
    summary = evaluation.summary()
    text = json.dumps(summary, indent=2) if arguments.json else format_evaluation(evaluation)
    for path, by_input in ((arguments.csv, False), (arguments.csv_by_input, True)):
        if path:
            with staged(path) as scratch:
                scratch.write_bytes(as_csv(evaluation, by_input=by_input))
    if arguments.report:
        write_report(arguments.report, evaluation)
        print(f"Wrote {arguments.report}.", file=sys.stderr)
    print(text.encode(errors="replace").decode())  # a file's name need not be valid text

    error = summary["mpjpe_mm"]["1000"]
    if arguments.fail_above and (error is None or error > arguments.fail_above):
        found = "could not be measured" if error is None else f"is {error:.0f} mm"
        print(f"The error at 1 s {found}; the limit is {arguments.fail_above:g}.", file=sys.stderr)
        return FAILED_GATE
    return 0


def _check_outputs(arguments: Namespace) -> None:
    from pose_forecast_node._util.files import refuse_existing
    from pose_forecast_node.errors import InputError

    paths = {f"--{o.replace('_', '-')}": p for o in OUTPUTS if (p := getattr(arguments, o))}
    for path in paths.values():
        refuse_existing(path)
    for (one, path), (other, inner) in itertools.permutations(paths.items(), 2):
        if inner.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{one} and {other} would both write {path}. Give each its own file.")
