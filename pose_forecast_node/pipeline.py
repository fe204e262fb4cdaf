"""People in, forecasts out. The node and every command drive this one object."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.errors import InputError, ModelError
from pose_forecast_node.forecast.forecaster import Forecast, Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.newcomers import extend_back
from pose_forecast_node.learning.ground_truth import GroundTruthBuffer
from pose_forecast_node.learning.learner import PendingSample, SiteLearner
from pose_forecast_node.learning.learning_file import load_learning
from pose_forecast_node.observation import Observation
from pose_forecast_node.perception.people import Perception, Scene
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.geometry import interpolation_weights

SAMPLE_INTERVAL = 0.06  # seconds; closer frames teach nothing new


@dataclass(frozen=True)
class Result:
    scene: Scene
    positions: Floats
    """(25, P, J, 3) metres in `scene.frame_id`, 40 ms apart, from 40 ms after `scene.stamp_ns`."""
    radii: Floats
    """(25, P, J) metres."""

    @property
    def person_ids(self) -> Ints:
        return self.scene.tracks.ids


def load_forecaster(settings: Settings) -> Forecaster:
    return Forecaster.load(settings.model, backend=settings.backend, coverage=settings.coverage)


class Pipeline:
    def __init__(
        self, settings: Settings | None = None, forecaster: Forecaster | None = None
    ) -> None:
        self.settings = settings = settings or Settings()
        self.forecaster = forecaster or load_forecaster(settings)
        info = self.forecaster.info
        if not info.fixed_frame:
            raise ModelError(
                "This model works in the paper's hip frame, so it cannot say where people go. "
                "Use it with Forecaster or `pose-forecast expi` only."
            )
        self.perception = Perception(info.skeleton, info.history, FPS, settings)
        self.transforms = self.perception.transformer.transforms
        self._understudy = Perception(info.skeleton, info.history, FPS, settings)
        self._understudy.transformer.transforms = self.transforms
        self.learning_path = (
            Path(settings.learning_file).expanduser()
            if settings.learn and settings.learning_file
            else None
        )
        if self.learning_path is not None and self.learning_path.exists():
            self.learner = load_learning(self.learning_path, self.forecaster)
        else:
            self.learner = SiteLearner(self.forecaster)
        self._newcomer = np.array(info.calibration.newcomer)
        self._settled_age = (info.history - 1) / FPS - 1e-6
        self._ground_truth: GroundTruthBuffer[tuple[Scene, PendingSample]] = GroundTruthBuffer()
        self._unlearnt: tuple[Scene, PendingSample] | None = None
        self._lesson_at = -np.inf

    def step(self, observation: Observation, received_ns: int | None = None) -> Result:
        """One forecast. Raises InputError, with the reason, for a frame that must get none.

        `received_ns` is when the frame arrived, which stands in for a stamp of zero.
        """
        received_ns = observation.stamp_ns if received_ns is None else received_ns
        return self.forecast(self.perception.observe(observation, received_ns))

    def forecast(self, scene: Scene, base: Forecast | InputError | None = None) -> Result:
        """The second half of `step`. `base` is the scene's share of `predict_together`."""
        self.learn()
        if isinstance(base, InputError):
            raise base
        result, sample = self._forecast(scene, base)
        self._unlearnt = None if sample is None else (scene, sample)
        return result

    def predict_together(self, scenes: Sequence[Scene]) -> list[Forecast | InputError]:
        """The network's part for scenes with equally many people, which is cheaper in one go."""
        try:
            batch = self.forecaster.predict([self._window(scene) for scene in scenes])
        except InputError as error:
            if len(scenes) == 1:
                return [error]
            return [self.predict_together([scene])[0] for scene in scenes]  # to find the one
        parts = batch.positions, batch.radii, batch.context, batch.heading
        return [Forecast(*one) for one in zip(*parts, strict=True)]

    def rehearse(self, observation: Observation, received_ns: int) -> Result:
        """Does the work of `step`, and changes nothing that a later one depends on."""
        scene = self._understudy.observe(observation, received_ns)
        self.forecaster.predict(self._window(scene))  # a cache keeps only what is read twice
        return self._forecast(scene, None)[0]

    def _window(self, scene: Scene) -> Floats:
        window, ages = scene.to_gravity_frame(scene.tracks.window), scene.tracks.ages
        return window if (ages >= self._settled_age).all() else extend_back(window, ages)

    def _forecast(self, scene: Scene, base: Forecast | None) -> tuple[Result, PendingSample | None]:
        base = base or self.forecaster.predict(self._window(scene))
        tracks, positions, radii, sample = scene.tracks, base.positions, base.radii, None
        settled = tracks.ages >= self._settled_age
        if self.settings.learn:
            present = scene.to_gravity_frame(tracks.window[-1])
            sample = self.learner.refine(base, present, tracks.uncertainty, settled)
            positions, radii = sample.published, sample.radii
        radii = radii + tracks.uncertainty
        if not settled.all():
            frames = np.arange(len(tracks.window), dtype=float)
            seen = interpolation_weights(tracks.ages * FPS, frames)
            radii += (seen @ self._newcomer).T[..., None]
        if scene.gravity_rotation is not None:
            positions = positions @ scene.gravity_rotation.T
        if not math.isfinite(positions.sum() + radii.sum()):
            raise InputError("The model gave a forecast that is not finite. Try the cpu backend.")
        return Result(scene, positions, radii), sample

    def learn(self) -> None:
        """Learns from the last step. The next does so itself; call it sooner to use idle time."""
        if self._unlearnt is None:
            return
        (scene, sample), self._unlearnt = self._unlearnt, None
        due = sample.trusted.any() and not 0 <= scene.seconds - self._lesson_at < SAMPLE_INTERVAL
        if due:
            self._lesson_at = scene.seconds
        for outcome in self._ground_truth.advance(scene, (scene, sample) if due else None):
            then, taught = outcome.item
            self.learner.learn(taught, then.to_gravity_frame(outcome.truth), outcome.unbroken)

    def reset_learning(self) -> None:
        self.learner = SiteLearner(self.forecaster)
        self._ground_truth, self._unlearnt = GroundTruthBuffer(), None
