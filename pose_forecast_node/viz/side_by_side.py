"""Two aligned performances beside each other, at the first one's pace."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.features.alignment import Alignment
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.warping import partners
from pose_forecast_node.viz.gif import save_gif
from pose_forecast_node.viz.panels import COLORS, captioned, pictures, tiled

MAX_GIF_FRAMES = 150  # a longer alignment is shown at intervals
GIF_PERIODS = 0.04, 0.1  # seconds
GIF_SIDE, MOVIE_SIDE = 320, 640  # pixels for each performance


def write_side_by_side(stem: Path, alignment: Alignment) -> None:
    """A GIF; and if either performance is a video, an MP4 with every frame of the first."""
    a, b = alignment.pair
    rows = np.column_stack([np.arange(len(a)), partners(alignment.steps).round().astype(int)])
    filmed = a.video or b.video
    every = max(round(GIF_PERIODS[0] / a.period), math.ceil(len(a) / MAX_GIF_FRAMES))
    small = [
        frame.quantize(255 if filmed else 48, Image.Quantize.FASTOCTREE)
        for frame in _frames(alignment, rows[::every], GIF_SIDE)
    ]
    save_gif(stem.with_suffix(".gif"), small, round(1000 * min(every * a.period, GIF_PERIODS[1])))
    if filmed:
        frames = _frames(alignment, rows, MOVIE_SIDE)
        _write_mp4(stem.with_suffix(".mp4"), frames, a.times - a.times[0], a.period)


def _frames(alignment: Alignment, rows: Ints, side: int) -> Iterator[Image.Image]:
    def panels(take: PoseSequence, shown: Ints, color: str) -> Iterator[Image.Image]:
        drawn, size = pictures((take[row] for row in shown[:, None]), side, color), None
        for time, picture in zip(take.times[shown], drawn, strict=True):
            size = size or picture.size  # a video's may change midway
            yield captioned(picture, take.name, f"{time:.2f} s", size)

    pairs = zip(*map(panels, alignment.pair, rows.T, COLORS), strict=True)
    for pair in tqdm(pairs, "Drawing", len(rows), unit="frame", disable=None, delay=1):
        yield tiled(pair, 2)


def _write_mp4(path: Path, frames: Iterable[Image.Image], times: Floats, period: float) -> None:
    import av  # needs the camera extra

    tick = Fraction(1, 90_000)
    with path.open("wb") as file, av.open(file, "w", "mp4") as container:
        rate = Fraction(1 / period).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast"})
        stream.codec_context.time_base = tick
        pts = -1
        for time, picture in zip(times, frames, strict=True):
            # H.264 halves the colour's resolution, so it takes even sizes only.
            even = np.asarray(picture)[: picture.height // 2 * 2, : picture.width // 2 * 2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(even), "rgb24")
            if pts < 0:
                stream.codec_context.height, stream.codec_context.width = even.shape[:2]
            frame.pts = pts = max(round(time / tick), pts + 1)
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
