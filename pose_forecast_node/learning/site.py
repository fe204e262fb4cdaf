"""Learning on site, as the pipeline uses it."""

from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.forecaster import Forecast, Forecaster
from pose_forecast_node.learning.ground_truth import GroundTruthBuffer
from pose_forecast_node.learning.learner import PendingSample, SiteLearner
from pose_forecast_node.learning.learning_file import load_learning
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.settings import Settings

SAMPLE_INTERVAL = 0.06  # seconds; closer frames teach nothing new


class SiteLearning:
    """Refines each forecast, and learns from it a second later. Does nothing if `learn` is off."""

    def __init__(self, forecaster: Forecaster, settings: Settings) -> None:
        self._forecaster, self._on = forecaster, settings.learn
        file = settings.learning_file
        self.path = Path(file).expanduser() if self._on and file else None
        self._sampled_at = -np.inf
        self.reset()
        if self.path is not None and self.path.exists():
            self.learner = load_learning(self.path, forecaster)

    def reset(self) -> None:
        self.learner = SiteLearner(self._forecaster)
        self._ground_truth: GroundTruthBuffer[tuple[Scene, PendingSample]] = GroundTruthBuffer()
        self._unlearnt: tuple[Scene, PendingSample] | None = None

    def refine(self, scene: Scene, base: Forecast, settled: Mask) -> tuple[Floats, Floats]:
        """Positions (25, P, J, 3) with z up, and radii (25, P, J)."""
        if not self._on:
            return base.positions, base.radii
        self.learn()
        present = scene.to_gravity_frame(scene.tracks.window[-1])
        sample = self.learner.refine(base, present, scene.tracks.uncertainty, settled)
        self._unlearnt = scene, sample
        return sample.published, sample.radii

    def learn(self) -> None:
        """Learns from the last scene. The next does so itself; call it sooner to use idle time."""
        if self._unlearnt is None:
            return
        (scene, sample), self._unlearnt = self._unlearnt, None
        due = sample.trusted.any() and not 0 <= scene.seconds - self._sampled_at < SAMPLE_INTERVAL
        if due:
            self._sampled_at = scene.seconds
        for known in self._ground_truth.advance(scene, (scene, sample) if due else None):
            then, taught = known.item
            self.learner.learn(taught, then.to_gravity_frame(known.truth), known.unbroken)
