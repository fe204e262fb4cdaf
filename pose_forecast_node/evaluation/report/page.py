"""One self-contained HTML page of how each method did."""

import base64
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from pose_forecast_node import __version__
from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.files import refuse_existing, staged
from pose_forecast_node._util.timing import Timing, time_each
from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.baselines import BASELINES
from pose_forecast_node.evaluation.batch import MODEL
from pose_forecast_node.evaluation.details import WORST, Details, Moment
from pose_forecast_node.evaluation.evaluation import Evaluation, PathLike
from pose_forecast_node.evaluation.metrics import HORIZONS, Means
from pose_forecast_node.evaluation.report import charts
from pose_forecast_node.evaluation.report.spreadsheet import as_csv
from pose_forecast_node.evaluation.scorecard import Scores
from pose_forecast_node.evaluation.verdict import judge_radii, misses
from pose_forecast_node.forecast.forecaster import Forecaster

TEMPLATES = Path(__file__).parent / "templates"


def write_report(path: PathLike, evaluation: Evaluation) -> None:
    refuse_existing(path := Path(path))
    inputs, totals = evaluation.inputs, evaluation.totals()
    if not (details := [scored.details for scored in inputs if scored.details]):
        raise InputError("A report needs an Evaluation with detailed=True.")
    scores, forecaster = totals.card.scores(), evaluation.models[MODEL].forecaster
    skeleton = forecaster.skeleton
    methods = [key for key in scores if key not in BASELINES]
    styles = dict(zip(methods, charts.METHOD_STYLES, strict=False)) | charts.BASELINE_STYLES
    worst = {
        key: sorted((m for d in details for m in d.worst[key]), key=lambda m: -m.error)[:WORST]
        for key in methods
    }
    most_people = max(scored.most_people for scored in inputs)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"number": _number, "base64": lambda b: base64.b64encode(b).decode()}
    page = environment.get_template("report.html").render(
        version=__version__,
        evaluation=evaluation,
        horizons=HORIZONS,
        totals=totals,
        scores=scores,
        methods=methods,
        history=forecaster.info.history,
        ranked=_ranked(scores),
        ranked_inputs=_ranked({scored.name: scored.card.scores()[MODEL] for scored in inputs}),
        styles=styles,
        verdicts=judge_radii(inputs, evaluation.coverage),
        alarming=lambda share: share is not None and misses(share, evaluation.coverage),
        people=partial(_people, list(scores)),
        worst=worst,
        latency={k: _latency(m.forecaster, most_people) for k, m in evaluation.models.items()},
        most_people=most_people,
        charts={
            "horizon": charts.by_horizon(_pooled([d.by_step for d in details]), styles),
            "joint": charts.by_joint(
                _pooled([d.by_joint for d in details]), styles, skeleton.joints
            ),
            "level": charts.by_level(_pooled([d.by_level for d in details]), styles),
        },
        csv=as_csv(evaluation),
        csv_by_input=as_csv(evaluation, by_input=True),
        player={
            "edges": skeleton.edges.tolist(),
            "moments": [_drawn(m, key, styles) for key, moments in worst.items() for m in moments],
        },
    )
    with staged(path) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _pooled(parts: Sequence[Means[Any]]) -> Means[Any]:
    whole: Means[Any] = Means()
    for part in parts:
        whole.merge(part)
    return whole


def _ranked(scores: Mapping[str, Scores]) -> list[tuple[float, str]]:
    """Errors at 1 s with their keys, best first."""
    errors = ((found["mpjpe_mm"]["1000"], key) for key, found in scores.items())
    return sorted((error, key) for error, key in errors if error is not None)


def _people(methods: Sequence[str], details: Details) -> list[tuple[object, dict[str, float]]]:
    """Millimetres, worst first. Someone who was never followed for a second has no row."""
    means = details.by_person
    rows = [(who, dict(zip(methods, 1000 * means[who], strict=True))) for who in means]
    return sorted((row for row in rows if row[1][MODEL] >= 0), key=lambda row: -row[1][MODEL])


def _latency(forecaster: Forecaster, people: int) -> Timing:
    window = np.tile(forecaster.skeleton.rest_pose, (forecaster.info.history, people, 1, 1))
    return time_each({"": lambda: forecaster.predict(window)}, 0.1)[""]


def _number(value: float | None, form: str = ".0f") -> str:
    return "-" if value is None or np.isnan(value) else format(value, form)


def _drawn(moment: Moment, key: str, styles: dict[str, charts.Style]) -> dict[str, Any]:
    """What the player needs. The method whose moment it is comes first."""

    def listed(array: Floats) -> Any:
        return np.where(np.isnan(array), np.array(None), array.astype(float).round(3)).tolist()

    radii = moment.predictions[key].radii
    return {
        "history": listed(moment.history),
        "truth": listed(moment.truth),
        "radii": [] if radii is None else listed(radii),
        "forecasts": [
            {"color": styles[name].color, "poses": listed(moment.predictions[name].positions)}
            for name in dict.fromkeys([key, *moment.predictions])
        ],
    }
