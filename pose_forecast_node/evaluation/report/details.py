"""A scorecard that also keeps what the report shows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.evaluation.baselines import BASELINES
from pose_forecast_node.evaluation.scorecard import ForecastBatch, Scorecard
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.skeleton.geometry import norm

WORST = 6
MOMENT_SPACING = 2.0  # seconds between two of the worst moments of one person
MAX_LISTED_PEOPLE = 500  # listed one by one; later ones share a row


class _Sums:
    """Totals and counts by name, leaving out NaN."""

    def __init__(self) -> None:
        self._sums: dict[str, Floats] = {}

    def add(self, name: str, values: Floats, axes: tuple[int, ...]) -> None:
        part = np.array([np.nansum(values, axes), (~np.isnan(values)).sum(axes)], float)
        self._sums[name] = self._sums.get(name, 0) + part

    def merge(self, other: "_Sums", rename: Callable[[str], str] = str) -> None:
        for name, part in other._sums.items():
            self._sums[rename(name)] = self._sums.get(rename(name), 0) + part

    def means(self) -> dict[str, Floats]:
        return {
            k: total / np.where(count, count, np.nan) for k, (total, count) in self._sums.items()
        }


class DetailedScorecard(Scorecard):
    """Also errors by joint and person, coverage by level, and the worst moments."""

    def __init__(self, label: str, forecaster: Forecaster) -> None:
        super().__init__()
        self.label, self.skeleton, self.promised = label, forecaster.skeleton, forecaster.coverage
        calibration = forecaster.info.calibration
        used = calibration.scale_for(forecaster.coverage)
        self._levels = {level: calibration.scale_for(level) / used for level in calibration.levels}
        self.by_step, self.by_joint, self.by_person, self.by_level = (_Sums() for _ in range(4))
        self._people: set[str] = set()
        self.worst: list[dict[str, Any]] = []

    def score(self, scored: ForecastBatch) -> None:
        super().score(scored)
        errors = norm(scored.positions - scored.truth)
        rivals = {
            name: norm(method(scored.window) - scored.truth) for name, method in BASELINES.items()
        }
        for name, distances in {self.label: errors, **rivals}.items():
            self.by_step.add(name, distances, (1, 2))
            self.by_joint.add(name, distances[-1], (0,))
        for level, factors in self._levels.items():
            within = errors <= scored.radii * factors[:, None, None]
            self.by_level.add(str(level), np.where(np.isnan(errors), np.nan, within), (0, 1, 2))

        last = np.stack([errors[-1], *(distances[-1] for distances in rivals.values())])
        for person in dict.fromkeys(scored.people.tolist()):
            self.by_person.add(self._row_of(person), last[:, scored.people == person], (1, 2))
        self._keep_worst(scored, np.nansum(errors[-1], 1) / np.maximum((errors[-1] >= 0).sum(1), 1))

    def merge(self, other: "DetailedScorecard") -> None:
        super().merge(other)
        self.by_step.merge(other.by_step)
        self.by_joint.merge(other.by_joint)
        self.by_level.merge(other.by_level)
        self.by_person.merge(other.by_person, self._row_of)
        self.worst = sorted(self.worst + other.worst, key=lambda m: -m["error"])[:WORST]

    def _row_of(self, person: str) -> str:
        if len(self._people) < MAX_LISTED_PEOPLE:
            self._people.add(person)
        return person if person in self._people else "all later people"

    def _keep_worst(self, scored: ForecastBatch, errors: Floats) -> None:
        for index in np.argsort(-errors):
            if errors[index] <= (self.worst[-1]["error"] if len(self.worst) == WORST else 0):
                return
            person, time = str(scored.people[index]), float(scored.times[index])
            rivals = [
                m
                for m in self.worst
                if m["person"] == person and abs(m["time"] - time) < MOMENT_SPACING
            ]
            if all(errors[index] > rival["error"] for rival in rivals):
                parts = {
                    "history": scored.window,
                    "forecast": scored.positions,
                    "radii": scored.radii,
                    "truth": scored.truth,
                }
                moment = {name: part[:HORIZON, index].copy() for name, part in parts.items()}
                others = [m for m in self.worst if all(m is not rival for rival in rivals)]
                others.append(
                    {"person": person, "time": time, "error": float(errors[index]), **moment}
                )
                self.worst = sorted(others, key=lambda m: -m["error"])[:WORST]
