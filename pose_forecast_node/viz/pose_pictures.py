"""Still pictures of an alignment, and of search results."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from pose_forecast_node.features.alignment import Alignment
from pose_forecast_node.features.sequence import Match, PoseSequence
from pose_forecast_node.viz.panels import COLORS, captioned, pictures, tiled

SHEET_COLUMNS = 6
SHEET_SIDE = 280  # pixels for each result


def _label(name: str, width: int = 45) -> str:
    """Short enough to fit, and with no `$` for Matplotlib to read as mathematics."""
    return (name if len(name) <= width else f"…{name[1 - width :]}").replace("$", r"\$")


def plot_alignment(path: Path, alignment: Alignment) -> None:
    pair, steps = alignment
    figure = Figure((10, 4.4), layout="constrained")
    space, timing = figure.subplots(1, 2)
    both = np.concatenate([take.embeddings for take in pair])
    plane = np.linalg.eigh(np.cov(both.T))[1][:, :-3:-1]
    paths = [(take.embeddings - both.mean(0)) @ plane for take in pair]
    linked = steps[:: len(steps) // 40 + 1]
    links = np.stack([points[frames] for points, frames in zip(paths, linked.T, strict=True)], 1)
    space.add_collection(LineCollection(list(links), colors="#bbbbbb", lw=0.6))
    for points, take, color in zip(paths, pair, COLORS, strict=True):
        space.plot(*points.T, "o-", color=color, lw=1.2, markevery=[0], label=_label(take.name))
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


def contact_sheet(path: Path, query: PoseSequence, matches: Sequence[Match]) -> None:
    """`query` is one frame, as each match is."""
    moments = [query, *(match.moment for match in matches)]
    verdicts = ["the query", *(f"{1000 * match.distance:.0f} mm" for match in matches)]
    drawn = {0: next(pictures([query], SHEET_SIDE, COLORS[0]))}
    for video in {moment.video for moment in moments[1:]}:  # each is decoded once, in order
        places = [i for i in range(1, len(moments)) if moments[i].video == video]
        places.sort(key=lambda i: moments[i].frames[0])
        some = pictures([moments[i] for i in places], SHEET_SIDE, COLORS[1])
        drawn.update(zip(places, some, strict=True))
    width, height = np.max([picture.size for picture in drawn.values()], 0).tolist()
    panels = [
        captioned(drawn[i], moment.name, f"{moment.times[0]:.2f} s, {verdict}", (width, height))
        for i, (moment, verdict) in enumerate(zip(moments, verdicts, strict=True))
    ]
    tiled(panels, SHEET_COLUMNS).save(path, "PNG")
