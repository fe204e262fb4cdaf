"""An animation of forecasts against what happened, and of an arm that works by them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS, HORIZON
from pose_forecast_node.outputs.forecast_cloud import ReceivedForecast
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.viz.gif import write_gif

GIF_STRIDE = 2  # frames
# Seen from the side and 25 degrees above, without perspective, so a sphere stays a circle.
_VIEW = np.array([[0.966, -0.109], [0.259, 0.408], [0, 0.906]])
_STYLES = {"now": "#222222", "forecast, 1 s ahead": "#e8590c", "what happened": "#1c7ed6"}
_SPEEDS = LinearSegmentedColormap.from_list("speed", ["#c92a2a", "#f2b705", "#2b8a3e"])


class DrawnArm(NamedTuple):
    """An arm's N spheres at each of F forecasts, in metres."""

    centres: Floats
    """(F, N, 3), from the base outwards."""
    radii: Floats
    scales: Sequence[float]


def animate(
    path: Path,
    title: str,
    skeleton: Skeleton,
    clip: Floats,
    forecasts: Sequence[tuple[int, ReceivedForecast]],
    arm: DrawnArm,
) -> None:
    """`forecasts` pairs each with the frame of `clip` at which it was made."""
    figure = Figure((8, 4.8), dpi=90, layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, aspect="equal")
    axes.set_axis_off()
    low, high = np.floor(clip.min((0, 1, 2))), np.ceil(clip.max((0, 1, 2)))
    floor = [[(x, low[1], 0), (x, high[1], 0)] for x in np.arange(low[0], high[0] + 1)]
    floor += [[(low[0], y, 0), (high[0], y, 0)] for y in np.arange(low[1], high[1] + 1)]
    axes.add_collection(
        LineCollection(list(np.array(floor) @ _VIEW), colors="#dddddd", lw=0.8, zorder=0)
    )
    seen, base = (clip @ _VIEW).reshape(-1, 2), arm.centres[0, 0]
    pedestal = np.array([base, base * [1, 1, 0]]) @ _VIEW
    axes.plot(*pedestal.T, color="#868e96", lw=7, solid_capstyle="butt", zorder=3)
    speed = axes.text(pedestal[1, 0] + 0.15, pedestal[1, 1], "", weight="bold", zorder=4)
    widths = 2 * arm.radii
    links = EllipseCollection(
        widths, widths, 0, units="xy", zorder=4, offset_transform=axes.transData
    )
    axes.add_collection(links, autolim=False)
    axes.set_xlim(seen[:, 0].min() - 0.9, seen[:, 0].max() + 0.9)
    axes.set_ylim(seen[:, 1].min() - 0.8, seen[:, 1].max() + 0.8)
    bodies = [LineCollection([], colors=color, label=name, lw=2) for name, color in _STYLES.items()]
    for body in bodies:
        axes.add_collection(body)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, title="Shaded: the 99% radii")

    def frames() -> Iterator[None]:
        for index in range(0, len(forecasts), GIF_STRIDE):
            (frame, forecast), scale = forecasts[index], arm.scales[index]
            if frame + HORIZON >= len(clip):
                return
            links.set(offsets=arm.centres[index] @ _VIEW, color=_SPEEDS(scale))
            speed.set_text(f"speed scale {scale:.0%}")
            ahead = forecast.positions[-1]
            for body, poses in zip(
                bodies, (clip[frame], ahead, clip[frame + HORIZON]), strict=True
            ):
                body.set_segments(list((poses @ _VIEW)[:, skeleton.edges].reshape(-1, 2, 2)))
            sizes = 2 * forecast.radii[-1].ravel()
            radii = EllipseCollection(sizes, sizes, 0, units="xy", color="#ffe8d9", zorder=-1)
            radii.set(offsets=(ahead @ _VIEW).reshape(-1, 2), offset_transform=axes.transData)
            axes.add_collection(radii)
            yield
            radii.remove()

    write_gif(path, figure, frames(), 1000 * GIF_STRIDE // FPS)
