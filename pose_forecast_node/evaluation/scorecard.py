"""Adds up how a model and the baselines did, in constant memory."""

from typing import Any, NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.evaluation.baselines import BASELINES
from pose_forecast_node.evaluation.metrics import HORIZONS, STEPS, Errors, Mean, onsets
from pose_forecast_node.skeleton.geometry import norm

PEOPLE_AT_ONCE = 512  # people scored at a time


class ForecastBatch(NamedTuple):
    """Forecasts of N people, with z up. The first four are (frames, N, J, ...)."""

    window: Floats
    positions: Floats
    radii: Floats
    truth: Floats
    """NaN where it is not known."""
    people: np.ndarray
    """(N,) names."""
    times: Floats
    """(N,) seconds into the recording."""


class Scorecard:
    """Mean errors, coverage and radii at the four horizons."""

    def __init__(self) -> None:
        self.forecasts = 0
        self._model = Errors()
        self._baselines = {name: Errors() for name in BASELINES}
        self._coverage, self._radius = Mean(), Mean()
        self._onset_coverage, self._body_coverage = Mean(), Mean()
        self._waiting: list[ForecastBatch] = []
        self._people_waiting = 0

    def add(self, scored: ForecastBatch, forecasts: int = 1) -> None:
        if np.isnan(scored.truth[STEPS]).all():
            return
        self.forecasts += forecasts
        self._waiting.append(scored)
        self._people_waiting += len(scored.people)
        if self._people_waiting >= PEOPLE_AT_ONCE:
            self._score_waiting()

    def merge(self, other: Any) -> None:
        """Takes in another card of the same kind."""
        other._score_waiting()
        self.forecasts += other.forecasts
        for ours, theirs in zip(self._means(), other._means(), strict=True):
            ours.merge(theirs)

    def _means(self) -> list[Mean]:
        errors = [self._model, *self._baselines.values()]
        coverages = self._coverage, self._onset_coverage, self._body_coverage
        return [*coverages, self._radius, *(m for e in errors for m in (e.mpjpe, e.ame))]

    def _score_waiting(self) -> None:
        if self._waiting:
            parts = zip(*self._waiting, strict=True)
            self._waiting, self._people_waiting = [], 0
            self.score(
                ForecastBatch(*(np.concatenate(part, min(part[0].ndim - 1, 1)) for part in parts))
            )

    def score(self, scored: ForecastBatch) -> None:
        positions, radii, truth = scored.positions[STEPS], scored.radii[STEPS], scored.truth[STEPS]
        self._model.add(positions, truth)
        for name, baseline in BASELINES.items():
            self._baselines[name].add(baseline(scored.window)[STEPS], truth)
        errors = norm(positions - truth)
        within = np.where(np.isnan(errors), np.nan, errors <= radii)
        self._coverage.add(within)
        self._onset_coverage.add(within[:, onsets(scored.window, scored.truth)])
        self._body_coverage.add(np.fmin.reduce(within, -1))
        self._radius.add(np.where(np.isnan(errors), np.nan, radii))

    def summary(self) -> dict[str, Any]:
        self._score_waiting()
        return {
            "forecasts": self.forecasts,
            **self._model.summary(),
            "coverage": self._coverage.by_horizon(1, 5),
            "onset_coverage": self._onset_coverage.by_horizon(1, 5),
            "body_coverage": self._body_coverage.by_horizon(1, 5),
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
    models = {"model": summary} | (
        {"compared": summary["compared"]} if "compared" in summary else {}
    )
    methods = models | summary["baselines"]
    tables = [
        format_table(title, {name: scores[key] for name, scores in methods.items()})
        for title, key in (("MPJPE, mm", "mpjpe_mm"), ("AME, mm", "ame_mm"))
    ]
    for title, key in (
        ("Within radius", "coverage"),
        ("Onsets within radius", "onset_coverage"),
        ("Whole bodies within", "body_coverage"),
    ):
        tables.append(format_table(title, {k: m[key] for k, m in models.items()}, ".1%"))
    tables.append(format_table("Mean radius, mm", {k: m["radius_mm"] for k, m in models.items()}))
    return "\n\n".join([f"{summary['forecasts']} forecasts scored", *tables])
