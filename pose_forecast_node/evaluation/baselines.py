"""What a robot can assume with no model. Each takes a window (T, ..., 3) and gives (25, ..., 3)."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS, HORIZON

# The Kalman filter's, chosen on a grid for least error on the training motion with tracker faults.
JITTER = 0.01  # metres
ACCELERATION = 8.0  # m/s^2
COASTING = 0.3  # seconds in which a velocity fades to 1/e


def hold_still(window: Floats) -> Floats:
    return np.broadcast_to(window[-1], (HORIZON, *window.shape[1:]))


def constant_velocity(window: Floats) -> Floats:
    """Every joint repeats its last step."""
    future: Floats = window[-1] + np.multiply.outer(
        np.arange(1, HORIZON + 1), window[-1] - window[-2]
    )
    return future


def kalman(window: Floats) -> Floats:
    """A Kalman filter on each joint's position and velocity."""
    return np.tensordot(kalman_weights(len(window), ACCELERATION, COASTING), window, 1)


@cache
def kalman_weights(frames: int, acceleration: float, coasting: float) -> Floats:
    """(25, frames). The filter is linear and its gains ignore the data, so it is one matrix."""
    fade = np.exp(-1 / FPS / coasting)
    motion, push = (
        np.array([[1, coasting * (1 - fade)], [0, fade]]),
        np.array([0.5 / FPS**2, 1 / FPS]),
    )
    samples = np.eye(frames)
    state, uncertainty = np.stack([samples[0], np.zeros(frames)]), np.diag([JITTER**2, 1.0])
    for sample in samples[1:]:
        state, uncertainty = (
            motion @ state,
            motion @ uncertainty @ motion.T + acceleration**2 * np.outer(push, push),
        )
        gain = uncertainty[:, 0] / (uncertainty[0, 0] + JITTER**2)
        state, uncertainty = (
            state + np.outer(gain, sample - state[0]),
            uncertainty - np.outer(gain, uncertainty[0]),
        )
    return np.array([(state := motion @ state)[0] for _ in range(HORIZON)])


BASELINES: Mapping[str, Callable[[Floats], Floats]] = {
    "hold_still": hold_still,
    "constant_velocity": constant_velocity,
    "kalman": kalman,
}
