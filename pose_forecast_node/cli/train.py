"""Train a forecasting model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import (
    add_input_options,
    add_recordings,
    add_training_options,
    settings_from,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_recordings(parser, "DATA")
    parser.add_argument("--out", type=Path, required=True, help="folder for checkpoints and model")
    parser.add_argument("--config", default="default", help="a YAML file, or a preset's name")
    parser.add_argument("--resume", action="store_true", help="carry on from the last checkpoint")
    parser.add_argument("--start-from", type=Path, metavar="MODEL", help="begin with its weights")
    add_training_options(parser)
    add_input_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.training.config import TrainConfig, load_config
    from pose_forecast_node.training.loop import pick_device
    from pose_forecast_node.training.run import Run, check_folder

    config = load_config(arguments.config, TrainConfig, steps=arguments.steps, seed=arguments.seed)
    check_folder(arguments.out, resume=arguments.resume)
    device = pick_device(arguments.device)
    training = Run.on_recordings(config, arguments.inputs, settings_from(arguments), device)
    if arguments.start_from:
        training.start_from(arguments.start_from)
    print(f"Wrote {training.complete(arguments.out)}.")
