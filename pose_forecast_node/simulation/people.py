"""A made-up scene for the demo, the benchmarks and the tests. It is not real motion."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

STRIDE_LENGTH = 1.3  # metres covered by two steps
LOOP = 12.0  # seconds
# Seconds into the loop; angle round the person's own circle, in turns; how far the arm reaches.
_SCRIPT = np.array(
    [[0, 0, 0], [0.6, 0.015, 0], [1.6, 0.13, 0], [3.6, 0.39, 0], [4.8, 0.49, 0.1], [5.6, 0.5, 1],
     [6.4, 0.5, 1], [7.2, 0.51, 0.1], [8.4, 0.61, 0], [10.4, 0.87, 0], [11.4, 0.985, 0], [12, 1, 0]]
)  # fmt: skip
_RADIUS = 1.3


def two_people_meeting(
    seconds: float, fps: float = FPS, seed: int = 0, noise: float = 0.002
) -> Floats:
    """(frames, 2, 13, 3): each walks a circle; where they meet they stop and reach out a hand."""
    rng = np.random.default_rng(seed)
    times = np.arange(round(seconds * fps)) / fps + rng.uniform(0, LOOP) * bool(seed)
    first, second = _circling(times), _circling(times + 0.15) * np.array([-1, -1, 1]) * 0.95
    scene = np.stack([first, second], 1)
    noisy: Floats = scene + rng.normal(0, noise, scene.shape)
    return noisy


def crowd(people: int, seconds: float, fps: float = FPS, seed: int = 0) -> Floats:
    """(frames, people, 13, 3): such pairs, four metres apart."""
    pairs = [
        two_people_meeting(seconds, fps, seed + index) + np.array([0, 4.0 * index, 0])
        for index in range(people // 2 + 1)
    ]
    return np.concatenate(pairs, 1)[:, :people]


def _circling(times: Floats) -> Floats:
    script = PchipInterpolator(_SCRIPT[:, 0], _SCRIPT[:, 1:])
    turns, reach = script(times % LOOP).T
    angle = 2 * np.pi * (turns + times // LOOP)
    speed = 2 * np.pi * _RADIUS * script(times % LOOP, 1)[:, 0]
    body = _gait(2 * np.pi * angle * _RADIUS / STRIDE_LENGTH, speed, reach)
    # Complex numbers turn the body to face along its path.
    place = _RADIUS * np.exp(1j * angle) + (_RADIUS + 0.25 + 0.5j)
    ground = place[:, None] + (body[..., 0] + 1j * body[..., 1]) * 1j * np.exp(1j * angle)[:, None]
    return np.stack([ground.real, ground.imag, body[..., 2]], -1)


def _gait(phase: Floats, speed: Floats, reach: Floats) -> Floats:
    """(frames, 13, 3) facing +x, feet on the floor."""
    vigour = np.minimum(speed, 1.2)
    pitches = {}  # radians forward from hanging straight down
    for side, sign in (("left", 1), ("right", -1)):
        swing = sign * np.sin(phase) * vigour
        thigh = 0.36 * swing + 0.12 * vigour
        bend = vigour * (0.15 + 0.85 * ((1 + sign * np.cos(phase + 0.35)) / 2) ** 3)
        raised = reach * (side == "right")
        pitches[f"{side}_knee"], pitches[f"{side}_ankle"] = thigh, thigh - bend
        pitches[f"{side}_elbow"] = -0.25 * swing + 0.9 * raised
        pitches[f"{side}_wrist"] = 0.3 - 0.35 * swing + 1.2 * raised
    angles = np.stack([pitches[child] for _, child in BODY_13.limbs], 1)
    rest = BODY_13.limb_vectors @ BODY_13.rest_pose
    limbs = norm(rest)[:, None] * np.stack([np.sin(angles), 0 * angles, -np.cos(angles)], -1)
    poses: Floats = BODY_13.rest_pose + BODY_13.limb_carries @ (limbs - rest)
    poses[..., 2] += (0.92 - 0.02 * vigour * (1 - np.cos(2 * phase)))[:, None]
    return poses
