"""What a forecasting model's file says about itself."""

from typing import Any

import numpy as np
from msgspec import Struct

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.runtime.model_file import GAPS_FORMAT, MODEL_FORMAT, WEIGHTS
from pose_forecast_node.skeleton.body import Skeleton

FPS = 25
HORIZON = 25
STEP_TIMES = np.arange(1, HORIZON + 1) / FPS
SHIPPED_MODEL = WEIGHTS / "forecaster.onnx"
FIRST_MODEL = WEIGHTS / "forecaster_v1.onnx"  # learning files of format 1 are bound to it


class Calibration(Struct, frozen=True):
    """Turns the network's radii into ones with a measured coverage."""

    levels: list[float]
    scales: list[list[float]]  # (levels, HORIZON) factors
    # (history, HORIZON) metres to add after 1, 2, ... frames seen. Empty for a model with `gaps`.
    newcomer: list[list[float]]

    def scale_for(self, coverage: float) -> Floats:
        """(HORIZON,) factors."""
        if not self.levels[0] <= coverage <= self.levels[-1]:
            raise InputError(
                f"coverage must be from {self.levels[0]} to {self.levels[-1]}, not {coverage}."
            )
        # Radii grow about linearly with the logarithm of the share missed.
        at, known = -np.log1p(-coverage), -np.log1p(-np.array(self.levels))
        return np.array([np.interp(at, known, step) for step in np.transpose(self.scales)], "f4")


class ModelInfo(Struct, frozen=True, kw_only=True):
    """A model's skeleton, frames of history, and calibration of its radii."""

    format: int = MODEL_FORMAT
    skeleton: Skeleton
    history: int
    fixed_frame: bool = (
        True  # False: it works in the paper's hip frame, and cannot say where people go
    )
    calibration: Calibration
    network: dict[str, Any]  # what training needs to rebuild the network from the file
    notes: dict[str, Any] = {}

    @property
    def gaps(self) -> bool:
        """Whether each joint of the input has a fourth number: seconds since it was measured."""
        return self.format >= GAPS_FORMAT
