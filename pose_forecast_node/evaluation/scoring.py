"""The two ways to score: each window of a clip on its own, or a stream as the node would run it."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.drops import Drops
from pose_forecast_node._util.timing import Timing, time_each
from pose_forecast_node.evaluation.losses import Losses
from pose_forecast_node.evaluation.scorecard import ForecastBatch, Scorecard
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FPS, HORIZON
from pose_forecast_node.learning.ground_truth import GroundTruthBuffer, WithGroundTruth
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.pipeline import Pipeline, Result
from pose_forecast_node.recordings.clips import read_clean_clips
from pose_forecast_node.recordings.formats.registry import ReadOptions
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.settings import Settings

WINDOW_STRIDE = 5
WINDOWS_AT_ONCE = 256
RATE_FRAMES = 20_000  # frames over which the rate is taken


class RecordingSummary(NamedTuple):
    """What a recording was like, and how long the network takes for as many people."""

    name: str
    frames: int
    rate: float
    unseen: float
    dropped: int
    notes: list[str]
    latency: Timing
    losses: Losses


def score_windows(
    card: Scorecard,
    forecaster: Forecaster,
    clip: Floats,
    starts: Iterable[int] | None = None,
    name: str = "",
) -> None:
    """By default, the windows that start at each fifth frame."""
    frames, people = forecaster.info.history, clip.shape[1]
    span = np.arange(frames + HORIZON)
    every = np.array(
        list(range(0, len(clip) - len(span) + 1, WINDOW_STRIDE) if starts is None else starts)
    )
    for firsts in (
        every[index : index + WINDOWS_AT_ONCE] for index in range(0, len(every), WINDOWS_AT_ONCE)
    ):
        windows = clip[firsts[:, None] + span]
        forecast = forecaster.predict(windows[:, :frames])
        parts = (windows[:, :frames], forecast.positions, forecast.radii, windows[:, frames:])
        window, positions, radii, truth = (np.concatenate(list(part), 1) for part in parts)
        names = np.tile([f"{name}@{person}" for person in range(people)], len(firsts))
        times = np.repeat((firsts + frames - 1) / FPS, people)
        card.add(
            ForecastBatch(window, positions, radii, truth, names, times), forecasts=len(firsts)
        )


def outcomes(results: Iterable[Result]) -> Iterator[WithGroundTruth[Result]]:
    """Each result, in order, with what the same people did next."""
    ground_truth: GroundTruthBuffer[Result] = GroundTruthBuffer()
    for result in results:
        yield from ground_truth.advance(result.scene, result)
    yield from ground_truth.finish()


def score_outcomes(
    card: Scorecard, stream: Iterable[WithGroundTruth[Result]], name: str = ""
) -> None:
    start = None
    for outcome in stream:
        result, scene = outcome.item, outcome.item.scene
        start = scene.stamp_ns if start is None else start
        tracked = ~result.lost
        window, positions, truth = map(
            scene.to_gravity_frame,
            (scene.tracks.window, result.positions[:, tracked], outcome.truth),
        )
        names = np.array([f"{name}@{person}" for person in scene.tracks.ids.tolist()])
        times = np.full(len(names), (scene.stamp_ns - start) / NANOSECONDS)
        card.add(ForecastBatch(window, positions, result.radii[:, tracked], truth, names, times))


def score_recording(
    card: Scorecard, path: Path, forecaster: Forecaster, settings: Settings, *, stream: bool
) -> RecordingSummary:
    """Bags are always streamed, and so are clips that have gaps or are not level."""
    if not stream and (clips := read_clean_clips(path, ReadOptions(forecaster.skeleton))):
        return _score_clips(card, path, forecaster, clips)
    return _score_stream(card, path, Pipeline(settings, forecaster))


def _score_clips(
    card: Scorecard, path: Path, forecaster: Forecaster, clips: Mapping[str, Floats]
) -> RecordingSummary:
    for name, clip in clips.items():
        score_windows(card, forecaster, clip, name=f"{path.name}:{name}")
    first = next(iter(clips.values()))
    window = first[np.minimum(np.arange(forecaster.info.history), len(first) - 1)]
    frames = sum(map(len, clips.values()))
    return RecordingSummary(
        str(path), frames, FPS, 0, 0, [], _latency(forecaster, window), Losses()
    )


def _score_stream(card: Scorecard, path: Path, pipeline: Pipeline) -> RecordingSummary:
    drops, frames, joints, unseen = Drops(), 0, 0, 0
    seconds: deque[float] = deque(maxlen=RATE_FRAMES)
    most_people, losses = 0, Losses()

    def results() -> Iterator[Result]:
        nonlocal frames, joints, unseen, most_people
        for _, result in run_recording(path, pipeline, drops):
            losses.add(result.scene)
            seconds.append(result.scene.seconds)
            missing = np.isnan(result.scene.tracks.measured[..., 0])
            frames, joints, unseen = frames + 1, joints + missing.size, unseen + int(missing.sum())
            most_people = max(most_people, len(missing))
            yield result

    score_outcomes(card, outcomes(results()), path.name)
    rate = 1 / max(float(np.median(np.diff(seconds, prepend=0))), 1e-6)
    notes = losses.lines() + pipeline.notes() + drops.lines()
    forecaster = pipeline.forecaster
    standing = np.tile(forecaster.skeleton.rest_pose, (forecaster.info.history, most_people, 1, 1))
    quality = frames, rate, unseen / max(joints, 1), drops.counts.total()
    return RecordingSummary(str(path), *quality, notes, _latency(forecaster, standing), losses)


def _latency(forecaster: Forecaster, window: Floats) -> Timing:
    return time_each({"": lambda: forecaster.predict(window)}, 0.05)[""]
