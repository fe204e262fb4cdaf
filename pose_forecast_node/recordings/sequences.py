"""Each person in a recording, as pose features."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node._util.files import staged
from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.features.encoder import PoseEncoder
from pose_forecast_node.features.extractor import FeatureExtractor
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.takes import performers
from pose_forecast_node.features.tasks import MIN_WATCHED, TaskMatcher
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.recordings.clips import find_recordings
from pose_forecast_node.recordings.formats.normalization import MAX_GAP
from pose_forecast_node.recordings.formats.npz import OURS, write_npz
from pose_forecast_node.recordings.formats.registry import ReadOptions, read_clips
from pose_forecast_node.recordings.keypoints import is_video, read_keypoints, videos_under
from pose_forecast_node.recordings.playback import tracked_scenes
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13, Skeleton
from pose_forecast_node.skeleton.geometry import resample

log = logging.getLogger(__name__)

MIN_SIGHTED = 0.25  # seconds


class Motion(NamedTuple):
    """One person in one clip: seconds (T,), and metres (T, 13, 3) or pixels (T, 13, 2)."""

    clip: str
    person: int
    times: Floats
    joints: Floats


class TrackLog:
    """Collects tracked people's poses, frame by frame."""

    def __init__(self) -> None:
        self._seen: dict[int, list[tuple[float, Floats]]] = {}
        self._start_ns: int | None = None

    def add(self, received_ns: int, ids: Ints, poses: Floats) -> None:
        """`poses` is (P, 13, 3), of those in view."""
        self._start_ns = received_ns if self._start_ns is None else self._start_ns
        seconds = (received_ns - self._start_ns) / NANOSECONDS
        for person, pose in zip(ids.tolist(), poses.astype("f4"), strict=True):
            self._seen.setdefault(person, []).append((seconds, pose))

    def motions(self) -> Iterator[Motion]:
        """At 25 fps, in seconds since the first frame."""
        for person, frames in self._seen.items():
            times, poses = (np.array(column) for column in zip(*frames, strict=True))
            yield Motion("", person, *_at_model_rate(times, poses))


class Recording:
    """The people in the file that `spec` names: `PATH`, `PATH:CLIP`, or either with `@PERSON`."""

    def __init__(self, spec: str, settings: Settings, encoder: PoseEncoder) -> None:
        self._spec, self._encoder = spec, encoder
        self.path, self._clip, self._person = _parse(spec)
        self._motions = list(_motions(self.path, settings))

    def everyone(self) -> Iterator[PoseSequence]:
        """In the whole file, whichever clip or person is named."""
        return filter(_is_someone, map(self._sequence, self._motions))

    def named(self) -> list[PoseSequence]:
        """Those whom `spec` names, who must be in one clip."""
        motions = [
            motion
            for motion in self._motions
            if self._clip in (None, motion.clip) and self._person in (None, motion.person)
        ]
        if (clips := len({motion.clip for motion in motions})) > 1:
            raise InputError(
                f"{self._spec} holds {clips} clips. Name one, such as {self._labels(motions)}."
            )
        if people := list(filter(_is_someone, map(self._sequence, motions))):
            return people
        if motions or not self._motions:
            raise RecordingError(f"{self._spec} never shows a torso, so it has no pose features.")
        raise RecordingError(
            f"{self._spec} matches nobody. There is: {self._labels(self._motions)}."
        )

    def _sequence(self, motion: Motion) -> PoseSequence:
        video = self.path if is_video(self.path) else None
        name = self._labels([motion])
        return PoseSequence.of(name, motion.times, motion.joints, self._encoder, video)

    def _labels(self, motions: Sequence[Motion]) -> str:
        return ", ".join(f"{self.path}{':' * bool(m.clip)}{m.clip}@{m.person}" for m in motions[:6])


def choose_performers(people: Sequence[PoseSequence]) -> list[PoseSequence]:
    """`performers`, after telling the user who there is to choose from."""
    chosen = performers(people)
    if len(people) > 1:
        others = [person.describe() for person in people if person is not chosen[0]]
        log.info("%s moves most. There is also %s.", chosen[0].describe(), "; ".join(others[:6]))
    return chosen


def load_tasks(settings: Settings, encoder: PoseEncoder) -> dict[str, list[PoseSequence]]:
    """The takes of each task in the folder that `settings` names."""
    folder = Path(settings.tasks).expanduser()
    tasks: dict[str, list[PoseSequence]] = {}
    # The live topic's name says nothing about these recordings.
    reading = Settings(
        layout=settings.per_source("layout")[0], min_confidence=settings.min_confidence
    )
    for path in find_recordings([folder], keep_tests=True) if folder.is_dir() else ():
        top = folder if path == folder else folder / path.relative_to(folder).parts[0]
        if not (takes := list(Recording(str(path), reading, encoder).everyone())):
            raise RecordingError(f"{path} never shows a torso. Take it out of {folder}.")
        if takes[0].keypoints is not None:
            raise InputError(
                f"{path} holds 2D keypoints. Make a take of it with `pose-forecast task cut`."
            )
        tasks.setdefault(top.stem if top == path else top.name, []).extend(takes)
    for video in videos_under([folder]):
        log.warning("Leaving out %s. Make a take of it with `pose-forecast task cut`.", video)
    if not tasks:
        raise InputError(f"Bad parameter tasks: {folder} is not a folder with recordings in it.")
    return tasks


def write_take(path: Path, take: PoseSequence) -> None:
    """Its normalised poses at 25 fps, which is all that the task matcher uses."""
    if not len(take) or (seconds := take.times[-1] - take.times[0]) < MIN_WATCHED:
        raise InputError(f"A take must last {MIN_WATCHED} s, and that of {take.name} would not.")
    times, poses = _at_model_rate(take.times - take.times[0], take.poses)
    clip = np.full((round(seconds * FPS) + 1, 1, 13, 3), np.nan, "f4")
    clip[np.round(times * FPS).astype(int), 0] = poses
    with staged(path) as scratch:
        write_npz(scratch, {"": clip}, OURS)


def load_extractor(settings: Settings, skeleton: Skeleton) -> FeatureExtractor:
    # On the CPU whatever the backend: a network this small is done before a GPU has its input.
    encoder = PoseEncoder.load(settings.features_model, backend="cpu")
    if not settings.tasks:
        return FeatureExtractor(encoder, skeleton, None)
    matcher = TaskMatcher(load_tasks(settings, encoder), settings.task_tolerance)
    return FeatureExtractor(encoder, skeleton, matcher)


def _is_someone(person: PoseSequence) -> bool:
    """A detector now and then finds a person who is not there, for a few frames."""
    if person.keypoints is None or not len(person):
        return len(person) > 0
    return len(person) * person.period >= MIN_SIGHTED or 2 * len(person) > len(person.all_times)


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
    if (takes := read_keypoints(path, settings)) is not None:
        for take in takes:
            assert take.times is not None
            for person in range(take.poses.shape[1]):
                yield Motion(take.name, person, take.times, take.poses[:, person])
    elif (clips := read_clips(path, ReadOptions().with_settings(settings))) is not None:
        for name, clip in clips:
            for person in range(clip.shape[1]):
                yield Motion(name, person, np.arange(len(clip)) / FPS, clip[:, person])
    else:
        seen = TrackLog()
        for received_ns, scene in tracked_scenes(path, BODY_13, settings):
            tracks = scene.tracks
            seen.add(received_ns, tracks.ids[tracks.in_view], tracks.window[-1, tracks.in_view])
        yield from seen.motions()


def _at_model_rate(times: Floats, poses: Floats) -> tuple[Floats, Floats]:
    """Resampled only where the person was in view."""
    segments = np.split(times, np.flatnonzero(np.diff(times) > MAX_GAP) + 1)
    wanted = np.concatenate([np.arange(s[0], s[-1] + 1e-9, 1 / FPS) for s in segments])
    return wanted, resample(wanted, times, poses)
