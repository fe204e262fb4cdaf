"""Run the pipeline over a recording, and write its output topics to a new bag."""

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
    add_pipeline_options(parser)
    add_feature_options(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from pose_forecast_node.pipeline import Pipeline
    from pose_forecast_node.recordings.bag.writer import write_outputs
    from pose_forecast_node.recordings.playback import run_recording
    from pose_forecast_node.recordings.sequences import load_extractor

    pipeline = Pipeline(settings_from(arguments))
    extractor = load_extractor(pipeline.settings, pipeline.forecaster.skeleton)
    results = tqdm(run_recording(arguments.input, pipeline), unit="frame", disable=None, delay=1)
    count = write_outputs(arguments.output, results, extractor)
    print(f"Wrote {count} forecasts to {arguments.output}.")
