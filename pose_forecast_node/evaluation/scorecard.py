"""Adds up how the models, other methods and the baselines did, in constant memory."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.evaluation.baselines import BASELINES
from pose_forecast_node.evaluation.batch import COMPARED, MODEL, ForecastBatch
from pose_forecast_node.evaluation.metrics import HORIZONS, STEPS, Means, aligned_errors, onsets
from pose_forecast_node.skeleton.geometry import norm

Scores = dict[str, dict[str, float | None]]
"""One method's, by score and horizon."""

# The factor from metres or shares, and the decimals.
_UNITS = {
    "mpjpe_mm": (1000, 2),
    "ame_mm": (1000, 2),
    "coverage": (1, 5),
    "onset_coverage": (1, 5),
    "body_coverage": (1, 5),
    "radius_mm": (1000, 1),
}


class Scorecard:
    """Each method's mean errors, coverage and radii at the four horizons."""

    def __init__(self) -> None:
        self.forecasts = self.rows = 0
        """Moments scored, and people at those moments."""
        self._means: Means[tuple[str, str]] = Means()

    def add(self, batch: ForecastBatch) -> None:
        self.forecasts += len(batch.first_rows)
        self.rows += len(batch.people)
        predictions, truth = batch.predictions, batch.truth[STEPS]
        poses = [positions[STEPS] for positions, _ in predictions.values()]
        poses += list(np.tensordot(_baseline_weights(len(batch.window)), batch.window, 1))
        # Counted from the person, single precision is fine however far they are from the origin.
        origin = np.repeat(batch.window[-1, :, :1], truth.shape[2], 1)
        ours, truth = (np.asarray(points - origin, np.float32) for points in (poses, truth))
        at_onset = onsets(batch.window, batch.truth)
        for name, errors, aligned in zip(
            [*predictions, *BASELINES], norm(ours - truth), aligned_errors(ours, truth), strict=True
        ):
            scores = {"mpjpe_mm": errors, "ame_mm": aligned}
            if name in predictions and (radii := predictions[name].radii) is not None:
                radii = radii[STEPS]
                within = np.where(np.isnan(errors), np.nan, errors <= radii)
                scores |= {
                    "coverage": within,
                    "onset_coverage": within[:, at_onset],
                    "body_coverage": np.fmin.reduce(within, -1),
                    "radius_mm": np.where(np.isnan(errors), np.nan, radii),
                }
            for score, values in scores.items():
                self._means.add((name, score), values)

    def merge(self, other: "Scorecard") -> None:
        self.forecasts += other.forecasts
        self.rows += other.rows
        self._means.merge(other._means)

    def scores(self) -> dict[str, Scores]:
        """By method: the model first, and the baselines last. None where nothing was scored."""
        methods = {MODEL: {score: dict.fromkeys(HORIZONS) for score in _UNITS}}
        for method, score in self._means:
            factor, decimals = _UNITS[score]
            methods.setdefault(method, {})[score] = {
                horizon: None if np.isnan(mean) else round(factor * mean, decimals)
                for horizon, mean in zip(HORIZONS, self._means[method, score].tolist(), strict=True)
            }
        return methods

    def summary(self) -> dict[str, Any]:
        """The model's scores, with the others' under `baselines`, `compared` and `methods`."""
        scores = self.scores()
        baselines = {name: scores.pop(name) for name in BASELINES if name in scores}
        models = {
            key: {"forecasts": self.forecasts, **scores.pop(key), "baselines": baselines}
            for key in (MODEL, COMPARED)
            if key in scores
        }
        return models.pop(MODEL) | models | ({"methods": scores} if scores else {})


@cache
def _baseline_weights(frames: int) -> Floats:
    """(baselines, horizons, frames). Each is linear in the window."""
    return np.array([baseline(np.eye(frames))[STEPS] for baseline in BASELINES.values()])


def format_table(
    title: str, rows: Mapping[str, Mapping[str, float | None]], form: str = ".0f", width: int = 22
) -> str:
    lines = [f"{title:<{width + 2}}" + "".join(f"{horizon + ' ms':>9}" for horizon in HORIZONS)]
    for name, row in rows.items():
        cells = ("-" if value is None else format(value, form) for value in row.values())
        lines.append(f"  {name:<{width}}" + "".join(f"{cell:>9}" for cell in cells))
    return "\n".join(lines)
