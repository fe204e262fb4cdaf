"""What a robot can assume with no model. Each takes a window (T, ..., 3) and gives (25, ..., 3)."""

from collections.abc import Callable, Mapping

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.forecast.model_info import HORIZON


def hold_still(window: Floats) -> Floats:
    return np.broadcast_to(window[-1], (HORIZON, *window.shape[1:]))


def constant_velocity(window: Floats) -> Floats:
    """Every joint repeats its last step."""
    future: Floats = window[-1] + np.multiply.outer(
        np.arange(1, HORIZON + 1), window[-1] - window[-2]
    )
    return future


BASELINES: Mapping[str, Callable[[Floats], Floats]] = {
    "hold_still": hold_still,
    "constant_velocity": constant_velocity,
}
