"""Moments of a sequence as pictures: the video's own frame, or else a stick figure."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.skeleton.body import BODY_13

COLORS = ("#e8590c", "#1c7ed6")
CAPTION, MIN_WIDTH = 40, 200  # pixels, for two lines of text
# From the front, 40 degrees to one side, with y down.
_VIEW = np.array([[0.64, 0], [0.77, 0], [0, -1]])
_REACH = np.array([0.85, 1.1])  # metres from the pelvis to the picture's side, and to its top


def pictures(moments: Iterable[PoseSequence], side: int, color: str) -> Iterator[Image.Image]:
    """One for each one-frame sequence, within `side` pixels each way.

    Those that have a video must have the same one, and come in its order.
    """
    frames, number = None, -1
    for moment in moments:
        if moment.video is None or moment.keypoints is None:
            scale = side / _REACH[1] / 2
            blank = Image.new("RGB", (round(2 * scale * _REACH[0]), side), "white")
            yield _with_skeleton(blank, scale * (moment.poses[0] @ _VIEW + _REACH), color)
            continue
        from pose_forecast_node.camera.video import read_frames  # needs the camera extra

        frames = frames or read_frames(moment.video)
        if (wanted := int(moment.frames[0])) > number:
            if (found := next(itertools.islice(frames, wanted - number - 1, None), None)) is None:
                raise RecordingError(f"{moment.video} has changed since it was read. Try again.")
            number, whole = wanted, Image.fromarray(found[1])
            small = ImageOps.contain(whole, (side, side), Image.Resampling.BOX)
        yield _with_skeleton(small.copy(), moment.keypoints[0] * small.height / whole.height, color)


def _with_skeleton(picture: Image.Image, points: Floats, color: str) -> Image.Image:
    mask = Image.new("L", (2 * picture.width, 2 * picture.height))  # doubled, for smooth lines
    pen = ImageDraw.Draw(mask)
    for line in 2 * points[BODY_13.edges]:
        if np.isfinite(line).all():
            pen.line(line.ravel().tolist(), 255, 5)
    picture.paste(color, mask=mask.reduce(2))
    return picture


def captioned(picture: Image.Image, name: str, note: str, size: tuple[int, int]) -> Image.Image:
    """The picture in the middle of `size`, under two lines of text."""
    width, height = max(size[0] + 8, MIN_WIDTH), size[1]
    panel = Image.new("RGB", (width, CAPTION + height), "white")
    panel.paste(picture, ((width - picture.width) // 2, CAPTION + (height - picture.height) // 2))
    pen = ImageDraw.Draw(panel)
    while len(name) > 2 and pen.textlength(name, _font()) > width - 8:
        name = f"…{name[2:]}"
    for top, text in ((4, name), (21, note)):
        pen.text(((width - pen.textlength(text, _font())) / 2, top), text, "#222222", _font())
    return panel


def tiled(panels: Sequence[Image.Image], columns: int) -> Image.Image:
    """Panels in rows, each in the middle of its row's height."""
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    height = max(panel.height for panel in panels)
    sheet = Image.new("RGB", (sum(panel.width for panel in rows[0]), height * len(rows)), "white")
    for index, row in enumerate(rows):
        left = 0
        for panel in row:
            sheet.paste(panel, (left, index * height + (height - panel.height) // 2))
            left += panel.width
    return sheet


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(findfont("DejaVu Sans")), 12)
