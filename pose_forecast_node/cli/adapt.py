"""Fit a model to a site's own recordings. It is written only if it does better there."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import (
    add_input_options,
    add_recordings,
    add_training_options,
    settings_from,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_recordings(parser, "INPUT")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="file to create")
    parser.add_argument("--model", help="the model to start from (default: the shipped one)")
    add_training_options(parser)
    add_input_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node._util.files import refuse_existing
    from pose_forecast_node.errors import PoseForecastError
    from pose_forecast_node.evaluation.scorecard import format_table
    from pose_forecast_node.training.adapt import Adaptation
    from pose_forecast_node.training.loop import pick_device

    refuse_existing(arguments.out)
    adaptation = Adaptation(arguments.inputs, settings_from(arguments), arguments.seed or 0)
    outcome = adaptation.run(arguments.out, pick_device(arguments.device), arguments.steps)
    rows = {"before": outcome.before["mpjpe_mm"], "after": outcome.after["mpjpe_mm"]}
    print(f"{outcome.before['forecasts']} held-out windows\n{format_table('MPJPE, mm', rows)}")
    if not outcome.better:
        raise PoseForecastError(
            "The adapted model is no better on the held-out part, so nothing was written. "
            "Keep the model you have, or record more of the site's usual work."
        )
    print(f"Wrote {arguments.out}.")
