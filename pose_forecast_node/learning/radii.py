"""Scales each joint's radius until it is missed, on this site, as often as was asked for."""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.skeleton.geometry import interpolation_weights

KNOTS = [0, 4, 9, 14, 19, 24]  # the steps at which a forecast is checked
BETWEEN_KNOTS = interpolation_weights(np.arange(HORIZON, dtype=float), np.array(KNOTS, float))
LIMITS = np.log([0.4, 3.0])
# Change in log radius for a miss. It starts larger, and halves its excess in SETTLING samples.
FIRST_RATE, RATE, SETTLING = 0.12, 0.02, 500
SHARED = 0.5  # how much of a joint's miss is put down to the whole body
CAUTION = 0.85  # misses come in bursts, so it aims at this share of those allowed


class RadiusScales:
    """Tracks a quantile of the errors, apart for familiar and unfamiliar motion."""

    def __init__(self, joints: int, coverage: float) -> None:
        self._allowed = CAUTION * (1 - coverage)
        self.logs = np.zeros((2, 2, len(KNOTS), joints))
        """Without and with the correction; for unfamiliar and familiar motion."""

    def at_knots(self, corrected: bool, sure: Floats) -> Floats:
        """(KNOTS, P, J) logarithms. `sure` (P, J) runs from 0 for unfamiliar to 1 for familiar."""
        unfamiliar, familiar = self.logs[int(corrected), :, :, None]
        # Unfamiliar motion never gets less than the model's own radius, nor than the familiar.
        wide = np.maximum(unfamiliar, familiar)
        logs: Floats = wide + (familiar - wide) * sure
        return logs

    def update(
        self, corrected: bool, missed: Mask, known: Mask, sure: Floats, samples: int
    ) -> None:
        """`missed` and `known` are (KNOTS, P, J)."""
        excess = (missed - self._allowed) * known
        body = excess.sum(2, keepdims=True) / np.maximum(known.sum(2, keepdims=True), 1)
        excess += SHARED * (body * known - excess)
        rate = RATE + (FIRST_RATE - RATE) / (1 + samples / SETTLING)
        logs, familiar = self.logs[int(corrected)], (excess * sure).sum(1)
        logs[0] = np.clip(logs[0] + rate * (excess.sum(1) - familiar), 0, LIMITS[1])
        logs[1] = np.clip(logs[1] + rate * familiar, *LIMITS)
