"""Adds up how a model and the baselines did, in constant memory."""

from typing import Any

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.evaluation.baselines import BASELINES
from pose_forecast_node.evaluation.metrics import HORIZONS, STEPS, Errors, Mean
from pose_forecast_node.skeleton.geometry import norm

BATCH = 512  # people scored at a time


class Scorecard:
    def __init__(self) -> None:
        self.forecasts = 0
        self._model = Errors()
        self._baselines = {name: Errors() for name in BASELINES}
        self._coverage, self._radius = Mean(), Mean()
        self._waiting: list[tuple[Floats, ...]] = []
        self._people_waiting = 0

    def add(
        self, window: Floats, positions: Floats, radii: Floats, truth: Floats, forecasts: int = 1
    ) -> None:
        """Each is (frames, people, J, ...). The truth is NaN where it is not known."""
        if np.isnan(truth[STEPS]).all():
            return
        self.forecasts += forecasts
        self._waiting.append((window, positions[STEPS], radii[STEPS], truth[STEPS]))
        self._people_waiting += window.shape[1]
        if self._people_waiting >= BATCH:
            self._score_waiting()

    def _score_waiting(self) -> None:
        if not self._waiting:
            return
        window, positions, radii, truth = (
            np.concatenate(p, 1) for p in zip(*self._waiting, strict=True)
        )
        self._waiting, self._people_waiting = [], 0
        self._model.add(positions, truth)
        for name, baseline in BASELINES.items():
            self._baselines[name].add(baseline(window)[STEPS], truth)
        errors = norm(positions - truth)
        self._coverage.add(np.where(np.isnan(errors), np.nan, errors <= radii))
        self._radius.add(np.where(np.isnan(errors), np.nan, radii))

    def summary(self) -> dict[str, Any]:
        self._score_waiting()
        return {
            "forecasts": self.forecasts,
            **self._model.summary(),
            "coverage": self._coverage.by_horizon(1, 5),
            "radius_mm": self._radius.by_horizon(1000, 1),
            "baselines": {name: errors.summary() for name, errors in self._baselines.items()},
        }


def format_table(title: str, rows: dict[str, dict[str, float | None]], form: str = ".0f") -> str:
    lines = [f"{title:<24}" + "".join(f"{horizon + ' ms':>9}" for horizon in HORIZONS)]
    for name, row in rows.items():
        cells = ("-" if value is None else format(value, form) for value in row.values())
        lines.append(f"  {name.replace('_', ' '):<22}" + "".join(f"{cell:>9}" for cell in cells))
    return "\n".join(lines)


def format_summary(summary: dict[str, Any]) -> str:
    methods = {"model": summary, **summary["baselines"]}
    tables = [
        format_table(title, {name: scores[key] for name, scores in methods.items()})
        for title, key in (("MPJPE, mm", "mpjpe_mm"), ("AME, mm", "ame_mm"))
    ]
    tables.append(format_table("Within radius", {"model": summary["coverage"]}, ".1%"))
    tables.append(format_table("Mean radius, mm", {"model": summary["radius_mm"]}))
    return "\n\n".join([f"{summary['forecasts']} forecasts scored", *tables])
