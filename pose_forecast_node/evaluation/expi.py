"""The paper's per-action tables."""

from pathlib import Path
from typing import Any

import numpy as np

from pose_forecast_node.errors import ModelError, RecordingError
from pose_forecast_node.evaluation.metrics import HORIZONS
from pose_forecast_node.evaluation.scorecard import Scorecard, format_table
from pose_forecast_node.evaluation.scoring import score_windows
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.recordings.formats.expi import EXPI_18, Selection, read_takes

WINDOWS_PER_TAKE = 64


def score_actions(
    forecaster: Forecaster, root: Path, actions: Selection
) -> dict[str, dict[str, Any]]:
    if forecaster.skeleton.joints != EXPI_18.joints:
        raise ModelError("This model does not have ExPI's 18 joints. Train one with --out.")
    scores = {}
    for couple, action in actions:
        card = Scorecard()
        for name, take in read_takes(root, [(couple, action)]).items():
            if (last := len(take) - forecaster.info.history - HORIZON) < 0:
                raise RecordingError(f"Take {name} is shorter than one window.")
            score_windows(card, forecaster, take, np.linspace(0, last, WINDOWS_PER_TAKE, dtype=int))
        scores[action] = card.summary()
    return scores


def format_actions(scores: dict[str, dict[str, Any]]) -> str:
    tables = []
    for title, key in (("MPJPE, mm", "mpjpe_mm"), ("AME, mm", "ame_mm")):
        rows = {action: summary[key] for action, summary in scores.items()}
        average = {h: np.mean([row[h] for row in rows.values()]) for h in HORIZONS}
        tables.append(format_table(title, {**rows, "average": average}))
    return "\n\n".join(tables)
