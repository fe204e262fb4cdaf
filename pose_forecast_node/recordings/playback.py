"""A recording through the pipeline, or through its first stages."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pose_forecast_node._util.drops import Drops
from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.predictor import alike_scenes
from pose_forecast_node.observation import Observation, ReceivedMessage
from pose_forecast_node.occupancy.presence import Presence
from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.perception.tracking.people import People
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.pipeline import Pipeline, Result
from pose_forecast_node.recordings.stream import received_messages
from pose_forecast_node.robot.model import Robot
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton

log = logging.getLogger(__name__)
T = TypeVar("T")


def answered(
    stream: Iterable[ReceivedMessage], step: Callable[[Observation, int], T | None], name: object
) -> Iterator[tuple[int, T]]:
    """What `step` makes of each frame that it accepts. The others are counted and reported."""
    drops = Drops()
    return _reported(_accepted(stream, step, drops), name, drops, list)


def run_recording(
    path: Path, pipeline: Pipeline, drops: Drops | None = None
) -> Iterator[tuple[int, Result]]:
    """Each forecast that the node would have published, with the time its input arrived."""
    drops = drops or Drops()
    observe = _observer(pipeline.source, pipeline.people)
    scenes = _accepted(received_messages(path, pipeline.source), observe, drops)
    return _reported(_forecasts(scenes, pipeline, drops), path, drops, pipeline.notes)


def tracked_scenes(
    path: Path, skeleton: Skeleton, settings: Settings
) -> Iterator[tuple[int, Scene]]:
    """The people in a recording, with no model."""
    source = Rig(skeleton, settings)
    robot = Robot(settings, source.transforms)
    judge = Presence(settings, robot.locate).judge
    people = People(skeleton, 10, FPS, settings, robot.up, judge, robot.locate)
    return answered(received_messages(path, source), _observer(source, people), path)


def _observer(source: Rig, people: People) -> Callable[[Observation, int], Scene | None]:
    def observe(observation: Observation, received_ns: int) -> Scene | None:
        measurement = source.read(observation, received_ns)
        return None if measurement is None else people.update(measurement)

    return observe


def _accepted(
    stream: Iterable[ReceivedMessage], step: Callable[[Observation, int], T | None], drops: Drops
) -> Iterator[tuple[int, T]]:
    for received in stream:
        try:
            if (answer := step(received.observation(), received.received_ns)) is not None:
                yield received.received_ns, answer
        except InputError as error:
            drops.add(error)


def _forecasts(
    scenes: Iterable[tuple[int, Scene]], pipeline: Pipeline, drops: Drops
) -> Iterator[tuple[int, Result]]:
    """The network runs a batch ahead, on another core."""
    with ThreadPoolExecutor(1) as network:
        started = (
            (batch, network.submit(pipeline.predictor.run_together, [scene for _, scene in batch]))
            for batch in alike_scenes(scenes, lambda item: item[1])
        )
        for batch, bases in _one_ahead(started):
            results = []
            for (received_ns, scene), base in zip(batch, bases.result(), strict=True):
                try:
                    results.append((received_ns, pipeline.predictor.predict(scene, base)))
                except InputError as error:
                    drops.add(error)
            yield from results


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    held = list(itertools.islice(items, 1))
    for item in items:
        yield held.pop()
        held.append(item)
    yield from held


def _reported(
    answers: Iterable[T], name: object, drops: Drops, notes: Callable[[], list[str]]
) -> Iterator[T]:
    any_answer = False
    for answer in answers:
        any_answer = True
        yield answer
    if not any_answer:
        reason, *_ = drops.lines() or ["If it holds images, colour and depth never share a stamp."]
        raise RecordingError(f"{name} holds no usable skeletons. {reason}")
    for line in drops.lines() + notes():
        log.warning("%s: %s", name, line)


def placed_observations(path: Path, source: Rig) -> Iterator[tuple[int, Observation]]:
    """The recording in metres in its fixed frame, so only its depth needs TF. None is filtered."""

    def place(observation: Observation, received_ns: int) -> Observation:
        transformer = source.sources[index := observation.source].transformer
        frame, poses = transformer.place(observation, observation.stamp_ns or received_ns)
        source.share_frame(index, frame)
        return replace(observation, frame_id=frame, poses=poses, camera_frame="")

    return answered(received_messages(path, source), place, path)
