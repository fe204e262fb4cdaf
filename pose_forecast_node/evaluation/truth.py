"""What people did after each forecast, worked out for many frames at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from pose_forecast_node.forecast.model_info import STEP_TIMES
from pose_forecast_node.learning.ground_truth import MAX_GAP, WithGroundTruth
from pose_forecast_node.pipeline import Result

T = TypeVar("T")

PEOPLE_AT_ONCE = 256  # rows of a batch: enough to hide Python's cost, and few enough for the cache


def batches(items: Iterable[T], result_of: Callable[[T], Result]) -> Iterator[list[T]]:
    batch, people = [], 0
    for item in items:
        batch.append(item)
        if (people := people + max(len(result_of(item).scene.tracks.ids), 1)) >= PEOPLE_AT_ONCE:
            yield batch
            batch, people = [], 0
    if batch:
        yield batch


def outcomes(results: Iterable[Result]) -> Iterator[WithGroundTruth[Result]]:
    """Each result, in order, with the truth that `GroundTruthBuffer` would give it."""
    for _, segment in itertools.groupby(results, lambda result: result.scene.segment):
        waiting: list[Result] = []
        for batch in batches(segment, lambda result: result):
            waiting += batch
            latest = waiting[-1].scene.seconds - STEP_TIMES[-1]
            known = sum(result.scene.seconds <= latest for result in waiting)
            yield from _resolve(waiting, known)
            del waiting[:known]
        yield from _resolve(waiting, len(waiting))


def _resolve(results: Sequence[Result], count: int) -> Iterator[WithGroundTruth[Result]]:
    """The first `count` of them. A row is one person in one frame."""
    scenes = [result.scene for result in results]
    times, sizes = np.array([s.seconds for s in scenes]), [len(s.tracks.ids) for s in scenes]
    ends, frame_of = np.cumsum([0, *sizes]), np.repeat(np.arange(len(scenes)), sizes)
    ids, person_of = np.unique(np.concatenate([s.tracks.ids for s in scenes]), return_inverse=True)
    # Row -1 stands for someone who is absent.
    absent = np.full((1, *scenes[0].tracks.measured.shape[1:]), np.nan)
    poses = np.concatenate([*(s.tracks.measured for s in scenes), absent])
    ages = np.concatenate([*(s.tracks.ages for s in scenes), [0.0]])
    row_of = np.full((len(scenes), len(ids)), -1)
    row_of[frame_of, person_of] = np.arange(len(frame_of))
    lost = np.zeros(row_of.shape, bool)
    for frame, scene in enumerate(scenes):
        if len(scene.lost.ids):
            lost[frame] = (ids[:, None] == scene.lost.ids).any(1)

    frames, people, losses = frame_of[: ends[count]], person_of[: ends[count]], lost.cumsum(0)
    wanted = times[frames] + STEP_TIMES[:, None]
    position = np.interp(wanted, times, np.arange(len(times)))
    below, above = np.floor(position + 1e-6).astype(int), np.ceil(position - 1e-6).astype(int)
    gaps = np.diff(times, prepend=times[0], append=np.inf)[times.searchsorted(wanted - 1e-6)]
    # Someone new may be given a lost person's id, and is no truth for their forecast.
    known = (gaps <= MAX_GAP) & (losses[above, people] == losses[frames, people])
    before = poses.take(np.where(known, row_of[below, people], -1), 0)
    truth = poses.take(row_of[above, people], 0)
    truth -= before
    truth *= (position - below)[..., None, None]
    truth += before
    unbroken = ages[row_of[above[-1], people]] >= STEP_TIMES[-1] - 1e-6
    for result, (start, end) in zip(results[:count], itertools.pairwise(ends), strict=False):
        yield WithGroundTruth(result, truth[:, start:end], unbroken[start:end])
