"""Forecasting someone who has been seen for less than a whole window."""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS

ROUNDING = 1e-6  # seconds
SETTLING = 0.04  # seconds; a velocity measured over less is mostly jitter, and is toned down


def extend_back(window: Floats, ages: Floats) -> Floats:
    """Window (T, P, J, 3), in which each person holds their first pose until `ages` seconds ago.

    That would read as a sudden start. Instead they glide in at the velocity seen since.
    """
    before = np.maximum(np.arange(len(window))[::-1, None] / FPS - ages, 0)
    velocity = (window[-1] - window[0]).mean(-2) / np.maximum(ages, SETTLING)[:, None]
    extended: Floats = window - (before[..., None] * velocity)[:, :, None]
    return extended


def network_input(
    window: Floats, unseen: Floats, ages: Floats, *, gaps: bool
) -> tuple[Floats, Floats | None]:
    """A model with `gaps` is told who has only just come. Any other is shown them gliding in."""
    if not np.count_nonzero(ages < (len(window) - 1) / FPS - ROUNDING):
        return window, unseen if gaps else None
    if not gaps:
        return extend_back(window, ages), None
    before = np.arange(len(window))[::-1, None] / FPS > ages + ROUNDING
    return window, np.maximum(unseen, before[..., None])
