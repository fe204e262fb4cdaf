"""Learns a site while running: each forecast's truth arrives a second later, for free."""

from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.forecaster import Forecast, Forecaster
from pose_forecast_node.forecast.model_info import HORIZON, STEP_TIMES
from pose_forecast_node.learning.correction import StreamingRidge
from pose_forecast_node.skeleton.geometry import keep_limbs, norm

# A correction is a sum of smooth curves that start at zero.
CURVES = np.linalg.qr(STEP_TIMES[:, None] ** np.arange(1, 4))[0].astype(np.float32)
MAX_UNCERTAINTY = 0.05  # metres; joints that were guessed teach nothing
MAX_ERROR = 2.5  # metres; beyond it the tracker, not the forecast, is wrong
MIN_TRAVEL = 0.002  # metres of forecast travel, below which nothing is corrected
ERROR_SPANS = np.array(
    [[600], [60]]
)  # the correction must be ahead over both these numbers of samples
# Novelty above the usual: where smaller radii end, where correcting ends, and the fade to each.
UNUSUAL, UNFAMILIAR, FADE = 0.8, 1.4, 0.6
MIN_TRAINING_SAMPLES = 150
MAX_ERROR_RATIO = 0.98
RADIUS_RATE = 0.02  # change in log radius for a sample in which every joint is missed
RADIUS_RANGE = (0.7, 3.0)


@dataclass(frozen=True)
class PendingSample:
    """A forecast as it was made, to be compared with its truth. All in level coordinates."""

    base: Forecast
    corrected: Floats
    published: Floats
    radii: Floats
    novelty: Floats
    moving: Floats
    """(P,) from 0 for someone forecast to stand quite still, to 1."""
    uncertainty: Floats
    trusted: Mask


class SiteLearner:
    """A correction and a scale for the radii, used only while they are seen to help."""

    def __init__(self, forecaster: Forecaster) -> None:
        self._skeleton = forecaster.skeleton
        self._coverage = forecaster.coverage
        outputs = CURVES.shape[1] * len(self._skeleton) * 3
        self.ridge = StreamingRidge(forecaster.context_size, outputs)
        self.radius_scale = np.ones(HORIZON)
        self.recent_errors = np.zeros((len(ERROR_SPANS), 2))
        """Mean error in metres without and with the correction, each scored before it learned."""
        self.usual_novelty = 0.0
        self.samples = 0

    @property
    def correcting(self) -> bool:
        base, corrected = self.recent_errors.T
        return self.samples >= MIN_TRAINING_SAMPLES and bool(
            (corrected < MAX_ERROR_RATIO * base).all()
        )

    def refine(
        self, base: Forecast, present: Floats, uncertainty: Floats, trusted: Mask
    ) -> PendingSample:
        """`present` is (P, J, 3). Only `trusted` people, seen for a whole window, are corrected."""
        people, joints, _ = present.shape
        moving = np.tanh(norm(base.positions[-1] - present).max(1) / MIN_TRAVEL) ** 2
        # What was learned on the site's usual work says nothing about someone doing anything else.
        novelty = self.ridge.novelty(base.context)
        excess_novelty = novelty - self.usual_novelty
        familiar = np.clip((UNFAMILIAR - excess_novelty) / FADE, 0, 1) * trusted
        amounts = (base.context @ self.ridge.weights) * (moving * familiar)[:, None]
        amounts = amounts.reshape(people, CURVES.shape[1] * joints, 3) @ base.heading.swapaxes(1, 2)
        change = CURVES @ amounts.reshape(people, CURVES.shape[1], joints * 3)
        change = change.reshape(people, HORIZON, joints, 3).swapaxes(0, 1)
        corrected = keep_limbs(self._skeleton, base.positions + change, present)
        # Only a correction in use, on motion that it knows well, earns smaller radii than the
        # model's own. On other motion they grow by as much as it moved the forecast.
        published, scale = (
            corrected if self.correcting else base.positions,
            self.radius_scale[:, None],
        )
        sure = np.clip((UNUSUAL - excess_novelty) / FADE, 0, 1) * trusted * self.correcting
        radii = base.radii * np.maximum(scale, 1 + (scale - 1) * sure)[..., None]
        radii += (1 - sure)[:, None] * norm(published - base.positions)
        return PendingSample(
            base, corrected, published, radii, novelty, moving, uncertainty, trusted
        )

    def learn(self, sample: PendingSample, truth: Floats, unbroken: Mask) -> None:
        """`truth` is (HORIZON, P, J, 3), NaN where unseen."""
        residuals = truth - sample.base.positions
        errors = norm(residuals)
        known = ~np.isnan(errors) & (sample.uncertainty < MAX_UNCERTAINTY)
        usable = sample.trusted & unbroken & (sample.moving > 0.5) & (known.mean((0, 2)) > 0.4)
        usable &= ~(errors > MAX_ERROR).any((0, 2))
        if not usable.any():
            return
        known = known[:, usable]

        def means(positions: Floats) -> Floats:
            distances = np.where(known, norm(truth - positions)[:, usable], 0)
            per_person: Floats = distances.sum((0, 2)) / known.sum((0, 2))
            return per_person

        base_errors = means(sample.base.positions)
        pairs = np.column_stack([base_errors, means(sample.corrected)])
        for pair, novelty in zip(pairs, sample.novelty[usable].tolist(), strict=True):
            self.samples += 1
            self.usual_novelty += (novelty - self.usual_novelty) / min(
                self.samples, ERROR_SPANS[0, 0]
            )
            self.recent_errors += (pair - self.recent_errors) / np.minimum(
                self.samples, ERROR_SPANS
            )

        radii = sample.base.radii * self.radius_scale[:, None, None]
        missed = (norm(truth - sample.published) > radii)[:, usable]
        excess = ((missed - (1 - self._coverage)) * known).mean(2).sum(1)
        self.radius_scale = np.clip(self.radius_scale * np.exp(RADIUS_RATE * excess), *RADIUS_RANGE)

        residuals = np.where(known[..., None], residuals[:, usable], 0).swapaxes(0, 1)
        own_frame = residuals @ sample.base.heading[usable, None]
        targets = CURVES.T @ own_frame.reshape(len(own_frame), HORIZON, -1)
        # Large errors count for less, as in a fit of the mean distance, so that faults cannot rule.
        importance = 0.1 / np.maximum(base_errors, 0.1)
        self.ridge.add(sample.base.context[usable], targets.reshape(len(targets), -1), importance)
