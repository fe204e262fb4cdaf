"""Run the pipeline over a recording, and write its forecasts to a new bag."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import RECORDING, add_pipeline_options, settings_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help=RECORDING)
    parser.add_argument("output", type=Path, metavar="OUTPUT_BAG", help="a folder to create")
    add_pipeline_options(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from pose_forecast_node.pipeline import Pipeline
    from pose_forecast_node.recordings.bag_writer import FORECAST_TOPIC, write_forecasts
    from pose_forecast_node.recordings.stream import run_recording

    results = run_recording(arguments.input, Pipeline(settings_from(arguments)))
    count = write_forecasts(arguments.output, tqdm(results, unit="frame", disable=None, delay=1))
    print(f"Wrote {count} forecasts on {FORECAST_TOPIC} to {arguments.output}.")
