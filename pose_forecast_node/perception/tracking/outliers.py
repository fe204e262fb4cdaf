"""Faults that show only against where a joint was expected: left-right flips and depth spikes."""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import median_seen, nan_as_zero, norm

SPIKE = 0.22  # metres that a joint may jump relative to the body, plus ...
SPIKE_SPEED = 5.0  # ... this many for each second since it was last seen


def flipped_joints(skeleton: Skeleton, straight: Floats, mirrored: Floats, step: float) -> Mask:
    """(P, J): the upper or lower bodies that fit far better with left and right exchanged.

    `straight` and `mirrored` are each joint's distance from where it was expected, either way.
    """
    gain = straight - 2 * mirrored
    if not np.count_nonzero(gain > 0.05):
        return np.zeros(gain.shape, bool)
    lower = skeleton.beyond("left_hip", "right_hip")
    halves = np.stack([1 - lower, lower]) * (skeleton.mirrored != np.arange(len(skeleton)))
    counted = np.isfinite(gain) @ halves.T
    mean_gain = nan_as_zero(gain) @ halves.T / np.maximum(counted, 1)
    flipped: Mask = ((mean_gain > 0.04 + 0.6 * step) & (counted >= 3)) @ halves > 0
    return flipped


def spiking_joints(errors: Floats, unseen_for: Floats) -> Mask:
    """(P, J): joints that moved faster than a limb can, given errors (P, J, 3) from expected."""
    allowed = SPIKE + SPIKE_SPEED * unseen_for
    if not np.count_nonzero(norm(errors) > allowed):
        return np.zeros(allowed.shape, bool)
    spiking: Mask = norm(errors - shared_error(errors)) > allowed
    return spiking


def shared_error(errors: Floats) -> Floats:
    """(P, 1, 3): how far the body as a whole is from where it was expected."""
    return nan_as_zero(median_seen(errors.swapaxes(1, 2)))[:, None]
