"""Warp two recordings or videos of the same action onto each other."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import (
    SEQUENCE,
    add_feature_options,
    add_input_options,
    settings_from,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=SEQUENCE)
    parser.add_argument("b", metavar="B", help="another")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("alignment"),
        help="a folder to create (default: alignment)",
    )
    add_input_options(parser)
    add_feature_options(parser)


def run(arguments: Namespace) -> None:
    import numpy as np

    from pose_forecast_node._util.files import refuse_existing, staged
    from pose_forecast_node.features.alignment import best_alignment
    from pose_forecast_node.features.encoder import PoseEncoder
    from pose_forecast_node.recordings.sequences import Recording, choose_performers
    from pose_forecast_node.viz.pose_pictures import plot_alignment
    from pose_forecast_node.viz.side_by_side import write_side_by_side

    refuse_existing(arguments.out)
    settings = settings_from(arguments)
    encoder = PoseEncoder.load(settings.features_model, backend="cpu")
    in_a, in_b = (
        choose_performers(Recording(spec, settings, encoder).named())
        for spec in (arguments.a, arguments.b)
    )
    (a, b), steps = alignment = best_alignment(in_a, in_b)
    first, second = steps.T
    columns = a.frames[first], b.frames[second], a.times[first], b.times[second]
    with staged(arguments.out) as folder:
        folder.mkdir()
        np.savetxt(
            folder / "correspondence.csv",
            np.column_stack([*columns, alignment.distances]),
            fmt="%d,%d,%.3f,%.3f,%.4f",
            header="frame_a,frame_b,seconds_a,seconds_b,distance_m",
            comments="",
        )
        write_side_by_side(folder / "side_by_side", alignment)
        plot_alignment(folder / "embedding_paths.png", alignment)
    print(f"Aligned {a.name} with {b.name}.")
    apart = f"{1000 * alignment.mean_distance:.0f} mm"
    print(f"Matching poses are {apart} apart on average. Wrote {arguments.out}.")
