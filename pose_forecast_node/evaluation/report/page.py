"""One self-contained HTML page of how a model did."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from pose_forecast_node._util.files import staged
from pose_forecast_node.evaluation.arm import TITLES
from pose_forecast_node.evaluation.baselines import BASELINES
from pose_forecast_node.evaluation.evaluation import Evaluation
from pose_forecast_node.evaluation.metrics import HORIZONS
from pose_forecast_node.evaluation.report.charts import charts
from pose_forecast_node.evaluation.report.details import DetailedScorecard
from pose_forecast_node.evaluation.report.spreadsheet import as_csv

TEMPLATES = Path(__file__).parent / "templates"


def write_report(path: Path, evaluation: Evaluation) -> None:
    summaries = evaluation.summaries()
    models = [card for card in evaluation.cards.values() if isinstance(card, DetailedScorecard)]
    first = models[0]
    people = {name: [1000 * v for v in row] for name, row in first.by_person.means().items()}
    for other in models[1:]:
        theirs = other.by_person.means()
        for name, row in people.items():
            row.insert(1, 1000 * theirs[name][0] if name in theirs else np.nan)
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    environment.filters["number"] = _number
    page = environment.get_template("report.html").render(
        horizons=HORIZONS,
        summaries=summaries,
        main=summaries[first.label],
        files={label: s.model or "the shipped one" for label, s in evaluation.settings.items()},
        promised=first.promised,
        methods=[*summaries, *BASELINES],
        people=sorted(people.items(), key=lambda item: -np.nan_to_num(item[1][0])),
        charts=charts(models),
        inputs=evaluation.inputs,
        arm={TITLES[policy]: total.summary() for policy, total in evaluation.arm.items()},
        csv=as_csv(summaries),
        player={"edges": first.skeleton.edges.tolist(), "moments": list(map(_plain, first.worst))},
    )
    with staged(path) as scratch:
        scratch.write_text(page, "utf-8")


def _number(value: float | None, form: str = ".0f") -> str:
    return "-" if value is None or np.isnan(value) else format(value, form)


def _plain(moment: dict[str, Any]) -> dict[str, Any]:
    """As JSON can hold it: NaN becomes null."""

    def listed(array: np.ndarray) -> Any:
        return np.where(np.isnan(array), np.array(None), array.astype(float).round(3)).tolist()

    return {
        key: listed(value) if isinstance(value, np.ndarray) else value
        for key, value in moment.items()
    }
