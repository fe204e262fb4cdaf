"""Train the pose encoder, or the lifter from 2D. Run it again to carry on after a break."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import (
    add_input_options,
    add_recordings,
    add_training_options,
    settings_from,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("part", choices=("encoder", "lifter"))
    add_recordings(parser, "DATA")
    parser.add_argument("--out", type=Path, required=True, help="folder for checkpoints and model")
    parser.add_argument("--config", default="default", help="a YAML file, or a preset's name")
    add_training_options(parser)
    add_input_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.recordings.clips import load_clips
    from pose_forecast_node.recordings.formats.registry import ReadOptions
    from pose_forecast_node.training.config import EncoderConfig, LifterConfig, load_config
    from pose_forecast_node.training.features.run import train_features
    from pose_forecast_node.training.loop import pick_device

    name, changes = arguments.config, {"steps": arguments.steps, "seed": arguments.seed}
    config = (
        load_config(name, LifterConfig, **changes)
        if arguments.part == "lifter"
        else load_config(name, EncoderConfig, **changes)
    )
    clips = load_clips(arguments.inputs, ReadOptions(), settings_from(arguments))
    print(f"Wrote {train_features(config, clips, arguments.out, pick_device(arguments.device))}.")
