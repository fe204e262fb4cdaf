"""Errors of forecasts at the four horizons that are reported."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import STEP_TIMES
from pose_forecast_node.skeleton.geometry import norm, rigid_fit

STEPS = [4, 9, 14, 24]
HORIZONS = [str(round(1000 * time)) for time in STEP_TIMES[STEPS]]
# A joint is at an onset if it stayed this near, in metres, and within a second goes this far.
AT_REST, SETS_OFF = 0.05, 0.2


def onsets(window: Floats, truth: Floats) -> Mask:
    """(..., J): the joints that rest through the window (frames, ..., J, 3), and then set off."""
    resting = (norm(window - window[-1]) < AT_REST).all(0)
    return np.asarray(resting & (norm(truth - window[-1]) > SETS_OFF).any(0))


def aligned_errors(poses: Floats, truth: Floats) -> Floats:
    """Joint distances (..., J) after turning and moving each pose onto its truth."""
    errors = norm(rigid_fit(poses, truth) - truth)
    return np.where((~np.isnan(errors)).sum(-1, keepdims=True) >= 3, errors, np.nan)


@dataclass
class Mean:
    """A running mean for each horizon, leaving out NaN."""

    total: Floats = field(default_factory=lambda: np.zeros(len(STEPS)))
    count: Floats = field(default_factory=lambda: np.zeros(len(STEPS)))

    def add(self, values: Floats) -> None:
        """`values` is (horizons, ...)."""
        flat = values.reshape(len(STEPS), -1)
        self.total += np.nansum(flat, 1, float)
        self.count += (~np.isnan(flat)).sum(1)

    def merge(self, other: "Mean") -> None:
        self.total += other.total
        self.count += other.count

    def by_horizon(self, scale: float, digits: int) -> dict[str, float | None]:
        return {
            horizon: round(float(scale * total / count), digits) if count else None
            for horizon, total, count in zip(HORIZONS, self.total, self.count, strict=True)
        }


@dataclass
class Errors:
    """Running means of joint error, as it is and after alignment. Metres."""

    mpjpe: Mean = field(default_factory=Mean)
    ame: Mean = field(default_factory=Mean)

    def add(self, positions: Floats, truth: Floats) -> None:
        self.mpjpe.add(norm(positions - truth))
        self.ame.add(aligned_errors(positions, truth))

    def summary(self) -> dict[str, Any]:
        return {"mpjpe_mm": self.mpjpe.by_horizon(1000, 2), "ame_mm": self.ame.by_horizon(1000, 2)}
