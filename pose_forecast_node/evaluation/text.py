"""Scores as tables for a terminal."""

from collections.abc import Iterator

from pose_forecast_node.evaluation.arm import format_arm
from pose_forecast_node.evaluation.batch import MODEL
from pose_forecast_node.evaluation.evaluation import Evaluation
from pose_forecast_node.evaluation.scorecard import format_table
from pose_forecast_node.evaluation.verdict import judge_radii

TABLES = (
    ("MPJPE, mm", "mpjpe_mm", ".0f"),
    ("AME, mm", "ame_mm", ".0f"),
    ("Within radius", "coverage", ".1%"),
    ("Onsets within radius", "onset_coverage", ".1%"),
    ("Whole bodies within", "body_coverage", ".1%"),
    ("Mean radius, mm", "radius_mm", ".0f"),
)


def format_evaluation(evaluation: Evaluation) -> str:
    return "\n\n".join(_paragraphs(evaluation))


def _paragraphs(evaluation: Evaluation) -> Iterator[str]:
    card, losses, arm = evaluation.totals()
    scores, titles = card.scores(), {key: evaluation.title(key) for key in evaluation.names}
    width = max(22, *map(len, titles.values()))
    if len(evaluation.inputs) > 1:
        for scored in evaluation.inputs:
            own = {evaluation.title(k, [scored]): s for k, s in scored.card.scores().items()}
            how = evaluation.scoring(MODEL, [scored])
            tables = (
                format_table(
                    title, {k: s[score] for k, s in own.items() if score in s}, form, width
                )
                for title, score, form in (TABLES[0], TABLES[2])
            )
            yield "\n".join([f"{scored.name}: {scored.card.forecasts} forecasts, {how}", *tables])
        yield f"All {len(evaluation.inputs)} inputs together"
    ways = (f"{evaluation.names[key]}: {evaluation.scoring(key)}" for key in evaluation.models)
    yield "\n".join([f"{card.forecasts} forecasts scored", *ways])
    for title, score, form in TABLES:
        rows = {titles[key]: found[score] for key, found in scores.items() if score in found}
        yield format_table(title, rows, form, width)
    for key, (_, answer, reason) in judge_radii(evaluation.inputs, evaluation.coverage).items():
        yield f"Can the radii of {titles[key]} be trusted? {answer}. {reason}"
    yield from losses.lines()
    for key, policies in arm.items():
        yield f"With {evaluation.names[key]}\n" * (len(arm) > 1) + format_arm(policies)
