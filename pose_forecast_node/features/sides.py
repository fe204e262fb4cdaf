"""Undoes a 2D detector's swaps of left and right, which show as limbs that jump and jump back."""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

# Costs, in the mean jump of a joint as a share of the person's size in the picture.
SWITCH = 0.01
OVERRULE = 0.1  # for each second
MAX_STEP = 0.25  # seconds between two frames, beyond which a jump says nothing
_HALVES = [
    BODY_13.indices(*(f"{side}_{part}" for side in ("left", "right") for part in parts))
    for parts in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
]


def with_steady_sides(times: Floats, keypoints: Floats) -> Floats:
    """One person's pixels (T, 13, 2), NaN where unseen. Arms and legs may swap separately."""
    steady = keypoints.copy()
    rows = np.flatnonzero(np.isfinite(keypoints).any((1, 2)))
    times, keypoints = times[rows], keypoints[rows]
    sizes = picture_sizes(keypoints)
    steps = np.diff(times, prepend=-np.inf)
    for joints in _HALVES:
        given, swapped = keypoints[:, joints], keypoints[:, BODY_13.mirrored[joints]]
        saved = _jumps(given, given) - _jumps(swapped, given)
        saved = np.nan_to_num(saved / np.maximum(sizes, 1e-9)) * (steps <= MAX_STEP)
        overruled = _cheapest_states(SWITCH - saved, OVERRULE * np.minimum(steps, MAX_STEP))
        steady[rows[:, None], joints] = np.where(overruled[:, None, None], swapped, given)
    return steady


def picture_sizes(keypoints: Floats) -> Floats:
    """(T,) the diagonal of the box round each frame's keypoints."""
    return norm(np.fmax.reduce(keypoints, 1) - np.fmin.reduce(keypoints, 1))


def _jumps(points: Floats, before: Floats) -> Floats:
    """(T,) the mean distance from the previous frame of `before`. NaN if no joint is in both."""
    apart = norm(points - np.roll(before, 1, 0))
    counts = np.isfinite(apart).sum(1)
    means: Floats = np.nansum(apart, 1) / np.where(counts, counts, np.nan)
    return means


def _cheapest_states(switching: Floats, overruling: Floats) -> Mask:
    """Viterbi's algorithm, for the costs of changing state at each frame and of being True."""
    no, yes, switches = 0.0, 0.0, []
    for switch, overrule in zip(switching.tolist(), overruling.tolist(), strict=True):
        switches.append((yes + switch < no, no + switch < yes))
        no, yes = min(no, yes + switch), min(yes, no + switch) + overrule
    states, state = [], yes < no
    for switched in reversed(switches):
        states.append(state)
        state = state != switched[state]
    return np.array(states[::-1], bool)
