"""Which recorded task each person is doing, and how far through it they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.errors import InputError
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.warping import distances
from pose_forecast_node.forecast.model_info import FPS

MAX_TASK_SECONDS = 1200  # of all recordings together
MATCH_SECONDS = 1.0  # seconds of recent motion that are matched
MIN_WATCHED = 0.6  # seconds
PACE_PENALTY = 0.01  # metres, for each frame that the person is not at the recording's pace
MIN_PACE = 0.4
MIN_GAIN = 0.1  # share by which following a task must fit better than any one pose of it


class Progress(NamedTuple):
    """One person's task by its index, the share done, and the seconds left."""

    task: int
    """Index into the names, or -1 for none of them."""
    progress: float
    """From 0 to 1. NaN with no task, as is the time left."""
    time_left: float
    distance: float
    """How well the best task fits, in the embedding's metres."""


@dataclass
class _Watch:
    ticks: int
    started: float
    costs: Floats
    """For each recorded frame, the recent mean distance of the best way to have reached it."""
    paces: Floats
    held: Floats
    """The same, had the person held that frame's pose throughout."""
    task: int = -1


class TaskMatcher:
    """Time warping that runs as frames arrive, forgets, and may start anywhere in any task."""

    def __init__(self, tasks: Mapping[str, Sequence[PoseSequence]], tolerance: float) -> None:
        self.names, self._tolerance = sorted(tasks), tolerance
        takes = [(index, take) for index, name in enumerate(self.names) for take in tasks[name]]
        if sum(len(take) for _, take in takes) > MAX_TASK_SECONDS * FPS:
            raise InputError("The tasks' recordings last over 20 minutes in all. Keep fewer takes.")
        self._embeddings = np.concatenate([take.smoothed() for _, take in takes])
        lengths = [len(take) for _, take in takes]
        self._task = np.repeat([index for index, _ in takes], lengths)
        self._frame = np.concatenate([np.arange(length) for length in lengths])
        self._length = np.repeat(lengths, lengths)
        self._squared = (self._embeddings**2).sum(1)
        self._starts = np.flatnonzero(self._frame == 0)
        self._moved = np.minimum(self._frame, [[1], [2]]).astype("f4")
        self._watches: dict[int, _Watch] = {}

    def forget(self) -> None:
        self._watches = {}

    def update(self, seconds: float, ids: Ints, embeddings: Floats) -> list[Progress]:
        """Call with each frame, at any rate. An embedding of NaN is someone not in view."""
        known, self._watches = self._watches, {}
        answers = []
        for person, embedding in zip(ids.tolist(), embeddings, strict=True):
            if np.isnan(embedding).any():
                answers.append(Progress(-1, np.nan, np.nan, np.nan))
                continue
            blank = np.zeros(len(self._frame), "f4")
            watch = known.get(person) or _Watch(0, seconds, blank, blank + 1, blank)
            self._watches[person] = watch
            due = int((seconds - watch.started) * FPS + 1.001) - watch.ticks
            if due > 0:
                apart = distances(embedding[None], self._embeddings, self._squared)[0]
                for _ in range(due):
                    self._tick(watch, apart)
            answers.append(self._answer(watch))
        return answers

    def _tick(self, watch: _Watch, apart: Floats) -> None:
        watch.ticks += 1
        fresh = max(1 / watch.ticks, 1 / (MATCH_SECONDS * FPS))
        # Each frame is reached by staying on it, from the one before, or from two before.
        stay, penalty = watch.costs, np.float32(fresh * PACE_PENALTY)
        step = self._one_before(stay)
        skip = self._one_before(step) + penalty
        cheapest = np.minimum(np.minimum(stay + penalty, step), skip)
        stepped = self._one_before(watch.paces)
        stays = (1 - fresh) * watch.paces
        steps = (1 - fresh) * stepped + fresh * self._moved[0]
        skips = (1 - fresh) * self._one_before(stepped) + fresh * self._moved[1]
        watch.paces = np.where(step == cheapest, steps, np.where(skip == cheapest, skips, stays))
        watch.costs = (1 - fresh) * cheapest + fresh * apart
        watch.held = (1 - fresh) * watch.held + fresh * apart

    def _one_before(self, values: Floats) -> Floats:
        """For each recorded frame, the value of the one before it within its own take."""
        before = np.empty_like(values)
        before[1:], before[self._starts] = values[:-1], values[self._starts]
        return before

    def _answer(self, watch: _Watch) -> Progress:
        best = int(watch.costs.argmin())
        distance, pace = float(watch.costs[best]), float(watch.paces[best])
        # Someone frozen in a pose that a task passes through is not doing that task.
        fits = watch.ticks >= MIN_WATCHED * FPS and distance <= self._tolerance and pace >= MIN_PACE
        # Most tasks have a pose much like standing. To begin one, a person must move as it does.
        begun = watch.task == self._task[best] or distance < (1 - MIN_GAIN) * watch.held.min()
        watch.task = int(self._task[best]) if fits and begun else -1
        if watch.task < 0:
            return Progress(-1, np.nan, np.nan, distance)
        done, last = int(self._frame[best]), max(int(self._length[best]) - 1, 1)
        return Progress(watch.task, done / last, (last - done) / FPS / pace, distance)
