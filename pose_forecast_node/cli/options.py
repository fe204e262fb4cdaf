"""Options that several commands share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pose_forecast_node.settings import Settings

RECORDING = "a bag (folder, .mcap, .db3 or .bag), or an .npz, .csv, .trc, .c3d or .bvh file"
SEQUENCE = "a recording or a video; add :CLIP to pick a clip, and @N to pick a person"
_SETTINGS = (
    "features_model",
    "tasks",
    "pose_model",
    "input_topic",
    "layout",
    "fixed_frame",
    "model",
    "backend",
    "coverage",
    "learn",
    "fps",
    "unit",
    "up_axis",
)


def positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise ArgumentTypeError(f"must be above 0, not {text}")
    return value


def count(text: str) -> int:
    return math.ceil(positive(text))


def seed(text: str) -> int:
    if not 0 <= (value := int(text)) < 2**32:
        raise ArgumentTypeError(f"must be from 0 to {2**32 - 1}, not {text}")
    return value


def add_recordings(parser: ArgumentParser, metavar: str) -> None:
    about = f"{RECORDING}, or a folder of them"
    parser.add_argument("inputs", nargs="+", type=Path, metavar=metavar, help=about)


def add_params_options(parser: ArgumentParser) -> None:
    parser.add_argument("--params-file", type=Path, help="the node's parameter file")
    parser.add_argument("--namespace", help="whose parameters to read, if the file has several")


def add_input_options(parser: ArgumentParser) -> None:
    add_params_options(parser)
    parser.add_argument(
        "--topic", dest="input_topic", help="of skeletons; or several: a,b (default: found)"
    )
    parser.add_argument("--pose-model", help="ssd, detr or a COCO-17 ONNX file, for images")
    parser.add_argument("--layout", help="a layout's name or file: which point is which joint")
    parser.add_argument("--fps", type=positive, help="of a file (default: as it states)")
    parser.add_argument(
        "--unit", choices=("m", "cm", "mm", "in", "ft"), help="of a file (default: found)"
    )
    parser.add_argument(
        "--up",
        dest="up_axis",
        choices=("x", "y", "z", "-x", "-y", "-z"),
        help="a file's vertical; write --up=-y for a minus (default: found)",
    )
    parser.add_argument("--fixed-frame", help="frame to forecast in (default: odom, or TF's root)")


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="model file (default: the shipped one)")
    parser.add_argument("--backend", choices=("auto", "tensorrt", "cpu"), help="default: auto")


def add_pipeline_options(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_model_options(parser)
    parser.add_argument("--coverage", type=float, help="of the radii (default: 0.99)")
    parser.add_argument(
        "--no-learn", dest="learn", action="store_false", default=None, help="do not learn online"
    )


def add_feature_options(parser: ArgumentParser) -> None:
    parser.add_argument("--features-model", help="folder with an encoder of your own")


def add_training_options(parser: ArgumentParser) -> None:
    parser.add_argument("--steps", type=count, help="training steps, in place of the default")
    parser.add_argument("--seed", type=seed, help="in place of the default")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")


def given(arguments: Namespace, *names: str) -> dict[str, object]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def as_options(arguments: Namespace) -> list[str]:
    """The pipeline options that were given, to pass on to another command."""
    names = ("params_file", "pose_model", "layout", "fixed_frame", "model", "backend", "coverage")
    values = given(arguments, *names, "namespace", "fps", "unit")
    options = [f"--{k.replace('_', '-')}={v}" for k, v in values.items()]
    options += [f"--up={axis}" for axis in given(arguments, "up_axis").values()]
    return options + ["--no-learn"] * (arguments.learn is False)


def settings_from(arguments: Namespace) -> "Settings":
    from msgspec import structs

    from pose_forecast_node.cli.params_file import read_settings
    from pose_forecast_node.recordings.formats.take import CommandSettings
    from pose_forecast_node.settings import Settings, parse_settings

    file = getattr(arguments, "params_file", None)
    base = read_settings(file, arguments.namespace) if file else Settings()
    return parse_settings(given(arguments, *_SETTINGS), CommandSettings(**structs.asdict(base)))
