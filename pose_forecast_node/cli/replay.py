"""Run the pipeline over a recording, and write its output topics to a new bag."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import (
    RECORDING,
    add_feature_options,
    add_pipeline_options,
    settings_from,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help=RECORDING)
    parser.add_argument("output", type=Path, metavar="OUTPUT_BAG", help="a folder to create")
    parser.add_argument("--tasks", help="folder of recorded tasks to recognise")
    parser.add_argument(
        "--only", default="", help="topics such as forecast,speed_scale (default: all but markers)"
    )
    add_pipeline_options(parser)
    add_feature_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.pipeline import Pipeline
    from pose_forecast_node.recordings.replay import replay

    # The bag's /diagnostics has the story, and a summary follows.
    logging.getLogger("pose_forecast_node.outputs").setLevel(logging.ERROR)
    only = arguments.only.replace(",", " ").lower().split()
    count = replay(arguments.input, arguments.output, Pipeline(settings_from(arguments)), only)
    print(f"Wrote {count} forecasts to {arguments.output}.")
