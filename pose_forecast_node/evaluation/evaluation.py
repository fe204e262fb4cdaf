"""One or two models, scored on the same recordings."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import structs

from pose_forecast_node.errors import ModelError, RecordingError
from pose_forecast_node.evaluation.arm import score_arm
from pose_forecast_node.evaluation.production import Production
from pose_forecast_node.evaluation.report.details import DetailedScorecard
from pose_forecast_node.evaluation.scorecard import Scorecard
from pose_forecast_node.evaluation.scoring import RecordingSummary, score_recording
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.pipeline import Pipeline, load_forecaster
from pose_forecast_node.settings import Settings


class Evaluation:
    """A scorecard for each model, and a summary of each recording."""

    def __init__(self, settings: Settings, compare: str | None, *, detailed: bool) -> None:
        self.settings = {"model": settings}
        if compare:
            other = "" if compare == "shipped" else compare
            self.settings["compared"] = structs.replace(settings, model=other, learning_file="")
        self._forecasters = {label: load_forecaster(s) for label, s in self.settings.items()}
        if len({(f.skeleton.joints, f.info.history) for f in self._forecasters.values()}) > 1:
            raise ModelError("Only models with the same joints and history length can be compared.")
        self._detailed = detailed
        self.cards = {label: self._new_card(label) for label in self.settings}
        self.inputs: list[RecordingSummary] = []
        self.arm: dict[str, Production] = {}
        """By policy, for the first model. Empty without the `robot` parameter."""

    def add(self, paths: Sequence[Path], *, stream: bool) -> None:
        """Recordings do not depend on each other, so each takes a core of its own."""
        for path in paths if self.settings["model"].robot else ():
            pipeline = Pipeline(self.settings["model"], self._forecasters["model"])
            for policy, production in score_arm(path, pipeline).items():
                self.arm.setdefault(policy, Production()).merge(production)
        jobs = [(path, label) for path in paths for label in self.cards]
        if len(jobs) == 1:
            ((path, label),) = jobs
            card, forecaster = self._new_card(label), self._forecasters[label]
            scores = [_score(card, path, forecaster, self.settings[label], stream)]
        else:
            from joblib import Parallel, cpu_count, delayed  # slow to import

            digests = {label: one.model.digest for label, one in self._forecasters.items()}
            scores = Parallel(min(len(jobs), cpu_count()), return_as="generator", batch_size=1)(
                delayed(_score_apart)(
                    self._new_card(label), path, digests[label], self.settings[label], stream
                )
                for path, label in jobs
            )
        for (_, label), (card, conditions) in zip(jobs, scores, strict=True):
            self.cards[label].merge(card)
            if label == "model":
                self.inputs.append(conditions)

    def summaries(self) -> dict[str, dict[str, Any]]:
        return {label: card.summary() for label, card in self.cards.items()}

    def _new_card(self, label: str) -> Scorecard:
        return DetailedScorecard(label, self._forecasters[label]) if self._detailed else Scorecard()


def _score(
    card: Scorecard, path: Path, forecaster: Forecaster, settings: Settings, stream: bool
) -> tuple[Scorecard, RecordingSummary]:
    conditions = score_recording(card, path, forecaster, settings, stream=stream)
    if not card.forecasts:
        raise RecordingError(f"{path} has nothing to score: nobody is in view for 1.4 s.")
    return card, conditions


def _score_apart(
    card: Scorecard, path: Path, digest: str, settings: Settings, stream: bool
) -> tuple[Scorecard, RecordingSummary]:
    return _score(card, path, _loaded(settings, digest), settings, stream)


@lru_cache(maxsize=2)
def _loaded(settings: Settings, _digest: str) -> Forecaster:
    """Once for each worker, not for each recording."""
    return load_forecaster(settings)
