"""Who is who from one frame to the next."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.observation import Label

SAME_LABEL = 0.12  # metres of distance that the tracker's own id is worth
GATE = 0.5  # metres within which a detection can be the same person, plus ...
GATE_SPEED = 2.5  # ... this many for each second unseen
MAX_GATE = 1.5
ID_LIMIT = 2**32


def match(
    distances: Floats, unseen_for: Floats, known: Sequence[Label], offered: Sequence[Label]
) -> tuple[Ints, Ints]:
    """Tracks and the detections that continue them, from distances (tracks, detections)."""
    agree = np.array([[a is not None and a == b for b in offered] for a in known], bool)
    gates = np.minimum(GATE + GATE_SPEED * unseen_for, MAX_GATE)[:, None]
    cost = distances - SAME_LABEL * agree.reshape(distances.shape)
    allowed = cost < gates
    # Someone seen a moment ago has a better claim than a guess at where someone hidden is.
    cost = np.where(allowed, cost + 0.2 * unseen_for[:, None], MAX_GATE + 1)
    tracks, detections = linear_sum_assignment(cost)
    kept = allowed[tracks, detections]
    return tracks[kept], detections[kept]


class IdAllocator:
    """New people keep the tracker's id where that is a number not already in use."""

    def __init__(self) -> None:
        self._highest = 0

    def issue(self, labels: Sequence[Label], in_use: Collection[int]) -> list[int]:
        taken = set(in_use)
        ids: dict[int, int] = {}
        for index, label in enumerate(labels):
            if isinstance(label, int) and 0 <= label < ID_LIMIT and label not in taken:
                ids[index] = label
                taken.add(label)
        self._highest = max([self._highest, *taken])
        for index in range(len(labels)):
            while index not in ids:
                self._highest = (self._highest + 1) % ID_LIMIT
                if self._highest not in taken:
                    ids[index] = self._highest
        return [ids[index] for index in range(len(labels))]
