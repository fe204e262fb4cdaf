"""Holds each forecast until what really happened is known."""

from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.forecast.model_info import STEP_TIMES
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.skeleton.geometry import resample

T = TypeVar("T")

MAX_GAP = 0.25  # seconds between frames, beyond which the motion between them is not known
LENGTH = float(STEP_TIMES[-1])  # seconds that a forecast covers


@dataclass(frozen=True)
class WithGroundTruth(Generic[T]):
    """A forecast, and the second of motion that followed it."""

    item: T
    truth: Floats
    """(HORIZON, P, J, 3) as measured; NaN where unseen."""
    unbroken: Mask
    """(P,): followed for the whole second, with no leap to somewhere else."""


class GroundTruthBuffer(Generic[T]):
    """Keeps a second of scenes, and pairs each forecast with them."""

    def __init__(self) -> None:
        self._scenes: deque[Scene] = deque()
        self._waiting: deque[tuple[Scene, T]] = deque()

    def advance(self, scene: Scene, item: T | None) -> list[WithGroundTruth[T]]:
        """Takes each scene in turn, with its forecast if that is of interest."""
        broken = self._scenes and self._scenes[-1].segment != scene.segment
        outcomes = self.finish() if broken else []
        self._scenes.append(scene)
        while self._waiting and self._waiting[0][0].seconds + LENGTH <= scene.seconds + 1e-9:
            outcomes.append(self._resolve_oldest())
        if item is not None:
            self._waiting.append((scene, item))
        oldest = self._waiting[0][0] if self._waiting else scene
        while self._scenes[0] is not oldest:
            self._scenes.popleft()
        return outcomes

    def finish(self) -> list[WithGroundTruth[T]]:
        """Everything still waiting, with as much of its truth as there is."""
        outcomes = [self._resolve_oldest() for _ in range(len(self._waiting))]
        self._scenes.clear()
        return outcomes

    def _resolve_oldest(self) -> WithGroundTruth[T]:
        start, item = self._waiting.popleft()
        ids, last = start.tracks.ids, self._scenes[-1]
        times = np.array([scene.seconds for scene in self._scenes])
        poses = np.array([_for(ids, s.tracks.ids, s.tracks.measured) for s in self._scenes])
        if any(len(scene.lost.ids) for scene in self._scenes):
            # Someone new may be given a lost person's id, and is no truth for their forecast.
            lost = [(ids[:, None] == scene.lost.ids).any(1) for scene in self._scenes]
            poses[np.logical_or.accumulate(lost)] = np.nan
        wanted = start.seconds + STEP_TIMES
        truth = resample(wanted, times, poses)
        gaps = np.concatenate([[0], times[1:] - times[:-1], [np.inf]])
        truth[gaps[times.searchsorted(wanted - 1e-6)] > MAX_GAP] = np.nan
        unbroken = _for(ids, last.tracks.ids, last.tracks.ages) >= LENGTH - 1e-6
        return WithGroundTruth(item, truth, unbroken)


def _for(wanted: Ints, ids: Ints, values: Floats) -> Floats:
    """The rows of `values` that belong to the `wanted` ids, NaN for those absent."""
    if wanted.tobytes() == ids.tobytes():
        return values
    rows = np.full((len(wanted), *values.shape[1:]), np.nan)
    here, there = np.nonzero(wanted[:, None] == ids)
    rows[here] = values[there]
    return rows
