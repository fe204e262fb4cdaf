"""Find the poses nearest to one moment of a recording or video, in others."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from pose_forecast_node.cli.options import (
    SEQUENCE,
    add_feature_options,
    add_input_options,
    count,
    settings_from,
)

MAX_RESULTS = 100
NEAR = 0.1  # seconds from --at, within which the query must have a frame


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help=SEQUENCE)
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="recordings, videos or folders")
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
    from tqdm import tqdm

    from pose_forecast_node._util.files import refuse_existing, staged
    from pose_forecast_node.errors import InputError
    from pose_forecast_node.features.encoder import PoseEncoder
    from pose_forecast_node.features.sequence import PoseSequence, nearest
    from pose_forecast_node.recordings.clips import find_recordings
    from pose_forecast_node.recordings.keypoints import videos_under
    from pose_forecast_node.recordings.sequences import Recording, choose_performers
    from pose_forecast_node.viz.pose_pictures import contact_sheet

    refuse_existing(arguments.out)
    if arguments.top > MAX_RESULTS:
        raise InputError(f"--top can be at most {MAX_RESULTS}.")
    settings = settings_from(arguments)
    encoder = PoseEncoder.load(settings.features_model, backend="cpu")
    own = Recording(arguments.query, settings, encoder)
    everyone = own.named()
    now = [person for person in everyone if abs(person.times - arguments.at).min() < NEAR]
    if not now:
        span = f"{everyone[0].times[0]:.2f} to {everyone[0].times[-1]:.2f} s"
        raise InputError(
            f"{everyone[0].name} is not in view at {arguments.at} s. It runs from {span}."
        )
    performer = choose_performers(now)[0]
    query = performer[abs(performer.times - arguments.at).argmin()[None]]

    def others(path: Path) -> Iterator[PoseSequence]:
        same = path.resolve() == own.path.resolve()  # a video is too slow to read twice
        recording = own if same else Recording(str(path), settings, encoder)
        return (person for person in recording.everyone() if person.name != query.name)

    inputs = list(map(Path, arguments.inputs))
    paths = [*find_recordings(inputs, keep_tests=True), *videos_under(inputs)]
    files = tqdm(paths, unit="file", disable=None, delay=1)
    people = (person for path in files for person in others(path))
    if not (matches := nearest(query.embeddings[0], people, arguments.top)):
        raise InputError("There is nobody to search but the query. Give other recordings.")
    for distance, moment in matches:
        print(f"{1000 * distance:5.0f} mm  {moment.times[0]:8.2f} s  {moment.name}")
    with staged(arguments.out) as scratch:
        contact_sheet(scratch, query, matches)
    print(f"Wrote {arguments.out}.")
