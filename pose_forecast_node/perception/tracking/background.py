"""What a camera that stands still sees when nobody is there."""

import math
from collections.abc import Callable

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.perception.sources.depth_view import MAX_RANGE, DepthView
from pose_forecast_node.skeleton.geometry import norm

MAX_SHIFT, MAX_TURN = 0.02, math.radians(0.5)  # metres and radians, within which it stands still
SETTLING_TIME = 0.5  # seconds of standing still, in which the background is learned
FAR = 8.0  # metres, for all that is further off or never gives a reading
# A reading differs by more than noise beyond so many metres, so many for each square metre of
# depth (as stereo's error grows), and so many of that pixel's own mean deviations.
MARGIN, MARGIN_GROWTH, DEVIATIONS = 0.1, 0.01, 4
SLOWEST_RATE = 0.01  # share of a reading that goes into the mean
UNCOVERING_FRAMES = 3

Explainer = Callable[[Floats], tuple[Mask, Mask]]
"""Of points (N, 3): those that belong to someone or something known, and those that surely do."""


class Background:
    """The depth (H, W) behind everything that moves, in metres. Time never adds anything to it.

    What the robot or a person with a skeleton brings along and leaves does become part of it.
    """

    def __init__(self, view: DepthView, now: float) -> None:
        self._pose, self._since, self._frames = view.pose, now, 0
        self.settled = False
        self._depths, self._deviations = np.zeros((2, *view.depths.shape), np.float32)
        self._further_for = np.zeros(view.depths.shape, np.int32)
        self._void = np.ones(view.depths.shape, bool)
        self._intruded = np.zeros(view.depths.shape, bool)

    def holds_for(self, view: DepthView) -> bool:
        """False once the camera has moved."""
        shift = norm((view.pose - self._pose)[:3].T)
        same_size = view.depths.shape == self._depths.shape
        return bool(same_size and shift[3] < MAX_SHIFT and shift[:3].max() < MAX_TURN)

    def update(self, view: DepthView, now: float, explain: Explainer) -> Mask:
        """Returns the pixels (H, W) in which something unknown is in front of the background."""
        known, depths, read = self._depths, np.minimum(view.depths, FAR), view.depths > 0
        self._frames += 1
        if not self.settled:
            np.copyto(known, depths, where=self._void)
            self._void &= ~read
            self.settled = now - self._since > SETTLING_TIME
        np.copyto(known, FAR, where=self._void & ~read)
        margin = MARGIN + MARGIN_GROWTH * known * known + DEVIATIONS * self._deviations
        change = (depths - known) * read
        # Twice the margin, or the furthest of all noise would become the background.
        nearer, further = change < -margin, change > 2 * margin
        self._further_for = (self._further_for + 1) * further
        rate = (read & ~nearer & ~further) * np.float32(max(1 / self._frames, SLOWEST_RATE))
        known += rate * change
        self._deviations += rate * (np.abs(change) - self._deviations)
        np.copyto(known, depths, where=self._further_for >= UNCOVERING_FRAMES)

        self._intruded &= nearer | ~read
        nearer &= depths < MAX_RANGE
        unknown, brought = np.zeros_like(nearer), nearer.copy()
        if self.settled and nearer.any():
            explained, brought[nearer] = explain(view.points(nearer))
            unknown[nearer] = ~explained
        # Someone who passes in front of an intruder must not make them part of the background.
        np.copyto(known, depths, where=brought & ~self._intruded)
        self._intruded |= unknown
        return unknown

    def blanked(self, view: DepthView) -> Mask:
        """Pixels (H, W) that should have a reading, and have none. Black cloth can do that."""
        return np.asarray((view.depths == 0) & (self._depths < MAX_RANGE))
