"""One or two models, scored on the same recordings."""

from pathlib import Path
from typing import Any

from msgspec import structs

from pose_forecast_node.errors import ModelError, RecordingError
from pose_forecast_node.evaluation.details import Details
from pose_forecast_node.evaluation.scorecard import Scorecard
from pose_forecast_node.evaluation.scoring import Conditions, score_recording
from pose_forecast_node.pipeline import load_forecaster
from pose_forecast_node.settings import Settings


class Evaluation:
    def __init__(self, settings: Settings, compare: str | None, *, detailed: bool) -> None:
        self.settings = {"model": settings}
        if compare:
            other = "" if compare == "shipped" else compare
            self.settings["compared"] = structs.replace(settings, model=other, learning_file="")
        self._forecasters = {label: load_forecaster(s) for label, s in self.settings.items()}
        if len({(f.skeleton.joints, f.info.history) for f in self._forecasters.values()}) > 1:
            raise ModelError("Only models with the same joints and history length can be compared.")
        self.cards = {
            k: Details(k, f) if detailed else Scorecard() for k, f in self._forecasters.items()
        }
        self.inputs: list[Conditions] = []

    def add(self, path: Path, *, stream: bool) -> None:
        for label, card in self.cards.items():
            before, forecaster = card.forecasts, self._forecasters[label]
            conditions = score_recording(
                card, path, forecaster, self.settings[label], stream=stream
            )
            if card.forecasts == before:
                raise RecordingError(f"{path} has nothing to score: nobody is in view for 1.4 s.")
            if label == "model":
                self.inputs.append(conditions)

    def summaries(self) -> dict[str, dict[str, Any]]:
        return {label: card.summary() for label, card in self.cards.items()}
