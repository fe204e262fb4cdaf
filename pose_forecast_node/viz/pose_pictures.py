"""Pictures of normalised poses: an alignment, and search results."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.features.sequence import Match, PoseSequence
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.viz.gif import write_gif

COLORS = ("#e8590c", "#1c7ed6")
MAX_GIF_FRAMES = 150  # a longer alignment is shown at intervals
# From the front, 40 degrees to one side.
_VIEW = np.array([[0.64, 0], [0.77, 0], [0, 1]])


def _label(name: str, width: int = 30) -> str:
    """Short enough to fit, and with no `$` for Matplotlib to read as mathematics."""
    return (name if len(name) <= width else f"…{name[1 - width :]}").replace("$", r"\$")


def _stick_figure(axes: Axes, color: str) -> LineCollection:
    axes.set(xlim=(-0.85, 0.85), ylim=(-1, 1.1), aspect="equal")
    axes.set_axis_off()
    axes.add_collection(body := LineCollection([], colors=color, lw=2.5, capstyle="round"))
    return body


def _pose(body: LineCollection, pose: Floats) -> None:
    body.set_segments(list((pose @ _VIEW)[BODY_13.edges]))


def animate_alignment(path: Path, pair: Sequence[PoseSequence], steps: Ints) -> None:
    figure = Figure((6, 3.8), dpi=80, layout="constrained")
    panels = figure.subplots(1, 2)
    bodies = [_stick_figure(axes, color) for axes, color in zip(panels, COLORS, strict=True)]

    def frames() -> Iterator[None]:
        for step in steps[:: max(2, math.ceil(len(steps) / MAX_GIF_FRAMES))]:
            for axes, body, take, frame in zip(panels, bodies, pair, step, strict=True):
                _pose(body, take.poses[frame])
                axes.set_title(f"{_label(take.name)}\n{take.times[frame]:.2f} s", fontsize=10)
            yield

    write_gif(path, figure, frames(), 80)


def plot_alignment(path: Path, pair: Sequence[PoseSequence], steps: Ints) -> None:
    figure = Figure((10, 4.4), layout="constrained")
    space, timing = figure.subplots(1, 2)
    both = np.concatenate([take.embeddings for take in pair])
    plane = np.linalg.eigh(np.cov(both.T))[1][:, :-3:-1]
    paths = [(take.embeddings - both.mean(0)) @ plane for take in pair]
    linked = steps[:: len(steps) // 40 + 1]
    links = np.stack([points[frames] for points, frames in zip(paths, linked.T, strict=True)], 1)
    space.add_collection(LineCollection(list(links), colors="#bbbbbb", lw=0.6))
    for points, take, color in zip(paths, pair, COLORS, strict=True):
        space.plot(*points.T, "o-", color=color, lw=1.2, markevery=[0], label=_label(take.name, 45))
    space.set(
        title="Paths in embedding space (dots: the start)", aspect="equal", adjustable="datalim"
    )
    space.set(xlabel="First principal axis, m", ylabel="Second, m")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    timing.plot(pair[0].times[steps[:, 0]], pair[1].times[steps[:, 1]], color="#222222")
    timing.set_title("Matching moments")
    timing.set_xlabel("A, seconds", color=COLORS[0])
    timing.set_ylabel("B, seconds", color=COLORS[1])
    figure.savefig(path, dpi=100)


def contact_sheet(path: Path, query: Match, matches: Sequence[Match]) -> None:
    columns = min(len(matches) + 1, 6)
    rows = math.ceil((len(matches) + 1) / columns)
    figure = Figure((2.1 * columns, 2.9 * rows), layout="constrained")
    for index, match in enumerate([query, *matches]):
        axes = figure.add_subplot(rows, columns, index + 1)
        _pose(_stick_figure(axes, COLORS[index > 0]), match.pose)
        verdict = f"{1000 * match.distance:.0f} mm" if index else "the query"
        axes.set_title(f"{_label(match.name, 26)}\n{match.time:.2f} s, {verdict}", fontsize=9)
    figure.savefig(path, dpi=90, format="png")
