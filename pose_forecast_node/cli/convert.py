"""Write any recording, or the keypoints in a video, as .npz or .csv."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import RECORDING, add_input_options, settings_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help=f"{RECORDING}; or a video")
    parser.add_argument("output", type=Path, metavar="OUT", help="an .npz or .csv file to create")
    parser.add_argument("--model", help="a model, if it has a skeleton of its own")
    add_input_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.forecast.forecaster import skeleton_of
    from pose_forecast_node.recordings.convert import convert

    settings = settings_from(arguments)
    takes = convert(arguments.input, arguments.output, skeleton_of(settings.model), settings)
    frames = sum(len(take.poses) for take in takes)
    print(
        f"Wrote {frames} frames in {len(takes)} clip{'s' * (len(takes) > 1)} to {arguments.output}."
    )
