"""Score forecasts against what happened next."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import RECORDING, add_pipeline_options, settings_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=RECORDING)
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    parser.add_argument(
        "--stream",
        action="store_true",
        help="run an .npz through the whole pipeline, as a bag is, instead of window by window",
    )
    add_pipeline_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.errors import RecordingError
    from pose_forecast_node.evaluation.scorecard import Scorecard, format_summary
    from pose_forecast_node.evaluation.scoring import score_recording
    from pose_forecast_node.pipeline import load_forecaster

    settings, card = settings_from(arguments), Scorecard()
    forecaster = load_forecaster(settings)
    for path in arguments.inputs:
        before = card.forecasts
        score_recording(card, path, forecaster, settings, stream=arguments.stream)
        if card.forecasts == before:
            raise RecordingError(f"{path} has nothing to score: nobody is in view for 1.4 s.")
    summary = card.summary()
    print(json.dumps(summary, indent=2) if arguments.json else format_summary(summary))
