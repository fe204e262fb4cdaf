"""Warp two recordings of the same action onto each other."""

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
    from pose_forecast_node.features.encoder import PoseEncoder
    from pose_forecast_node.features.sequence import align
    from pose_forecast_node.recordings.sequences import one_sequence
    from pose_forecast_node.skeleton.geometry import norm
    from pose_forecast_node.viz.pose_pictures import animate_alignment, plot_alignment

    refuse_existing(arguments.out)
    settings = settings_from(arguments)
    encoder = PoseEncoder.load(settings.features_model, backend="cpu")
    a, b = (one_sequence(spec, settings, encoder) for spec in (arguments.a, arguments.b))
    steps = align(a, b)
    first, second = steps.T
    apart = norm(a.embeddings[first] - b.embeddings[second])
    with staged(arguments.out) as folder:
        folder.mkdir()
        np.savetxt(
            folder / "correspondence.csv",
            np.column_stack([steps, a.times[first], b.times[second], apart]),
            fmt="%d,%d,%.3f,%.3f,%.4f",
            header="frame_a,frame_b,seconds_a,seconds_b,distance_m",
            comments="",
        )
        animate_alignment(folder / "side_by_side.gif", (a, b), steps)
        plot_alignment(folder / "embedding_paths.png", (a, b), steps)
    print(
        f"Matching poses are {1000 * apart.mean():.0f} mm apart on average. Wrote {arguments.out}."
    )
