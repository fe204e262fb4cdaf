"""The two ways to score: each window of a clip on its own, or a stream as the node would run it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.evaluation.batch import COMPARED, ForecastBatch, Prediction
from pose_forecast_node.evaluation.metrics import STEPS
from pose_forecast_node.evaluation.scorecard import Scorecard
from pose_forecast_node.evaluation.timeline import Timeline
from pose_forecast_node.evaluation.truth import PEOPLE_AT_ONCE, batches, outcomes
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FPS, HORIZON
from pose_forecast_node.learning.ground_truth import WithGroundTruth
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.pipeline import Result

WINDOW_STRIDE = 5
__all__ = ["outcomes", "score_outcomes", "score_windows", "stream_batches", "window_batches"]


def score_windows(
    card: Scorecard, forecaster: Forecaster, clip: Floats, starts: Iterable[int] | None = None
) -> None:
    for batch in window_batches(forecaster, clip, starts):
        card.add(batch)


def score_outcomes(card: Scorecard, stream: Iterable[WithGroundTruth[Result]]) -> None:
    for batch in stream_batches(((o.item.scene.stamp_ns, o) for o in stream), Timeline()):
        card.add(batch)


def window_batches(
    forecaster: Forecaster,
    clip: Floats,
    starts: Iterable[int] | None = None,
    compared: Forecaster | None = None,
) -> Iterator[ForecastBatch]:
    """By default, of the windows that start at each fifth frame."""
    frames, people = forecaster.info.history, clip.shape[1]
    span, at_once = np.arange(frames + HORIZON), max(PEOPLE_AT_ONCE // people, 1)
    every = iter(range(0, len(clip) - len(span) + 1, WINDOW_STRIDE) if starts is None else starts)
    while len(firsts := np.array(list(itertools.islice(every, at_once)))):
        history, truth = np.split(clip[firsts[:, None] + span], [frames], 1)
        ours = forecaster.predict(history)
        batch = ForecastBatch(
            _as_rows(history),
            _as_rows(ours.positions),
            _as_rows(ours.radii),
            _as_rows(truth),
            people=np.tile(np.arange(people), len(firsts)),
            times=np.repeat((firsts + frames - 1) / FPS, people),
        )
        if compared:
            theirs = compared.predict(history)
            prediction = Prediction(_as_rows(theirs.positions), _as_rows(theirs.radii))
            batch = batch._replace(others={COMPARED: prediction})
        yield batch


def _as_rows(moments: Iterable[Floats]) -> Floats:
    """Moments of (frames, P, ...) as (frames, N, ...)."""
    return np.concatenate(list(moments), 1)


class _Frame(NamedTuple):
    clip: str
    seconds: float
    results: list[Result]
    """Of each model."""
    truth: Floats


def stream_batches(
    stream: Iterable[tuple[int, WithGroundTruth[Result]]],
    timeline: Timeline,
    compared: Callable[[Scene], Result] | None = None,
) -> Iterator[ForecastBatch]:
    """Each outcome comes with the time at which its frame arrived. `compared` sees every scene."""
    frames = (
        _Frame(
            *timeline.locate(received_ns),
            [outcome.item, compared(outcome.item.scene)] if compared else [outcome.item],
            outcome.truth,
        )
        for received_ns, outcome in stream
    )
    scored = (frame for frame in frames if not np.isnan(frame.truth[STEPS]).all())
    for _, clip in itertools.groupby(scored, lambda frame: frame.clip):
        for some in batches(clip, lambda frame: frame.results[0]):
            yield _stacked(some, stamped=timeline.is_bag)


def _stacked(frames: Sequence[_Frame], *, stamped: bool) -> ForecastBatch:
    clips, seconds, results, truths = zip(*frames, strict=True)
    scenes: list[Scene] = [first.scene for first, *_ in results]
    sizes = [len(scene.tracks.ids) for scene in scenes]

    def level(moments: Iterable[Floats]) -> Floats:
        return _as_rows(map(Scene.to_gravity_frame, scenes, moments))

    ours, *theirs = (
        (level(positions), _as_rows(radii))
        for model in zip(*results, strict=True)
        for positions, radii in [zip(*map(_of_the_tracked, model), strict=True)]
    )
    return ForecastBatch(
        level(scene.tracks.window for scene in scenes),
        *ours,
        level(truths),
        people=np.concatenate([scene.tracks.ids for scene in scenes]),
        times=np.repeat(seconds, sizes),
        clip=clips[0],
        stamps=np.repeat([scene.stamp_ns for scene in scenes], sizes) if stamped else None,
        others={COMPARED: Prediction(*theirs[0])} if theirs else {},
    )


def _of_the_tracked(result: Result) -> tuple[Floats, Floats]:
    tracked = ~result.lost if len(result.scene.lost.ids) else slice(None)
    return result.positions[:, tracked], result.radii[:, tracked]
