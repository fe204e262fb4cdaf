"""Steps and jumps take much the same time for everyone, so they show a wrong frame rate."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm

GRAVITY = 9.81
USUAL_STEP, FAST_STEP, SLOW_STEP = 0.6, 0.2, 1.1  # seconds
# m/s of one foot past the other, usually 2 to 4. People who pause between steps still swing fast.
SLOW_SWING, SLOWEST_SWING = 1.5, 1.0
SMOOTHING = 3  # frames over which a speed is taken
APART, STEP_LENGTH, AIRBORNE = 0.15, 0.3, 0.15  # metres
SLOW_FALL = 2.5  # times too slow


class Pace(NamedTuple):
    """Motion that is unlike people's: how many times slower it is, and how that shows."""

    slowness: float
    evidence: str
    beyond_doubt: bool = False


def odd_pace(skeleton: Skeleton, clips: Iterable[Floats], fps: float) -> Pace | None:
    """Clips are (frames, people, J, 3) in metres with z up. Much motion shows nothing."""
    if not {"left_ankle", "right_ankle"} <= set(skeleton.joints):
        return None
    steps: list[Floats] = [np.empty((0, 2))]
    falls = []
    for poses in (clip[:, person] for clip in clips for person in range(clip.shape[1])):
        left, right, left_hip, right_hip = (
            poses[:, joint]
            for joint in skeleton.indices("left_ankle", "right_ankle", "left_hip", "right_hip")
        )
        pelvis = (left_hip + right_hip) / 2
        steps.append(_steps(left - right, left_hip - right_hip, pelvis, fps))
        falls += _falls(np.minimum(left[:, 2], right[:, 2]), pelvis[:, 2], fps)
    if len(timed := np.concatenate(steps)) >= 2:
        step, swing = np.median(timed, axis=0).tolist()
        slow = np.quantile(timed[:, 0], 0.25) > SLOW_STEP and swing < SLOW_SWING
        pace = Pace(step / USUAL_STEP, f"a step takes {step:.2g} s", swing < SLOWEST_SWING)
        return pace if slow or step < FAST_STEP else None
    if falls and (slowness := float(np.sqrt(GRAVITY / max(falls)))) > SLOW_FALL:
        return Pace(slowness, f"a jump falls at {max(falls):.1f} m/s²")
    return None


def _steps(between_feet: Floats, leftward: Floats, pelvis: Floats, fps: float) -> Floats:
    """(steps, 2): the seconds that each took, and the feet's top speed past each other."""
    ahead = between_feet[:, 0] * leftward[:, 1] - between_feet[:, 1] * leftward[:, 0]
    apart = np.flatnonzero(np.abs(ahead) > APART * norm(leftward[:, :2]))
    ends = apart[1:][np.diff(np.sign(ahead[apart])) != 0]
    if len(ends) < 2:
        return np.empty((0, 2))
    before = np.maximum(np.arange(len(ahead)) - SMOOTHING, 0)
    speeds = np.nan_to_num(norm(between_feet - between_feet[before])) * fps / SMOOTHING
    steps = np.column_stack([np.diff(ends) / fps, np.maximum.reduceat(speeds, ends)[:-1]])
    return np.compress(norm(np.diff(pelvis[ends], axis=0)) > STEP_LENGTH, steps, 0)


def _falls(lower_foot: Floats, pelvis: Floats, fps: float) -> list[float]:
    """The acceleration, in m/s², of each flight in which the pelvis follows a parabola."""
    if not (seen := np.isfinite(lower_foot + pelvis)).any():
        return []
    airborne = seen & (lower_foot > np.median(lower_foot[seen]) + AIRBORNE)
    edges = np.flatnonzero(np.diff(airborne, prepend=False, append=False)).reshape(-1, 2)
    falls = []
    for start, end in edges[np.diff(edges)[:, 0] >= 4][:100]:
        times, heights = np.arange(end - start) / fps, pelvis[start:end]
        parabola = np.polyfit(times, heights, 2)
        rise = heights.max() - max(heights[0], heights[-1])
        error = np.abs(np.polyval(parabola, times) - heights).max()
        if rise > 0.04 and error < 0.1 * rise and parabola[0] < 0:
            falls.append(-2 * parabola[0])
    return falls
