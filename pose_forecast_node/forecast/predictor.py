"""The third stage: from a scene to where everyone will be."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.errors import InputError, ModelError
from pose_forecast_node.forecast.forecaster import Forecast, Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.newcomers import ROUNDING, network_input
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.skeleton.geometry import interpolation_weights

T = TypeVar("T")
BATCH = 64  # frames that each stage takes at a time, which keeps it in the cache
Refiner = Callable[[Scene, Forecast, Mask], tuple[Floats, Floats]]
"""Positions and radii to publish, from the network's and who has been seen for a whole window."""


class Predictor:
    """Runs the network on a scene, and widens its radii for guesses that it was not told of."""

    def __init__(self, forecaster: Forecaster, refine: Refiner) -> None:
        if not forecaster.info.fixed_frame:
            raise ModelError(
                "This model works in the paper's hip frame, so it cannot say where people go. "
                "Use it with Forecaster or `pose-forecast expi` only."
            )
        self._forecaster, self._refine = forecaster, refine
        self._newcomer = np.array(forecaster.info.calibration.newcomer)
        self._settled_age = (forecaster.info.history - 1) / FPS - ROUNDING

    def predict(self, scene: Scene, base: Forecast | InputError | None = None) -> Result:
        """`base` is the scene's share of `run_together`, if that has been done."""
        if isinstance(base, InputError):
            raise base
        base = base or self._forecaster.predict(*self._input(scene))
        tracks = scene.tracks
        settled = tracks.ages >= self._settled_age
        positions, radii = self._refine(scene, base, settled)
        gaps = self._forecaster.info.gaps
        if not gaps:
            radii = radii + tracks.uncertainty
        elif np.count_nonzero(tracks.uncertainty):  # as after a long wait for a frame
            radii = radii + tracks.uncertainty * ~tracks.unseen.any(0)
        if not (gaps or settled.all()):
            frames = np.arange(len(tracks.window), dtype=float)
            seen = interpolation_weights(tracks.ages * FPS, frames)
            radii += (seen @ self._newcomer).T[..., None]
        if not math.isfinite(positions.sum() + radii.sum()):
            raise InputError("The model gave a forecast that is not finite. Try the cpu backend.")
        return Result.of(scene, scene.from_gravity_frame(positions), radii)

    def run_together(self, scenes: Sequence[Scene]) -> list[Forecast | InputError]:
        """The network's part for scenes with equally many people, which is cheaper in one go."""
        try:
            windows, unseen = zip(*map(self._input, scenes), strict=True)
            batch = self._forecaster.predict(windows, None if unseen[0] is None else unseen)
        except InputError as error:
            if len(scenes) == 1:
                return [error]
            return [self.run_together([scene])[0] for scene in scenes]  # to find the one
        parts = batch.positions, batch.radii, batch.context, batch.heading
        return [Forecast(*one) for one in zip(*parts, strict=True)]

    def _input(self, scene: Scene) -> tuple[Floats, Floats | None]:
        tracks = scene.tracks
        window = scene.to_gravity_frame(tracks.window)
        return network_input(window, tracks.unseen, tracks.ages, gaps=self._forecaster.info.gaps)


def alike_scenes(items: Iterable[T], scene_of: Callable[[T], Scene]) -> Iterator[list[T]]:
    """In order, as `Predictor.run_together` takes them."""
    for _, alike in itertools.groupby(items, lambda item: len(scene_of(item).tracks.ids)):
        while batch := list(itertools.islice(alike, BATCH)):
            yield batch
