"""The two ways to score: each window of a clip on its own, or a stream as the node would run it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.evaluation.scorecard import Scorecard
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.hindsight import Hindsight, Outcome
from pose_forecast_node.pipeline import Pipeline, Result
from pose_forecast_node.recordings.clips import read_clean_npz
from pose_forecast_node.recordings.stream import run_recording
from pose_forecast_node.settings import Settings

STRIDE = 5
BATCH = 256


def score_windows(
    card: Scorecard, forecaster: Forecaster, clip: Floats, starts: Iterable[int] | None = None
) -> None:
    """By default, the windows that start at each fifth frame."""
    frames = forecaster.info.history
    span = np.arange(frames + HORIZON)
    firsts = np.array(
        list(range(0, len(clip) - len(span) + 1, STRIDE) if starts is None else starts)
    )
    for index in range(0, len(firsts), BATCH):
        windows = clip[firsts[index : index + BATCH, None] + span]
        forecast = forecaster.predict(windows[:, :frames])
        parts = (windows[:, :frames], forecast.positions, forecast.radii, windows[:, frames:])
        window, positions, radii, truth = (np.concatenate(list(part), 1) for part in parts)
        card.add(window, positions, radii, truth, forecasts=len(windows))


def outcomes(results: Iterable[Result]) -> Iterator[Outcome[Result]]:
    """Each result, in order, with what the same people did next."""
    hindsight: Hindsight[Result] = Hindsight()
    for result in results:
        yield from hindsight.advance(result.scene, result)
    yield from hindsight.finish()


def score_outcomes(card: Scorecard, stream: Iterable[Outcome[Result]]) -> None:
    for outcome in stream:
        result = outcome.item
        card.add(result.scene.tracks.window, result.positions, result.radii, outcome.truth)


def score_recording(
    card: Scorecard, path: Path, forecaster: Forecaster, settings: Settings, *, stream: bool
) -> None:
    """Bags are always streamed, and so are clips that need mending or levelling."""
    clips = None if stream else read_clean_npz(path, forecaster.skeleton)
    if clips is None:
        results = run_recording(path, Pipeline(settings, forecaster))
        score_outcomes(card, outcomes(result for _, result in results))
    else:
        for clip in clips.values():
            score_windows(card, forecaster, clip)
