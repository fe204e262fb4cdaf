"""Sizes each joint's radius so that it is missed, on this site, as often as was asked for."""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.skeleton.geometry import interpolation_weights

KNOTS = np.array([0, 4, 9, 14, 19, 24])  # the steps at which a forecast is checked
BETWEEN_KNOTS = interpolation_weights(np.arange(HORIZON, dtype=float), KNOTS.astype(float))
LEAST, MOST = np.log([0.35, 3.0]).tolist()  # times the model's radius
# A site's errors go about as these powers of the model's radius, and of a moment's novelty.
RADIUS_POWER, NOVELTY_POWER = 0.6, 0.25
LOWEST, BIN, BINS = -4.0, 0.06, 110  # of the logarithm of an error, divided by those
MEMORY = 2000  # samples after which an old one counts 1/e; more for a coverage above 0.99
ENOUGH_MISSES = 2  # that the samples must be expected to hold, before their quantile is believed
WIDENING_RATE = 0.03  # change in the logarithm of the wide radius, for a miss
SHARED = 0.5  # how much of such a burst in one joint is put down to the whole body
REFRESH_EVERY = 5  # updates; quantiles move slowly, and the alarm covers for them
ALARM_RATE, ALARM_SPAN = 0.4, 100  # likewise for a burst of misses, which fades over these samples


class SiteRadii:
    """A quantile of the site's errors for familiar motion, and the model's radius for the rest.

    Arrays are (KNOTS, P, J). A factor is the logarithm of a multiple of the model's radius.
    """

    def __init__(self, joints: int, coverage: float) -> None:
        self._allowed = 1 - coverage
        # The first axis is without and with the correction.
        self.counts = np.zeros((2, len(KNOTS), joints, BINS), np.float32)
        self.alarm = np.zeros((2, len(KNOTS), 1, joints))
        self.widening = np.zeros((len(KNOTS), 1, joints))
        """The factor that the model's own radii need here, and never below 0."""
        self._updates = 0
        self.refresh()

    def set_coverage(self, coverage: float) -> None:
        """The counts hold for any coverage. Alarms raised under the old one fade by themselves."""
        self._allowed = 1 - coverage
        self.refresh()

    def refresh(self) -> None:
        below = self.counts.cumsum(-1)
        total = below[..., -1:]
        bins = (below < (1 - self._allowed) * total).sum(-1)
        self._quantiles = (LOWEST + BIN * (bins + 0.5))[:, :, None]
        evidence = total[..., 0] * self._allowed / ENOUGH_MISSES
        self._believed = np.clip(evidence - 0.25, 0, 1)[:, :, None]
        self._limits = self._quantiles + self.alarm

    def factors(self, corrected: bool, radii: Floats, novelty: Floats, sure: Floats) -> Floats:
        """`novelty` is (P,). `sure` (P, J) runs from 0 for unfamiliar motion to 1 for familiar."""
        site = (RADIUS_POWER - 1) * np.log(radii) + self._limits[int(corrected)]
        site = np.minimum(np.maximum(site + NOVELTY_POWER * novelty[:, None], LEAST), MOST)
        change = (site - self.widening) * self._believed[int(corrected)]
        factors: Floats = self.widening + np.maximum(change, change * sure)
        return factors

    def forget(self, share: float) -> None:
        self.counts *= np.float32(1 - share)

    def update(self, errors: Floats, known: Mask, radii: Floats, novelty: Floats) -> None:
        """`errors` are (2, KNOTS, P, J): without and with the correction.

        Unfamiliar motion counts too, so that the quantiles are ready for it once it is familiar.
        """
        ratios = np.log(np.where(known, errors, 0) / radii + 1e-6)
        excess = ((ratios[0] > self.widening) - self._allowed) * known
        self.widening += WIDENING_RATE * excess.sum(1, keepdims=True)
        np.minimum(np.maximum(self.widening, 0.0), MOST, out=self.widening)

        values = ratios + (1 - RADIUS_POWER) * np.log(radii) - NOVELTY_POWER * novelty[:, None]
        people = np.count_nonzero(known.any((0, 2)))
        missed = (values > self._limits) * self._believed - 3 * self._allowed
        burst = (missed * known).sum(2, keepdims=True)
        burst += SHARED * (burst.sum(3, keepdims=True) / burst.shape[3] - burst)
        self.alarm[:] = np.maximum(
            self.alarm * np.exp(-people / ALARM_SPAN) + ALARM_RATE * burst, 0
        )

        cells = np.arange(0, self.counts.size, BINS).reshape(2, len(KNOTS), 1, -1)
        slots = cells + np.minimum(np.maximum((values - LOWEST) / BIN, 0.0), BINS - 1.0).astype(int)
        self.forget(people / MEMORY * min(100 * self._allowed, 1))
        np.add.at(self.counts.reshape(-1), slots[:, known].ravel(), np.float32(1))
        self._limits, self._updates = self._quantiles + self.alarm, self._updates + 1
        if self._updates % REFRESH_EVERY == 0:
            self.refresh()
