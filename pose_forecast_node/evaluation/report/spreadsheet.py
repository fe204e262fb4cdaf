"""Scores as CSV."""

import csv
import io
import re

from pose_forecast_node.evaluation.evaluation import Evaluation
from pose_forecast_node.evaluation.metrics import HORIZONS

COLUMNS = ("mpjpe_mm", "ame_mm", "coverage", "radius_mm")
# Where a spreadsheet would see a formula. Some also start a new cell at a semicolon or a tab.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@])")


def as_csv(evaluation: Evaluation, *, by_input: bool = False) -> bytes:
    """A row for each method and horizon: of all inputs together, or of each."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["method", "horizon_ms", *COLUMNS, "name", "scoring", *["input"] * by_input])
    for inputs in [[scored] for scored in evaluation.inputs] if by_input else [evaluation.inputs]:
        for key, scores in evaluation.totals(inputs).card.scores().items():
            words = [key, evaluation.names[key], evaluation.scoring(key, inputs)]
            method, *about = (_FORMULA.sub("'", w) for w in words + [inputs[0].name] * by_input)
            writer.writerows(
                [method, h, *(scores.get(c, {}).get(h) for c in COLUMNS), *about] for h in HORIZONS
            )
    return text.getvalue().encode(errors="replace")
