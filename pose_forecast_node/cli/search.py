"""Find the poses nearest to one moment of a recording, in other recordings."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import (
    SEQUENCE,
    add_feature_options,
    add_input_options,
    count,
    settings_from,
)

MAX_RESULTS = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help=SEQUENCE)
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="recordings, or folders of them")
    parser.add_argument("--at", type=float, default=0.0, help="seconds into the query (default: 0)")
    parser.add_argument("--top", type=count, default=11, help="results to show (default: 11)")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("search.png"),
        help="contact sheet to create (default: search.png)",
    )
    add_input_options(parser)
    add_feature_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node._util.files import refuse_existing, staged
    from pose_forecast_node.errors import InputError
    from pose_forecast_node.features.encoder import PoseEncoder
    from pose_forecast_node.features.sequence import Match, nearest
    from pose_forecast_node.recordings.clips import find_recordings
    from pose_forecast_node.recordings.sequences import one_sequence, sequences
    from pose_forecast_node.viz.pose_pictures import contact_sheet

    refuse_existing(arguments.out)
    if arguments.top > MAX_RESULTS:
        raise InputError(f"--top can be at most {MAX_RESULTS}.")
    settings = settings_from(arguments)
    encoder = PoseEncoder.load(settings.features_model, backend="cpu")
    query = one_sequence(arguments.query, settings, encoder)
    frame = int(abs(query.times - arguments.at).argmin())
    if not abs(query.times[frame] - arguments.at) < 0.1:
        span = f"{query.times[0]:.2f} to {query.times[-1]:.2f} s"
        raise InputError(f"{query.name} is not in view at {arguments.at} s. It runs from {span}.")

    paths = find_recordings(map(Path, arguments.inputs), keep_tests=True)
    others = (
        p for path in paths for p in sequences(str(path), settings, encoder) if p.name != query.name
    )
    if not (matches := nearest(query.embeddings[frame], others, arguments.top)):
        raise InputError("There is nobody to search but the query. Give other recordings.")
    for match in matches:
        print(f"{1000 * match.distance:5.0f} mm  {match.time:8.2f} s  {match.name}")
    with staged(arguments.out) as scratch:
        contact_sheet(
            scratch, Match(0, query.name, query.times[frame], query.poses[frame]), matches
        )
    print(f"Wrote {arguments.out}.")
