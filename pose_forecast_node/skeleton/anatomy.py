"""What a body can look like: rejects joints that cannot be, and guesses those not seen."""

import math
from itertools import filterfalse
from statistics import median_low

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import nan_as_zero, norm

UPRIGHT, STRAIGHT_NECK = 0.6, 0.88  # cosines of the angle from vertical
WALK_SPEED, REACH_SPEED = 1.6, 2.0  # m/s at which an unseen person, or hand, is taken to move
MAX_REACH = 1.7  # metres from the most central joint


class Anatomy:
    """Poses are (P, J, 3), with NaN where unseen."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self._rest = skeleton.rest_pose
        self._starts, self._ends = skeleton.edges.T.copy()
        self._rest_lengths = self._lengths(self._rest[None])[0]
        self._longest = 1.6 * self._rest_lengths + 0.15
        self._touches = np.eye(len(skeleton))[skeleton.edges].sum(1)
        self._limbs = [skeleton.indices(*limb) for limb in skeleton.limbs]
        self._parent = {child: parent for parent, child in self._limbs}
        limb_reach = skeleton.limb_carries @ norm(skeleton.limb_vectors @ self._rest)
        self._apart = norm(self._rest[:, None] - self._rest)
        parts = ("head", "shoulder", "hip", "elbow")
        self._levels = np.array([[j.endswith(part) for j in skeleton.joints] for part in parts])
        self._anchors = np.where(limb_reach > 0, 0.01, 1.0)
        self.guess_error: Floats = 0.3 + limb_reach * np.where(skeleton.legs, 0.7, 1.7)
        """(J,) metres by which a long-unseen joint can be from our guess. Arms swing further."""

    def _lengths(self, poses: Floats) -> Floats:
        return norm(poses.take(self._ends, 1) - poses.take(self._starts, 1))

    def sizes(self, poses: Floats, lines: int = 3) -> list[float]:
        """How many times larger than the rest pose each person is who has `lines` in view."""
        ratios = (self._lengths(poses) / self._rest_lengths).tolist()
        seen = [list(filterfalse(math.isnan, person)) for person in ratios]
        return [median_low(some) for some in seen if len(some) - some.count(0) >= lines]

    def without_impossible(self, poses: Floats) -> Floats:
        """Blanks joints that no body could reach, but always leaves a person one."""
        lengths = self._lengths(poses)
        possible = lengths < self._longest
        if np.count_nonzero(possible) == possible.size:
            return poses
        stretched = (np.isfinite(lengths) @ self._touches > 0) & (possible @ self._touches == 0)
        apart = norm(poses[:, :, None] - poses[:, None])
        unseen = np.isnan(poses[..., 0])
        remoteness = np.where(unseen, np.inf, nan_as_zero(apart).sum(2))
        central = np.arange(len(poses)), remoteness.argmin(1)
        impossible = stretched | (apart[central] > MAX_REACH)
        if not np.count_nonzero(impossible):
            return poses
        impossible[central] &= ~(unseen | impossible).all(1)
        return np.where(impossible[..., None], np.nan, poses)

    def completed(self, poses: Floats, gravity_rotation: Floats | None) -> Floats:
        """Unseen joints put where they would be on someone standing at ease."""
        seen = ~np.isnan(poses[..., 0])
        if seen.all():
            return poses
        upright = np.where(
            seen[..., None], poses if gravity_rotation is None else poses @ gravity_rotation, 0
        )
        rest = self._facing_like(upright, seen)
        weights = (seen * self._anchors + 1e-12)[:, None]
        guess = rest + weights @ (upright - rest) / weights.sum(2, keepdims=True)
        guess = np.where(seen[..., None], upright, guess)
        for parent, child in self._limbs:
            if not seen[:, child].all():
                hanging = guess[:, parent] + rest[:, child] - rest[:, parent]
                guess[:, child] = np.where(seen[:, child, None], guess[:, child], hanging)
        for middle, end in self._limbs:  # an elbow or knee whose far end is in view
            if middle in self._parent and (between := seen[:, end] & ~seen[:, middle]).any():
                guess[between, middle] = (
                    guess[between, self._parent[middle]] + guess[between, end]
                ) / 2
        return guess if gravity_rotation is None else guess @ gravity_rotation.T

    def posture_error(self, poses: Floats) -> Floats:
        """(P, J) metres by which `completed` can be wrong for anyone not seen to be upright.

        It is 0 for those who are. `poses` have z up.
        """
        seen = ~np.isnan(poses[..., 0])
        weights = seen[:, None] * self._levels
        with np.errstate(invalid="ignore"):
            head, shoulders, hips, elbows = np.moveaxis(
                weights @ nan_as_zero(poses) / weights.sum(2, keepdims=True), 1, 0
            )
            spine, neck, arms = (
                line[:, 2] / norm(line)
                for line in (shoulders - hips, head - shoulders, shoulders - elbows)
            )
        # Someone lying down may raise their head, and someone at a bench may lower theirs.
        by_head = (neck > STRAIGHT_NECK) | ((neck > UPRIGHT - 0.1) & (arms > UPRIGHT))
        upright = np.where(np.isnan(spine), by_head, spine > UPRIGHT)
        # A limb can be folded anywhere, so only the torso says where the rest must be.
        torso = seen & self._levels[1:3].any(0)
        anchors = np.where(torso.any(1, keepdims=True), torso, seen)
        reach = np.where(anchors[:, None], self._apart, MAX_REACH).min(2)
        return np.where(upright[:, None] | seen, 0, 0.3 + 1.7 * reach)

    def _facing_like(self, poses: Floats, seen: Mask) -> Floats:
        """The rest pose, turned about z by the left-right pairs that are in view."""
        twins = self.skeleton.mirrored
        weights = (seen & seen[:, twins]) * self._rest[:, 1] * self._anchors
        left = (weights[:, None] @ (poses - poses[:, twins]))[:, 0]
        yaw = np.exp(1j * np.arctan2(-left[:, 0], left[:, 1] + 1e-12))[:, None]
        ground = (self._rest[:, 0] + 1j * self._rest[:, 1]) * yaw
        return np.stack(
            [ground.real, ground.imag, np.broadcast_to(self._rest[:, 2], ground.shape)], -1
        )
