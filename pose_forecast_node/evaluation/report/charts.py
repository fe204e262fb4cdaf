"""The report's charts, as SVG."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.evaluation.report.details import DetailedScorecard
from pose_forecast_node.forecast.model_info import STEP_TIMES

_MODEL_COLORS = ("#e8590c", "#7048e8")
_BASELINE_COLORS = {"hold_still": "#adb5bd", "constant_velocity": "#74c0fc", "kalman": "#2b8a3e"}


def charts(models: Sequence[DetailedScorecard]) -> dict[str, str]:
    """Each as a data URL."""
    drawings = {"horizon": _by_horizon, "joint": _by_joint, "coverage": _coverage}
    pictures = {}
    for name, draw in drawings.items():
        figure, svg = Figure((5, 3.8), layout="constrained"), io.BytesIO()
        axes = figure.subplots()
        draw(axes, models)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=9)
        figure.savefig(svg, format="svg", metadata={"Date": None})
        pictures[name] = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return pictures


def _series(models: Sequence[DetailedScorecard], table: str) -> list[tuple[str, str, Floats]]:
    """Label, colour and millimetres, for each model and then each baseline."""
    tables = [getattr(model, table).means() for model in models]
    series = [
        (m.label, c, t[m.label]) for m, c, t in zip(models, _MODEL_COLORS, tables, strict=False)
    ]
    series += [
        (name.replace("_", " "), color, tables[0][name]) for name, color in _BASELINE_COLORS.items()
    ]
    return [(label, color, 1000 * values) for label, color, values in series]


def _by_horizon(axes: Axes, models: Sequence[DetailedScorecard]) -> None:
    for label, color, values in _series(models, "by_step"):
        axes.plot(STEP_TIMES, values, color=color, label=label, lw=2)
    axes.set(xlabel="Seconds ahead", ylabel="Mean error, mm", xlim=(0, 1), ylim=(0, None))


def _by_joint(axes: Axes, models: Sequence[DetailedScorecard]) -> None:
    joints = [name.replace("_", " ") for name in models[0].skeleton.joints]
    for label, color, values in _series(models, "by_joint"):
        axes.plot(values, joints, "o", color=color, label=label)
    axes.set(xlabel="Mean error at 1 s, mm", xlim=(0, 1.5 * axes.get_xlim()[1]))
    axes.invert_yaxis()
    axes.grid(axis="y", color="#eeeeee")


def _coverage(axes: Axes, models: Sequence[DetailedScorecard]) -> None:
    axes.plot([0.5, 0.999], [0.5, 0.999], color="#adb5bd", ls="--", label="as promised")
    for model, color in zip(models, _MODEL_COLORS, strict=False):
        measured = model.by_level.means()
        shares = np.clip(list(measured.values()), 0.01, 0.9999)
        axes.plot(
            [float(level) for level in measured], shares, "o-", color=color, label=model.label
        )
    ticks, labels = [0.5, 0.8, 0.95, 0.99, 0.999], ["50%", "80%", "95%", "99%", "99.9%"]
    axes.set(xscale="logit", yscale="logit", xlabel="Promised", ylabel="Measured within the radius")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.minorticks_off()
