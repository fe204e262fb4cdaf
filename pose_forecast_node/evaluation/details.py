"""What the report shows of one recording beyond its scorecard, in bounded memory."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.evaluation.baselines import BASELINES
from pose_forecast_node.evaluation.batch import ForecastBatch, Prediction
from pose_forecast_node.evaluation.metrics import Means
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.skeleton.geometry import norm

WORST = 6
MOMENT_SPACING = 2.0  # seconds between two of the worst moments of one person
MAX_LISTED_PEOPLE = 500  # of a recording; later ones share a row


class Moment(NamedTuple):
    """One person's forecasts at one time. Arrays are (frames, J, ...), in metres with z up."""

    error: float
    """Of one method, at 1 s."""
    recording: str
    clip: str
    person: int
    seconds: float
    stamp_ns: int | None
    history: Floats
    truth: Floats
    predictions: dict[str, Prediction]


class Details:
    """Errors in metres by step, joint and person, coverage by level, and the worst moments."""

    def __init__(self, recording: str, models: Mapping[str, Forecaster]) -> None:
        self._recording = recording
        self._levels = {
            (key, level): scales.scale_for(level) / scales.scale_for(model.coverage)
            for key, model in models.items()
            for scales in [model.info.calibration]
            for level in scales.levels
        }
        self.by_step: Means[str] = Means()
        self.by_joint: Means[str] = Means()
        self.by_level: Means[tuple[str, float]] = Means()
        self.by_person: Means[tuple[str, int] | None] = Means()
        """By clip and person: each method's error at 1 s, and then each baseline's."""
        self.worst: dict[str, list[Moment]] = {}

    def add(self, batch: ForecastBatch) -> None:
        predictions = batch.predictions
        poses = {name: prediction.positions for name, prediction in predictions.items()}
        poses |= {name: baseline(batch.window) for name, baseline in BASELINES.items()}
        errors = {name: norm(positions - batch.truth) for name, positions in poses.items()}
        for name, distances in errors.items():
            self.by_step.add(name, distances)
            self.by_joint.add(name, distances[-1].T)
        for (name, level), factors in self._levels.items():
            radii = factors[:, None, None] * np.asarray(predictions[name].radii)
            within = np.where(np.isnan(errors[name]), np.nan, errors[name] <= radii)
            self.by_level.add((name, level), within[None])
        last = np.stack([distances[-1] for distances in errors.values()])
        for person in np.unique(batch.people).tolist():
            key = batch.clip, person
            listed = key in self.by_person or len(self.by_person) < MAX_LISTED_PEOPLE
            self.by_person.add(key if listed else None, last[:, batch.people == person])
        means = np.nansum(last, 2) / np.maximum((last >= 0).sum(2), 1)
        for name, row in zip(predictions, means, strict=False):
            self._keep_worst(self.worst.setdefault(name, []), batch, row)

    def _keep_worst(self, worst: list[Moment], batch: ForecastBatch, errors: Floats) -> None:
        for row in np.argsort(-errors).tolist():
            if errors[row] <= (worst[-1].error if len(worst) == WORST else 0):
                return
            near = [
                (moment.clip, moment.person) == (batch.clip, batch.people[row])
                and abs(moment.seconds - batch.times[row]) < MOMENT_SPACING
                for moment in worst
            ]
            if all(
                errors[row] > m.error for m, is_near in zip(worst, near, strict=True) if is_near
            ):
                kept = [m for m, is_near in zip(worst, near, strict=True) if not is_near]
                kept.append(self._moment(batch, row, float(errors[row])))
                worst[:] = sorted(kept, key=lambda moment: -moment.error)[:WORST]

    def _moment(self, batch: ForecastBatch, row: int, error: float) -> Moment:
        return Moment(
            error,
            self._recording,
            batch.clip,
            int(batch.people[row]),
            float(batch.times[row]),
            None if batch.stamps is None else int(batch.stamps[row]),
            batch.window[:, row].copy(),
            batch.truth[:, row].copy(),
            {
                name: Prediction(*(part[:, row].copy() for part in prediction if part is not None))
                for name, prediction in batch.predictions.items()
            },
        )
