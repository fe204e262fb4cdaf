"""Puts any pose on one standard body, with its position and orientation taken away.

Joint positions show where each bone points but not how it is twisted, so a joint's rotation is
kept as its bone's direction in the torso's frame. That has no singularity at a straight limb.
"""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import BODY_13, TORSO
from pose_forecast_node.skeleton.geometry import norm, rigid_fit

_mean, _beyond = BODY_13.mean_of, BODY_13.beyond
_SPINE, _HIPS, _SHOULDERS = range(3)
BONES = np.array(
    [
        BODY_13.spine,
        _mean("left_hip") - _mean("right_hip"),
        _mean("left_shoulder") - _mean("right_shoulder"),
        _mean("head") - _mean("left_shoulder", "right_shoulder"),
        *BODY_13.limb_vectors,
    ]
)
"""(12, 13): each bone's vector from the joints."""
KINEMATICS = np.column_stack(
    [
        1 - _beyond("left_hip", "right_hip"),
        (_beyond("left_hip") - _beyond("right_hip")) / 2,
        (_beyond("left_shoulder") - _beyond("right_shoulder")) / 2,
        _mean("head"),
        BODY_13.limb_carries,
    ]
)
"""(13, 12): the joints from the bones' vectors, with the pelvis at the origin."""
# Metres. All but the head's are those of one Human3.6M skeleton.
LENGTHS = np.array([0.49, 0.266, 0.302, 0.2, *np.repeat([0.279, 0.252, 0.443, 0.454], 2)], "f4")
STANDARD_BODY = KINEMATICS * LENGTHS
"""(13, 12): the normalised pose from the bones' directions."""

_CORE = BODY_13.indices("head", *TORSO)
_AT_EASE = BONES @ BODY_13.rest_pose / norm(BONES @ BODY_13.rest_pose)[:, None]


def normalize(poses: Floats) -> Floats:
    """(..., 13, 3) with the pelvis at the origin, the spine along z, facing +x."""
    normalised: Floats = STANDARD_BODY @ bone_directions(poses)[0]
    return normalised


def bone_directions(poses: Floats) -> tuple[Floats, Floats]:
    """Unit vectors (..., 12, 3) in the torso's frame, and that frame's axes as columns (..., 3, 3).

    A bone with an unseen end is as in someone at ease. Too little of the torso gives NaN.
    """
    complete = bool(np.isfinite(poses).all())
    bones = BONES @ poses if complete else _bones_with_gaps(poses)
    lengths = norm(bones)[..., None]
    units = bones / np.where(lengths > 0, lengths, np.nan)
    up = units[..., _SPINE, :]
    left = units[..., _HIPS, :] + units[..., _SHOULDERS, :]
    left = left - up * (left * up).sum(-1, keepdims=True)
    left /= np.where((size := norm(left)[..., None]) > 1e-6, size, np.nan)
    forward = left[..., [1, 2, 0]] * up[..., [2, 0, 1]] - left[..., [2, 0, 1]] * up[..., [1, 2, 0]]
    axes = np.stack([forward, left, up], -1)
    directions = units @ axes
    if np.isnan(directions).any():
        at_ease = _AT_EASE + 0 * forward[..., None, :]  # NaN where there is no frame
        directions = np.where(np.isnan(directions), at_ease, directions)
    return directions, axes


def _bones_with_gaps(poses: Floats) -> Floats:
    """An unseen head, shoulder or hip is placed by the others, if three of the five are seen."""
    poses = np.where(np.isfinite(poses).all(-1, keepdims=True), poses, np.nan)
    core = poses[..., _CORE, :]
    enough = (~np.isnan(core[..., :1])).sum(-2, keepdims=True) >= 3
    # Scaled to the person, so that the guess does not depend on their size or unit.
    rest = BODY_13.rest_pose[_CORE]
    spans = [norm(p[..., None, :] - p[..., None, :, :]) for p in (core, rest + 0 * core)]
    theirs, ours = (np.nansum(span, (-1, -2), keepdims=True) for span in spans)
    guess = rigid_fit(rest * theirs / np.maximum(ours, 1e-9), core)
    poses[..., _CORE, :] = np.where(np.isnan(core) & enough, guess, core)
    unknown = np.abs(BONES) @ np.isnan(poses) > 0
    bones: Floats = np.where(unknown, np.nan, BONES @ np.nan_to_num(poses))
    return bones
