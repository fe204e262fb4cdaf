"""Scores as CSV."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from pose_forecast_node.evaluation.metrics import HORIZONS

COLUMNS = ("mpjpe_mm", "ame_mm", "coverage", "radius_mm")


def as_csv(summaries: Mapping[str, dict[str, Any]]) -> str:
    """A row for each method and horizon. No cell holds a user's text, so none can be a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["method", "horizon_ms", *COLUMNS])
    for method, scores in {**summaries, **next(iter(summaries.values()))["baselines"]}.items():
        writer.writerows(
            [method, h, *(scores.get(c, {}).get(h) for c in COLUMNS)] for h in HORIZONS
        )
    return text.getvalue()
