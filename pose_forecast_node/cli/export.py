"""Write a model file from a training run as it stands, or from the paper's own checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import add_input_options, settings_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="SOURCE", help="a run's folder, or the authors' .pth file"
    )
    parser.add_argument("--out", type=Path, required=True, help="the model file to create")
    parser.add_argument(
        "--data", nargs="+", type=Path, help="the run's data; its held-out part sizes the radii"
    )
    add_input_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node._util.files import refuse_existing
    from pose_forecast_node.errors import InputError
    from pose_forecast_node.training.loop import pick_device
    from pose_forecast_node.training.paper.checkpoint import export_authors_checkpoint
    from pose_forecast_node.training.run import Run, config_of

    refuse_existing(arguments.out)
    if arguments.source.is_dir():
        if not arguments.data:
            raise InputError("Give the run's training data with --data, to calibrate the radii on.")
        config = config_of(arguments.source)
        settings = settings_from(arguments)
        training = Run.on_recordings(config, arguments.data, settings, pick_device("cpu"))
        training.restore(arguments.source)
        training.export(arguments.out)
    else:
        export_authors_checkpoint(arguments.source, arguments.out)
    print(f"Wrote {arguments.out}.")
