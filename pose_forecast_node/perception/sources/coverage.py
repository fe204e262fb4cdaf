"""Which floor each camera watches, and so which floor nobody watches once one has failed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.skeleton.geometry import norm

CELL = 0.5  # metres
MAX_CELLS = 4096
NEAREST = 0.8  # metres from a camera, within which a body does not fit in its picture
MIN_EVIDENCE, MIN_SHARE_INSIDE = 5, 0.9  # sightings that must bear a field of view out
SLACK = 1.4  # times by which a camera may see wider and further than it is said to


class Coverage:
    """One camera's sector of floor, checked against where it finds people. Places have z up."""

    def __init__(self, field_of_view: float, reach: float) -> None:
        self._half_angle, self._reach = math.radians(field_of_view) / 2, reach
        self._pose: Floats | None = None
        self._sightings, self._inside = 0.0, np.zeros(2)
        self._alone: dict[tuple[int, ...], None] = {}

    def add(self, camera: Floats | None, places: Floats, alone: Mask) -> None:
        """Its pose (4, 4), where it sees people (N, 3), and whom no other camera sees."""
        self._pose = camera
        for cell, only in zip(_cells(places), alone.tolist(), strict=True):
            self._alone.pop(cell, None)
            if only:
                self._alone[cell] = None
        while len(self._alone) > MAX_CELLS:
            del self._alone[next(iter(self._alone))]
        if camera is not None and len(places):
            # Frames' names do not say whether a camera looks along x or z, but its people do.
            inside = [self._in_sector(camera, axis, places, SLACK).sum() for axis in (0, 2)]
            self._inside = 0.99 * self._inside + inside
            self._sightings = 0.99 * self._sightings + len(places)

    def watches(self, places: Floats, *, surely: bool) -> Mask:
        """Surely, or possibly. With no sector borne out, that is nowhere, or everywhere."""
        known = self._inside.max() >= max(MIN_EVIDENCE, MIN_SHARE_INSIDE * self._sightings)
        if self._pose is None or not known:
            return np.full(len(places), not surely)
        axis = 2 * int(self._inside.argmax())
        sector = self._in_sector(self._pose, axis, places, 1 if surely else SLACK)
        return sector & (norm(places[:, :2] - self._pose[:2, 3]) > NEAREST * surely)

    def alone_saw(self, places: Floats) -> Mask:
        return np.array([cell in self._alone for cell in _cells(places)], bool)

    def _in_sector(self, camera: Floats, axis: int, places: Floats, slack: float) -> Mask:
        offsets, ahead = places[:, :2] - camera[:2, 3], camera[:2, axis]
        distances = norm(offsets)
        cosine = math.cos(min(slack * self._half_angle, math.pi))
        within = offsets @ ahead >= cosine * distances * norm(ahead)
        # An axis that points at the floor or the ceiling has no sector.
        return np.asarray(within & (distances < slack * self._reach) & (norm(ahead) > 0.5))


@dataclass(frozen=True)
class BlindFloor:
    """The floor that failed cameras watched, and that no working one surely does."""

    topics: Sequence[str]
    failed: Sequence[Coverage]
    working: Sequence[Coverage]

    def contains(self, places: Floats) -> Mask:
        """Places (N, 2) in the fixed frame."""
        covered, blind = np.zeros((2, len(places)), bool)
        for camera in self.working:
            covered |= camera.watches(places, surely=True)
        for camera in self.failed:
            blind |= (camera.watches(places, surely=False) & ~covered) | camera.alone_saw(places)
        return np.asarray(blind)


def _cells(places: Floats) -> list[tuple[int, ...]]:
    return list(map(tuple, np.floor(places[:, :2] / CELL).astype(int).tolist()))
