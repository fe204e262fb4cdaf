"""Boxes around people, as left, top, right and bottom in pixels, and what detects them."""

from collections.abc import Generator
from typing import Protocol

import cv2
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Pixels

Detecting = Generator[None, None, tuple[Floats, Floats]]
"""Pauses between its networks. Returns boxes (N, 4) and their scores (N,), best first."""


class BoxDetector(Protocol):
    """Proposes boxes that may hold a person."""

    fair: float
    """A box with this score may well be a person."""
    likely: float
    """A box with this score is probably a person, even if it gives no skeleton."""

    def regions(self, width: int, height: int) -> Floats:
        """The boxes (N, 4) of an image in which to look, in turn."""
        ...

    def detect(self, rgb: Pixels, region: Floats) -> Detecting: ...


def _area(boxes: Floats) -> Floats:
    areas: Floats = (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)
    return areas


def within(first: Floats, second: Floats) -> Floats:
    """The part of the first that lies in the second."""
    low, high = np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]
    return np.concatenate([low, high], -1)


def overlap(first: Floats, second: Floats) -> Floats:
    """Intersection over union."""
    both = _area(within(first, second))
    share: Floats = both / (_area(first) + _area(second) - both + 1e-9)
    return share


def share_within(first: Floats, second: Floats) -> Floats:
    share: Floats = _area(within(first, second)) / (_area(first) + 1e-9)
    return share


def grid(boxes: Floats, steps: int) -> Floats:
    """Points (..., steps, steps, 2) spread evenly within each box, row by row."""
    shares, boxes = (np.arange(steps) + 0.5) / steps, boxes[..., None, None, :]
    sizes = boxes[..., 2:] - boxes[..., :2]
    points: Floats = boxes[..., :2] + np.stack(np.meshgrid(shares, shares), -1) * sizes
    return points


def distinct(boxes: Floats, scores: Floats, min_score: float, max_overlap: float) -> list[int]:
    """Non-maximum suppression: the indices of the boxes to keep, best first."""
    likely = np.flatnonzero(scores > min_score)
    rectangles = np.hstack([boxes[likely, :2], boxes[likely, 2:] - boxes[likely, :2]])
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), scores[likely].tolist(), min_score, max_overlap)
    return [int(likely[index]) for index in np.ravel(kept)]


def around(centres: Floats, sizes: Floats) -> Floats:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)
