"""Fetch the camera's pose model now, or install it from a wheel on a robot that is offline."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--wheel", type=Path, help="mediapipe 0.10.21's wheel, if you have it")


def run(arguments: Namespace) -> None:
    from pose_forecast_node.camera.download import cache_folder, install

    install(arguments.wheel)
    print(f"The pose model is in {cache_folder()}.")
