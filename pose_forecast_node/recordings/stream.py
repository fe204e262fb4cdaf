"""Any recording as a stream of arrivals, and that stream through the pipeline."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.drops import Drops
from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.frames.placement import Placer
from pose_forecast_node.frames.transforms import TransformTree
from pose_forecast_node.messages.sources import decoding_context
from pose_forecast_node.observation import NANOSECONDS, Arrival, Observation
from pose_forecast_node.pipeline import Pipeline, Result
from pose_forecast_node.recordings.bvh import read_bvh
from pose_forecast_node.recordings.npz import read_npz
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton

log = logging.getLogger(__name__)
T = TypeVar("T")

CLIP_FRAME = "world"
CLIP_GAP_NS = NANOSECONDS  # long enough that no track runs on from one clip into the next
CLIP_READERS: dict[str, Callable[[Path, Skeleton], Iterable[tuple[str, Floats]]]] = {
    ".npz": read_npz,
    ".bvh": read_bvh,
}


def arrivals(
    path: Path, skeleton: Skeleton, settings: Settings, transforms: TransformTree
) -> Iterator[Arrival]:
    if reader := CLIP_READERS.get(path.suffix.lower()):
        frames = clip_observations(clip for _, clip in reader(path, skeleton))
        return (Arrival(frame.stamp_ns, frame, f"clips at {FPS} fps") for frame in frames)
    from pose_forecast_node.recordings.bag import read_bag  # slow to import

    return read_bag(path, decoding_context(skeleton, settings, transforms), settings)


def clip_observations(clips: Iterable[Floats]) -> Iterator[Observation]:
    stamp = 0
    for clip in clips:
        stamp += CLIP_GAP_NS
        # Rounded as on a topic, so that replaying a clip and playing it give the same result.
        for poses in clip.astype(np.float32):
            yield Observation(stamp, CLIP_FRAME, poses, tuple(range(len(poses))))
            stamp += NANOSECONDS // FPS


def answered(
    stream: Iterable[Arrival],
    step: Callable[[Observation, int], T],
    name: object,
    drops: Drops | None = None,
    notes: Callable[[], list[str]] = list,
) -> Iterator[tuple[int, T]]:
    """What `step` makes of each frame that it accepts. The others are counted and reported."""
    drops, accepted = drops or Drops(), 0
    for arrival in stream:
        try:
            answer = step(arrival.observation(), arrival.received_ns)
        except InputError as error:
            drops.add(error)
        else:
            accepted += 1
            yield arrival.received_ns, answer
    if not accepted:
        raise RecordingError(f"{name} holds no usable skeletons. {' '.join(drops.lines()[:1])}")
    for line in drops.lines() + notes():
        log.warning("%s: %s", name, line)


def run_recording(path: Path, pipeline: Pipeline) -> Iterator[tuple[int, Result]]:
    """Each forecast that the node would have published, with the time its input arrived."""
    stream = arrivals(path, pipeline.forecaster.skeleton, pipeline.settings, pipeline.transforms)
    return answered(stream, pipeline.step, path, notes=pipeline.perception.notes)


def placed_observations(
    path: Path, skeleton: Skeleton, settings: Settings
) -> Iterator[tuple[int, Observation]]:
    """The recording in metres in its fixed frame, so that it needs no TF. Nothing is mended."""
    placer = Placer(skeleton, settings.fixed_frame)

    def place(observation: Observation, received_ns: int) -> Observation:
        frame, poses = placer.place(observation, observation.stamp_ns or received_ns)
        return Observation(observation.stamp_ns, frame, poses, observation.labels)

    return answered(arrivals(path, skeleton, settings, placer.transforms), place, path)
