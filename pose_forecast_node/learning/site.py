"""Learning on site, as the pipeline uses it."""

from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.forecaster import Forecast, Forecaster
from pose_forecast_node.learning.ground_truth import MAX_GAP, GroundTruthBuffer
from pose_forecast_node.learning.learner import PendingSample, SiteLearner
from pose_forecast_node.learning.learning_file import load_learning
from pose_forecast_node.learning.situation import Motion
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.settings import Settings

SAMPLE_INTERVAL = 0.19  # seconds; closer frames teach nothing new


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
        self._unlearnt: tuple[Scene, PendingSample | None] | None = None

    def refine(self, scene: Scene, base: Forecast, settled: Mask) -> tuple[Floats, Floats]:
        """Positions (25, P, J, 3) with z up, and radii (25, P, J)."""
        if not self._on:
            return base.positions, base.radii
        self.learn()
        tracks = scene.tracks
        if not len(tracks.ids):
            self._unlearnt = scene, None
            return base.positions, base.radii
        # A model that is not told of newcomers has their radii widened afterwards.
        trusted = settled | self._forecaster.info.gaps
        waited = scene.seconds - self._sampled_at
        due = not 0 <= waited < SAMPLE_INTERVAL and bool(trusted.any())
        if due:
            self._sampled_at = scene.seconds
            self.learner.pass_time(
                min(abs(waited), MAX_GAP)
            )  # only time with people in view counts
        people = Motion(scene.to_gravity_frame(tracks.window), tracks.unseen, tracks.ages)
        sample = self.learner.refine(people, base, tracks.uncertainty, trusted, to_learn=due)
        self._unlearnt = scene, sample if due else None
        return sample.published, sample.radii

    def learn(self) -> None:
        """Learns from the last scene. The next does so itself; call it sooner to use idle time."""
        if self._unlearnt is None:
            return
        (scene, sample), self._unlearnt = self._unlearnt, None
        for known in self._ground_truth.advance(scene, (scene, sample) if sample else None):
            then, taught = known.item
            self.learner.learn(taught, then.to_gravity_frame(known.truth), known.unbroken)

    def notes(self) -> list[str]:
        if not self.learner.camera.moved:
            return []
        return [
            "People do their usual work, but in other places. If a camera has moved, correct its "
            "transform. Until the site is learned again, radii are wide."
        ]
