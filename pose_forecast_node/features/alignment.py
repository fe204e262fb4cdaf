"""Which frames of two performances show the same moment."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.errors import InputError
from pose_forecast_node.features.lifting import closest
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.two_views import refine
from pose_forecast_node.features.warping import warp
from pose_forecast_node.skeleton.geometry import norm

MAX_ALIGNED_SECONDS = 3600
ROUGH_FRAMES = 3000
MAX_UNSEEN = 0.5  # seconds from a sighting, within which a video's frame is aligned all the same


class Alignment(NamedTuple):
    """Two sequences, and the rows (steps, 2) of theirs that match."""

    pair: tuple[PoseSequence, PoseSequence]
    steps: Ints

    @property
    def distances(self) -> Floats:
        """(steps,) metres between the matching poses. NaN where the detector missed either."""
        (a, b), (first, second) = self.pair, self.steps.T
        apart = norm(a.embeddings[first] - b.embeddings[second])
        return np.where(a.seen[first] & b.seen[second], apart, np.nan)

    @property
    def mean_distance(self) -> float:
        known = (distances := self.distances)[np.isfinite(distances)]
        return float(known.mean()) if len(known) else np.inf


def align(a: PoseSequence, b: PoseSequence) -> Alignment:
    """From the start of both to the end of both."""
    for sequence in (a, b):
        if (len(sequence) - 1) * sequence.period > MAX_ALIGNED_SECONDS:
            raise InputError(f"{sequence.name} is over an hour long. Align it in parts.")
    a, b = _with_missed_frames(a), _with_missed_frames(b)
    first, second = a.smoothed(), b.smoothed()
    # Two people, or two trackers, differ by a constant posture. One pass is enough to measure it.
    every = max(len(first), len(second)) // ROUGH_FRAMES + 1
    rough = every * warp(first[::every], second[::every])
    steps = warp(first, second + (first[rough[:, 0]] - second[rough[:, 1]]).mean(0))
    lifted = a.keypoints is not None or b.keypoints is not None
    return Alignment((a, b), refine(a, b, steps) if lifted else steps)


def best_alignment(first: Iterable[PoseSequence], second: Iterable[PoseSequence]) -> Alignment:
    """Of whichever two, one from each recording, move most alike."""
    every = itertools.starmap(align, itertools.product(first, second))
    return min(every, key=lambda alignment: alignment.mean_distance)


def _with_missed_frames(one: PoseSequence) -> PoseSequence:
    """The motion goes on while the detector misses it. Such frames hold the nearest pose."""
    if one.keypoints is None:
        return one
    rows = closest(one.all_times, one.times)
    frames = np.flatnonzero(abs(one.all_times - one.times[rows]) <= MAX_UNSEEN)
    held = one[rows[frames]]
    keypoints = np.where(
        (held.frames == frames)[:, None, None], one.keypoints[rows[frames]], np.nan
    )
    return replace(held, times=one.all_times[frames], frames=frames, keypoints=keypoints)
