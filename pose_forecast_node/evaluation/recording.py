"""Scores one recording."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.drops import Drops
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.evaluation.arm import score_arm
from pose_forecast_node.evaluation.batch import COMPARED, MODEL, ForecastBatch
from pose_forecast_node.evaluation.details import Details
from pose_forecast_node.evaluation.losses import Losses
from pose_forecast_node.evaluation.production import Production
from pose_forecast_node.evaluation.scorecard import Scorecard
from pose_forecast_node.evaluation.scoring import WINDOW_STRIDE, stream_batches, window_batches
from pose_forecast_node.evaluation.timeline import Timeline
from pose_forecast_node.evaluation.truth import outcomes
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.pipeline import Pipeline, Result
from pose_forecast_node.recordings.clips import read_clean_clips
from pose_forecast_node.recordings.formats.registry import ReadOptions, read_clips
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.settings import Settings

RATE_FRAMES = 20_000  # frames over which the rate is taken


class Model(NamedTuple):
    """One of our models, and the settings that it runs with."""

    settings: Settings
    forecaster: Forecaster


@dataclass
class ScoredRecording:
    """One input's scores, and what it was like."""

    name: str
    path: Path
    details: Details | None
    card: Scorecard = field(default_factory=Scorecard)
    streamed: bool = False
    frames: int = 0
    rate: float = FPS
    """Hz."""
    joints: int = 0
    unseen_joints: int = 0
    most_people: int = 0
    dropped: int = 0
    notes: list[str] = field(default_factory=list)
    losses: Losses = field(default_factory=Losses)
    arm: dict[str, dict[str, Production]] = field(default_factory=dict)
    """By model and policy. Empty without the `robot` parameter."""

    @property
    def person_seconds(self) -> float:
        """Of motion that was scored."""
        return self.card.rows * (1 if self.streamed else WINDOW_STRIDE) / self.rate


def score_recording(
    name: str,
    path: Path,
    models: Mapping[str, Model],
    extend: Callable[[ForecastBatch], ForecastBatch] = lambda batch: batch,
    *,
    stream: bool,
    detailed: bool,
) -> ScoredRecording:
    """Bags are streamed, as are clips with gaps or a tilt. `extend` adds others' forecasts."""
    forecasters = {key: model.forecaster for key, model in models.items()}
    scored = ScoredRecording(name, path, Details(name, forecasters) if detailed else None)
    if models[MODEL].settings.robot:
        scored.arm = {key: score_arm(path, Pipeline(*model)) for key, model in models.items()}
    options = ReadOptions(forecasters[MODEL].skeleton).with_settings(models[MODEL].settings)
    if not stream and (clips := read_clean_clips(path, options)):
        batches = _windows(scored, clips, forecasters)
    else:
        batches = _stream(scored, models, _timeline(path, options) if detailed else Timeline())
    for batch in map(extend, map(_in_its_take, batches)):
        scored.card.add(batch)
        if scored.details:
            scored.details.add(batch)
    if not scored.card.forecasts:
        raise RecordingError(f"{path} has nothing to score: nobody is in view for 1.4 s.")
    return scored


def _in_its_take(batch: ForecastBatch) -> ForecastBatch:
    """A reader cuts a take at its gaps, and a piece's name knows where in the take it starts."""
    return batch._replace(times=batch.times + getattr(batch.clip, "start", 0))


def _windows(
    scored: ScoredRecording, clips: Mapping[str, Floats], forecasters: Mapping[str, Forecaster]
) -> Iterator[ForecastBatch]:
    for name, clip in clips.items():
        scored.frames += len(clip)
        scored.most_people = max(scored.most_people, clip.shape[1])
        for batch in window_batches(forecasters[MODEL], clip, compared=forecasters.get(COMPARED)):
            yield batch._replace(clip=name)


def _timeline(path: Path, options: ReadOptions) -> Timeline:
    if (clips := read_clips(path, options)) is None:
        return Timeline.of_bag(path)
    return Timeline.of_clips({name: len(clip) for name, clip in clips})


def _stream(
    scored: ScoredRecording, models: Mapping[str, Model], timeline: Timeline
) -> Iterator[ForecastBatch]:
    pipeline, drops, scored.streamed = Pipeline(*models[MODEL]), Drops(), True
    # Tracking does not depend on the model, so the second is given the first's scenes.
    compared = Pipeline(*models[COMPARED]).predictor.predict if COMPARED in models else None
    seconds: deque[float] = deque(maxlen=RATE_FRAMES)
    arrivals: deque[int] = deque()

    def results() -> Iterator[Result]:
        for received_ns, result in run_recording(scored.path, pipeline, drops):
            measured = result.scene.tracks.measured[..., 0]
            scored.losses.add(result.scene)
            scored.frames += 1
            scored.joints += measured.size
            scored.unseen_joints += int(np.count_nonzero(np.isnan(measured)))
            scored.most_people = max(scored.most_people, len(measured))
            seconds.append(result.scene.seconds)
            arrivals.append(received_ns)
            yield result

    timed = ((arrivals.popleft(), outcome) for outcome in outcomes(results()))
    yield from stream_batches(timed, timeline, compared)
    scored.rate = 1 / max(float(np.median(np.diff(seconds, prepend=0))), 1e-6)
    scored.dropped = drops.counts.total()
    scored.notes = scored.losses.lines() + pipeline.notes() + drops.lines()
