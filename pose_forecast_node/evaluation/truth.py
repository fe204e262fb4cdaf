"""What people did after each forecast, worked out for many frames at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from pose_forecast_node.learning.ground_truth import LENGTH, WithGroundTruth, truths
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
    """Each result, in order, with the second of motion that followed it."""
    for _, segment in itertools.groupby(results, lambda result: result.scene.segment):
        waiting: list[Result] = []
        for batch in batches(segment, lambda result: result):
            waiting += batch
            latest = waiting[-1].scene.seconds - LENGTH
            known = sum(result.scene.seconds <= latest for result in waiting)
            yield from _resolve(waiting, known)
            del waiting[:known]
        yield from _resolve(waiting, len(waiting))


def _resolve(results: Sequence[Result], count: int) -> Iterator[WithGroundTruth[Result]]:
    known = truths([result.scene for result in results], count)
    return (WithGroundTruth(result, *truth) for result, truth in zip(results, known, strict=False))
