"""Each person in a recording, as pose features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.features.encoder import PoseEncoder
from pose_forecast_node.features.extractor import FeatureExtractor
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.tasks import TaskMatcher
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.recordings.clips import find_recordings
from pose_forecast_node.recordings.formats.registry import ReadOptions, read_clips
from pose_forecast_node.recordings.playback import tracked_scenes
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13, Skeleton
from pose_forecast_node.skeleton.geometry import resample

Motion = tuple[str, int, Floats, Floats]
"""The clip's name, the person's number, times, and poses (frames, 13, 3) at 25 fps."""


def sequences(spec: str, settings: Settings, encoder: PoseEncoder) -> Iterator[PoseSequence]:
    """`spec` is `PATH`, `PATH:CLIP` or either with `@PERSON`."""
    path, clip, person = _parse(spec)
    found, choices = False, []
    for name, number, times, poses in _motions(path, settings):
        label = f"{path}{':' * bool(name)}{name}@{number}"
        choices.append(label)
        if clip in (None, name) and person in (None, number) and np.isfinite(poses).any():
            found = True
            yield PoseSequence.of(label, times, poses, encoder)
    if not found:
        raise RecordingError(
            f"{spec} matches nobody. There is: {', '.join(choices[:6]) or 'nobody'}."
        )


def one_sequence(spec: str, settings: Settings, encoder: PoseEncoder) -> PoseSequence:
    found = list(sequences(spec, settings, encoder))
    if len(found) > 1:
        choices = ", ".join(sequence.name for sequence in found[:6])
        raise InputError(f"{spec} holds {len(found)} performances. Name one, such as {choices}.")
    return found[0]


def load_extractor(settings: Settings, skeleton: Skeleton) -> FeatureExtractor:
    # On the CPU whatever the backend: a network this small is done before a GPU has its input.
    encoder = PoseEncoder.load(settings.features_model, backend="cpu")
    if not settings.tasks:
        return FeatureExtractor(encoder, skeleton, None)
    folder = Path(settings.tasks).expanduser()
    tasks: dict[str, list[PoseSequence]] = {}
    # The live topic's name says nothing about these recordings.
    reading = Settings(
        layout=settings.per_source("layout")[0], min_confidence=settings.min_confidence
    )
    for path in find_recordings([folder], keep_tests=True) if folder.is_dir() else ():
        name = Path(path.relative_to(folder.parent if path == folder else folder).parts[0]).stem
        tasks.setdefault(name, []).extend(sequences(str(path), reading, encoder))
    if not tasks:
        raise InputError(f"Bad parameter tasks: {folder} is not a folder with recordings in it.")
    return FeatureExtractor(encoder, skeleton, TaskMatcher(tasks, settings.task_tolerance))


def _parse(spec: str) -> tuple[Path, str | None, int | None]:
    if Path(spec).exists():
        return Path(spec), None, None
    rest, _, last = spec.rpartition("@")
    rest, person = (rest, int(last)) if rest and last.isdecimal() else (spec, None)
    file, colon, clip = rest.rpartition(":")
    return (
        (Path(file), clip, person)
        if colon and not Path(rest).exists()
        else (Path(rest), None, person)
    )


def _motions(path: Path, settings: Settings) -> Iterator[Motion]:
    if (clips := read_clips(path, ReadOptions())) is not None:
        for name, clip in clips:
            for person in range(clip.shape[1]):
                yield name, person, np.arange(len(clip)) / FPS, clip[:, person]
        return
    seen: dict[int, list[tuple[float, Floats]]] = {}
    start = None
    for received_ns, scene in tracked_scenes(path, BODY_13, settings):
        start = received_ns if start is None else start
        tracks = scene.tracks
        for person, pose, in_view in zip(
            tracks.ids.tolist(), tracks.window[-1], tracks.in_view, strict=True
        ):
            if in_view:
                seen.setdefault(person, []).append(
                    ((received_ns - start) / NANOSECONDS, pose.astype("f4"))
                )
    for person, frames in seen.items():
        times, poses = (np.array(column) for column in zip(*frames, strict=True))
        # Resampled only where they were in view.
        segments = np.split(times, np.flatnonzero(np.diff(times) > 0.3) + 1)
        wanted = np.concatenate([np.arange(s[0], s[-1] + 1e-9, 1 / FPS) for s in segments])
        yield "", person, wanted, resample(wanted, times, poses)
