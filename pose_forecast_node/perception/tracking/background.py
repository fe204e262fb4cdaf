"""What a camera that stands still sees when nobody is there."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.perception.sources.depth_view import MAX_RANGE, DepthView
from pose_forecast_node.skeleton.geometry import norm

MAX_SHIFT, MAX_TURN = 0.02, math.radians(0.5)  # metres and radians, within which it stands still
SETTLING_TIME, SETTLING_FRAMES = 0.5, 5  # of standing still, in which the background is learned
FAR = 9.0  # metres, for all that is further off or never gives a reading
# A reading differs by more than noise beyond so many metres, plus so much disparity, plus so many
# of that pixel's own mean deviations.
MIN_STEP, MIN_DISPARITY, DEVIATIONS = 0.1, 0.006, 3.5
FIRST_DEVIATION, FIRST_WEIGHT = 0.01, 3  # a noisy camera's, which counts as so many frames
SLOWEST_RATE = 0.01  # share of a reading that goes into the means
UNCOVERING_FRAMES = 3
DULL_PATCH = 9  # pixels
RECENT_RATE = 0.12  # share of a reading that goes into `recent`


class Owners(NamedTuple):
    """Whose each of N points is."""

    explained: Mask
    """The robot's, or at the body of someone tracked."""
    brought: Mask
    """The robot's, or at a skeleton that is being seen."""
    suspect: Mask
    """At a skeleton that has just vanished. If it has become background, that is undone."""


class Background:
    """What is behind all that moves, as disparities (H, W): one over the depth in metres.

    Stereo's noise is even in those. What the robot or someone with a skeleton brings along becomes
    background. Nothing else does, however long it stays.
    """

    def __init__(self, view: DepthView, now: float) -> None:
        self._pose, self._since, shape = view.pose, now, view.depths.shape
        self._frames, self.settled = 0, False
        self._disparities = np.full(shape, 1 / FAR, np.float32)
        self._deviations = np.full(shape, FIRST_DEVIATION, np.float32)
        self._recent, self._behind_void = self._disparities.copy(), self._disparities.copy()
        self._original = np.full(shape, np.inf, np.float32)  # behind what was brought
        self._further_for = np.zeros(shape, np.int32)
        self._void, self._intruded = np.ones(shape, bool), np.zeros(shape, bool)

    def holds_for(self, view: DepthView) -> bool:
        """False once the camera has moved."""
        *turns, shift = norm((view.pose - self._pose)[:3].T).tolist()
        return view.depths.shape == self._void.shape and shift < MAX_SHIFT and max(turns) < MAX_TURN

    def update(self, view: DepthView, now: float, explain: Callable[[Floats], Owners]) -> Mask:
        """Returns the pixels (H, W) in which something unknown is in front of the background."""
        known, read = self._disparities, view.depths > 0
        disparities = np.where(read, 1 / np.clip(view.depths, 0.001, FAR), self._behind_void)
        if not self.settled:
            self._settle(disparities, read, now)
        self._recent += (disparities - self._recent) * read * np.float32(RECENT_RATE)
        margin = MIN_STEP * known * known + MIN_DISPARITY + DEVIATIONS * self._deviations
        change = disparities - known
        # Twice the margin, or the furthest of all noise would become the background.
        nearer, further = change > margin, (change < -2 * margin) & (read | self._void)
        self._further_for += 1
        self._further_for *= further
        self._frames += 1
        alike = (read & ~(nearer | further)).astype(np.float32)
        known += alike * change * max(1 / self._frames, SLOWEST_RATE)
        rate = max(1 / (self._frames + FIRST_WEIGHT), SLOWEST_RATE)
        self._deviations += alike * (np.abs(change) - self._deviations) * rate
        np.copyto(known, disparities, where=self._further_for >= UNCOVERING_FRAMES)

        self._intruded &= nearer | ~read
        # Either in front of the background, or a part of it that was brought.
        asked = (nearer | (known > self._original + margin)) & read & (view.depths < MAX_RANGE)
        if not (self.settled and asked.any()):
            return np.zeros_like(read)
        explained, brought, suspect = masks = np.zeros((3, *read.shape), bool)
        for mask, owned in zip(masks, explain(view.points(asked)), strict=True):
            mask[asked] = owned
        # Someone who passes in front of a shape must not make that part of the background.
        brought &= nearer & ~self._intruded
        np.minimum(self._original, known, out=self._original, where=brought)
        np.minimum(self._original, known, out=known, where=suspect)
        np.copyto(known, disparities, where=brought)
        return np.asarray(asked & nearer & ~explained)

    def keep_out(self, pixels: Mask) -> None:
        """They hold a shape, so stay out of the background until that is seen again."""
        self._intruded |= pixels

    def recent(self, view: DepthView) -> Floats:
        """Depths (H, W) of the last few frames, averaged. 0 where this one has no reading."""
        return np.asarray((view.depths > 0) / self._recent)

    def blanked(self, view: DepthView) -> Mask:
        """Pixels (H, W) that should have a reading, and have none. Black cloth can do that."""
        return np.asarray((view.depths == 0) & ~self._void & (self._disparities > 1 / MAX_RANGE))

    def _settle(self, disparities: Floats, read: Mask, now: float) -> None:
        for mean in (self._disparities, self._recent):
            np.copyto(mean, disparities, where=self._void)
        self._void &= ~read
        if now - self._since > SETTLING_TIME and self._frames >= SETTLING_FRAMES:
            # A small void is a dull patch of what is around it, and may yet give a reading.
            self._behind_void = maximum_filter(self._disparities, DULL_PATCH)
            np.copyto(self._disparities, self._behind_void, where=self._void)
            self.settled = True
