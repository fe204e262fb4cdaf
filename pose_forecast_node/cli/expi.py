"""Run the paper's protocol on the ExPI dataset, for those who hold it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import add_training_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", type=Path, metavar="EXPI", help="the folder that holds pi/")
    parser.add_argument("--split", choices=("common", "single", "unseen"), default="common")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", type=Path, help="score this model")
    source.add_argument(
        "--out", type=Path, help="train in this folder, or carry on there; then score"
    )
    parser.add_argument("--config", default="paper", help="a YAML file, 'default' or 'paper'")
    add_training_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.evaluation.expi import format_actions, score_actions
    from pose_forecast_node.forecast.forecaster import Forecaster
    from pose_forecast_node.recordings.formats.expi import experiments

    scores: dict[str, dict[str, object]] = {}
    for name, (training, testing) in experiments(arguments.split).items():
        model = arguments.model or _trained(arguments, arguments.out / name, training)
        scores |= score_actions(Forecaster.load(model), arguments.root, testing)
    print(format_actions(scores))


def _trained(arguments: Namespace, folder: Path, selection: list[tuple[str, str]]) -> Path:
    from msgspec import structs

    from pose_forecast_node.recordings.formats.expi import EXPI_18, read_takes
    from pose_forecast_node.training.config import TrainConfig, load_config
    from pose_forecast_node.training.loop import pick_device
    from pose_forecast_node.training.run import MODEL, Run

    config = load_config(arguments.config, TrainConfig, steps=arguments.steps, seed=arguments.seed)
    takes, device = read_takes(arguments.root, selection), pick_device(arguments.device)
    training = Run(structs.replace(config, skeleton=EXPI_18), takes, device, fixed_frame=False)
    if not (folder / MODEL).exists():
        return training.complete(folder)
    training.restore(folder)  # refuses a finished run of another config
    return folder / MODEL
