"""Errors of forecasts at the four horizons that are reported."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.forecast.model_info import STEP_TIMES
from pose_forecast_node.skeleton.geometry import norm

STEPS = [4, 9, 14, 24]
HORIZONS = [str(round(1000 * time)) for time in STEP_TIMES[STEPS]]


def aligned_errors(poses: Floats, truth: Floats) -> Floats:
    """Joint distances (..., J) after turning and moving each pose onto its truth, without scaling.

    Written out because SciPy's alignment takes one pose at a time.
    """
    seen = ~np.isnan(truth[..., :1])
    count = np.maximum(seen.sum(-2, keepdims=True), 1)
    ours, theirs = (np.where(seen, points, 0.0) for points in (poses, truth))
    ours, theirs = ((p - p.sum(-2, keepdims=True) / count) * seen for p in (ours, theirs))
    u, _, vt = np.linalg.svd(ours.swapaxes(-1, -2) @ theirs)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]  # a rotation, never a mirror
    return np.where(seen[..., 0] & (count[..., 0] >= 3), norm(ours @ (u @ vt) - theirs), np.nan)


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

    def by_horizon(self, scale: float, digits: int) -> dict[str, float | None]:
        return {
            horizon: round(float(scale * total / count), digits) if count else None
            for horizon, total, count in zip(HORIZONS, self.total, self.count, strict=True)
        }


@dataclass
class Errors:
    mpjpe: Mean = field(default_factory=Mean)
    ame: Mean = field(default_factory=Mean)

    def add(self, positions: Floats, truth: Floats) -> None:
        self.mpjpe.add(norm(positions - truth))
        self.ame.add(aligned_errors(positions, truth))

    def summary(self) -> dict[str, Any]:
        return {"mpjpe_mm": self.mpjpe.by_horizon(1000, 2), "ame_mm": self.ame.by_horizon(1000, 2)}
