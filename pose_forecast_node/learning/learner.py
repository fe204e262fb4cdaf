"""Learns a site while running: each forecast's truth arrives a second later, for free."""

import math
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.forecast.forecaster import Forecast, Forecaster
from pose_forecast_node.forecast.model_info import HORIZON, STEP_TIMES
from pose_forecast_node.forecast.newcomers import network_input
from pose_forecast_node.learning.camera_watch import CameraWatch
from pose_forecast_node.learning.correction import StreamingKernel, by_rows
from pose_forecast_node.learning.inherited import InheritedCorrection
from pose_forecast_node.learning.memory import DISTINCT, MotionMemory
from pose_forecast_node.learning.radii import BETWEEN_KNOTS, KNOTS, SiteRadii
from pose_forecast_node.learning.situation import Motion, Situations
from pose_forecast_node.skeleton.geometry import keep_limbs, norm

# A correction is a sum of smooth curves that start at zero.
CURVES = np.linalg.qr(STEP_TIMES[:, None] ** np.arange(1, 4))[0].astype(np.float32)
FIT_CURVES = np.linalg.pinv(CURVES[KNOTS])
MAX_UNCERTAINTY = 0.05  # metres; joints that were guessed teach nothing, and keep their radii
MAX_ERROR = 2.5  # metres; beyond it the tracker, not the forecast, is wrong
SMALL_ERROR = 0.012  # metres; larger errors count for less, as in a fit of the mean distance
MIN_TRAVEL = 0.002  # metres of forecast travel, below which nothing is corrected
ERROR_SPANS = np.array([[400], [40]])  # the correction must be ahead over both, in samples
MIN_TRAINING_SAMPLES = 60
MAX_ERROR_RATIO = 0.98
# Novelty is the logarithm of the distance to the nearest remembered moment. These are how far above
# the usual smaller radii end and correcting ends, and the fade to each.
UNUSUAL, UNFAMILIAR, FADE = 1.6, 2.1, 0.7
LIMITS = np.array([[UNFAMILIAR], [UNUSUAL]])
MAX_USUAL_NOVELTY = math.log(0.06)
NEW_TASK_SPAN = 30  # samples
GLIMPSE = 0.1  # seconds; someone seen for less has errors of another kind, and the model's radii
INHERITED_UNTIL = 1500  # moments, by when the kernel has overtaken a linear correction
REFIT_AT_ONCE = 64


class PendingSample(NamedTuple):
    """A forecast as it was made, to be compared with its truth. All in level coordinates."""

    people: Motion
    base: Forecast
    partners: Ints
    situations: Floats
    novelty: Floats
    """(2, P): among all moments, and among those off probation."""
    corrected: Floats
    published: Floats
    radii: Floats
    measured: Mask
    """(P, J): False for a guess."""
    trusted: Mask


class SiteLearner:
    """A correction, used only while it is seen to help, and radii fitted to the site's errors."""

    def __init__(self, forecaster: Forecaster) -> None:
        self._forecaster, self._skeleton = forecaster, forecaster.skeleton
        joints = len(self._skeleton)
        self._situations = Situations(self._skeleton)
        self.memory = MotionMemory(forecaster.info.history, joints, self._situations.size)
        self.kernel = StreamingKernel(self._situations.size, CURVES.shape[1] * joints * 3)
        self.radii = SiteRadii(joints, forecaster.coverage)
        self.radius_scale = np.ones(HORIZON)
        """The mean multiple of the model's radii that was published lately."""
        self.camera = CameraWatch()
        self.inherited: InheritedCorrection | None = None
        self.recent_errors = np.zeros((len(ERROR_SPANS), 2))
        """Mean error in metres without and with the correction, each scored before it learned."""
        self.usual_novelty = 0.0
        self._unusual_lately = 0.0
        self.samples = 0
        self.scored = 0
        """The samples among them that were scored with this model."""

    @property
    def correcting(self) -> bool:
        (base, corrected), (base_lately, corrected_lately) = self.recent_errors.tolist()
        ahead: bool = corrected < MAX_ERROR_RATIO * base and corrected_lately < base_lately
        return ahead and self.scored >= MIN_TRAINING_SAMPLES

    def pass_time(self, seconds: float) -> None:
        self.memory.pass_time(seconds)
        self.camera.pass_time(seconds)

    def refine(
        self, people: Motion, base: Forecast, uncertainty: Floats, trusted: Mask, *, to_learn: bool
    ) -> PendingSample:
        """Only `trusted` people are corrected. `learn` needs a sample that was made `to_learn`."""
        partners = self._situations.partners(people)
        situations = self._situations.of(people, partners, base)
        # What was learned on the site's usual work says nothing about someone doing anything else.
        novelty = np.log(self.memory.distances(situations) + DISTINCT)
        usual = min(self.usual_novelty, MAX_USUAL_NOVELTY)
        familiar, proven = np.minimum(np.maximum((LIMITS + usual - novelty) / FADE, 0.0), 1.0)
        measured = uncertainty < MAX_UNCERTAINTY
        steady = trusted & (people.ages > (np.inf if self.camera.moved else GLIMPSE))
        sure = (proven * steady)[:, None] * measured

        correcting, corrected = self.correcting, base.positions
        if correcting or to_learn:
            present = people.window[-1]
            moving = np.tanh(norm(base.positions[-1] - present).max(1) / MIN_TRAVEL)
            share = moving * moving * trusted
            if self.inherited:
                amounts = self.inherited.amounts(base.context)
            else:
                amounts = by_rows(self.kernel.features(situations), self.kernel.weights)
                share *= familiar
            amounts = amounts * share[:, None]
            change = _as_travel(amounts, base.heading, CURVES)
            corrected = keep_limbs(self._skeleton, base.positions + change, present)

        factors = self.radii.factors(correcting, base.radii.take(KNOTS, 0), novelty[1], sure)
        scale = np.exp(BETWEEN_KNOTS.dot(factors.reshape(len(KNOTS), -1)))
        radii = base.radii * scale.reshape(base.radii.shape)
        # On unfamiliar motion, a sphere holds the model's own.
        if correcting and np.count_nonzero(sure < 1.0):
            radii += (1.0 - sure) * norm(corrected - base.positions)
        published = corrected if correcting else base.positions
        made = partners, situations, novelty, corrected, published, radii
        return PendingSample(people, base, *made, measured, trusted)

    def learn(self, sample: PendingSample, truth: Floats, unbroken: Mask) -> None:
        """`truth` is (HORIZON, P, J, 3), NaN where unseen."""
        base = sample.base
        truth = np.where(sample.measured[..., None], truth[KNOTS], np.nan)
        plain, corrected = base.positions[KNOTS], sample.corrected[KNOTS]
        errors = np.array([norm(truth - plain), norm(truth - corrected)])
        known = ~np.isnan(errors[0])
        usable = sample.trusted & unbroken & (known.mean((0, 2)) > 0.4)
        usable &= ~(errors[0] > MAX_ERROR).any((0, 2))
        if not usable.any():
            return
        known &= usable[:, None]

        steady = known & (sample.people.ages > GLIMPSE)[:, None]
        self.radii.update(errors, steady, base.radii[KNOTS], sample.novelty[1])
        self.radius_scale += ((sample.radii / base.radii).mean((1, 2)) - self.radius_scale) / 30

        means = np.where(known, errors, 0).sum((1, 3))[:, usable] / known.sum((0, 2))[usable]
        novelties = sample.novelty[1, usable].tolist()
        for pair, novelty in zip(means.T, novelties, strict=True):
            self.samples, self.scored = self.samples + 1, self.scored + 1
            spans = np.minimum(self.scored, ERROR_SPANS)
            self.recent_errors += (pair - self.recent_errors) / spans
            unusual = novelty - min(self.usual_novelty, MAX_USUAL_NOVELTY) > UNUSUAL - FADE / 2
            self._unusual_lately += (unusual - self._unusual_lately) / NEW_TASK_SPAN
            if self._unusual_lately > 0.5:  # a new task, of which the old errors say little
                self.radii.forget(1 / NEW_TASK_SPAN)
            # Capped, so that a stretch of new motion does not make the rest look usual.
            novelty = min(novelty, MAX_USUAL_NOVELTY + 1)
            self.usual_novelty += (novelty - self.usual_novelty) / spans[0, 0]

        situations = sample.situations[usable]
        if self.camera.observe(*self.memory.like_motion(situations)):
            self.kernel.loosen(0.5)
        self._fit(situations, (truth - plain)[:, usable], base.heading[usable])
        for person in np.flatnonzero(
            usable & (sample.novelty[0] > math.log(2 * DISTINCT))
        ).tolist():
            pair = [person, sample.partners[person]]
            moment = self.memory.packed(sample.people, pair, truth[:, person])
            self.memory.add(moment, sample.situations[person])
        if len(self.memory.moments) >= INHERITED_UNTIL:
            self.inherited = None

    def refit(self, moments: "np.ndarray") -> None:
        """Learns from remembered moments, oldest first, which another model may have kept."""
        for start in range(0, len(moments), REFIT_AT_ONCE):
            some = moments[start : start + REFIT_AT_ONCE]
            windows = some["window"] + some["origin"][:, None, :, None]
            window, unseen = (np.concatenate(list(x), 1) for x in (windows, some["unseen"]))
            people = Motion(window, unseen, some["ages"].ravel())
            given = network_input(*people, gaps=self._forecaster.info.gaps)
            poses, guessed = (x if x is None else np.split(x, len(some), 1) for x in given)
            made = self._forecaster.predict(np.array(poses), guessed)
            positions, radii = (np.concatenate(list(x), 1) for x in (made.positions, made.radii))
            base = Forecast(positions, radii, *map(np.concatenate, (made.context, made.heading)))
            situations = self._situations.of(people, np.arange(2 * len(some)) ^ 1, base)[::2]
            truth = (some["truth"] + some["origin"][:, None, :1]).swapaxes(0, 1)
            residuals = truth - positions[KNOTS, ::2]
            self._fit(situations, residuals, base.heading[::2])
            for moment, situation in zip(some, situations, strict=True):
                self.memory.add(moment.tobytes(), situation, proven=True)

    def _fit(self, situations: Floats, residuals: Floats, heading: Floats) -> None:
        """`residuals` (KNOTS, P, J, 3) are from the network's forecast to the truth, or NaN."""
        features = self.kernel.features(situations)
        amounts = by_rows(features, self.kernel.weights)
        left = residuals - _as_travel(amounts, heading, CURVES[KNOTS])
        known = ~np.isnan(left[..., 0])
        left[~known] = 0
        errors = norm(left).sum((0, 2)) / np.maximum(known.sum((0, 2)), 1)
        own_frame = left.swapaxes(0, 1) @ heading[:, None]
        surprises = FIT_CURVES @ own_frame.reshape(len(errors), len(KNOTS), -1)
        importance = SMALL_ERROR / np.maximum(errors, SMALL_ERROR)
        self.kernel.update(features, surprises.reshape(len(errors), -1), importance)


def _as_travel(amounts: Floats, heading: Floats, curves: Floats) -> Floats:
    """(P, outputs) in each person's own frame, to (steps, P, J, 3)."""
    people = len(amounts)
    turned = amounts.reshape(people, -1, 3) @ heading.swapaxes(1, 2)
    travel: Floats = curves @ turned.reshape(people, curves.shape[1], -1)
    return travel.reshape(people, len(curves), -1, 3).swapaxes(0, 1)
