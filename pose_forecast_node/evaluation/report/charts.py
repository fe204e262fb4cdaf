"""The report's charts, as SVG. The page gives their legend, so they hold none of a user's text."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pose_forecast_node.evaluation.metrics import STEPS, Means
from pose_forecast_node.forecast.model_info import STEP_TIMES


class Style(NamedTuple):
    """How a method is drawn. The shapes tell methods apart on paper with no colour."""

    color: str
    marker: str
    symbol: str


METHOD_STYLES = (
    Style("#d9480f", "o", "●"),
    Style("#6741d9", "s", "■"),
    Style("#087f5b", "D", "◆"),
    Style("#c2255c", "^", "▲"),
    Style("#997404", "v", "▼"),
    Style("#0b7285", "*", "★"),
)
BASELINE_STYLES = {
    "hold_still": Style("#868e96", "o", "○"),
    "constant_velocity": Style("#868e96", "^", "△"),
    "kalman": Style("#343a40", "s", "□"),
}


def by_horizon(errors: Means[str], styles: Mapping[str, Style]) -> str:
    axes = _axes()
    for key in errors:
        axes.plot(STEP_TIMES, 1000 * errors[key], markevery=STEPS, **_look(key, styles))
    axes.set(xlabel="Seconds ahead", ylabel="Mean error, mm", xlim=(0, 1.03), ylim=(0, None))
    return _as_url(axes)


def by_joint(errors: Means[str], styles: Mapping[str, Style], joints: Sequence[str]) -> str:
    axes, names = _axes(), [joint.replace("_", " ").replace("$", "") for joint in joints]
    for key in errors:
        axes.plot(1000 * errors[key], names, ls="", **_look(key, styles))
    axes.set(xlabel="Mean error at 1 s, mm", xlim=(0, None))
    axes.invert_yaxis()
    return _as_url(axes)


def by_level(shares: Means[tuple[str, float]], styles: Mapping[str, Style]) -> str:
    axes = _axes()
    axes.plot([0.5, 0.999], [0.5, 0.999], color="#868e96", ls="--")
    for key in dict.fromkeys(key for key, _ in shares):
        levels = [level for other, level in shares if other == key]
        measured = np.clip([shares[key, level][0] for level in levels], 0.01, 0.9999)
        axes.plot(levels, measured, **_look(key, styles))
    ticks, labels = [0.5, 0.8, 0.95, 0.99, 0.999], ["50%", "80%", "95%", "99%", "99.9%"]
    axes.set(xscale="logit", yscale="logit", xlabel="Promised", ylabel="Measured within the radius")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.minorticks_off()
    return _as_url(axes)


def _look(key: str, styles: Mapping[str, Style]) -> dict[str, Any]:
    color, marker, _ = styles[key]
    plain = {"mfc": "white", "lw": 1, "zorder": 1.9} if key in BASELINE_STYLES else {"lw": 2}
    return {"color": color, "marker": marker, **plain}


def _axes() -> Axes:
    axes = Figure((4.6, 3.3), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eeeeee")
    axes.set_axisbelow(True)
    return axes


def _as_url(axes: Axes) -> str:
    svg = io.BytesIO()
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
