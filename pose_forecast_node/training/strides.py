"""Lets walkers and runners carry on, by repeating their last step.

A recording ends where its subject leaves the camera's view, so the only fast movers who have a
second of future are those who stop or turn. A network that sees only them expects everyone to.
"""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training.config import Steady

STEP_FRAMES = np.arange(7, 21)  # from a sprint to a stroll
CUT_EVERY, BEFORE_CUT, AFTER_CUT = 6, 20, 45  # frames
SLOWEST_WALK = 0.5  # m/s
SPAN = 10  # frames
FASTEST_TURN, HARDEST_TURN = 1.2, 1.5  # rad/s, and m/s^2 to the side
COMPARED = np.arange(-3, 1)  # frames up to a cut
BLEND = 4.0  # frames in which the mismatch dies away


def walks_on(clip: Floats, skeleton: Skeleton, steady: Steady) -> list[tuple[Floats, float]]:
    """Pieces of a clip (frames, 1, J, 3) that lead up to a straight, steady step, which repeats.

    Each comes with the square of its speed in m/s as a weight: the faster, the more were lost.
    """
    motion = clip[:, 0]
    cuts = np.arange(len(motion) - 1, STEP_FRAMES[-1] - COMPARED[0] - 1, -CUT_EVERY)
    pelvis = skeleton.pelvis @ motion
    earlier, lately = np.diff([pelvis[cuts - back * SPAN, :2] for back in (2, 1, 0)], axis=0)
    # Repeating the mirror image of a turning step would zigzag.
    least_cosine = np.cos(np.radians(steady.turn))
    straight = (earlier * lately).sum(1) > least_cosine * norm(earlier) * norm(lately)
    speeds = norm(lately) * FPS / SPAN
    return [
        (piece[:, None], float(speed**2))
        for cut, speed in zip(cuts[straight] + 1, speeds[straight], strict=True)
        if speed > SLOWEST_WALK
        and (piece := _walk_on(motion[:cut], pelvis[:cut], skeleton, steady)) is not None
    ]


def curved(walk: Floats, skeleton: Skeleton, sharpness: float) -> Floats:
    """A walk (frames, 1, J, 3) bent into an arc. `sharpness` is from -1 to 1, and left above 0."""
    floor = walk[:, 0, :, :2] @ np.array([1, 1j])
    pelvis = floor @ skeleton.pelvis
    strides = np.diff(pelvis, prepend=pelvis[0])
    rate = sharpness * min(FASTEST_TURN, HARDEST_TURN / (np.abs(strides).mean() * FPS))
    turns = np.exp(1j * rate * np.arange(len(walk)) / FPS)
    floor = np.cumsum(strides * turns)[:, None] + (floor - pelvis[:, None]) * turns[:, None]
    return np.stack([floor.real, floor.imag, walk[:, 0, :, 2]], -1)[:, None]


def _walk_on(motion: Floats, pelvis: Floats, skeleton: Skeleton, steady: Steady) -> Floats | None:
    """The next step is the last one's mirror image, moved on by its length."""
    starts = len(motion) - 1 - STEP_FRAMES
    travel = (pelvis[-1] - pelvis[starts]) * [1, 1, 0]
    sideways = np.cross(travel, [0, 0, 1]) / (norm(travel)[:, None] + 1e-9)
    mirrors = np.eye(3) - 2 * sideways[:, :, None] * sideways[:, None]

    def stepped(poses: Floats, index: int) -> Floats:
        origin = pelvis[starts[index]]
        moved = (poses[:, skeleton.mirrored] - origin) @ mirrors[index] + origin + travel[index]
        return np.asarray(moved)

    errors = [
        motion[COMPARED - 1] - stepped(motion[at + COMPARED], i) for i, at in enumerate(starts)
    ]
    best = int(np.argmin(norm(np.array(errors)).mean((1, 2))))
    earlier, lately = (norm(pelvis[at] - pelvis[at - 3]) for at in (starts[best], -1))
    even = abs(lately - earlier) < steady.pace * lately
    if not (even and norm(errors[best]).mean() < steady.mismatch):  # also if a joint is NaN
        return None
    fading = np.exp(-np.arange(1, STEP_FRAMES[best] + 1) / BLEND)[:, None, None]
    steps = [stepped(motion[starts[best] + 1 :], best) + fading * errors[best][-1]]
    while sum(map(len, steps)) < AFTER_CUT:
        steps.append(stepped(steps[-1], best))
    return np.concatenate([motion[-BEFORE_CUT:], *steps])[: BEFORE_CUT + AFTER_CUT]
