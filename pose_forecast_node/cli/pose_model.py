"""Fetch the camera's networks now, or install them from files on a robot that is offline."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--gpu", action="store_true", help="also the GPU's detector (167 MB)")
    choice.add_argument(
        "--from",
        "--wheel",
        dest="files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="the files that this command fetched elsewhere, or their makers' packages",
    )


def run(arguments: Namespace) -> None:
    from pose_forecast_node.camera.download import DETR, LANDMARKS, SSD, fetch, install

    if arguments.files:
        for file in arguments.files:
            print(install(file))
    for weights in (LANDMARKS, SSD, *[DETR] * arguments.gpu):
        if not arguments.files:
            fetch(weights)
            print(weights.path)
        elif not weights.path.exists():
            print(f"The camera also needs {weights.name}.")
