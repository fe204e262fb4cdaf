"""Gives measured limbs a length that the person could have.

An elbow or knee is the joint that images and depth get most wrong: it is often seen end on, or
hidden by the forearm. So it gives way, and wrists and ankles stay where they were measured.
"""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

SLACK = 0.12  # how far a limb may be from the usual proportion to the torso
_REST = BODY_13.rest_pose
_CHAINS = [
    BODY_13.indices(root, middle, end)
    for root, middle in BODY_13.limbs
    for parent, end in BODY_13.limbs
    if parent == middle
]


def with_whole_limbs(joints: Floats) -> Floats:
    """(13, 3) in an optical frame, NaN where unseen."""
    torso = norm(np.array([joints[1] - joints[7], joints[2] - joints[8]])).mean()
    size = 1.0 if np.isnan(torso) else np.clip(torso / norm(_REST[1] - _REST[7]), 0.6, 1.15)
    joints = joints.copy()
    for chain in _CHAINS:
        root, middle, end = joints[chain]
        if np.isnan(root + middle).any():
            continue
        usual = size * norm(np.diff(_REST[chain], axis=0))
        upper, lower = np.clip(
            norm(np.diff(joints[chain], axis=0)), (1 - SLACK) * usual, (1 + SLACK) * usual
        )
        if np.isnan(end).any():
            joints[chain[1]] = _along_ray(root, middle, upper)
        else:
            joints[chain[1]] = _between(root, middle, end, upper, lower)
    return joints


def _along_ray(root: Floats, joint: Floats, length: float) -> Floats:
    """Where the joint's line of sight comes nearest to being `length` from the root."""
    ray = joint / norm(joint)
    nearest = root @ ray
    depth = np.sqrt(np.maximum(length**2 - norm(root - nearest * ray) ** 2, 0))
    placed: Floats = ray * (nearest + np.copysign(depth, norm(joint) - nearest))
    return placed


def _between(root: Floats, joint: Floats, end: Floats, upper: float, lower: float) -> Floats:
    """The point nearest to `joint` that is `upper` from the root and `lower` from the end."""
    span = max(float(norm(end - root)), 1e-6)
    axis = (end - root) / span
    if span >= upper + lower:
        straight: Floats = root + axis * span * upper / (upper + lower)
        return straight
    along = np.clip((span**2 + upper**2 - lower**2) / (2 * span), -upper, upper)
    aside = joint - root - axis * (axis @ (joint - root))
    bent: Floats = root + axis * along + aside / (norm(aside) + 1e-9) * np.sqrt(upper**2 - along**2)
    return bent
