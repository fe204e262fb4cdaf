"""Holds each forecast until what really happened is known."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise
from typing import Generic, TypeVar

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import STEP_TIMES
from pose_forecast_node.perception.tracking.scene import Scene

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
        scenes = list(dropwhile(lambda scene: scene is not start, self._scenes))
        return WithGroundTruth(item, *next(truths(scenes, 1)))


def truths(scenes: Sequence[Scene], count: int) -> Iterator[tuple[Floats, Mask]]:
    """`truth` and `unbroken` for the first `count` scenes of a segment.

    A row is one person in one frame.
    """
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
    unbroken = ages[row_of[above[-1], people]] >= LENGTH - 1e-6
    for start, end in pairwise(ends[: count + 1]):
        yield truth[:, start:end], unbroken[start:end]
